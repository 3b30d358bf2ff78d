package dev.weft.autodiff;

import static dev.weft.tensor.DataType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The library functions, and the points where differences say nothing: ties, zeros and overflow. */
class GradientsTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(MathFunction.class)
    void everyFunctionMatchesFiniteDifferences(MathFunction function) {
        GraphBuilder builder = new GraphBuilder("call");
        builder.at(new Origin.Source("call", 1, 1, ""));
        List<Node> operands = new ArrayList<>();
        Expr[] arguments = new Expr[function.arity()];
        for (int position = 0; position < arguments.length; position++) {
            operands.add(builder.input("x" + position, new TensorType(FLOAT64, Formula.listOf(1))));
            arguments[position] = Expr.read(FLOAT64, position, List.of(Formula.ZERO));
        }
        builder.output("y", builder.map(operands, List.of(), Expr.apply(function, arguments)));
        Differences differences = new Differences(builder.build(), 0, Differences.floats(builder.build()));
        Random random = new Random(1);
        int compared = 0;
        for (int trial = 0; trial < 80; trial++) {
            List<Tensor> inputs = operands.stream()
                    .map(_ -> Tensor.of(new double[] {random.nextGaussian() * 2}, 1))
                    .toList();
            compared += differences.check(
                    inputs, random, () -> function + " at " + inputs.getFirst().getDouble(0));
        }
        boolean isStep = Set.of(MathFunction.ROUND, MathFunction.LOGB).contains(function);
        assertThat(compared).isBetween(isStep ? 0 : 10, isStep ? 0 : Integer.MAX_VALUE);
    }

    private Model load(String source, String... names) throws IOException {
        return Weft.load(
                Files.writeString(folder.resolve("f.tc"), source),
                Options.defaults().withGradients(names));
    }

    private static float[] floats(String text) {
        List<Float> numbers = Stream.of(text.split(" ")).map(Float::valueOf).toList();
        float[] floats = new float[numbers.size()];
        for (int position = 0; position < floats.length; position++) {
            floats[position] = numbers.get(position);
        }
        return floats;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Y(i) = fmax(X(i), 0)                                  | -1 0 2       | 0 0 1
            Y(i) = fmax(X(i), X(1))                               | 1 1 0        | 0.5 2.5 0
            Y(i) = fabs(X(i))                                     | -1 0 2       | -1 0 1
            Y(i) max=! X(2 * i + k) where k in 0:2                | 0 0 1 3 2 2  | 1 0 0 1 1 0
            Y(i) max=! X(i + k) where k in 0:2                    | 1 5 5 0      | 0 2 1 0
            Y(i) min=! X(k) where i in 0:1                        | 3 1 1        | 0 1 0
            Y(i) *=! X(k) where i in 0:1                          | 2 3 4        | 12 8 6
            Y(i) *=! X(k) where i in 0:1                          | 2 0 4        | 0 8 0
            Y(i) *=! X(k) where i in 0:1                          | 0 3 0        | 0 0 0
            Y(i) = X(i) > 0 ? sqrt(X(i)) : X(i)                   | -1 0 4       | 1 1 0.25
            L(i) = X(i) * sqrt(X(i)) Y(i) = X(i) > 0 ? L(i) : 0.0 | -1 0 4       | 0 0 3
            L(i) = log(X(i)) Y(i) = i > 0 ? L(i) : 0.0            | 0 2          | 0 0.5
            Y(i) = 1 / (1 + exp(-X(i)))                           | -1000 0 1000 | 0 0.25 0
            Y(i) = pow(X(i), 0) + pow(X(i), 2)                    | 0 3          | 0 6
            Y(i) = double(X(i)) * X(i)                            | 1 3          | 2 6
            Y(i) = floor(X(i))                                    | 1.5          | 0
            Y(i) = X(i) > 1 ? 1.0 : 2.0                           | 1.5          | 0
            Y(i) = X(int32(X(i)))                                 | 2 2 0        | 1 0 2
            Y(i) = X(i / 2) where i in 0:5                        | 7 8 9        | 2 2 1
            Y(i) = X(i * i) where i in 0:3                        | 1 1 1 1 1    | 1 1 0 0 1
            """)
    void edgesHaveTheStatedGradient(String statements, String x, String expected) throws IOException {
        try (Model model = load("def f(float(N) X) -> (Y) { " + statements + " }", "X")) {
            float[] input = floats(x);
            Tensor gradient =
                    model.run(Map.of("X", Tensor.of(input, input.length))).get("grad.X");
            assertThat(gradient.toFloatArray()).containsExactly(floats(expected), within(1e-6f));
        }
    }

    @Test
    void repeatedKeysAddUpAndABadOneIsNamed() throws IOException {
        try (Model model = load("def f(float(E, D) T, int32(B, L) K) -> (Y) { Y(b, d) +=! T(K(b, l), d) }", "T")) {
            Tensor table = Tensor.of(new float[6], 3, 2);
            assertThatThrownBy(() -> model.run(Map.of("T", table, "K", Tensor.of(new int[] {2, 0, 3, 2}, 2, 2))))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("index 3 is out of bounds");
            Map<String, Tensor> outputs = model.run(Map.of("T", table, "K", Tensor.of(new int[] {2, 0, 2, 2}, 2, 2)));
            assertThat(outputs.keySet()).containsExactly("Y", "grad.T");
            assertThat(outputs.get("grad.T").toFloatArray()).containsExactly(1, 1, 0, 0, 3, 3);
        }
    }

    @Test
    void aKeyThatIsNeverReadMayBeOutOfRange() throws IOException {
        try (Model model = load("def f(float(E) T, int32(B) K) -> (Y) { Y(b) = K(b) < 0 ? 0.0 : T(K(b)) }", "T")) {
            Map<String, Tensor> inputs =
                    Map.of("T", Tensor.of(new float[2], 2), "K", Tensor.of(new int[] {1, -100, 1}, 3));
            assertThat(model.run(inputs).get("grad.T").toFloatArray()).containsExactly(0, 2);
        }
    }

    @Test
    void whatHasNoGradientIsRefusedByName() throws IOException {
        String source = "def f(float(N) X, int32(N) K) -> (Y) {\n Q(i) = int32(X(i))\n Y(i) = float(Q(i) + K(i)) }";
        assertThatThrownBy(() -> load(source, "K")).hasMessage("K is int32, and gradients need float32 or float64");
        assertThatThrownBy(() -> load(source, "Z")).hasMessageContaining("no input or weight is named Z");
        try (Model model = load(source, "X")) {
            assertThatThrownBy(() -> model.run(Map.of("X", Tensor.of(new float[1], 1), "K", Tensor.of(new int[1], 1))))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("f.tc:2:2: it has no gradient: it makes integers, and X reaches");
        }
    }

    @Test
    void eachNewNodeIsMadeForAForwardOneInReverseOrder() {
        GraphBuilder builder = new GraphBuilder("chain");
        List<Node> chain = new ArrayList<>(List.of(builder.input("x", new TensorType(FLOAT64, List.of()))));
        for (int line = 1; line <= 3; line++) {
            builder.at(new Origin.Source("chain", line, 1, ""));
            Expr sine = Expr.apply(MathFunction.SIN, Expr.read(FLOAT64, 0, List.of()));
            chain.add(builder.map(List.of(chain.getLast()), List.of(), sine));
        }
        Map<Node, Node> madeFor = new HashMap<>();
        Gradients.of(builder, chain.getLast(), chain.getFirst(), List.of(chain.getFirst()), madeFor);
        List<Node> backward =
                builder.nodes().subList(chain.size(), builder.nodes().size());
        assertThat(backward).map(madeFor::get).isEqualTo(chain.subList(1, 4).reversed());
        assertThat(backward.getFirst().origins()).hasToString("[gradient of chain:3:1]");
    }
}
