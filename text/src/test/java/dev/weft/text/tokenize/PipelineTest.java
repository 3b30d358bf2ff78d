package dev.weft.text.tokenize;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.text.Encoding;
import dev.weft.text.Tokenizer;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole tokenizers, against Hugging Face's library. */
class PipelineTest {
    private static final List<String> TEXTS = Texts.sample(2, Integer.getInteger("weft.tokenizer.samples", 50));

    @Test
    void miniLm() {
        String prose = String.join(" and so on ", TEXTS);
        Comparison.checkAll(
                TokenizerFile.miniLm(),
                Stream.concat(TEXTS.stream(), Stream.of(prose, prose)).toList());
    }

    @ParameterizedTest
    @EnumSource
    void family(Family family) {
        Comparison.checkAll(family.file(), TEXTS);
    }

    /** The texts are long enough to be cut off before they are normalised, and the cuts fall near the last token. */
    @ParameterizedTest
    @EnumSource
    @Tag("large")
    void stoppingEarlyChangesNothing(Family family) {
        Random random = new Random(3);
        List<String> texts = Stream.generate(() -> Texts.random(random, 4) + " ".repeat(random.nextInt(60))
                        + "the thing" + Texts.random(random, 3) + "ab New York ab" + Texts.random(random, 100))
                .limit(TEXTS.size() / 4)
                .toList();
        Comparison.checkAll(family.file().truncation(9, "LongestFirst", "Right"), texts);
    }

    /** Each of these looks across a space, so that the text may not be cut off at one. */
    @Test
    void stoppingEarlyWaitsForWhatSpansSpaces() {
        String words = "{type: WhitespaceSplit}";
        String text = "ab ".repeat(100) + "end";
        for (TokenizerFile file : List.of(
                TokenizerFile.showingWords().preTokenizers(words).added("ab ".repeat(50)),
                TokenizerFile.showingWords()
                        .preTokenizers(words)
                        .normalizers(TokenizerFile.replace("Regex", "a(?=.*end)", "x")),
                TokenizerFile.showingWords()
                        .preTokenizers(TokenizerFile.split(" (?!.*end)", "Removed", false), "{type: Punctuation}"))) {
            Comparison.checkAll(file.truncation(2, "LongestFirst", "Right"), List.of(text));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"LongestFirst", "OnlyFirst", "OnlySecond"})
    void truncation(String strategy) {
        List<String> texts = Stream.of(0, 1, 2, 3, 5, 30, 31, 60)
                .map(words -> "aa bb cc dd ee ff gg ".repeat(20).substring(0, 3 * words))
                .toList();
        for (String direction : List.of("Left", "Right")) {
            for (int maxLength : new int[] {3, 4, 7, 8}) {
                try (Comparison comparison =
                        new Comparison(enclosedWords().truncation(maxLength, strategy, direction))) {
                    texts.forEach(comparison::check);
                    texts.forEach(first -> texts.forEach(second -> comparison.check(first, second)));
                }
            }
        }
    }

    @Test
    void anotherMaximumLengthKeepsTheDirectionAndLeavesTheOriginalAlone() {
        Tokenizer original = Comparison.load(enclosedWords().truncation(3, "LongestFirst", "Left"));
        assertThat(original.withMaxLength(4).encode("a b c").tokens()).containsExactly("<s>", "b", "c", "</s>");
        assertThat(original.withMaxLength(Integer.MAX_VALUE).encode("a b c").length())
                .isEqualTo(5);
        assertThat(original.maxLength()).isEqualTo(3);
        assertThat(Comparison.load(enclosedWords()).maxLength()).isEqualTo(Integer.MAX_VALUE);
        assertThatThrownBy(() -> original.withMaxLength(0)).isInstanceOf(WeftException.class);
        assertThatThrownBy(() -> original.withMaxLength(1)).hasMessageContaining("less than the 2 special tokens");
        assertThatThrownBy(() -> original.withMaxLength(2).encode("a", "b"))
                .hasMessageContaining("3 special tokens of a pair");
    }

    @Test
    void padId() {
        assertThat(Comparison.load(Family.XLM_R.file()).padId()).isEqualTo(3);
        assertThat(Comparison.load(Family.XLM_R.file().with("padding", "{pad_id: 7}"))
                        .padId())
                .isEqualTo(7);
        assertThat(Comparison.load(TokenizerFile.showingWords().added("[PAD]")).padId())
                .isEqualTo(1);
        assertThat(Comparison.load(TokenizerFile.showingWords()).padId()).isZero();
    }

    @Test
    void loneSurrogatesAreReplacementCharacters() {
        Tokenizer tokenizer = Comparison.load(TokenizerFile.showingWords());
        assertThat(tokenizer.encode("\uDC00a\uD83D😀\uD83D").tokens()).containsExactly("\uFFFDa\uFFFD😀\uFFFD");
    }

    @Test
    void anEncodingCannotBeChanged() {
        Encoding encoding = Comparison.load(enclosedWords()).encode("a");
        encoding.ids()[0] = 9;
        assertThat(encoding.ids()).containsExactly(1, 0, 2);
    }

    private static TokenizerFile enclosedWords() {
        return TokenizerFile.showingWords()
                .preTokenizers("{type: WhitespaceSplit}")
                .with("post_processor", "{type: BertProcessing, sep: ['</s>', 2], cls: ['<s>', 1]}");
    }
}
