package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.kernel.Kernel;
import dev.weft.memory.Pool;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.VirtualMachine;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** Compiles graphs for one target, and owns the code, weights and working memory of its programs. Thread-safe. */
public final class Engine implements AutoCloseable {
    /** Frees what an engine holds if it is dropped without being closed. */
    private static final Cleaner CLEANER = Cleaner.create();

    private final Background<Target> target;
    private final int threads;
    private final Holdings holdings;
private final Timeline timeline = new Timeline();
    private final Cleaner.Cleanable cleanable;
    private volatile int compilations;

    /**
     * The first native call of a JVM takes a tenth of a second to link, so the target is found while the caller reads its
     * model. If it cannot run here, {@link #target} throws.
     *
     * @param threads the most that one run may use
     */
    public Engine(String target, int threads) {
        this(new Background<>(() -> Targets.choose(target)), threads);
        Background.start(List.of(this.target));
    }

    public Engine(Target target, int threads) {
        this(new Background<>(() -> target), threads);
    }

    private Engine(Background<Target> target, int threads) {
        this.target = target;
        this.threads = Math.clamp(threads, 1, Workers.PROCESSORS);
        this.holdings = new Holdings(target, this.threads);
        this.cleanable = CLEANER.register(this, holdings);
    }

    public Target target() {
        return target.get();
    }

    public Timeline timeline() {
        return timeline;
    }

    /** The most that one run uses. */
    int threads() {
        return threads;
    }

    long weightBytes() {
        return holdings.resident.liveBytes();
    }

    /** How many graphs have been compiled. */
    public int compilations() {
        return compilations;
    }

    public Program compile(Graph graph, ScheduleHints hints) {
        FlightEvents.Compile event = FlightEvents.possible() ? new FlightEvents.Compile() : null;
        Lock use = enter();
        try {
            if (event != null) {
                event.begin();
            }
            long start = System.nanoTime();
            Graph optimized = Optimizer.optimize(graph, hints.fuse());
            List<Group> groups = Fusion.fuse(optimized, hints.fuse());
            timeline.add("optimize and fuse", start);
            Program program = link(graph, optimized, groups, hints);
            timeline.add("compile", start);
            if (event != null) {
                event.graph = graph.name();
                event.target = target().name();
                event.commit();
            }
            return program;
        } catch (ArithmeticException overflow) {
            throw Program.tooLarge(graph, overflow);
        } finally {
            use.unlock();
        }
    }

    private synchronized Program link(Graph source, Graph graph, List<Group> groups, ScheduleHints hints) {
        List<Group> steps = new ArrayList<>();
        Map<String, Kernel> kernels = new LinkedHashMap<>();
        Map<String, PackedFunction> functions = new HashMap<>();
        Map<Node, Tensor> constantOutputs = new LinkedHashMap<>();
        Map<Routine, Background<Binary>> pending = new LinkedHashMap<>();
        List<Background<Binary>> code = new ArrayList<>();
        for (Group group : groups) {
            code.add(pending.computeIfAbsent(group.routine(), _ -> new Background<>(() -> binary(group, hints))));
        }
        if (pending.size() > 2) {
            // Code is generated while weights are read. The last kernels come first there, since this thread starts
            // with
            // the first.
            Background.start(List.copyOf(pending.values()).reversed());
        }
        try (Pool temporaries = new Pool()) {
            Weights constants = new Weights(holdings.weights, holdings.resident, temporaries, threads);
            for (int position = 0; position < groups.size(); position++) {
                Group group = groups.get(position);
                Binary binary = code.get(position).get();
                if (group.constant()) {
                    constants.compute(group, binary);
                    continue;
                }
                String name = binary.plan().kernel().name() + "_" + steps.size();
                steps.add(group);
                kernels.put(name, binary.plan().kernel());
                functions.put(
                        name,
                        new Launch(group.routine(), group.origins(),
                                binary,
                                constants.of(group, binary),
                                graph.symbols(),
                                holdings.working,
                                threads));
            }
            for (Graph.Output output : graph.outputs()) {
                Node node = output.node().base();
                if (constants.isConstant(node)) {
                    constantOutputs.put(node, constants.copyOf(node));
                }
            }
        }
        ShapeHeap heap = new ShapeHeap(graph);
        Executable executable =
                BytecodeGenerator.generate(graph, heap, steps, List.copyOf(kernels.keySet()), constantOutputs);
        functions.put(BytecodeGenerator.DERIVE_SIZES, heap);
        functions.put(BytecodeGenerator.COPY, Engine::copy);
        compilations++;
        return new Program(
                this,
                new Listing(source, graph, groups, kernels, executable),
                new VirtualMachine(executable, functions, holdings.working));
    }

    private static @Nullable Object copy(@Nullable Object[] arguments) {
        Tensor source = (Tensor) Objects.requireNonNull(arguments[0]);
        ((Tensor) Objects.requireNonNull(arguments[1])).data().copyFrom(source.data());
        return null;
    }

    private Binary binary(Group group, ScheduleHints hints) {
        List<Object> key = List.of(group.routine(), hints);
        Binary binary = holdings.binaries.get(key);
        if (binary == null) {
            Target preferred = target();
long start = System.nanoTime();
            try {
                binary = Binary.compile(group.routine(), hints, preferred);
            } catch (WeftException beyondLimits) {
                throw new WeftException(
                        group.origins().getFirst().describe(String.valueOf(beyondLimits.getMessage())), beyondLimits);
            }
            holdings.binaries.put(key, binary, binary.closer());
timeline.add("generate " + binary.plan().kernel().name(), start);
        }
        return binary;
    }

    /** Keeps the engine open until the returned lock is released. */
    Lock enter() {
        try {
            return holdings.enter();
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Waits for runs in flight, then frees everything. Tensors that were returned stay valid. */
    @Override
    public void close() {
        // Directly as well, since a second caller of clean would not wait for the first.
        holdings.run();
        cleanable.clean();
    }
}
