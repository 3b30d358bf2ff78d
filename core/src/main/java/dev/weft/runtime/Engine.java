package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Blueprint;
import dev.weft.blueprint.Boundary;
import dev.weft.blueprint.Drafting;
import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Graph;
import dev.weft.graph.Origin;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.Kernel;
import dev.weft.memory.Budget;
import dev.weft.memory.Pool;
import dev.weft.memory.Slabs;
import dev.weft.optimize.Optimizer;
import dev.weft.primitive.PrimitiveKernel;
import dev.weft.profile.DeviceId;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.ShapeStrings;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.threads.Background;
import dev.weft.threads.ParallelLoop;
import dev.weft.threads.Workers;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Compiles graphs for one target, and owns the code, weights and working memory of its programs. Thread-safe. */
public final class Engine implements AutoCloseable {
    /** Frees what an engine holds if it is dropped without being closed. */
    private static final Cleaner CLEANER = Cleaner.create();

    private static final HeapTrim HEAP_TRIM = new HeapTrim(HeapTrim::collectIfItPays);

    /** Fewer would not pay for starting a thread. */
    private static final int KERNELS_PER_LOADER = 3;

    private final Background<Target> target;
    private final int threads;
    final Holdings holdings;
    private final CompilerThread compiler;
    private final Timeline timeline = new Timeline();
    private final Cleaner.Cleanable cleanable;
    private final TunedSchedules tuned;

    /** What kernels are scheduled for, by the name of a GPU target. */
    private final Function<String, GridMachine> machines;

    private volatile int compilations;

    /** Set while a model is tuned. */
    volatile @Nullable Detour detour;

    /**
     * The first native call of a JVM takes a tenth of a second to link, so the target is found while the caller reads its
     * model. If it cannot run here, {@link #target} throws.
     *
     * @param threads the most that one run may use
     * @param memoryLimit in bytes, for weights, workspaces and results together
     * @param tf32 whether tensor cores may round the operands of float32 products
     */
    public Engine(String target, int threads, long memoryLimit, boolean tf32) {
        this(target, threads, memoryLimit, gpu -> Accelerator.machine(gpu, tf32));
    }

    /** With machines that are not the devices' own, one GPU runs the kernels that another would get. */
    Engine(String target, int threads, long memoryLimit, Function<String, GridMachine> machines) {
        Accelerator device = Targets.GPUS.contains(target) ? Accelerator.open(target) : null;
        this(choosing(device == null ? target : Targets.AUTO), device, threads, new Budget(memoryLimit), machines);
    }

    public Engine(String target, int threads, long memoryLimit) {
        this(target, threads, memoryLimit, false);
    }

    public Engine(String target, int threads) {
        this(target, threads, Long.MAX_VALUE);
    }

    public Engine(Target target, int threads) {
        this(
                new Background<>(() -> target),
                null,
                threads,
                new Budget(Long.MAX_VALUE),
                gpu -> Accelerator.machine(gpu, false));
    }

    private Engine(
            Background<Target> target,
            @Nullable Accelerator device,
            int threads,
            Budget budget,
            Function<String, GridMachine> machines) {
        this.machines = machines;
        this.target = target;
        this.threads = Math.clamp(threads, 1, Workers.PROCESSORS);
        this.holdings = new Holdings(target, device, this.threads, budget);
        this.compiler = new CompilerThread(holdings);
        // A lambda that named the device would load its class on a processor too.
        String gpu = device == null ? null : device.target;
        this.tuned = new TunedSchedules(
                () -> gpu == null ? target.get().name() : gpu, this.threads, device == null ? null : device.gpu.name());
        this.cleanable = CLEANER.register(this, holdings);
    }

    private static Background<Target> choosing(String name) {
        Background<Target> chosen = new Background<>(() -> Targets.chooseForModel(name));
        Background.start(List.of(chosen, new Background<>(() -> WarmUp.run(chosen.get()))), 1);
        return chosen;
    }

    /** What runs on the processor: everything or, beside a GPU, the steps that only the host can do. */
    public Target target() {
        return target.get();
    }

