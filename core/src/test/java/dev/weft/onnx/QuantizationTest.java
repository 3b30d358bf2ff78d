package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The meaning of the quantisation operators. Products have unsigned or small weights, on which ONNX Runtime is exact. */
class QuantizationTest {
    private static final String GRIDS = "; p:uint8[]~90:160; q:uint8[]~90:160; r:uint8[]~90:160; y=com.microsoft.";
    private static final String IMAGE = "a:uint8[n,3,m,4]" + GRIDS;
    private static final String MATRICES = "a:uint8[n,m]; b:uint8[m,5]; s:float32[5]~0.01:0.02; z:uint8[5]";

    @TempDir
    Path folder;

    /** The first entry is how far results may differ: by a step where the two compute a float in different ways. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "0 | x:float32[n,3,m]; s:float32[3]~0.005:0.02; z:int8[3]; y=QuantizeLinear x s z",
                "0 | x:float32[n,m]; z:int16[]; y=QuantizeLinear x 0.00005 z",
                "0 | x:float32[n,7]; s:float32[n,3]~0.005:0.02; z:uint8[n,3]; y=QuantizeLinear x s z block_size=3",
                "0 | x:int8[n,m]; s:float32[m]; z:int8[m]; y=DequantizeLinear x s z axis=-1",
                "0 | x:int32[m]; s:float32[m]; y=DequantizeLinear x s axis=0",
                "0 | x:int16[5,m]; s:float32[3,m]; y=DequantizeLinear x s axis=0 block_size=2",
                "0 | x:float32[n,m]; z:int8[]; t=com.microsoft.QuantizeLinear x 0.02 z; y=com.microsoft.DequantizeLinear t 0.02 z",
                "0 | x:float32[n,2,m]~-1:3; y,s,z=DynamicQuantizeLinear x",
                "0 | x:float32[m]~-5:-1; y,s,z=DynamicQuantizeLinear x",
                "0 | x:float32[]~1:2; y,s,z=DynamicQuantizeLinear x",
                "0 | " + MATRICES + "; p:uint8[]; y=MatMulInteger a b p z",
                "0 | " + MATRICES + "; p:uint8[]; y=QLinearMatMul a 0.1 p b s z 1.5 p",
                "0 | x:uint8[n,4,m]; w:uint8[6,2,3]; p:uint8[]; y=ConvInteger x w p p group=2 pads=[2,1] dilations=[2]",
                "0 | x:uint8[n,4,m,3]; w:int8[5,4,2,2]~-64:64; s:float32[5]~0.01:0.02; z:int8[5]~0:0; p:uint8[];"
                        + " c:int32[5]~-9000:9000; y=QLinearConv x 0.1 p w s z 0.7 p c auto_pad=SAME_UPPER",
                "1e-4 | " + MATRICES
                        + "; x:float32[2,n,m]; c:float32[5]; y=com.microsoft.DynamicQuantizeMatMul x b s z c",
                "1e-4 | " + MATRICES + "; c:float32[5]" + GRIDS + "MatMulIntegerToFloat a b 0.1 s p z c",
                "1e-4 | " + MATRICES + "; c:int32[5]~-9000:9000" + GRIDS + "QGemm a 0.1 p b s z c alpha=0.5",
                "0 | a:uint8[m,n]; b:uint8[5,m]; s:float32[5]~0.01:0.02; z:uint8[5]" + GRIDS
                        + "QGemm a 0.1 p b s z _ 1.5 r transA=1 transB=1",
                "1 | b:uint8[3,1,1]; " + IMAGE + "QLinearAdd a 0.1 p b 0.07 q 0.13 r",
                "1 | a:int8[n,m]; b:int8[m]; p:int8[]; y=com.microsoft.QLinearMul a 0.1 p b 0.07 p 0.9 p",
                "1 | " + IMAGE + "QLinearSigmoid a 0.03 p 0.008 r",
                "1 | " + IMAGE + "QLinearLeakyRelu a 0.1 p 0.09 r alpha=0.2",
                "1 | z:uint8[]~0:0; " + IMAGE + "QLinearSoftmax a 0.02 p 0.00390625 z axis=1 opset=13",
                "1 | z:uint8[]~0:0; " + IMAGE + "QLinearSoftmax a 0.02 p 0.00390625 z axis=2 opset=11",
                "1 | " + IMAGE + "QLinearGlobalAveragePool a 0.1 p 0.07 r channels_last=1",
                "1 | " + IMAGE + "QLinearAveragePool a 0.1 p 0.09 r kernel_shape=[3,2] pads=[1,1,1,0] strides=[2,1]",
                "0 | b:uint8[n,2,m,4]; " + IMAGE + "QLinearConcat 0.11 r a 0.1 p b 0.07 q axis=1",
                "0 | c:bool[m,1]; b:uint8[4]; " + IMAGE + "QLinearWhere c a 0.1 p b 0.07 q 0.11 r",
            })
    void operatorsAgreeWithOnnxRuntime(double difference, String text) throws Exception {
        QuantizedModel quantized = new QuantizedModel(21, text);
        Map<String, Tensor> feed = quantized.feed(2, 19);
        List<Tensor> expected = Runs.reference(quantized.text.bytes(), List.copyOf(feed.values()));
        try (Model model = Weft.load(quantized.text.write(folder))) {
            List<Tensor> actual = List.copyOf(model.run(feed).values());
            for (int output = 0; output < expected.size(); output++) {
                assertThat(actual.get(output).info())
                        .isEqualTo(expected.get(output).info());
                assertThat(actual.get(output).toDoubleArray())
                        .containsExactly(expected.get(output).toDoubleArray(), within(difference));
            }
        }
    }

    @Test
    void aPairRoundsTiesToEvenAndSaturates() throws IOException {
        float[] x = {0.25f, 0.75f, 1.25f, -0.25f, -0.75f, 62.25f, 1e30f, -70, Float.POSITIVE_INFINITY, Float.NaN};
        assertThat(run("x:float32[n]; const z:int8[]~3:3; t=QuantizeLinear x 0.5 z; y=DequantizeLinear t 0.5 z", x))
                .containsExactly(0, 1, 1, 0, -1, 62, 62, -65.5, 62, -65.5);
    }

    @Test
    void aRangeOfNothingButZeroStillHasAScale() throws IOException {
        String text = "x:float32[n]; t,y,z=DynamicQuantizeLinear x";
        assertThat(run(text, 0f, -0f)).containsExactly(1f / 255);
        assertThat(run(text)).containsExactly(1f / 255);
        assertThat(run(text, 1f, Float.NaN)[0]).isNaN();
    }

    private double[] run(String text, float... x) throws IOException {
        try (Model model = Weft.load(new QuantizedModel(21, text).text.write(folder))) {
            return Objects.requireNonNull(
                            model.run(Map.of("x", Tensor.of(x, x.length))).get("y"))
                    .toDoubleArray();
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "y=QuantizeLinear x s | cannot match scale with axis 1",
                "y=QuantizeLinear x x | scale must be one value or a vector",
                "y=QuantizeLinear x x block_size=2 | cannot match scale with the blocks of axis 1",
                "y=QuantizeLinear x 1.0 block_size=-1 | block_size cannot be -1",
                "y=QuantizeLinear x 1.0 z output_dtype=2 | output_dtype is uint8, but the zero point is int8",
                "y=QuantizeLinear x 1.0 output_dtype=6 | cannot quantise to int32",
                "y=DequantizeLinear a 1.0 z | uint8 cannot have a zero point of int8",
                "y=DequantizeLinear x 1.0 | not defined on float32",
                "y=MatMulInteger x a | not defined on float32",
                "y=MatMulInteger a a | cannot multiply",
                "y=com.microsoft.QLinearConcat 1.0 z a 1.0 axis=0 | followed by its scale and its zero point",
            })
    void whatMakesNoSenseIsRefused(String node, String message) throws IOException {
        Path file = new ModelText(21, "x:float32[2,4]; a:uint8[2,4]; s:float32[3]; z:int8[]; " + node).write(folder);
        assertThatThrownBy(() -> Weft.load(file).close())
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("node 0", message);
    }
}
