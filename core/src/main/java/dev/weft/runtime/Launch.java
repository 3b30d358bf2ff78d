package dev.weft.runtime;

import dev.weft.blueprint.Blueprint;
import dev.weft.fuse.ProvedRoutine;
import dev.weft.fuse.Routine;
import dev.weft.fuse.Workload;
import dev.weft.graph.Atom;
import dev.weft.graph.Origin;
import dev.weft.memory.Storage;
import dev.weft.profile.Job;
import dev.weft.profile.Span;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.ReportingFunction;
import dev.weft.vm.Shape;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The host function for one group: its kernel with its constants bound. It takes the group's other inputs and its
 * outputs in slot order, then a shape that holds the graph's symbols.
 *
 * <p>Every subscript in a routine is proved or checked to lie within its slot's type. So the kernel is safe once each
 * tensor is seen here to be as large as that type.
 */
final class Launch implements ReportingFunction {
    static final class Prepared {
        final Shape symbols;
        final Sizing sizing;
        final long[] bytes;

        /** Made when a run is first observed. */
        volatile @Nullable LaunchFacts facts;

        Prepared(Shape symbols, Sizing sizing, long[] bytes) {
            this.symbols = symbols;
            this.sizing = sizing;
            this.bytes = bytes;
        }
    }

    final KernelModule module;
    final Blueprint.Step step;

    private final Engine engine;
    private final String name;
    private final Routine routine;
    private final List<Origin> origins;
    private final @Nullable ProvedRoutine proof;
    private final Binary binary;
    private final Map<Integer, Weights.Weight> weights;
    private final @Nullable Tensor[] constantTensors;
    private final MemorySegment[] constants;
    private final List<Integer> argumentSlots;
    private final List<Atom.Symbol> symbols;
    private final int[] relevant;

    /** Successive runs mostly have the same sizes. */
    private volatile @Nullable Prepared last;

    Launch(
            Engine engine,
            KernelModule module,
            Blueprint.Step step,
            Binary binary,
            Map<Integer, Weights.Weight> weights,
            List<Atom.Symbol> symbols) {
        this.engine = engine;
        this.name = step.name();
        this.routine = step.routine();
        this.origins = step.origins();
        this.module = module;
        this.step = step;
        this.proof = module.proofOf(step);
        this.binary = binary;
        this.weights = weights;
        this.argumentSlots = argumentSlots(routine);
        this.symbols = symbols;
        List<Atom> used = binary.plan().sizes();
        // A proof may rest on assumptions about any size.
        int[] positions = new int[symbols.size()];
        int count = 0;
        for (int position = 0; position < positions.length; position++) {
            if (proof != null || used.contains(symbols.get(position))) {
                positions[count++] = position;
            }
        }
        this.relevant = Arrays.copyOf(positions, count);
        this.constantTensors = new Tensor[binary.plan().kernel().bufferCount()];
        for (Map.Entry<Integer, Weights.Weight> weight : weights.entrySet()) {
            constantTensors[weight.getKey()] = weight.getValue().bytes;
        }
        this.constants = engine.isOnGpu() ? binary.emptyBuffers() : binary.buffersOf(constantTensors);
    }

    static List<Integer> argumentSlots(Routine routine) {
        List<Integer> slots = new ArrayList<>();
        for (int slot = 0; slot < routine.slots().size(); slot++) {
            Routine.Role role = routine.slots().get(slot).role();
            if (role == Routine.Role.INPUT || role == Routine.Role.OUTPUT) {
                slots.add(slot);
            }
        }
        return slots;
    }

