package dev.weft.runtime;

import dev.weft.fuse.Workload;
import dev.weft.profile.Span;
import dev.weft.profile.Job;
import dev.weft.graph.Origin;
import dev.weft.vm.ReportingFunction;
import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.memory.Pool;
import dev.weft.tensor.Tensor;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.Shape;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The host function for one group: its kernel with its constants bound. It takes the group's other inputs and its
 * outputs in slot order, then a shape that holds the graph's symbols.
 *
 * <p>Every subscript in a routine is proved or checked to lie within its slot's type. So the kernel is safe once each
 * tensor is seen here to be as large as that type.
 */
final class Launch implements ReportingFunction {
    private static final class Prepared {
        final Shape symbols;
        final Sizing sizing;
        final List<Long> bytes;

        /** Made when a run is first observed. */
        volatile @Nullable LaunchFacts facts;

        Prepared(Shape symbols, Sizing sizing, List<Long> bytes) {
            this.symbols = symbols;
            this.sizing = sizing;
            this.bytes = bytes;
        }
    }

    private final Routine routine;
private final List<Origin> origins;
    private final Binary binary;
    private final Map<Integer, Weights.Weight> weights;
    private final MemorySegment[] constants;
    private final List<Integer> argumentSlots;
    private final List<Atom.Symbol> symbols;
    private final Pool pool;
    private final int threads;

    /** Successive runs mostly have the same sizes. */
    private volatile @Nullable Prepared last;

    Launch(
            Routine routine, List<Origin> origins, Binary binary,
            Map<Integer, Weights.Weight> weights,
            List<Atom.Symbol> symbols,
            Pool pool,
            int threads) {
        this.routine = routine;
this.origins = origins;
        this.binary = binary;
        this.weights = weights;
        this.argumentSlots = argumentSlots(routine);
        this.symbols = symbols;
        this.pool = pool;
        this.threads = threads;
        this.constants = binary.emptyBuffers();
        for (Map.Entry<Integer, Weights.Weight> weight : weights.entrySet()) {
            constants[weight.getKey()] = weight.getValue().data;
        }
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
        Shape values = (Shape) Objects.requireNonNull(arguments[argumentSlots.size()]);
        Prepared prepared = last;
        if (prepared == null || !prepared.symbols.equals(values)) {
            prepared = prepare(values);
            last = prepared;
        }
        MemorySegment[] buffers = constants.clone();
        for (int position = 0; position < argumentSlots.size(); position++) {
            int slot = argumentSlots.get(position);
            Tensor tensor = (Tensor) Objects.requireNonNull(arguments[position]);
            if (tensor.byteSize() != prepared.bytes.get(position)) {
                throw new IllegalStateException(
                        "a kernel for " + routine.slots().get(slot).type() + " was given " + tensor);
            }
            buffers[slot] = tensor.data();
        }
        FlightEvents.Kernel event = FlightEvents.possible() ? new FlightEvents.Kernel() : null;
        try {
            if (event != null) {
                event.begin();
            }
            List<Span> workerSpans = binary.run(buffers, prepared.sizing, pool, job == null ? null : job.name());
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

    private Prepared prepare(Shape values) {
        long[] sizes = new long[binary.plan().sizes().size()];
        for (int position = 0; position < sizes.length; position++) {
            sizes[position] = values.size(symbols.indexOf(binary.plan().sizes().get(position)));
        }
        List<Long> bytes = new ArrayList<>();
        for (int slot : argumentSlots) {
            bytes.add(routine.slots().get(slot).type().byteSize().evaluate(Sizing.binding(binary.plan(), sizes)));
        }
        return new Prepared(values, Sizing.of(binary.plan(), sizes, threads), bytes);
    }
}
