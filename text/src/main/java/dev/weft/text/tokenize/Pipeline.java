package dev.weft.text.tokenize;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.function.UnaryOperator;

/** The stages of a tokenizer.json, in order: added tokens, normaliser, pre-tokenizer, model, truncation, template. */
public final class Pipeline {
    /** Three arrays of one length, which belong to the caller. */
    @SuppressWarnings("ArrayRecordComponent") // It only carries them, and is never compared.
    public record Result(int[] ids, int[] typeIds, String[] tokens) {}

    /** More than prose takes, so that the first try at a long text usually yields enough tokens. */
    private static final int CHARACTERS_PER_TOKEN = 8;

    private final AddedTokens rawTokens;
    private final Normalizer normalizer;
    private final AddedTokens normalizedTokens;
    private final PreTokenizer preTokenizer;
    private final WordModel model;
    private final Truncation truncation;
    private final Template single;
    private final Template pair;
    private final int padId;
    private final boolean hasSafeCuts;

    private Pipeline(Json json) {
        if (!json.has("model")) {
            throw json.fault("it has no \"model\", so it is not a tokenizer.json");
        }
        if (!json.get("version").text("1.0").equals("1.0")) {
            throw json.get("version").unsupported("version", "1.0");
        }
        normalizer = Normalizer.read(json.get("normalizer"));
        preTokenizer = PreTokenizer.read(json.get("pre_tokenizer"));
        single = Template.read(json.get("post_processor"), false);
        pair = Template.read(json.get("post_processor"), true);
        truncation = Truncation.read(json.get("truncation"));
        model = WordModel.read(json.get("model"));
        List<AddedTokens.Token> added = AddedTokens.read(json.get("added_tokens"), model.vocabulary());
        rawTokens = new AddedTokens(
                added.stream().filter(token -> !token.normalized()).toList(), UnaryOperator.identity());
        normalizedTokens = new AddedTokens(
                added.stream().filter(AddedTokens.Token::normalized).toList(), normalizer::apply);
        hasSafeCuts = SafeCuts.existIn(json, normalizer, added);
        padId = json.has("padding") ? json.get("padding").get("pad_id").id() : usualPadId(added, model.vocabulary());
    }

    /** Reads a file that messages call {@code name}, and leaves the stream open. */
    public static Pipeline read(InputStream in, String name) throws IOException {
        return new Pipeline(JsonReader.read(in, name));
    }

    public int padId() {
        return padId;
    }

    /** The file's own limit. */
    public int maxLength() {
        return truncation.maxLength();
    }

    /** How many tokens the special ones leave of {@code maxLength}; it is an error if they do not fit themselves. */
    public int room(int maxLength, boolean forPair) {
        int specials = (forPair ? pair : single).specialCount();
        if (maxLength < specials) {
            throw new WeftException("a maximum length of %d is less than the %d special tokens of %s"
                    .formatted(maxLength, specials, forPair ? "a pair" : "a text"));
        }
        return maxLength - specials;
    }

    public Result encode(String text, int maxLength) {
        int room = room(maxLength, false);
        Tokens tokens = tokenize(text, enough(room));
        truncation.apply(tokens, new Tokens(0), room);
        return single.fill(tokens);
    }

    public Result encode(String firstText, String secondText, int maxLength) {
        int room = room(maxLength, true);
        for (long enough = enough(room); ; enough *= 4) {
            Tokens first = tokenize(firstText, enough);
            Tokens second = tokenize(secondText, enough);
            // An odd token goes to the longer text, so we must read on until one of them has ended.
            if (room % 2 == 0 || first.size() < enough || second.size() < enough) {
                truncation.apply(first, second, room);
                return pair.fill(first, second);
            }
        }
    }

    /** How many tokens from the start of a text settle what truncation does with it. */
    private long enough(int room) {
        return truncation.keepsEnd() ? Long.MAX_VALUE : room + 1L;
    }

    /** All of a text's tokens, or at least the first {@code enough}. */
    private Tokens tokenize(String text, long enough) {
        long reach = Math.min(enough, text.length()) * CHARACTERS_PER_TOKEN;
        while (hasSafeCuts && 2 * reach < text.length()) {
            int cut = SafeCuts.next(text, (int) reach);
            Tokens tokens = runStages(text.substring(0, cut), enough);
            if (cut == text.length() || !tokens.wantsMore()) {
                return tokens;
            }
            reach = 4L * cut;
        }
        return runStages(text, enough);
    }

    private Tokens runStages(String given, long enough) {
        String whole = Unicode.wellFormed(given);
        Tokens out = new Tokens((int) Math.min(enough, whole.length() / 4) + 8, enough);
        PieceSink words = (text, start, end, _) -> {
            model.tokenize(text, start, end, out);
            return out.wantsMore();
        };
        PieceSink normalized = (text, start, end, lead) -> preTokenizer.split(text, start, end, lead, words);
        rawTokens.split(whole, 0, out, (text, start, end, _) -> {
            String piece = text.substring(start, end);
            int lead =
                    start == 0 && preTokenizer.needsLead() ? normalizer.lead(piece, piece.offsetByCodePoints(0, 1)) : 0;
            return normalizedTokens.split(normalizer.apply(piece), lead, out, normalized);
        });
        return out;
    }

    private static int usualPadId(List<AddedTokens.Token> added, Vocabulary vocabulary) {
        for (String name : List.of("[PAD]", "<pad>")) {
            int id = added.stream()
                    .filter(token -> token.content().equals(name))
                    .mapToInt(AddedTokens.Token::id)
                    .findFirst()
                    .orElse(vocabulary.id(name));
            if (id != Trie.NONE) {
                return id;
            }
        }
        return 0;
    }
}
