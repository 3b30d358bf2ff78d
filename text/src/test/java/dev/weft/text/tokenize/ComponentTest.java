package dev.weft.text.tokenize;

import static dev.weft.text.tokenize.TokenizerFile.BYTE_LEVEL;
import static dev.weft.text.tokenize.TokenizerFile.METASPACE;
import static dev.weft.text.tokenize.TokenizerFile.PRECOMPILED;
import static dev.weft.text.tokenize.TokenizerFile.replace;
import static dev.weft.text.tokenize.TokenizerFile.showingWords;
import static dev.weft.text.tokenize.TokenizerFile.split;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each component with each of its options, against Hugging Face's library. */
class ComponentTest {
    private static final List<String> TEXTS = Texts.sample(1, Integer.getInteger("weft.tokenizer.samples", 20));

    static Stream<String> normalizers() {
        String bert =
                "{type: BertNormalizer, clean_text: %b, handle_chinese_chars: %b, strip_accents: %s, lowercase: %b}";
        return Stream.concat(
                Stream.of("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")
                        .map("{type: %s}"::formatted),
                Stream.of(
                        bert.formatted(true, true, "null", true),
                        bert.formatted(true, false, "null", false),
                        bert.formatted(false, true, "true", false),
                        bert.formatted(false, false, "false", true),
                        "{type: Strip, strip_left: true, strip_right: false}",
                        "{type: Strip, strip_left: false, strip_right: true}",
                        "{type: Prepend, prepend: 'x y'}",
                        replace("String", ".", "$1\\"),
                        replace("String", "aa", ""),
                        replace("Regex", "\\s+", " "),
                        "{type: Sequence, normalizers: []}",
                        PRECOMPILED));
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("normalizers")
    void normalizer(String normalizer) {
        Comparison.checkAll(showingWords().normalizers(normalizer), TEXTS);
    }

    /** A word gets the mark only if it stems from the very first character, which a normaliser may drop or expand. */
    @ParameterizedTest(name = "{index}")
    @MethodSource("normalizers")
    void markBeforeTheFirstWord(String normalizer) {
        List<String> texts = Stream.concat(TEXTS.stream(), Stream.of("\u0001a b", "  a", "中a", "aab", "¨a", "\u0301a"))
                .toList();
        Comparison.checkAll(
                showingWords()
                        .normalizers("{type: Sequence, normalizers: []}", normalizer)
                        .preTokenizers("{type: WhitespaceSplit}", METASPACE.formatted("first", true))
                        .added("<s>")
                        .added("the", "normalized"),
                texts);
    }

    static Stream<String> preTokenizers() {
        Stream<String> behaviors = Stream.of(
                        "Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
                .flatMap(behavior -> Stream.of(
                        split("[ae ]", behavior, false),
                        split("[ae ]", behavior, true),
                        split("[ae]*", behavior, false),
                        split("(?=\\s)", behavior, true),
                        "{type: Punctuation, behavior: " + behavior + "}"));
        Stream<String> schemes = Stream.of("always", "first", "never")
                .flatMap(scheme -> Stream.of(METASPACE.formatted(scheme, true), METASPACE.formatted(scheme, false)));
        Stream<String> others = Stream.of(
                "{type: BertPreTokenizer}",
                "{type: Whitespace}",
                "{type: WhitespaceSplit}",
                "{type: Punctuation}",
                "{type: Digits, individual_digits: true}",
                "{type: Digits, individual_digits: false}",
                "{type: CharDelimiterSplit, delimiter: '😀'}",
                "{type: Split, pattern: {String: '.'}, behavior: Removed, invert: false}",
                "{type: Sequence, pretokenizers: []}",
                BYTE_LEVEL.formatted(true, true),
                BYTE_LEVEL.formatted(false, true),
                BYTE_LEVEL.formatted(true, false));
        return Stream.of(behaviors, schemes, others).flatMap(each -> each);
    }

    @ParameterizedTest
    @MethodSource("preTokenizers")
    void preTokenizer(String preTokenizer) {
        Comparison.checkAll(showingWords().preTokenizers(preTokenizer).added("<s>"), TEXTS);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                Family.LLAMA_3_WORDS,
                "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]*[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]+(?i:'s|'t)?",
                " ?[^(\\s|[.,!?…。，、।۔،])]+",
                "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[一-龥]+| ?[\\p{P}\\p{S}]+",
                "\\d{1,3}(?=(?:\\d{3})*\\b)",
                "\\w+|\\W\\D",
                "[\\w]+|[^\\S\\n]",
                "\\B.",
                "^.|.$|\\A..|..\\z",
                "\\h+|\\v",
                "(?m:a.)|(?<=t)h|(?<!a)b|(?<name>1)",
                "(?i)THE|é|σ",
                "\\d{1,2}+|a{2}?b|t{,2}h|{|e{x}",
                "\\s++$|a+?|(?>th|t)e",
                "[[:alpha:]]+|[[:digit:][:space:]]",
                "[[:punct:]]|[[:^alnum:]]{2}|[[:upper:]]",
                "\\p{Han}+|\\p{Hiragana}|\\p{Cyrillic}+|\\p{^Letter}\\P{N}|\\p{Punct}",
                "[]a]|[a-z&&[^aeiou]]|\\x41|\\x{1F600}|\\u00E9|\\▁"
            })
    void regularExpression(String regex) {
        Comparison.checkAll(showingWords().normalizers(replace("Regex", regex, "§")), TEXTS);
    }

    @Test
    void models() {
        UnaryOperator<String> plain = UnaryOperator.identity();
        for (TokenizerFile file : List.of(
                TokenizerFile.wordPiece("@@").withoutModelType(),
                TokenizerFile.wordPiece(""),
                TokenizerFile.unigram(false).withoutModelType(),
                TokenizerFile.unigram(true),
                TokenizerFile.bytePairs(plain, "", "", false).withoutModelType().inModel("dropout", 0),
                TokenizerFile.bytePairs(plain, "##", "</w>", true).inModel("unk_token", "<unk>"),
                TokenizerFile.bytePairs(plain, "##", "", false)
                        .inModel("unk_token", "<unk>")
                        .inModel("byte_fallback", true),
                TokenizerFile.bytePairs(plain, "", "", true)
                        .inModel("unk_token", "<unk>")
                        .inModel("fuse_unk", true))) {
            Comparison.checkAll(file.preTokenizers("{type: WhitespaceSplit}"), TEXTS);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "single_word", "lstrip", "rstrip", "normalized", "single_word lstrip rstrip normalized"})
    void addedTokens(String flags) {
        TokenizerFile file = showingWords()
                .normalizers("{type: Lowercase}")
                .added("<unk>", "special")
                .added("ing", "normalized");
        for (String content :
                List.of("th", "The", "the", "he", "new", "New York", "<mask>", "[MASK]", "😀", "", "th")) {
            file.added(content.equals("the") ? "thet" : content, flags.split(" ", -1));
        }
        Comparison.checkAll(file, TEXTS);
    }

    @Test
    void templates() {
        String odd = TokenizerFile.template("two:3 A:1", "B:0 two:2 A:1 <s>:0");
        for (String processor : List.of("null", odd, BYTE_LEVEL.formatted(true, true))) {
            Comparison.checkAll(showingWords().with("post_processor", processor), Texts.CHOSEN);
        }
    }

    /** The peer refuses both, though earlier versions of it wrote them. */
    @Test
    void oldSpellingsKeepTheirMeaning() {
        TokenizerFile file = showingWords()
                .normalizers("{type: Precompiled, precompiled_charsmap: null}")
                .preTokenizers("{type: Metaspace, replacement: '▁', add_prefix_space: false}");
        assertThat(Comparison.load(file).encode("a b").tokens()).containsExactly("a", "▁b");
    }
}