    /** As the command line spells it. */
    public String targetName() {
        return holdings.device == null ? target().name() : holdings.device.target;
    }

    public DeviceId device() {
        return holdings.device == null ? DeviceId.CPU : holdings.device.id;
    }

    /** What this engine schedules for on one of {@link Targets#GPUS}. */
    GridMachine machine(String gpu) {
        return machines.apply(gpu);
    }

    public boolean isOnGpu() {
        return holdings.device != null;
    }

    /** A tensor for a run to fill, which belongs to the garbage collector and lies where kernels write. */
    public Tensor newResult(TensorInfo info) {
        return isOnGpu()
                ? TensorAccess.over(working().allocateResult(info.byteSize()), 0, info.type(), info.shapeArray())
                : Tensor.zeros(info.type(), info.shapeArray());
    }

    /** An equal tensor that kernels read without a copy, which on a processor is the same one. */
    public Tensor resident(Tensor tensor) {
        if (!isOnGpu()) {
            return tensor;
        }
        Tensor copy = newResult(tensor.info());
        DeviceCall.join(holdings, call -> call.fill(tensor, copy));
        return copy;
    }

    public Timeline timeline() {
        return timeline;
    }

    public TunedSchedules tuned() {
        return tuned;
    }

    /** The most that one run uses. */
    public int threads() {
        return threads;
    }

    /** Calls the body with each number below the count, on as many threads as a run may use. */
    public void forEach(int count, IntConsumer body) {
        forEach(count, threads, body);
    }

    private static void forEach(int count, int threads, IntConsumer body) {
        ParallelLoop loop = new ParallelLoop(count, threads, body);
        Workers.run(loop);
        loop.throwIfFailed();
    }

    /** For workspaces and scratch memory. */
    public Pool working() {
        return holdings.working;
    }

    long weightBytes() {
        return holdings.resident.liveBytes();
    }

    /** How many graphs have been compiled. */
    public int compilations() {
        return compilations;
    }

    /** Does compiling that a run needs, while no other such work goes on. See {@link CompilerThread}. */
    public <T> T compiling(Supplier<T> work) {
        return compiler.run(List.of(), _ -> work.get());
    }

    /** The same for work that reads the values of a run's tensors, which is given copies of those that it may read. */
    public <T> T compiling(List<Tensor> tensors, Function<List<Tensor>, T> work) {
        return compiler.run(tensors, work);
    }

    public Program compile(Graph graph, ScheduleHints hints) {
        return compile(graph, Boundary.of(graph, null, Map.of()), hints);
    }

    /** From the blueprint on, this is also how a saved executable loads, so the two compute the same bits. */
    public Program compile(Graph graph, Boundary boundary, ScheduleHints hints) {
        return whileOpen(graph.name(), () -> {
            long start = System.nanoTime();
            Graph optimized = Optimizer.optimize(graph, hints.fuse());
            List<Group> groups = Fusion.fuse(optimized, hints.fuse(), hints.chain());
            timeline.add("optimize and fuse", start);
            Drafting drafting = new Drafting(optimized, groups);
            ShapeHeap heap = new ShapeHeap(boundary, List.of());
            BytecodeGenerator.Generated generated = BytecodeGenerator.generate(optimized, boundary, heap, drafting);
            Executable executable = generated.executable();
            KernelModule kernels = new KernelModule(drafting.finish(boundary, hints, heap.formulas()), null);
            executable.importModule(kernels);
            HEAP_TRIM.beforeGenerating(groups.size(), storedBytes(kernels.blueprint));
            kernels.link(this);
            Program program = new Program(executable, new Listing.Stages(graph, optimized, groups), generated.script());
            timeline.add("compile", start);
            return program;
        });
    }

    private static long storedBytes(Blueprint blueprint) {
        long bytes = 0;
        for (Blueprint.Constant constant : blueprint.constants()) {
            bytes += constant instanceof Blueprint.Stored stored ? stored.byteSize() : 0;
        }
        return bytes;
    }

