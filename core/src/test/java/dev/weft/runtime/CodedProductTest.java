package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Products with weights that stay codes, between guard pages. Their sums are exact in any order. */
@Tag("thorough")
class CodedProductTest {
    private static final int[] ROWS = {0, 1, 2, 3, 4, 5, 13};

    @ParameterizedTest
    @CsvSource({
        // bits, signed, block, depth, columns, zero points, most rows
        "4, false, 32, 64, 64, false, 13",
        "4, true, 16, 41, 70, true, 13",
        "2, false, 24, 50, 17, true, 13",
        "8, true, 10, 35, 5, false, 270",
        "8, false, 1000, 421, 3, true, 13",
        "4, false, 300, 610, 2, true, 13",
    })
    void productsAreExactAndTheirWeightsSmall(
            int bits, boolean signed, int block, int depth, int columns, boolean zeros, int mostRows) {
        Tensor bytes = Tensor.zeros(DataType.UINT8, depth, columns);
        byte[] noise = new byte[depth * columns];
        new Random(1).nextBytes(noise);
        bytes.data().copyFrom(MemorySegment.ofArray(noise));
        int blocks = Math.ceilDiv(depth, block);

        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, shape("m", depth)));
        List<Node> parts = List.of(
                b.constant(bytes),
                b.constant(quarters(FLOAT32, 2, blocks, columns)),
                b.constant(quarters(FLOAT32, 3, blocks, columns)));
        Expr word = Expr.read(DataType.UINT8, 0, Formula.indices(2)).cast(INT32);
        Expr unused = Expr.integer(INT32, Integer.SIZE - bits);
        Expr code = signed
                ? Expr.apply(Operator.SHIFT_RIGHT, Expr.apply(Operator.SHIFT_LEFT, word, unused), unused)
                : Expr.apply(Operator.AND, word, Expr.integer(INT32, (1 << bits) - 1));
        List<Formula> place = List.of(Formula.index(0).dividedBy(block), Formula.index(1));
        Expr zero = zeros ? Expr.read(FLOAT32, 2, place) : Expr.number(FLOAT32, 2);
        Node w = b.map(
                parts, shape(depth, columns), code.cast(FLOAT32).minus(zero).times(Expr.read(FLOAT32, 1, place)));
        Node sum = b.reduce(
                List.of(x, w),
                shape("m", columns),
                Reducer.SUM,
                shape(depth),
                read(0, 0, 2).times(read(1, 2, 1)));
        Node bias = b.constant(quarters(FLOAT32, 4, columns));
        b.output("y", b.map(List.of(sum, bias), sum.shape(), read(0, 0, 1).plus(read(1, 1))));
        Graph graph = b.build();

        int[] counts = ROWS.clone();
        counts[counts.length - 1] = mostRows;
        List<List<Tensor>> feeds = Arrays.stream(counts)
                .mapToObj(rows -> List.of(quarters(FLOAT32, rows, rows, depth)))
                .toList();
        List<List<Tensor>> expected =
                feeds.stream().map(feed -> Interpreter.run(graph, feed)).toList();
        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 1)) {
                Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                assertThat(program.listing().kernels()).containsOnlyKeys("contraction_0");
                if (columns >= 64) {
                    assertThat(engine.weightBytes()).as("less than the floats").isLessThanOrEqualTo(3 * 4096);
                }
                for (int run = 0; run < feeds.size(); run++) {
                    String context = counts[run] + " rows on " + target.description();
                    Agreement.assertAgree(expected.get(run), program.run(feeds.get(run)), 0, () -> context);
                }
                for (int draw = 0; !target.callsJava() && draw < Integer.getInteger("weft.draws", 3); draw++) {
                    ScheduleHints hints = RandomHints.of(100L * depth + draw);
                    Program hinted = engine.compile(graph, hints);
                    for (int run = 0; run < feeds.size(); run++) {
                        Agreement.assertAgree(expected.get(run), hinted.run(feeds.get(run)), 0, hints::toString);
                    }
                }
            }
        }
    }
}
