package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Weft;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Normalisations across planes and over very many elements, at sizes that fill several tiles. */
class NormalizationKernelTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "x:float32[2,21,n,m]; y=Softmax x axis=1",
                "x:float32[n,m]; y=LogSoftmax x axis=0",
                "x:float32[2,5,n,m]; a=ReduceMean x axes=[1]; c=Sub x a; s=Mul c c; v=ReduceMean s axes=[1];"
                        + " e=Add v 0.01; d=Sqrt e; y=Div c d",
            })
    void pixelsShareTheLanes(String text) throws Exception {
        long[][] sizes = {{3, 1}, {9, 67}, {40, 130}};
        assertThat(new Comparison(folder, 17, text, sizes).agreesWithOnnxRuntime())
                .isTrue();
    }

    @Test
    void theSquaresOfALongVarianceAreNotStored() throws Exception {
        String text = "x:float32[1,2,259,259]; y=InstanceNormalization x [1.0,2.0] [0.5,0.0]";
        assertThat(new Comparison(folder, 17, text, new long[] {1, 1}).agreesWithOnnxRuntime())
                .isTrue();
        try (Model model = Weft.load(new ModelText(17, text).bytes())) {
            assertThat(model.describe("fused", Map.of())).containsOnlyOnce("float32[1,2,259,259]");
        }
    }
}