    /** Generates the module's code and makes its weights resident. */
    Linkage link(KernelModule module) {
        return whileOpen(module.blueprint.boundary().name(), () -> {
            // No lambda may capture an event: linking it would load a class of jdk.jfr, which may be absent.
            FlightEvents.Compile event = FlightEvents.possible() ? new FlightEvents.Compile() : null;
            try (Pool temporaries = new Pool(holdings.resident.budget());
                    Slabs resident = new Slabs(holdings.resident)) {
                if (event != null) {
                    event.begin();
                }
                Linkage linkage = link(module, module.blueprint, resident, temporaries);
                if (event != null) {
                    event.graph = module.blueprint.boundary().name();
                    event.target = targetName();
                    event.commit();
                }
                return linkage;
            }
        });
    }

    private synchronized Linkage link(KernelModule module, Blueprint blueprint, Slabs resident, Pool temporaries) {
        IdentityHashMap<Routine, Background<Binary>> code = generate(module);
        Weights weights = weights(blueprint, code, resident, temporaries);
        Map<String, Kernel> kernels = new LinkedHashMap<>();
        Map<String, PackedFunction> functions = new HashMap<>();
        List<Atom.Symbol> symbols = blueprint.boundary().symbols();
        List<Blueprint.Step> steps = blueprint.launches();
        Launch[] launches = new Launch[steps.size()];
        // Under a cap, a second thread's temporaries could refuse a model that fits.
        forEach(steps.size(), holdings.resident.budget().isCapped() ? 1 : threads, position -> {
            Blueprint.Step step = steps.get(position);
            Binary binary = Objects.requireNonNull(code.get(step.routine())).get();
            launches[position] = new Launch(this, module, step, binary, weights.of(step, binary), symbols);
        });
        for (Launch launch : launches) {
            Blueprint.Step step = launch.step;
            kernels.put(
                    step.name(),
                    Objects.requireNonNull(code.get(step.routine()))
                            .get()
                            .plan()
                            .kernel());
            functions.put(step.name(), launch);
        }
        Map<Long, Weights.Weight> results = new HashMap<>();
        for (int constant : blueprint.results()) {
            results.put((long) constant, weights.plain(constant));
        }
        functions.put(BytecodeGenerator.COPY, new Copy(this, results));
        functions.put(BytecodeGenerator.DERIVE_SIZES, new ShapeHeap(blueprint.boundary(), blueprint.heap()));
        functions.put(BytecodeGenerator.CHECK_VALUES, new PinnedValues(blueprint.boundary()));
        compilations++;
        return new Linkage(this, functions, kernels);
    }

    /** Room for the weights of a tuner or a trainer, which has what the engine's programs already hold. */
    public Slabs newSlabs() {
        return new Slabs(holdings.resident);
    }

    /** Runs the steps that compute the module's constants, unless a program still holds their results. */
    Weights weights(KernelModule module, Slabs resident, Pool temporaries) {
        return weights(module.blueprint, generate(module), resident, temporaries);
    }

    private Weights weights(
            Blueprint blueprint, IdentityHashMap<Routine, Background<Binary>> code, Slabs resident, Pool temporaries) {
        Weights weights = new Weights(blueprint.constants(), holdings, resident, temporaries, threads);
        for (int position = 0; position < blueprint.constants().size(); position++) {
            if (blueprint.constants().get(position) instanceof Blueprint.Computed computed) {
                weights.compute(
                        position,
                        computed,
                        Objects.requireNonNull(code.get(computed.step().routine()))
                                .get());
            }
        }
        return weights;
    }

