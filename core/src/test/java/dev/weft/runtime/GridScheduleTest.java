package dev.weft.runtime;

import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelPrinter;
import dev.weft.kernel.Statement;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The schedules for GPUs in {@link Lockstep}, which needs no device: right values, and no races. */
@Tag("thorough")
class GridScheduleTest {
    private static final GridMachine MACHINE = new GridMachine(1024, 48 << 10, 8, true, false, false);

    /** A target on which the chosen cases run too. */
    private static final String DEVICE = System.getProperty("weft.gpu.schedules");

    @Test
    void randomGraphsHaveNoRaces() {
        long first = Long.getLong("weft.random.first", 0);
        for (long seed = first; seed < first + Long.getLong("weft.lockstep.count", 60); seed++) {
            RandomGraph random = new RandomGraph(seed);
            ScheduleHints hints = seed % 2 == 0 ? RandomHints.of(seed) : ScheduleHints.DEFAULT;
            try {
                check(random.graph, random.inputs, hints, 0, UnaryOperator.identity());
            } catch (RuntimeException | AssertionError failure) {
                throw new AssertionError("seed " + seed + " with " + hints + "\n" + random.graph, failure);
            }
        }
    }

    /** The axes are outer, softened and inner; a name is a symbol with the value that follows it. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            11,  100,   1,  default,                 chain,  false
            3,   1500,  1,  default,                 chain,  false
            2,   2500,  1,  default,                 chain,  false
            n11, k70,   1,  default,                 chain,  false
            n2,  k1100, 1,  default,                 chain,  true
            n3,  k1024, 1,  default,                 chain,  false
            n2,  k300,  m3, default,                 chain,  true
            n0,  k70,   1,  default,                 ,       false
            2,   21,    70, default,                 chain,  false
            n2,  k21,   m9, default,                 chain,  false
            11,  100,   1,  private=off,             chain,  false
            11,  100,   1,  shared=off,              chain,  true
            11,  100,   1,  private=off bytes=2200,  chain,  true
            37,  100,   1,  threads=96 blocks=2,     chain,  false
            n37, k45,   1,  rows=3 unroll=3 blocks=5, chain, false
            5,   9,     1,  threads=1,               chain,  false
            """)
    void aSoftmaxIsOneKernel(String outer, String length, String inner, String hints, String pass, boolean scratch) {
        Map<Atom, Long> sizes = new HashMap<>();
        List<Formula> shape = extents(sizes, outer, length, inner);
        GridPlan plan = check(softmax(shape), shape, sizes, hints);
        assertThat(launched(plan, sizes::get).stream()
                        .map(kernel -> kernel.kernel().name()))
                .containsExactlyElementsOf(pass == null ? List.of() : List.of(pass));
        assertThat(plan.scratchBytes().evaluate(sizes::get) > 0).isEqualTo(scratch);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            9,  700,    1,   default,    reduce
            1,  70,     90,  default,    reduce
            n3, k0,     1,   default,    reduce
            n1, k9001,  1,   default,    reduce_parts reduce
            1,  k1500,  m5,  default,    reduce_parts reduce
            3,  700,    1,   depth=100,  reduce_parts reduce
            n9, k77,    1,   unroll=4 rows=64, reduce
            """)
    void longSumsWithFewResultsAreCut(String outer, String length, String inner, String hints, String passes) {
        Map<Atom, Long> sizes = new HashMap<>();
        List<Formula> shape = extents(sizes, outer, length, inner);
        GraphBuilder builder = Graphs.builder();
        builder.output("y", alongMiddle(builder, builder.input("x", new TensorType(FLOAT32, shape)), Reducer.SUM));
        GridPlan plan = check(builder.build(), shape, sizes, hints);
        assertThat(launched(plan, sizes::get).stream()
                        .map(kernel -> kernel.kernel().name()))
                .containsExactly(passes.split(" "));
    }

    @ParameterizedTest
    @CsvSource({
        "2, 33, 70, default, transpose",
        "n2, k64, m31, threads=100 blocks=3, transpose",
        "2, 33, 70, shared=off, map"
    })
    void aTranspositionPassesThroughSharedMemory(String outer, String rows, String columns, String hints, String pass) {
        Map<Atom, Long> sizes = new HashMap<>();
        List<Formula> shape = extents(sizes, outer, rows, columns);
        GraphBuilder builder = Graphs.builder();
        Node x = builder.input("x", new TensorType(FLOAT32, shape));
        builder.output(
                "y", builder.map(List.of(x), List.of(shape.get(0), shape.get(2), shape.get(1)), read(0, 0, 2, 1)));
        GridPlan plan = check(builder.build(), shape, sizes, hints);
        assertThat(launched(plan, sizes::get).getFirst().kernel().name()).isEqualTo(pass);
    }

    @Test
    void aMissingBarrierIsFound() {
        List<Tensor> inputs = List.of(Graphs.quarters(FLOAT32, 1, 8, 100, 1));
        Graph graph = softmax(shape(8, 100, 1));
        assertThatThrownBy(() -> check(graph, inputs, ScheduleHints.DEFAULT, 1e-6, GridScheduleTest::withoutBarriers))
                .hasMessageContaining("races");
    }

    /** Only the blocks that hold the first and the last element run. */
    @ParameterizedTest
    @CsvSource({"3, 1000, true", "40000, 50000, true", "46341, 46341, false", "3, 1500000000, false"})
    void indicesHave32BitsUntilTheyNeedMore(long rows, long columns, boolean narrow) {
        GraphBuilder builder = Graphs.builder();
        Node x = builder.input("x", new TensorType(UINT8, shape("n", "k")));
        Formula mirrored = Formula.symbol("k").minus(Formula.index(1)).plus(-1);
        builder.output(
                "y", builder.map(List.of(x), x.shape(), Expr.read(UINT8, 0, List.of(Formula.index(0), mirrored))));
        Routine routine = Candidates.routinesOf(builder.build()).getFirst();
        GridPlan plan = new GridScheduler(routine).schedule(MACHINE, ScheduleHints.parse("unroll=1 threads=1024"));
        ToLongFunction<Atom> sizes = size -> size.equals(Formula.symbol("n").asAtom()) ? rows : columns;
        long count = rows * columns;
        Lockstep.Memory result = new Lockstep.Memory(count, null);
        List<Lockstep.Memory> buffers = IntStream.range(0, 2)
                .mapToObj(slot -> slot == routine.resultSlot() ? result : new Lockstep.Memory(count, at -> at % 251))
                .toList();
        long blocks = plan.passes().stream()
                .mapToLong(pass -> pass.blocks().evaluate(sizes))
                .sum();
        Lockstep.run(plan, sizes, buffers, block -> block == 0 || block == (count - 1) / 1024 % blocks);
        assertThat(result.get(UINT8, 0)).isEqualTo((columns - 1) % 251);
        assertThat(result.get(UINT8, count - 1)).isEqualTo((count - columns) % 251);
        assertThat(launched(plan, sizes))
                .singleElement()
                .satisfies(kernel -> assertThat(
                                KernelPrinter.print(kernel.kernel()).contains("int64"))
                        .isEqualTo(!narrow));
    }

