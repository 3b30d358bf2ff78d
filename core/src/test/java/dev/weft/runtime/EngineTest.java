package dev.weft.runtime;

import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.fuse.Fusion;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.memory.Budget;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Background;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class EngineTest {
    private final GraphBuilder b = Graphs.builder();

    static List<Target> targets() {
        return Agreement.targets();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void aFailedCheckNamesItsValueAndLeavesTheProgramUsable(Target target) {
        Node table = b.input("table", new TensorType(FLOAT32, shape(3)));
        Node keys = b.input("keys", new TensorType(INT64, shape("n")));
        Expr key = Expr.apply(Operator.FLOOR_DIVIDE, Expr.integer(INT64, 8), Expr.read(INT64, 1, Formula.indices(1)));
        b.output("y", b.map(List.of(table, keys), shape("n"), new Expr.Read(FLOAT32, 0, List.of(key))));
        Tensor values = Tensor.of(new float[] {5, 6, 7});
        // Long enough for two threads, with the bad key in the second one's share.
        long[] divisors = new long[300_000];
        Arrays.fill(divisors, 4);
        try (Engine engine = new Engine(target, 2)) {
            Program program = engine.compile(b.build(), ScheduleHints.DEFAULT);
            divisors[299_000] = -8;
            assertThatThrownBy(() -> program.run(List.of(values, Tensor.of(divisors))))
                    .isInstanceOf(WeftException.class)
                    .hasMessage("node 0 (Test): index -1 is out of bounds for dimension 0 of table, whose extent is 3");
            divisors[299_000] = 0;
            assertThatThrownBy(() -> program.run(List.of(values, Tensor.of(divisors))))
                    .hasMessage("node 0 (Test): integer division by zero");
            divisors[299_000] = 4;
            assertThat(program.run(List.of(values, Tensor.of(divisors)))
                            .getFirst()
                            .toFloatArray())
                    .containsOnly(7);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBadKeyFailsEvenIfNothingReadsItsElement(boolean fuse) {
        Node table = b.input("table", new TensorType(FLOAT32, shape(2)));
        Node keys = b.input("keys", new TensorType(INT64, shape(2)));
        Node gathered = b.map(
                List.of(table, keys),
                shape(2),
                new Expr.Read(FLOAT32, 0, List.of(Expr.read(INT64, 1, Formula.indices(1)))));
        b.output("y", b.map(List.of(gathered), shape(), Expr.read(FLOAT32, 0, Formula.listOf(1))));
        try (Engine engine = new Engine(Targets.AUTO, 1)) {
            Program program = engine.compile(b.build(), new ScheduleHints(List.of(), 0, fuse));
            assertThatThrownBy(() -> program.run(List.of(Tensor.of(new float[2]), Tensor.of(new long[] {9, 0}))))
                    .hasMessageContaining("index 9");
        }
    }

    @ParameterizedTest
    @MethodSource("targets")
    void aLongSumKeepsItsSmallTerms(Target target) {
        // One running float32 sum would stop growing at 2^24.
        int count = (1 << 24) + 12_346;
        Node x = b.input("x", new TensorType(FLOAT32, shape(2)));
        b.output("y", b.reduce(List.of(x), shape(2), Reducer.SUM, shape(count), read(0, 0)));
        try (Engine engine = new Engine(target, 2)) {
            Program program = engine.compile(b.build(), ScheduleHints.DEFAULT);
            assertThat(program.run(List.of(Tensor.of(new float[] {1, -2})))
                            .getFirst()
                            .toFloatArray())
                    .containsExactly(count, -2f * count);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {65_536, 70_001})
    void aSplitReductionTakesEveryTermOnce(int count) {
        Node x = b.input("x", new TensorType(INT64, shape(3, count)));
        Expr term = Expr.read(INT64, 0, Formula.indices(2)).times(Expr.of(Formula.index(1)));
        b.output("y", b.reduce(List.of(x), shape(), Reducer.SUM, shape(3, count), term));
        Graph graph = b.build();
        List<Tensor> inputs = List.of(Tensor.of(new Random(1).longs(3L * count).toArray(), 3, count));
        try (Engine engine = new Engine(new GuardedTarget(Targets.choose(Targets.AUTO)), 1)) {
            List<Tensor> actual = engine.compile(graph, ScheduleHints.DEFAULT).run(inputs);
            Agreement.assertAgree(Interpreter.run(graph, inputs), actual, 0, graph::toString);
        }
    }

    @Test
    void aFewWorkingBlocksServeEverySize() {
        Holdings holdings =
                new Holdings(new Background<>(() -> Targets.choose(Targets.AUTO)), null, 1, new Budget(Long.MAX_VALUE));
        for (long bytes = 5000; bytes <= 4 << 20; bytes += 5000) {
            holdings.working.allocate(bytes).release();
        }
        assertThat(holdings.working.idleBytes()).isLessThan(8 << 20);
        holdings.run();
    }

    @Test
    void outputsThatAreInputsConstantsOrEachOtherAreCopies() {
        Node x = b.input("x", new TensorType(FLOAT32, shape("n")));
        Node twice = b.map(List.of(x), shape("n"), read(0, 0).plus(read(0, 0)));
        b.output("same", x);
        b.output("twice", twice);
        b.output("again", b.reshape(twice, shape(1, "n")));
        b.output("fixed", b.constant(Tensor.of(new float[] {9})));
        try (Engine engine = new Engine(Targets.AUTO, 1)) {
            Program program = engine.compile(b.build(), ScheduleHints.DEFAULT);
            Tensor input = Tensor.of(new float[] {1, 2});
            for (int run = 0; run < 2; run++) {
                List<Tensor> outputs = program.run(List.of(input));
                float[][] expected = {{1, 2}, {2, 4}, {2, 4}, {9}};
                for (int output = 0; output < expected.length; output++) {
                    assertThat(outputs.get(output).toFloatArray()).isEqualTo(expected[output]);
                    outputs.get(output).data().fill((byte) 0);
                }
            }
        }
    }

    @Test
    void tensorsWhoseLivesDoNotOverlapShareMemory() {
        Node last = b.input("x", new TensorType(FLOAT32, shape("n", 16)));
        for (int step = 0; step < 10; step++) {
            last = b.map(List.of(last), shape("n", 16), read(0, 0, 1).plus(read(0, 0, 1)));
        }
        b.output("y", last);
        MemoryPlan plan = new MemoryPlan(Fusion.fuse(b.build(), false), Set.of(last));
        assertThat(plan.totalBytes()).isEqualTo(last.type().byteSize().times(2));
    }

    @Test
    void aHugeTensorTakesThePlaceOfSeveralDeadOnes() {
        int width = 3 << 20;
        Node first = b.map(
                List.of(b.input("x", new TensorType(FLOAT32, shape(1)))),
                shape(width),
                Expr.read(FLOAT32, 0, shape(0)));
        Node second = b.map(List.of(first), shape(width), read(0, 0).plus(read(0, 0)));
        Node small = b.map(List.of(first, second), shape(16), read(0, 0).plus(read(1, 0)));
        Node huge = b.map(List.of(small), shape(width / 8, 16), read(0, 1));
        Node other = b.map(List.of(huge), shape(16), read(0, 0, 0));
        Node last = b.map(List.of(other, huge), shape(16), read(0, 0).plus(read(1, 0, 0)));
        b.output("y", last);
        MemoryPlan plan = new MemoryPlan(Fusion.fuse(b.build(), false), Set.of(last));
        long bytes = huge.type().byteSize().constant();
        assertThat(plan.offsetBytes(huge).constant()).isZero();
        assertThat(List.of(small, other))
                .allMatch(node -> plan.offsetBytes(node).constant() >= bytes);
        assertThat(plan.totalBytes().constant()).isLessThan(bytes + 1024);
    }

    @Test
    void anInterruptEndsARunAndClosingEndsTheEngine() {
        Graph graph = Graphs.attention(1, 4);
        Tensor tokens = Tensor.zeros(FLOAT32, 1, 2, 4);
        List<Tensor> inputs = List.of(tokens, tokens, tokens, Tensor.zeros(FLOAT32, 1, 2));
        Engine engine = new Engine(Targets.AUTO, 2);
        Program program = engine.compile(graph, ScheduleHints.DEFAULT);
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> program.run(inputs)).hasMessageContaining("interrupted");
        assertThat(Thread.interrupted()).isTrue();
        Tensor kept = program.run(inputs).getFirst();
        engine.close();
        assertThat(kept.toFloatArray()).containsOnly(0);
        assertThatThrownBy(() -> program.run(inputs))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("after close");
    }

    /** Nobody waits for the warm-up, so its failure would only show as a slower start. */
    @Test
    void theWarmUpHasAProductAndAChain() {
        assertThat(WarmUp.groups()).extracting(group -> group.routine().kind()).containsExactly("contraction", "chain");
    }
}