    @Override
    public String backend() {
        return binary.target();
    }

    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        launch(arguments, null);
        return null;
    }

    @Override
    public @Nullable Object call(@Nullable Object[] arguments, Job job) {
        launch(arguments, job);
        return null;
    }

    private void launch(@Nullable Object[] arguments, @Nullable Job job) {
        HostArguments.requireCount(name, arguments, argumentSlots.size() + 1);
        if (!(arguments[argumentSlots.size()] instanceof Shape values) || values.rank() != symbols.size()) {
            throw HostArguments.fault(name, argumentSlots.size(), "must be a shape with the sizes " + symbols);
        }
        Prepared prepared = last;
        if (prepared == null || differ(prepared.symbols, values)) {
            prepared = prepare(values);
            last = prepared;
        }
        if (engine.isOnGpu()) {
            launchBesideGpu(arguments, prepared, job);
            return;
        }
        MemorySegment[] buffers = buffers();
        for (int position = 0; position < argumentSlots.size(); position++) {
            buffers[slot(position)] =
                    tensor(arguments, position, prepared.bytes[position]).data();
        }
        // A VM other than the program's own may be the caller.
        Lock use = engine.enter();
        try {
            Storage scratch = engine.working().allocate(prepared.sizing.allScratchBytes());
            try {
                run(buffers, prepared, scratch.segment(), job);
            } finally {
                scratch.release();
            }
        } finally {
            use.unlock();
        }
    }

    private void launchBesideGpu(@Nullable Object[] arguments, Prepared prepared, @Nullable Job job) {
        @Nullable Tensor[] tensors = constantTensors.clone();
        for (int position = 0; position < argumentSlots.size(); position++) {
            tensors[slot(position)] = tensor(arguments, position, prepared.bytes[position]);
        }
        Detour detour = engine.detour;
        if (detour != null && detour.takes(this, tensors, prepared)) {
            return;
        }
        Lock use = engine.enter();
        Runnable end = Ranges.begin(name);
        try {
            DeviceCall.join(engine.holdings, call -> {
                List<Span> spans = call.step(binary, tensors, this::writes, prepared.sizing, job);
                if (job != null) {
                    LaunchFacts facts = facts(prepared);
                    job.report(
                            binary instanceof HostCode ? facts : facts.with(DeviceCall.metricsOf(spans.getFirst())),
                            spans);
                }
            });
        } finally {
            end.run();
            use.unlock();
            Reference.reachabilityFence(weights);
        }
    }

    private boolean writes(int buffer) {
        return buffer < routine.slots().size() && routine.slots().get(buffer).role() == Routine.Role.OUTPUT;
    }

    /** A new array with the constants in their slots. */
    MemorySegment[] buffers() {
        return Arrays.copyOf(constants, constants.length);
    }

    /** The same launch with other code. */
    Launch with(Binary other, Weights constants) {
        return new Launch(engine, module, step, other, constants.of(step, other), symbols);
    }

    /** Runs to the end on the inputs and outputs among the tensors of any launch of its step, past the engine's detour. */
    void runOn(@Nullable Tensor[] given, Prepared prepared) {
        @Nullable Tensor[] tensors = constantTensors.clone();
        for (int slot : argumentSlots) {
            tensors[slot] = given[slot];
        }
        try {
            engine.holdings.execute(binary, tensors, this::writes, prepared.sizing, engine.working());
        } finally {
            Reference.reachabilityFence(weights);
        }
    }

    int slot(int argument) {
        return argumentSlots.get(argument);
    }

    /** For an engine without a GPU. The caller has checked the buffers' sizes, and keeps the engine open. */
    void run(MemorySegment[] buffers, Prepared prepared, MemorySegment scratch, @Nullable Job job) {
        Detour detour = engine.detour;
        if (detour != null && detour.takes(this, tensorsOver(buffers), prepared)) {
            return;
        }
        FlightEvents.Kernel event = FlightEvents.possible() ? new FlightEvents.Kernel() : null;
        try {
            if (event != null) {
                event.begin();
            }
            List<Span> workerSpans =
                    ((HostCode) binary).run(buffers, prepared.sizing, scratch, job == null ? null : job.name());
            if (job != null) {
                job.report(facts(prepared), workerSpans);
            }
            if (event != null) {
                commit(event, prepared);
            }
        } finally {
            Reference.reachabilityFence(weights);
        }
    }

    private @Nullable Tensor[] tensorsOver(MemorySegment[] buffers) {
        @Nullable Tensor[] tensors = new Tensor[buffers.length];
        for (int slot : argumentSlots) {
            tensors[slot] = Weights.bytesOf(Storage.borrowed(buffers[slot]));
        }
        return tensors;
    }

    /** In the sizes that matter here. A decoder's cache grows with every run, but most of its kernels never see it. */
    private boolean differ(Shape earlier, Shape values) {
        for (int position : relevant) {
            if (earlier.size(position) != values.size(position)) {
                return true;
            }
        }
        return false;
    }

    private Tensor tensor(@Nullable Object[] arguments, int position, long bytes) {
        Routine.Slot slot = routine.slots().get(argumentSlots.get(position));
        Tensor tensor = HostArguments.tensor(name, arguments, position);
        DataType element = slot.type().element();
        // A kernel takes a type that is only stored as the integers that hold its bits.
        boolean fits = tensor.type().isArithmetic()
                ? tensor.type() == element
                : element.isInteger() && tensor.type().bytes() == element.bytes();
        if (!fits || tensor.byteSize() != bytes) {
            throw HostArguments.fault(
                    name, position, "must be " + slot.type() + " of " + bytes + " bytes, but is " + tensor);
        }
        return slot.role() == Routine.Role.OUTPUT ? HostArguments.output(name, arguments, position, bytes) : tensor;
    }

    private void commit(FlightEvents.Kernel event, Prepared prepared) {
        event.end();
        if (event.shouldCommit()) {
            LaunchFacts facts = facts(prepared);
            event.origins = facts.origins;
            event.operations = facts.workload.operations();
            event.bytes = facts.workload.bytes();
            event.threads = prepared.sizing.threads();
            event.commit();
        }
    }

    private LaunchFacts facts(Prepared prepared) {
        LaunchFacts facts = prepared.facts;
        if (facts == null) {
            Sizing sizing = prepared.sizing;
            Workload workload = Workload.of(routine, Sizing.binding(binary.plan(), sizing.sizes()));
            facts = new LaunchFacts(routine, origins, workload, sizing.scratchOffset(sizing.threads()));
            prepared.facts = facts;
        }
        return facts;
    }

    Prepared prepare(Shape values) {
        for (int position = 0; position < values.rank(); position++) {
            if (values.size(position) < 0) {
                throw HostArguments.fault(name, argumentSlots.size(), "has a negative size: " + values);
            }
        }
        ToLongFunction<Atom> binding = symbol -> values.size(symbols.indexOf(symbol));
        try {
            if (proof != null) {
                proof.checkSizes(binding);
            }
            long[] sizes = new long[binary.plan().sizes().size()];
            for (int position = 0; position < sizes.length; position++) {
                sizes[position] = binding.applyAsLong(binary.plan().sizes().get(position));
            }
            long[] bytes = new long[argumentSlots.size()];
            for (int position = 0; position < bytes.length; position++) {
                bytes[position] =
                        routine.slots().get(slot(position)).type().byteSize().evaluate(binding);
            }
            return new Prepared(values, Sizing.of(binary.plan(), sizes, engine.threads()), bytes);
        } catch (ArithmeticException overflow) {
            throw Engine.tooLarge(name, overflow);
        }
    }
}
