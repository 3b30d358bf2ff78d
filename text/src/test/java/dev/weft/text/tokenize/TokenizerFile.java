package dev.weft.text.tokenize;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Makes small tokenizer.json files. Components are written in lenient JSON, and {@link #toString} gives the file. */
final class TokenizerFile {
    static final String PRECOMPILED = "{type: Precompiled, precompiled_charsmap: '" + CharacterMaps.likeNfkc() + "'}";
    static final String BYTE_LEVEL = "{type: ByteLevel, add_prefix_space: %b, trim_offsets: true, use_regex: %b}";
    static final String METASPACE = "{type: Metaspace, replacement: '▁', prepend_scheme: %s, split: %b}";

    private static final Gson GSON = new Gson();
    private static final List<String> SPECIALS = List.of("<unk>", "<s>", "</s>", "<pad>");

    private final JsonObject json;

    private TokenizerFile(JsonObject json) {
        this.json = json;
    }

    static TokenizerFile miniLm() {
        try {
            return new TokenizerFile(
                    JsonParser.parseString(Files.readString(Path.of(System.getProperty("weft.tokenizer"))))
                            .getAsJsonObject());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Knows no character, so that each word comes out as one token with the word's spelling. */
    static TokenizerFile showingWords() {
        return withModel("{type: Unigram, unk_id: 0, vocab: [['<unk>', 0.0]]}");
    }

    static TokenizerFile wordPiece(String prefix) {
        Set<String> tokens = new LinkedHashSet<>(SPECIALS);
        Random random = new Random(1);
        substrings(UnaryOperator.identity())
                .forEach(piece -> tokens.add(random.nextBoolean() ? piece : prefix + piece));
        return withModel(
                        "{type: WordPiece, unk_token: '<unk>', max_input_chars_per_word: 9, continuing_subword_prefix: '%s'}"
                                .formatted(prefix))
                .inModel("vocab", numbered(tokens));
    }

    /** Scores are floats written as doubles, as SentencePiece's are; they are few, so that ways often tie. */
    static TokenizerFile unigram(boolean bytes) {
        Set<String> tokens = new LinkedHashSet<>(SPECIALS);
        tokens.addAll(bytes ? byteTokens() : List.of());
        tokens.addAll(substrings(text -> text.replace(' ', '▁')));
        Random random = new Random(2);
        List<List<Object>> scored = tokens.stream()
                .map(token -> List.<Object>of(token, (double) (-3.1f - 0.77f * random.nextInt(9))))
                .toList();
        return withModel("{type: Unigram, unk_id: 0, byte_fallback: " + bytes + "}")
                .inModel("vocab", scored);
    }

    /** Its rules join random neighbours in sample text, which is first spelled as the model will see it. */
    static TokenizerFile bytePairs(
            UnaryOperator<String> spelling, String prefix, String suffix, boolean mergesAsPairs) {
        Set<String> tokens = new LinkedHashSet<>(SPECIALS);
        tokens.addAll(byteTokens());
        Set<List<String>> merges = new LinkedHashSet<>();
        Random random = new Random(3);
        for (String piece : substrings(spelling)) {
            List<String> symbols = new ArrayList<>();
            piece.codePoints()
                    .forEach(c -> symbols.add(
                            (symbols.isEmpty() && random.nextBoolean() ? "" : prefix) + Character.toString(c)));
            symbols.add(symbols.removeLast() + (random.nextBoolean() ? suffix : ""));
            tokens.addAll(symbols);
            while (symbols.size() > 1 && !piece.contains(" ")) {
                int at = random.nextInt(symbols.size() - 1);
                merges.add(List.of(symbols.get(at), symbols.get(at + 1)));
                symbols.set(at, symbols.get(at) + symbols.remove(at + 1).substring(prefix.length()));
                tokens.add(symbols.get(at));
            }
        }
        return withModel("{type: BPE, continuing_subword_prefix: '%s', end_of_word_suffix: '%s'}"
                        .formatted(prefix, suffix))
                .inModel("vocab", numbered(tokens))
                .inModel(
                        "merges",
                        mergesAsPairs
                                ? merges
                                : merges.stream()
                                        .map(pair -> String.join(" ", pair))
                                        .toList());
    }

    static TokenizerFile withModel(String model) {
        return new TokenizerFile(new JsonObject())
                .with("version", "'1.0'")
                .with("added_tokens", "[]")
                .with("model", model);
    }

    TokenizerFile with(String key, String value) {
        json.add(key, JsonParser.parseString(value));
        return this;
    }

    TokenizerFile inModel(String key, Object value) {
        json.getAsJsonObject("model").add(key, GSON.toJsonTree(value));
        return this;
    }

    TokenizerFile withoutModelType() {
        json.getAsJsonObject("model").remove("type");
        return this;
    }

    TokenizerFile normalizers(String... steps) {
        return with(
                "normalizer", steps.length == 1 ? steps[0] : "{type: Sequence, normalizers: " + List.of(steps) + "}");
    }

    TokenizerFile preTokenizers(String... steps) {
        return with(
                "pre_tokenizer",
                steps.length == 1 ? steps[0] : "{type: Sequence, pretokenizers: " + List.of(steps) + "}");
    }

    TokenizerFile truncation(int maxLength, String strategy, String direction) {
        return with(
                "truncation",
                "{max_length: %d, strategy: %s, direction: %s, stride: 0}".formatted(maxLength, strategy, direction));
    }

    /** Adds a token for which the named flags are true. */
    TokenizerFile added(String content, String... flags) {
        JsonObject token = new JsonObject();
        token.addProperty("id", 0);
        token.addProperty("content", content);
        for (String flag : List.of("single_word", "lstrip", "rstrip", "normalized", "special")) {
            token.addProperty(flag, List.of(flags).contains(flag));
        }
        json.getAsJsonArray("added_tokens").add(token);
        return this;
    }

    /** Takes templates such as {@code <s>:0 A:0}. */
    static String template(String single, String pair) {
        return """
                {type: TemplateProcessing, single: %s, pair: %s, special_tokens: {
                 '<s>': {id: '<s>', ids: [1], tokens: ['<s>']}, '</s>': {id: '</s>', ids: [2], tokens: ['</s>']},
                 two: {id: two, ids: [3, 2], tokens: ['<pad>', '</s>']}}}""".formatted(pieces(single), pieces(pair));
    }

    static String split(String regex, String behavior, boolean inverted) {
        return "{type: Split, pattern: {Regex: %s}, behavior: %s, invert: %b}"
                .formatted(GSON.toJson(regex), behavior, inverted);
    }

    static String replace(String kind, String pattern, String content) {
        return "{type: Replace, pattern: {%s: %s}, content: %s}"
                .formatted(kind, GSON.toJson(pattern), GSON.toJson(content));
    }

    @Override
    public String toString() {
        return json.toString();
    }

    private static JsonElement pieces(String template) {
        JsonArray pieces = new JsonArray();
        for (String piece : template.split(" ", -1)) {
            String[] parts = piece.split(":", -1);
            String kind = parts[0].length() == 1 ? "Sequence" : "SpecialToken";
            pieces.add(JsonParser.parseString("{%s: {id: '%s', type_id: %s}}".formatted(kind, parts[0], parts[1])));
        }
        return pieces;
    }

    private static Set<String> substrings(UnaryOperator<String> spelling) {
        Set<String> pieces = new LinkedHashSet<>();
        Random random = new Random(4);
        for (String text : Texts.sample(5, 60)) {
            int[] characters = spelling.apply(text).codePoints().toArray();
            for (int at = 0; at < characters.length; at += random.nextInt(1, 4)) {
                pieces.add(new String(characters, at, Math.min(random.nextInt(1, 5), characters.length - at)));
            }
        }
        return pieces;
    }

    /** One is missing, so that falling back to bytes fails for some characters. */
    private static List<String> byteTokens() {
        return IntStream.range(0, 256)
                .filter(b -> b != 0xE1)
                .mapToObj("<0x%02X>"::formatted)
                .toList();
    }

    private static Map<String, Integer> numbered(Set<String> tokens) {
        Map<String, Integer> ids = new LinkedHashMap<>();
        tokens.forEach(token -> ids.put(token, ids.size()));
        return ids;
    }
}
