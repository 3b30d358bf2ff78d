package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Contractions on both sides of every tile and block edge, which are too large for the random graphs. */
@Tag("thorough")
class ContractionTest {
    private static final int[] ROWS = {0, 1, 2, 5, 6, 7, 13, 65, 145, 530};

    @ParameterizedTest
    @CsvSource({
        // type, depth, columns, left transposed, right transposed, right constant
        "FLOAT32, 0, 5, false, false, true",
        "FLOAT32, 0, 5, false, false, false",
        "FLOAT32, 384, 64, false, false, true",
        "FLOAT32, 385, 65, false, true, true",
        "FLOAT32, 771, 130, true, false, true",
        "FLOAT32, 385, 47, false, true, false",
        "FLOAT32, 801, 129, true, true, false",
        "FLOAT32, 33, 2, false, false, false",
        "FLOAT64, 390, 35, false, true, true",
        "FLOAT64, 390, 35, true, false, false",
    })
    void productsWithABiasAreExact(
            DataType type, int depth, int columns, boolean leftT, boolean rightT, boolean constant) {
        Tensor right = rightT ? quarters(type, 1, columns, depth) : quarters(type, 1, depth, columns);
        Tensor bias = quarters(type, 2, columns);
        Object k = constant ? depth : "k";
        Object n = constant ? columns : "n";
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(type, leftT ? shape(k, "m") : shape("m", k)));
        Node c = b.input("c", new TensorType(type, shape(n)));
        Node w = constant ? b.constant(right) : b.input("w", new TensorType(type, rightT ? shape(n, k) : shape(k, n)));
        List<Formula> i = Formula.indices(3);
        Expr term = Expr.read(type, 0, leftT ? List.of(i.get(2), i.get(0)) : List.of(i.get(0), i.get(2)))
                .times(Expr.read(type, 1, rightT ? List.of(i.get(1), i.get(2)) : List.of(i.get(2), i.get(1))));
        Node sum = b.reduce(List.of(x, w), shape("m", n), Reducer.SUM, shape(k), term);
        Expr biased = Expr.read(type, 0, i.subList(0, 2)).plus(Expr.read(type, 1, i.subList(1, 2)));
        b.output("y", b.map(List.of(sum, c), shape("m", n), biased));
        Graph graph = b.build();

        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 1 + depth % 2)) {
                Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                assertThat(program.listing().kernels().keySet()).containsExactly("contraction_0");
                // The tallest is for the row blocks, which are the same on every target.
                for (int rows : target.callsJava() ? Arrays.copyOf(ROWS, 7) : ROWS) {
                    Tensor left = leftT ? quarters(type, 3, depth, rows) : quarters(type, 3, rows, depth);
                    List<Tensor> inputs = constant ? List.of(left, bias) : List.of(left, bias, right);
                    assertThat(program.run(inputs).getFirst().toDoubleArray())
                            .as("%d rows on %s", rows, target.name())
                            .isEqualTo(product(left, leftT, right, rightT, bias, rows, depth));
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        // reducer, rows, depth, columns, left transposed
        "SUM, 1, 67, 1030, false",
        "SUM, 3, 64, 257, true",
        "MAX, 2, 65, 300, false",
        "SUM, 515, 9, 50, true",
    })
    void wideAndScatteredOperandsOfFixedSizeAreExact(Reducer reducer, int rows, int depth, int columns, boolean leftT) {
        Tensor left = leftT ? quarters(FLOAT32, 1, depth, rows) : quarters(FLOAT32, 1, rows, depth);
        List<Tensor> inputs = List.of(left, quarters(FLOAT32, 2, depth, columns));
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, Formula.listOf(left.shape())));
        Node w = b.input("w", new TensorType(FLOAT32, shape(depth, columns)));
        Expr term = (leftT ? Graphs.read(0, 2, 0) : Graphs.read(0, 0, 2)).times(Graphs.read(1, 2, 1));
        Node total = b.reduce(List.of(x, w), shape(rows, columns), reducer, shape(depth), term);
        b.output("y", b.map(List.of(total), total.shape(), Graphs.read(0, 0, 1).plus(Expr.number(FLOAT32, 1))));
        Graph graph = b.build();
        List<Tensor> expected = Interpreter.run(graph, inputs);
        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 2)) {
                Agreement.assertAgree(
                        expected, engine.compile(graph, ScheduleHints.DEFAULT).run(inputs), 0, target::name);
            }
        }
    }

    private static double[] product(
            Tensor left, boolean leftT, Tensor right, boolean rightT, Tensor bias, int rows, int depth) {
        double[] a = left.toDoubleArray();
        double[] w = right.toDoubleArray();
        double[] c = bias.toDoubleArray();
        double[] y = new double[rows * c.length];
        for (int at = 0; at < y.length; at++) {
            int m = at / c.length;
            int n = at % c.length;
            for (int k = 0; k < depth; k++) {
                y[at] += a[leftT ? k * rows + m : m * depth + k] * w[rightT ? n * depth + k : k * c.length + n];
            }
            y[at] += c[n];
        }
        return y;
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 1", "2, 13, 37", "1, 3, 70", "1, 12, 32", "1, 270, 9", "0, 3, 3", "1, 3, 0", "1, 0, 3"})
    void attentionIsOneKernelThatAgreesWithTheInterpreter(int batch, int queries, int keys) {
        Graph graph = Graphs.attention(2, 20);
        List<Tensor> inputs = attentionInputs(batch, queries, keys, 40);
        List<Tensor> expected = Interpreter.run(graph, inputs);
        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 1)) {
                Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                assertThat(program.listing().kernels().keySet()).containsExactly("contraction_chain_0");
                // Each result is a weighted mean of values below 1, from a few dozen terms.
                Agreement.assertAgree(expected, program.run(inputs), 2e-6, target::name);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 9", "3, 40", "4, 0", "13, 5"})
    void sharedAndAppendedMatricesAreCopiedOnce(int rows, int cached) {
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, shape(6, "m", 20)));
        Node old = b.input("old", new TensorType(FLOAT32, shape(2, "c", 20)));
        Formula start = Formula.symbol("c");
        Formula length = start.plus(Formula.symbol("m"));
        List<Formula> i = Formula.indices(3);
        Expr appended = Expr.read(FLOAT32, 1, List.of(i.get(0), i.get(1).minus(start), i.get(2)));
        Node cache = b.map(
                List.of(old, x),
                List.of(Formula.of(2), length, Formula.of(20)),
                Expr.select(Expr.of(i.get(1)).lessThan(Expr.of(start)), Graphs.read(0, 0, 1, 2), appended));
        Node repeated = b.map(
                List.of(cache), List.of(Formula.of(2), Formula.of(3), length, Formula.of(20)), Graphs.read(0, 0, 2, 3));
        Node heads = b.reshape(repeated, List.of(Formula.of(6), length, Formula.of(20)));
        b.output("cache", cache);
        b.output(
                "y",
                b.reduce(
                        List.of(x, heads),
                        List.of(Formula.of(6), Formula.symbol("m"), length),
                        Reducer.SUM,
                        shape(20),
                        Graphs.read(0, 0, 1, 3).times(Graphs.read(1, 0, 2, 3))));
        Graph graph = b.build();
        List<Tensor> inputs = List.of(quarters(FLOAT32, 1, 6, rows, 20), quarters(FLOAT32, 2, 2, cached, 20));
        List<Tensor> expected = Interpreter.run(graph, inputs);
        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 1)) {
                Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                assertThat(program.listing().kernels().keySet()).containsExactly("map_0", "contraction_1");
                Agreement.assertAgree(expected, program.run(inputs), 0, target::name);
            }
        }
    }

    @Test
    void resultsAreTheSameBitsForAnyNumberOfThreads() {
        Graph graph = Graphs.attention(3, 32);
        List<Tensor> inputs = attentionInputs(2, 301, 77, 96);
        for (Target target : Targets.usable()) {
            List<float[]> results = new ArrayList<>();
            for (int threads : new int[] {1, 2, 7}) {
                try (Engine engine = new Engine(target, threads)) {
                    results.add(engine.compile(graph, ScheduleHints.DEFAULT)
                            .run(inputs)
                            .getFirst()
                            .toFloatArray());
                }
                assertThat(results.getLast()).isEqualTo(results.getFirst());
            }
        }
    }

    private static List<Tensor> attentionInputs(int batch, int queries, int keys, int width) {
        return List.of(
                quarters(FLOAT32, 1, batch, queries, width),
                quarters(FLOAT32, 2, batch, keys, width),
                quarters(FLOAT32, 3, batch, keys, width),
                quarters(FLOAT32, 4, batch, keys));
    }
}
