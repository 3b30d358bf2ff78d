package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.onnx.file.ModelFile;
import dev.weft.tc.TcSource;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CustomOperatorTest {
    private static final Options SCALE = Options.defaults()
            .withOperator("my", "Scale", "def f(float gain, float(N) X) -> (Y) { Y(n) = gain * X(n) }");

    @TempDir
    Path folder;

    private static float[] run(Model model, float... x) {
        return Objects.requireNonNull(
                        model.run(Map.of("x", Tensor.of(x, x.length))).get("y"))
                .toFloatArray();
    }

    private static Model load(String nodes, Options options) {
        return Weft.load(new ModelText(18, "x:float32[n];" + nodes).bytes(), options);
    }

    /** The language on its own works on numbers, so it is the oracle for the same def on formulas. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "true  | Y(i, j) +=! A(i, k) * A(j, k)",
                "true  | Y(i) +=! A(i, j) / N + B(i)",
                "true  | Y(i, j) +=! A(i, j + k) * B(k)",
                "true  | Y(i, j) max=! A(2 * i + p, 2 * j + q) where p in 0:2, q in 0:2",
                "true  | Y(i, j) = A(i, j) - A(i, j - 1)",
                "true  | Y(i, j) = A(i / 2, j)",
                "true  | Y(i, j) = A(M - 1 - i, N - 1 - j)",
                "true  | Y(i, j) = A(i, (j + 1) % N) where j in 0:N",
                "true  | Y(i, j) = j < N ? A(i, j) : 0.0 where i in 0:M, j in 0:N + 2",
                "true  | Y(i, j) = A(i, j) * A(i, j + N / 2) where j in 0:N / 2",
                "true  | T(i) max=! A(i, j)  Y(i, j) = exp(A(i, j) - T(i))",
                "true  | Y(i, j) = A(i, j) + (j * 1103515245) % 7",
                "false | Y(i, j) = A(i, j / K)",
                "false | Y(i) +=! A(0, i * K + k) * B(k)",
            })
    void formulasGiveWhatNumbersGive(boolean symbolic, String body) throws Exception {
        String source = "def f(float(M, N) A, float(K) B) -> (Y) { " + body + " }";
        ModelText text = new ModelText(18, "a:float32[m,n]; b:float32[k]; y=my.F a b");
        ImportOptions options = ImportOptions.NONE.with(new ImportOptions.Operator("my", "F", source));
        Random random = new Random(1);
        try (OnnxSource model = OnnxSource.open(ModelFile.open(text.write(folder)), options);
                TcSource language = TcSource.parse("f.tc", source, null)) {
            for (long[] sizes : new long[][] {{4, 7, 3}, {5, 4, 2}, {2, 2, 2}}) {
                List<Tensor> inputs = List.of(
                        Runs.random(random, DataType.FLOAT32, sizes[0], sizes[1]),
                        Runs.random(random, DataType.FLOAT32, sizes[2]));
                Runs.Result result = Runs.interpret(model, inputs);
                Runs.assertClose(
                        body, result.outputs(), Runs.interpret(language, inputs).outputs(), 1e-6);
                assertThat(result.symbolic()).isEqualTo(symbolic);
            }
        }
    }

    @Test
    void itFusesWithItsNeighboursAndSurvivesSaving() {
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        try (Model model = load("a=Relu x; b=my.Scale a gain=3; c=my.Scale 2.0 b; y=Neg c", SCALE);
                Model single = load("y=Neg x", SCALE)) {
            assertThat(run(model, 1, -1)).containsExactly(-6, -0f);
            assertThat(run(model, 1, 2, 3)).containsExactly(-6, -12, -18);
            assertThat(model.compilations()).isEqualTo(1);
            assertThat(model.executable().functionTable())
                    .hasSameSizeAs(single.executable().functionTable());
            assertThat(run(model)).isEmpty();
            model.executable().saveToBinary(saved);
        }
        try (Model model = Weft.load(saved.toByteArray())) {
            assertThat(run(model, 5)).containsExactly(-30);
        }
    }

    @Test
    void itSurvivesSavingBesideHostOperators() {
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        try (Model model = load("a=Greater x 0.0; b=Compress x a; y=my.Scale b gain=3", SCALE)) {
            model.executable().saveToBinary(saved);
        }
        try (Model model = Weft.load(saved.toByteArray())) {
            assertThat(run(model, 5, -1, 2)).containsExactly(15, 6);
        }
    }

    @Test
    void attributesGiveStridesAndListsAndADefReplacesABuiltInOperator() {
        Options options = Options.defaults().withOperator("ai.onnx", "Relu", """
                def other(float(N) X) -> (Y) { Y(n) = X(n) }
                def Relu(float(N) X, int32 stride, float(K) taps) -> (Y) { Y(n) +=! X(stride * n + k) * taps(k) }""");
        try (Model model = load("y=Relu x stride=2 taps=[1.0,10.0]", options)) {
            assertThat(run(model, 1, 2, 3, 4, 5)).containsExactly(21, 43);
            assertThatThrownBy(() -> run(model, 1)).hasMessageContainingAll("(Relu)", "range of n is empty");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "y=my.Scale x | (Scale): its input X is missing",
                "y=my.Scale x gain=1.0 shade=2 | my.Scale with attribute shade",
                "y=my.Scale x gain=high | its attribute gain must be numbers",
                "y=my.Scale [1,2] gain=1.0 | input X must be float32",
                "y,z=my.Scale x gain=1.0 | it cannot have 2 outputs",
            })
    void aNodeThatDoesNotFitIsRefused(String node, String message) {
        assertThatThrownBy(() -> load(node, SCALE))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(message);
    }

    @Test
    void aBadIndexNamesTheNodeAndABadSourceItsPlace() {
        Options lookup =
                Options.defaults().withOperator("my", "At", "def f(float(N) X) -> (Y) { Y(n) = X(int32(X(n))) }");
        try (Model model = load("y=my.At x", lookup)) {
            assertThatThrownBy(() -> run(model, 0, 2)).hasMessageContaining("\"y\" (At): index 2 is out of bounds");
        }
        assertThatThrownBy(() -> SCALE.withOperator("my", "Bad", "def f(")).hasMessageStartingWith("my.Bad:1:");
    }
}
