package dev.weft.primitive;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.graph.RandomStream;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Kernel;
import dev.weft.schedule.Plan;
import dev.weft.target.CompiledKernel;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentMap;

/** The code of one primitive's routine. Its buffers are the operands and then the result. */
public abstract class PrimitiveKernel implements CompiledKernel {
    /**
     * A loop that tiles cannot cut short looks for an interrupt after this many elements. They take a few milliseconds until
     * the JIT has compiled it.
     */
    static final long ELEMENTS_PER_CHECK = 1 << 12;

    private final Routine routine;
    private final List<Atom> symbols;

    PrimitiveKernel(Routine routine) {
        this.routine = routine;
        this.symbols = routine.symbols();
    }

    /** The streams are the model's, and carry on from one of its programs to the next */
    public static PrimitiveKernel of(Routine routine, ConcurrentMap<Primitive.Random, RandomStream> streams) {
        return switch (Objects.requireNonNull(routine.primitive())) {
            case Primitive.Scan scan -> new ScanKernel(routine, scan);
            case Primitive.Scatter scatter -> new ScatterKernel(routine, scatter);
            case Primitive.Sort sort -> new SortKernel(routine, sort);
            case Primitive.Random random ->
                new RandomKernel(routine, streams.computeIfAbsent(random, Primitive.Random::start));
        };
    }

    /** Its kernel has no statements, and only tells of the arguments. */
    public abstract Plan plan();

    final Plan plan(Formula tileCount, Formula scratchBytes, long cyclesPerElement) {
        Set<Integer> buffers = new TreeSet<>();
        Formula elements = Formula.ZERO;
        for (Routine.Slot slot : routine.slots()) {
            buffers.add(buffers.size());
            elements = elements.plus(slot.type().elementCount());
        }
        Kernel kernel = new Kernel(routine.kind(), buffers.size(), symbols.size(), 0, List.of());
        return new Plan(
                kernel,
                symbols,
                tileCount,
                scratchBytes,
                elements.times(cyclesPerElement),
                false,
                buffers,
                List.of(),
                List.of());
    }

    final TensorType type(int slot) {
        return routine.slots().get(slot).type();
    }

    final long extent(int slot, int axis, long[] sizes) {
        return evaluate(type(slot).extent(axis), sizes);
    }

    final long evaluate(Formula formula, long[] sizes) {
        return formula.evaluate(symbol -> sizes[symbols.indexOf(symbol)]);
    }

    /** Java with its bounds checks, and elements of any type. */
    @Override
    public final int slowness() {
        return 16;
    }

    @Override
    public final void close() {}
}
