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
import dev.weft.schedule.Plan;
import dev.weft.schedule.ScheduleHints;
import dev.weft.schedule.Scheduler;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.VirtualMachine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** Compiles graphs for one target, and owns the code, weights and working memory of its programs. Thread-safe. */
public final class Engine implements AutoCloseable {
    private final Target target;
    private final int threads;
    private final Pool pool = new Pool();
    private final Pool residentPool = new Pool(0, Long.MAX_VALUE);
    private final SharedResources<Binary> binaries = new SharedResources<>();
    private final SharedResources<Weights.Weight> weights = new SharedResources<>();

    /** Runs and compilations hold it for reading, so that closing waits for them. */
    private final ReentrantReadWriteLock lifetime = new ReentrantReadWriteLock();

    private boolean closed;
    private volatile int compilations;

    /** @param threads the most that one run may use; 0 for all the processors that the process has */
    public Engine(String target, int threads) {
        this(Targets.choose(target), threads);
    }

    public Engine(Target target, int threads) {
        this.target = target;
        this.threads = threads == 0 ? Workers.PROCESSORS : Math.min(threads, Workers.PROCESSORS);
        Workers.join(this.threads);
    }

    public Target target() {
        return target;
    }

    /** How many graphs have been compiled. */
    public int compilations() {
        return compilations;
    }

    public Program compile(Graph graph, ScheduleHints hints) {
        Lock use = enter();
        try {
            Graph optimized = Optimizer.optimize(graph, hints.fuse());
            return link(graph, optimized, Fusion.fuse(optimized, hints.fuse()), hints);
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
        try (Pool temporaries = new Pool()) {
            Weights constants = new Weights(weights, residentPool, temporaries, threads);
            for (Group group : groups) {
                Binary binary = binary(group.routine(), hints);
                if (group.constant()) {
                    constants.compute(group, binary);
                    continue;
                }
                String name = binary.plan().kernel().name() + "_" + steps.size();
                steps.add(group);
                kernels.put(name, binary.plan().kernel());
                functions.put(
                        name,
                        new Launch(
                                group.routine(), binary, constants.of(group, binary), graph.symbols(), pool, threads));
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
                new VirtualMachine(executable, functions, pool));
    }

    private static @Nullable Object copy(@Nullable Object[] arguments) {
        Tensor source = (Tensor) Objects.requireNonNull(arguments[0]);
        ((Tensor) Objects.requireNonNull(arguments[1])).data().copyFrom(source.data());
        return null;
    }

    private Binary binary(Routine routine, ScheduleHints hints) {
        List<Object> key = List.of(routine, hints);
        Binary binary = binaries.get(key);
        if (binary == null) {
            Scheduler scheduler = new Scheduler(routine);
            Target chosen = !target.callsJava() && scheduler.needsJava() ? Targets.named("jvm") : target;
            Plan plan = scheduler.schedule(chosen, hints);
            Plan.Packing packing = plan.packing();
            CompiledKernel code = chosen.compile(plan.kernel());
            Binary packer = packing == null
                    ? null
                    : new Binary(packing.plan(), chosen.compile(packing.plan().kernel()), null);
            binary = new Binary(plan, code, packer);
            binaries.put(key, binary, () -> {
                code.close();
                if (packer != null) {
                    packer.code().close();
                }
            });
        }
        return binary;
    }

    /** Keeps the engine open until the returned lock is released. */
    Lock enter() {
        Lock use = lifetime.readLock();
        use.lock();
        if (closed) {
            use.unlock();
            throw new WeftException("cannot run or compile after close");
        }
        return use;
    }

    /** Waits for runs in flight, then frees everything. Tensors that were returned stay valid. */
    @Override
    public void close() {
        lifetime.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                binaries.close();
                weights.close();
                residentPool.close();
                pool.close();
                Workers.leave();
            }
        } finally {
            lifetime.writeLock().unlock();
        }
    }
}
