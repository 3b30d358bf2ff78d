package dev.weft.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CrossEncoderTest {
    private static final String SUMS = "input_ids:int64[b,n]; attention_mask:int64[b,n]; token_type_ids:int64[b,n];"
            + " w=Gather WORDS input_ids; t=Gather TYPES token_type_ids; x=Mul w t; f=Cast attention_mask to=1;"
            + " m=Unsqueeze f [2]; seen=Mul x m; sums=ReduceSum seen [1] keepdims=0; ";

    private static final List<String> TEXTS = List.of("c d e", "", "f g h i", "z");

    /** What the model sums in one column, for letters between spaces. */
    private static float sum(String query, String text, int column) {
        float[][] words = SmallModel.WORDS;
        float sum = (words[2][column] + words[3][column]) * SmallModel.TYPES[0][column]
                + words[3][column] * SmallModel.TYPES[1][column];
        for (int type = 0; type < 2; type++) {
            for (int letter :
                    (type == 0 ? query : text).replace(" ", "").chars().toArray()) {
                sum += words[letter - 'a' + 4][column] * SmallModel.TYPES[type][column];
            }
        }
        return sum;
    }

    private static CrossEncoder scorer(String head, TextOptions options) {
        return CrossEncoder.of(SmallModel.load(SUMS + head), SmallModel.tokenizer(), options);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            logits=Slice sums [0] [1] [1]; return logits
            one=Slice sums [0] [1] [1]; y=Squeeze one [1]; return x sums y
            one=Slice sums [0] [1] [1]; y=Reshape one [-1,1,1]; return y
            """)
    void oneLogitIsTheScore(String head) {
        try (CrossEncoder scorer = scorer(head, TextOptions.defaults())) {
            float[] scores = scorer.score("a b", TEXTS);
            for (int index = 0; index < scores.length; index++) {
                assertThat(scores[index]).isCloseTo(sum("a b", TEXTS.get(index), 0), within(1e-5f));
            }
            assertThat(scorer.score("c d e", "a b")).isCloseTo(sum("c d e", "a b", 0), within(1e-5f));
            assertThat(scorer.score("a", List.of())).isEmpty();
        }
    }

    @Test
    void theSigmoidOfTwoClassesIsTheSecondsSoftmax() {
        try (CrossEncoder scorer = scorer(
                "logits=Slice sums [0] [2] [1]; return logits",
                TextOptions.defaults().withSigmoid(true))) {
            float[] scores = scorer.score(TEXTS.reversed(), TEXTS, List.of());
            for (int index = 0; index < scores.length; index++) {
                double no = Math.exp(sum(TEXTS.reversed().get(index), TEXTS.get(index), 0));
                double yes = Math.exp(sum(TEXTS.reversed().get(index), TEXTS.get(index), 1));
                assertThat((double) scores[index]).isCloseTo(yes / (no + yes), within(1e-6));
            }
            assertThatThrownBy(() -> scorer.score(List.of("a"), TEXTS, List.of()))
                    .hasMessage("there are 1 queries for 4 texts");
        }
    }

    @Test
    void theLongerOfAPairIsCut() {
        try (CrossEncoder scorer = scorer(
                "logits=Slice sums [0] [1] [1]; return logits",
                TextOptions.defaults().withMaxLength(8))) {
            assertThat(scorer.score("a b", "c d e f g h")).isCloseTo(sum("a b", "c d e", 0), within(1e-5f));
        }
    }

    @Test
    void moreClassesAreRefused() {
        assertThatThrownBy(() -> scorer("logits=Slice sums [0] [3] [1]; return logits", TextOptions.defaults()))
                .hasMessageContaining("one or two logits")
                .hasMessageContaining("logits=float32[1,3]");
    }
}