    private static List<Formula> extents(Map<Atom, Long> sizes, String... texts) {
        List<Formula> extents = new ArrayList<>();
        for (String text : texts) {
            boolean named = Character.isLetter(text.charAt(0));
            extents.add(named ? Formula.symbol(text.substring(0, 1)) : Formula.of(Long.parseLong(text)));
            if (named) {
                sizes.put(extents.getLast().asAtom(), Long.parseLong(text.substring(1)));
            }
        }
        return extents;
    }

    private static Node alongMiddle(GraphBuilder builder, Node x, Reducer reducer) {
        List<Formula> shape = x.shape();
        return builder.reduce(
                List.of(x), List.of(shape.get(0), shape.get(2)), reducer, List.of(shape.get(1)), read(0, 0, 2, 1));
    }

    private static Graph softmax(List<Formula> shape) {
        GraphBuilder builder = Graphs.builder();
        Node x = builder.input("x", new TensorType(FLOAT32, shape));
        Expr element = read(0, 0, 1, 2);
        Node raised = builder.map(
                List.of(x, alongMiddle(builder, x, Reducer.MAX)),
                shape,
                Expr.apply(MathFunction.EXP, element.minus(read(1, 0, 2))));
        Node total = alongMiddle(builder, raised, Reducer.SUM);
        builder.output("y", builder.map(List.of(raised, total), shape, element.over(read(1, 0, 2))));
        return builder.build();
    }

    private static List<GridKernel> launched(GridPlan plan, ToLongFunction<Atom> sizes) {
        return plan.passes().stream()
                .filter(pass -> pass.blocks().evaluate(sizes) > 0)
                .map(GridPlan.Launch::kernel)
                .toList();
    }

