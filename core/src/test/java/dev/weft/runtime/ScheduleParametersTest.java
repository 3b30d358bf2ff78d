package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;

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
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Products and chains under random parameters, between guard pages and against the interpreter. */
class ScheduleParametersTest {
    private static final int HINTS_PER_GRAPH = 6;

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("weft.seeds", 12));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void productsAreExact(int seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        int rows = random.nextInt(1, seed % 3 == 0 ? 5 : 30);
        int columns = random.nextInt(1, seed % 3 == 0 ? 400 : 70);
        int depth = random.nextInt(1, 100);
        boolean leftTransposed = random.nextBoolean();
        boolean rightTransposed = random.nextBoolean();
        boolean constant = random.nextBoolean();
        boolean symbolic = random.nextBoolean();
        Tensor left = leftTransposed ? quarters(FLOAT32, 1, depth, rows) : quarters(FLOAT32, 1, rows, depth);
        Tensor right = rightTransposed ? quarters(FLOAT32, 2, columns, depth) : quarters(FLOAT32, 2, depth, columns);
        Object m = symbolic ? "m" : rows;
        Object n = symbolic && !constant ? "n" : columns;
        Object k = symbolic && !constant ? "k" : depth;

        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, leftTransposed ? shape(k, m) : shape(m, k)));
        Node w = constant
                ? b.constant(right)
                : b.input("w", new TensorType(FLOAT32, rightTransposed ? shape(n, k) : shape(k, n)));
        Node sum = b.reduce(
                List.of(x, w),
                shape(m, n),
                Reducer.SUM,
                shape(k),
                (leftTransposed ? read(0, 2, 0) : read(0, 0, 2))
                        .times(rightTransposed ? read(1, 1, 2) : read(1, 2, 1)));
        b.output("y", b.map(List.of(sum), shape(m, n), read(0, 0, 1).plus(read(0, 0, 1))));
        assertAgree(b.build(), constant ? List.of(left) : List.of(left, right), seed, 0);
    }

    /** Even seeds have a right side for each matrix, which a thread must copy anew. */
    @ParameterizedTest
    @MethodSource("seeds")
    void deepProductsWithFewColumnsAreExact(int seed) {
        int rows = 16 + seed * 7 % 23;
        int columns = 2 + seed % 7;
        int depth = 128 + seed * 12;
        int rights = seed % 2 == 0 ? 3 : 1;
        boolean transposed = seed % 4 < 2;
        Object m = seed % 3 == 0 ? "m" : rows;
        Tensor right = quarters(FLOAT32, 2, rights, transposed ? columns : depth, transposed ? depth : columns);

        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, shape(3, m, depth)));
        Node w = b.input(
                "w",
                new TensorType(FLOAT32, transposed ? shape(rights, columns, depth) : shape(rights, depth, columns)));
        List<Formula> place = List.of(
                rights == 1 ? Formula.ZERO : Formula.index(0),
                Formula.index(transposed ? 2 : 3),
                Formula.index(transposed ? 3 : 2));
        Node sum = b.reduce(
                List.of(x, w),
                shape(3, m, columns),
                Reducer.SUM,
                shape(depth),
                read(0, 0, 1, 3).times(Expr.read(FLOAT32, 1, place)));
        b.output("y", b.map(List.of(sum), shape(3, m, columns), read(0, 0, 1, 2).plus(read(0, 0, 1, 2))));
        assertAgree(b.build(), List.of(quarters(FLOAT32, 1, 3, rows, depth), right), seed, 0);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void attentionAgrees(int seed) {
        int queries = 1 + seed * 7 % 29;
        int keys = 1 + seed * 11 % 41;
        List<Tensor> inputs = new ArrayList<>(List.of(quarters(FLOAT32, 1, 1, queries, 40)));
        inputs.add(quarters(FLOAT32, 2, 1, keys, 40));
        inputs.add(quarters(FLOAT32, 3, 1, keys, 40));
        inputs.add(quarters(FLOAT32, 4, 1, keys));
        // Each result is a weighted mean of values below 1, from a few dozen terms.
        assertAgree(Graphs.attention(2, 20), inputs, seed, 2e-6);
    }

    /** The targets take turns. */
    private static void assertAgree(Graph graph, List<Tensor> inputs, int seed, double tolerance) {
        List<Tensor> expected = Interpreter.run(graph, inputs);
        List<Target> targets = Agreement.targets();
        for (int draw = 0; draw < HINTS_PER_GRAPH; draw++) {
            ScheduleHints hints = RandomHints.of((long) seed * HINTS_PER_GRAPH + draw);
            Target target = targets.get(draw == 0 ? seed % targets.size() : 0);
            String context = hints + " on " + target.name() + " with " + inputs;
            List<Tensor> actual;
            try (Engine engine = new Engine(new GuardedTarget(target), 1 + draw % 2)) {
                actual = engine.compile(graph, hints).run(inputs);
            } catch (RuntimeException failure) {
                throw new AssertionError(context, failure);
            }
            Agreement.assertAgree(expected, actual, tolerance, () -> context);
        }
    }
}
