package dev.weft.text.tokenize;

import static dev.weft.text.tokenize.TokenizerFile.showingWords;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.text.Normalizer.Form;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every table of characters that a component consults, against Hugging Face's, which are of other Unicode versions. */
@Tag("large")
class UnicodeSweepTest {
    /** Unassigned and private code points and ideographs come in vast uniform ranges, and are sampled unless asked. */
    private static final int[] CHARACTERS = IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
            .filter(c -> Character.getType(c) != Character.SURROGATE && !isKnownToDiffer(c))
            .filter(c -> Boolean.getBoolean("weft.tokenizer.everyCodePoint")
                    || !isUniform(c)
                    || c % 256 == 0
                    || c % 256 == 255)
            .toArray();

    static Stream<Arguments> tables() {
        String bert = "{type: BertNormalizer, clean_text: true, handle_chinese_chars: true, lowercase: true}";
        UnaryOperator<String> alone = c -> c;
        UnaryOperator<String> betweenMarks = c -> "\u0345" + c + "\u0334a";
        UnaryOperator<String> decomposed = c -> java.text.Normalizer.normalize(c, Form.NFD);
        UnaryOperator<String> afterLetter = c -> "a" + c;
        UnaryOperator<String> inGraphemes = c -> "²" + c + "²a";
        return Stream.of(
                arguments("BERT", showingWords().normalizers(bert), alone),
                arguments(
                        "case and marks",
                        showingWords().normalizers("{type: Nmt}", "{type: Lowercase}", "{type: StripAccents}"),
                        alone),
                arguments("decomposition", showingWords().normalizers("{type: NFKD}"), betweenMarks),
                arguments("composition", showingWords().normalizers("{type: NFC}"), decomposed),
                arguments("graphemes", showingWords().normalizers(TokenizerFile.PRECOMPILED), inGraphemes),
                arguments(
                        "punctuation and digits",
                        showingWords()
                                .preTokenizers("{type: BertPreTokenizer}", "{type: Digits, individual_digits: true}"),
                        afterLetter),
                arguments("words", showingWords().preTokenizers("{type: Whitespace}"), afterLetter),
                arguments(
                        "regular expressions",
                        showingWords()
                                .normalizers(
                                        TokenizerFile.replace("Regex", "\\p{L}", "L"),
                                        TokenizerFile.replace("Regex", "\\p{N}", "N"),
                                        TokenizerFile.replace("Regex", "\\s|[\\w&&[^LN]]", "S")),
                        alone));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("tables")
    void everyCharacter(String name, TokenizerFile file, UnaryOperator<String> context) {
        try (Comparison comparison = new Comparison(file)) {
            StringBuilder text = new StringBuilder();
            for (int c : CHARACTERS) {
                text.append(context.apply(Character.toString(c)));
                if (text.length() > 500 || c == Character.MAX_CODE_POINT) {
                    comparison.check(text.toString());
                    text.setLength(0);
                }
            }
        }
    }

    private static boolean isUniform(int c) {
        boolean plainIdeograph =
                Character.isIdeographic(c) && java.text.Normalizer.isNormalized(Character.toString(c), Form.NFKD);
        return !Character.isDefined(c) || Character.getType(c) == Character.PRIVATE_USE || plainIdeograph;
    }

    /** Capitals and numbers that are new in Unicode 17, which Java 25 does not know. */
    private static boolean isKnownToDiffer(int c) {
        return c == 0xA7CE
                || c == 0xA7D2
                || c == 0xA7D4
                || (c >= 0x16EA0 && c <= 0x16EB8)
                || (c >= 0x11DE0 && c <= 0x11DE9)
                || (c >= 0x16FF4 && c <= 0x16FF6);
    }
}