    private static GridPlan withoutBarriers(GridPlan plan) {
        GridPlan.Launch launch = plan.passes().getFirst();
        Kernel kernel = launch.kernel().kernel();
        List<Statement> body = new ArrayList<>(kernel.body());
        body.removeIf(Statement.Barrier.class::isInstance);
        GridKernel stripped = new GridKernel(
                new Kernel(kernel.name(), kernel.bufferCount(), kernel.sizeCount(), kernel.valueCount(), body),
                launch.kernel().threads(),
                launch.kernel().sharedBytes());
        List<GridPlan.Launch> passes = List.of(new GridPlan.Launch(stripped, launch.blocks(), launch.summary()));
        return new GridPlan(plan.sizes(), passes, plan.scratchBytes(), plan.buffers(), plan.failures());
    }

    /** Of a graph that is one routine. */
    private static GridPlan check(Graph graph, List<Formula> shape, Map<Atom, Long> sizes, String hints) {
        Tensor input = Graphs.quarters(FLOAT32, 1, new TensorType(FLOAT32, shape).evaluate(sizes::get));
        List<GridPlan> plans = check(graph, List.of(input), ScheduleHints.parse(hints), 1e-6, UnaryOperator.identity());
        assertThat(plans).hasSize(1);
        if (DEVICE != null) {
            try (Engine engine = new Engine(DEVICE, 1)) {
                List<Tensor> actual =
                        engine.compile(graph, ScheduleHints.parse(hints)).run(List.of(input));
                Agreement.assertAgree(Interpreter.run(graph, List.of(input)), actual, 1e-6, graph::toString);
            }
        }
        return plans.getFirst();
    }

    /** Runs each routine on the interpreter's operands, and compares its outputs with the interpreter's. */
    static List<GridPlan> check(
            Graph source, List<Tensor> inputs, ScheduleHints hints, double tolerance, UnaryOperator<GridPlan> change) {
        return check(source, inputs, MACHINE, hints, tolerance, change);
    }

    static List<GridPlan> check(
            Graph source,
            List<Tensor> inputs,
            GridMachine machine,
            ScheduleHints hints,
            double tolerance,
            UnaryOperator<GridPlan> change) {
        Graph graph = Optimizer.optimize(source, hints.fuse());
        ToLongFunction<Atom> bound = graph.bind(inputs);
        Map<Atom, Long> sizes = new HashMap<>();
        graph.symbols().forEach(symbol -> sizes.put(symbol, bound.applyAsLong(symbol)));
        Map<Node, Tensor> values = new HashMap<>();
        IntStream.range(0, inputs.size())
                .forEach(input -> values.put(graph.inputs().get(input), inputs.get(input)));
        List<GridPlan> plans = new ArrayList<>();
        for (Group group : Fusion.fuse(graph, hints.chain())) {
            List<Routine.Slot> slots = group.routine().slots();
            GridPlan plan = change.apply(new GridScheduler(group.routine()).schedule(machine, hints));
            List<Lockstep.Memory> buffers = new ArrayList<>();
            for (Routine.Slot slot : slots) {
                Tensor value = valueOf(group.nodes().get(buffers.size()), values, sizes);
                buffers.add(
                        switch (slot.role()) {
                            case LOCAL -> null;
                            case OUTPUT -> new Lockstep.Memory(value.data().byteSize(), null);
                            case INPUT, CONSTANT ->
                                new Lockstep.Memory(
                                        value.data().byteSize(),
                                        at -> value.data().get(ValueLayout.JAVA_BYTE, at));
                        });
            }
            Lockstep.run(plan, bound, buffers, _ -> true);
            for (int slot = 0; slot < slots.size(); slot++) {
                if (slots.get(slot).role() == Routine.Role.OUTPUT) {
                    Tensor expected = values.get(group.nodes().get(slot));
                    Tensor actual = expected.copy();
                    for (long element = 0; element < actual.elementCount(); element++) {
                        Scalars.store(
                                actual.data(),
                                actual.type(),
                                element,
                                buffers.get(slot).get(actual.type(), element));
                    }
                    Agreement.assertAgree(List.of(expected), List.of(actual), tolerance, group.routine()::toString);
                }
            }
            plans.add(plan);
        }
        return plans;
    }

    private static Tensor valueOf(Node node, Map<Node, Tensor> values, Map<Atom, Long> sizes) {
        if (!values.containsKey(node)) {
            List<Tensor> operands = node.operands().stream()
                    .map(operand -> valueOf(operand, values, sizes))
                    .toList();
            values.put(node, Interpreter.evaluate(node, operands, sizes));
        }
        return values.get(node);
    }
}
