package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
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
import org.junit.jupiter.params.provider.ValueSource;

/** The operators that scan, scatter, sort or draw. */
class PrimitiveOperatorsTest {
    private static final String MATRIX = "x:float32[n,m]; ";
    private static final String ALL = "x:float32[n,m]; c=CumSum x 1 reverse=1; v,i=TopK c [3];"
            + " s=ScatterElements x i v axis=1 reduction=add; r=RandomNormalLike s seed=3.0; y=Add r s";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "11 | y=CumSum x 0; z=CumSum x -1; w=CumSum x 1 exclusive=1 reverse=1; v=CumSum x 0 reverse=1; return y z w v",
                "14 | i:int64[n,3,m]; y=CumSum i 1 exclusive=1; z=CumSum i 2; return y z",
                "14 | s=Shape x; c=CumSum s 0; y=ConstantOfShape c",
                "14 | c=CumSum [1.0,2.0,4.0] 0; u=Unsqueeze x [2]; y=Mul u c",
                "9 | y,i=TopK x k=2 axis=0",
                "10 | y,i=TopK x [3]",
                "11 | d:int32[n,m]; y,i=TopK d [4] largest=0 axis=0; z,j=TopK d [5]; return y i z j",
                "15 | k=Shape x start=1; y,i=TopK x k",
                "11 | y,i=TopK x [0]",
                "11 | t=Unsqueeze x axes=[0]; y=Hardmax t",
                "13 | y=Hardmax x axis=0",
                "9 | i:int64[1,m]; u:float32[1,m]; y=Scatter x i u",
                "11 | i:int32[3,4]; u:float32[3,4]; y=ScatterElements x i u axis=-1",
                "16 | i:int64[n,9]; u:float32[n,9]; y=ScatterElements x i u axis=1 reduction=add",
                "18 | d:int32[n]; i:int64[m]; u:int32[m]; y=ScatterElements d i u reduction=min",
                "11 | i:int64[2,1]; u:float32[2,m]; y=ScatterND x i u",
                "16 | i:int64[m,3,2]; u:float32[m,3]; y=ScatterND x i u reduction=mul",
                "18 | u:float32[3,m]; i=Reshape [-1,0,-1] [3,1]; y=ScatterND x i u reduction=max",
                "16 | d:float32[n,300]; i:int64[m,1]; u:float32[m,300]; y=ScatterND d i u reduction=add",
                "16 | e=Exp x; i:int64[2,1]; u:float32[2,m]; s=ScatterND e i u; t=Softmax s; y=Add t e",
                "24 | c:float32[2,3,n,m]; u:float32[2,3,2,m]; y=TensorScatter c u [0,4]",
                "11 | d:float32[1,2,6,8]; p,i=MaxPool d kernel_shape=[2,2] strides=[2,2]; y=MaxUnpool p i kernel_shape=[2,2] strides=[2,2]",
                "18 | d:float32[n,12,20]; y=Col2Im d [5,5] [2,3] pads=[0,1,0,1]",
            })
    void oneSymbolicGraphAgreesWithOnnxRuntime(int opset, String nodes) throws IOException, OrtException {
        assertThat(new Comparison(folder, opset, MATRIX + nodes).agreesWithOnnxRuntime())
                .isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "k:int64[1]; a=Abs k; y,i=TopK x a",
                "k:int64[]; a=Mod k 2; y=CumSum x a",
                "y,i=TopK x [40]; z,j=TopK x [33] largest=0; w,k=TopK x [3]; return y i z j w k",
                "d:int64[m,n]; y,i=TopK d [50] axis=0",
                "y=CumSum x 0; z=CumSum x 1; return y z"
            })
    void longLinesAndArgumentsFromInputsAgreeWithOnnxRuntime(String nodes) throws IOException, OrtException {
        new Comparison(folder, 14, MATRIX + nodes, new long[] {2, 70}, new long[] {3, 257}, new long[] {2, 2000})
                .agreesWithOnnxRuntime();
    }

    @ParameterizedTest
    @CsvSource({"5, 0", "5, 1", "190, 0", "190, 1"})
    void specialValuesSortAsInTheInterpreter(int count, int largest) throws IOException {
        float[] special = {
            Float.NaN, Float.intBitsToFloat(-1), 0f, -0f, 1, -1, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY
        };
        Random random = new Random(count);
        float[] values = new float[400];
        for (int element = 0; element < values.length; element++) {
            values[element] = special[random.nextInt(element < 200 ? 4 : special.length)];
        }
        Tensor x = Tensor.of(values, 2, 200);
        Path file = write(MATRIX + "y,i=TopK x [" + count + "] largest=" + largest);
        try (Model model = Weft.load(file);
                OnnxSource source = OnnxSource.open(file)) {
            Runs.assertClose(
                    "order", run(model, x), Runs.interpret(source, List.of(x)).outputs(), 0);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "i=Reshape [6] [1,1]; u:float32[1,m]; y=ScatterND x i u | 6",
                "i:int64[1,1]; j=Mul i 100; u:float32[1,1]; y=ScatterElements x j u | 00",
                "i:int64[2,1]; u:float32[3,m]; y=ScatterND x i u | updates",
                "c:float32[1,n,m]; u:float32[1,2,m]; y=TensorScatter c u [5] | the cache",
                "d:float32[1,1,2]; i=Reshape [0,99] [1,1,2]; y=MaxUnpool d i kernel_shape=[2] | 99",
                "y,i=TopK x [8] | only 7 elements",
                "y,i=TopK x [-1] | -1",
                "y=CumSum x 2 | axis",
            })
    void badArgumentsAreRefused(String nodes, String problem) {
        Comparison.assertRefused(folder, 24, MATRIX + nodes, problem);
    }

    @Test
    void aSavedModelGivesTheSameBitsAndItsProfileNamesEachPrimitive() throws IOException {
        Tensor x = Runs.random(new Random(1), DataType.FLOAT32, 5, 9);
        Path saved = folder.resolve("model.weft");
        try (Model model = Weft.load(write(ALL))) {
            model.executable().saveToFile(saved);
            try (Model loaded = Weft.load(saved)) {
                assertThat(run(loaded, x).getFirst().toFloatArray())
                        .isEqualTo(run(model, x).getFirst().toFloatArray());
                assertThat(loaded.profile(Map.of("x", x)).toString()).contains("scan", "sort", "scatter", "random");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"y=CumSum x 1", "y,i=TopK x [2]", "y=RandomUniformLike x"})
    void anInterruptEndsARunAndTheModelLives(String nodes) throws IOException {
        Tensor x = Tensor.zeros(DataType.FLOAT32, 1, 300_000);
        try (Model model = Weft.load(write(MATRIX + nodes))) {
            Thread.currentThread().interrupt();
            try {
                assertThatThrownBy(() -> run(model, x))
                        .isInstanceOf(WeftException.class)
                        .hasMessageContaining("interrupted");
            } finally {
                assertThat(Thread.interrupted()).isTrue();
            }
            assertThat(run(model, x)).isNotEmpty();
        }
    }

    /** With 20,000 draws, the standard errors are below 0.015. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "y=RandomUniformLike x low=1.0 high=4.0 seed=1.0 | 2.5 | 0.866",
                "y=RandomNormal shape=[20000] mean=-1.0 scale=2.0 seed=0.5 | -1 | 2",
                "p=Add x 0.2; y=Bernoulli p seed=2.0 | 0.2 | 0.4",
                "p=Log [0.1,0.0,0.9]; q=Unsqueeze p [0]; y=Multinomial q sample_size=20000 seed=3.0 | 1.8 | 0.6",
                "o=Add x 1.0; t=Cast 1 to=9; y=Dropout o 0.2 t seed=4 | 1 | 0.5",
            })
    void seededDrawsHaveTheirDistributionAndRepeatOnlyAfterALoad(String nodes, double mean, double deviation)
            throws IOException {
        Tensor x = Tensor.zeros(DataType.FLOAT32, 100, 200);
        Path file = write(MATRIX + nodes);
        try (Model model = Weft.load(file);
                Model again = Weft.load(file)) {
            double[] drawn = run(model, x).getFirst().toDoubleArray();
            double average = Arrays.stream(drawn).average().orElseThrow();
            double square =
                    Arrays.stream(drawn).map(value -> value * value).average().orElseThrow();
            assertThat(average).isBetween(mean - 0.05, mean + 0.05);
            assertThat(Math.sqrt(square - average * average)).isBetween(deviation - 0.05, deviation + 0.05);
            assertThat(run(again, x).getFirst().toDoubleArray()).isEqualTo(drawn);
            assertThat(run(model, x).getFirst().toDoubleArray()).isNotEqualTo(drawn);
        }
    }

    @Test
    void stringsAreScattered() throws IOException {
        try (Model model = Weft.load(write("x:string[3]; u=Slice x [0] [1]; y=ScatterElements x [2] u"))) {
            assertThat(run(model, Tensor.of(new String[] {"a", "b", "c"}))
                            .getFirst()
                            .toStringArray())
                    .containsExactly("a", "b", "a");
        }
    }

    @Test
    void equalRandomNodesAreNotMerged() throws IOException {
        try (Model model = Weft.load(write(MATRIX + "a=RandomUniformLike x; b=RandomUniformLike x; y=Sub a b"))) {
            assertThat(run(model, Tensor.zeros(DataType.FLOAT32, 2, 2))
                            .getFirst()
                            .toFloatArray())
                    .isNotEqualTo(new float[4]);
        }
    }

    private Path write(String text) throws IOException {
        return new ModelText(18, text).write(folder);
    }

    private static List<Tensor> run(Model model, Tensor x) {
        return List.copyOf(model.run(Map.of("x", x)).values());
    }
}