    private IdentityHashMap<Routine, Background<Binary>> generate(KernelModule module) {
        WarmUp.overtake();
        IdentityHashMap<Routine, Background<Binary>> code = new IdentityHashMap<>();
        List<Background<Binary>> pending = new ArrayList<>();
        for (Blueprint.Step step : module.blueprint.steps()) {
            if (!code.containsKey(step.routine())) {
                ScheduleHints hints = tuned.hintsFor(step.routine(), module.blueprint.hints());
                pending.add(new Background<>(
                        () -> binary(module.routineOf(step), step.origins().getFirst(), hints)));
                code.put(step.routine(), pending.getLast());
            }
        }
        // Code is generated while weights are read. Those threads start with the last kernel, and this with the first.
        Background.start(pending.reversed(), Math.min(Math.max(1, threads - 1), pending.size() / KERNELS_PER_LOADER));
        return code;
    }

    private Binary binary(Routine routine, Origin origin, ScheduleHints hints) {
        List<Object> key = List.of(routine, hints);
        Binary binary = holdings.binaries.get(key);
        if (binary == null) {
            // An unusable target is no fault of this routine's.
            target();
            long start = System.nanoTime();
            try {
                binary = routine.primitive() != null
                        ? HostCode.of(PrimitiveKernel.of(routine, holdings.streams))
                        : compile(routine, hints);
            } catch (WeftException beyondLimits) {
                throw new WeftException(origin.describe(String.valueOf(beyondLimits.getMessage())), beyondLimits);
            }
            holdings.binaries.put(key, binary, binary.closer());
            if (binary instanceof DeviceCode onDevice) {
                onDevice.buildUsual();
            }
            timeline.add("generate " + binary.plan().kernel().name(), start);
        }
        return binary;
    }

    /** The caller frees it. */
    Binary compile(Routine routine, ScheduleHints hints) {
        return holdings.device == null || DeviceCode.needsHost(holdings.device.target, routine)
                ? HostCode.compile(routine, hints, target(), threads)
                : new DeviceCode(holdings.device, machine(holdings.device.target), routine, hints);
    }

    /** Makes one call of a model: the engine stays open meanwhile, and Flight Recorder is told. The observers see its copies. */
    public <T extends @Nullable Object> T run(
            String name,
            List<? extends @Nullable Object> arguments,
            List<ExecutionObserver> observers,
            Supplier<T> call) {
        HEAP_TRIM.beforeRun();
        return whileOpen(name, () -> {
            FlightEvents.Run event = FlightEvents.possible() ? new FlightEvents.Run() : null;
            if (event != null) {
                event.begin();
            }
            T results = holdings.device == null ? call.get() : runOnGpu(name, arguments, observers, call);
            if (event != null && event.shouldCommit()) {
                event.graph = name;
                event.shapes = ShapeStrings.of(arguments.stream()
                        .filter(Tensor.class::isInstance)
                        .map(Tensor.class::cast)
                        .toList());
                event.commit();
            }
            return results;
        });
    }

    /** Works on the graph of that name. Sizes are computed exactly throughout, so an overflow is that graph's fault. */
    private <T extends @Nullable Object> T whileOpen(String name, Supplier<T> work) {
        Lock use = enter();
        try {
            return work.get();
        } catch (ArithmeticException overflow) {
            throw tooLarge(name, overflow);
        } finally {
            use.unlock();
        }
    }

    static WeftException tooLarge(String name, ArithmeticException overflow) {
        return new WeftException(name + ": the size of a tensor or a loop does not fit in 64 bits", overflow);
    }

    private <T extends @Nullable Object> T runOnGpu(
            String name,
            List<? extends @Nullable Object> arguments,
            List<ExecutionObserver> observers,
            Supplier<T> call) {
        Runnable end = beginRange(name);
        try {
            return DeviceCall.run(holdings, arguments, observers, call);
        } finally {
            end.run();
        }
    }

    /** On a GPU, begins a range for NVIDIA's profilers. Returns what ends it. */
    public Runnable beginRange(String name) {
        return isOnGpu() ? Ranges.begin(name) : () -> {};
    }

    /** Keeps the engine open until the returned lock is released. */
    public Lock enter() {
        try {
            return holdings.enter();
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Ends a search, which would otherwise keep {@link #close} waiting or take its failures for measurements. */
    public void requireOpenForTuning() {
        if (holdings.closing) {
            throw new WeftException("cannot go on tuning after close");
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
