package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** ONNX's node tests pin the values of each rule at fixed sizes. These are about free sizes and bad input. */
class LinearAttentionTest {
    private static final String HEADS = " q_num_heads=4 kv_num_heads=2";
    private static final String INPUTS = "q:float32[b,s,12]; p:float32[b,2,3,5]; k=Slice q [0] [6] [2];"
            + " v=Slice q [2] [12] [2]; r=Slice q [7] [9] [2]; rate=Sigmoid r; g=Neg rate; ";

    @TempDir
    Path folder;

    @Test
    void aSequenceMayComeInPiecesOfAnyLength() throws IOException {
        String text = INPUTS + "y,z=LinearAttention q k v p g rate" + HEADS;
        Random random = new Random(1);
        float[] tokens =
                Runs.random(random, DataType.FLOAT32, new long[] {9 * 12}).toFloatArray();
        Tensor state = Runs.random(random, DataType.FLOAT32, new long[] {1, 2, 3, 5});
        try (Model model = Weft.load(new ModelText(27, text).write(folder))) {
            int atLoad = model.compilations();
            Map<String, Tensor> whole = model.run(Map.of("q", piece(tokens, 0, 9, 12), "p", state));
            int start = 0;
            for (int length : new int[] {5, 1, 3, 0}) {
                Map<String, Tensor> part = model.run(Map.of("q", piece(tokens, start, length, 12), "p", state));
                Tensor expected = piece(whole.get("y").toFloatArray(), start, length, 20);
                Runs.assertClose("from " + start, List.of(part.get("y")), List.of(expected), 1e-5);
                state = part.get("z");
                start += length;
                // A loop without trips cannot know the sizes of its result, so what follows it is compiled again.
                assertThat(model.compilations()).isEqualTo(length == 0 ? atLoad + 1 : atLoad);
            }
            Runs.assertClose("state", List.of(state), List.of(whole.get("z")), 1e-5);
        }
    }

    private static Tensor piece(float[] tokens, int start, int length, int width) {
        return Tensor.of(Arrays.copyOfRange(tokens, start * width, (start + length) * width), 1, length, width);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "q k v p g | update_rule gated_delta needs beta",
                "q k v p g update_rule=linear | update_rule linear takes no decay",
                "q k v update_rule=other | with update_rule=other",
                "q v v update_rule=linear | cannot multiply queries by keys: 3 differs from 5",
                "q k k p update_rule=linear | cannot take past_state as",
                "q k v p v rate | cannot broadcast: 5 differs from 3"
            })
    void badInputNamesTheNode(String arguments, String problem) {
        ModelText text = new ModelText(27, INPUTS.replace("b,", "1,") + "y,z=LinearAttention " + arguments + HEADS);
        Map<String, Tensor> inputs =
                Map.of("q", Tensor.of(new float[24], 1, 2, 12), "p", Tensor.of(new float[30], 1, 2, 3, 5));
        assertThatThrownBy(() -> {
                    try (Model model = Weft.load(text.write(folder))) {
                        model.run(inputs);
                    }
                })
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("LinearAttention", problem);
    }
}
