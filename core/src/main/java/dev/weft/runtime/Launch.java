package dev.weft.runtime;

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
final class Launch implements PackedFunction {
    private record Prepared(Shape symbols, Sizing sizing, List<Long> bytes) {}

    private final Routine routine;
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
            Routine routine,
            Binary binary,
            Map<Integer, Weights.Weight> weights,
            List<Atom.Symbol> symbols,
            Pool pool,
            int threads) {
        this.routine = routine;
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
    public @Nullable Object call(@Nullable Object[] arguments) {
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
        try {
            binary.run(buffers, prepared.sizing, pool);
        } finally {
            Reference.reachabilityFence(weights);
        }
        return null;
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
