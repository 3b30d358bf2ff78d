package dev.weft.primitive;

import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.graph.RandomStream;
import dev.weft.interrupt.Interrupts;
import dev.weft.schedule.Plan;
import java.lang.foreign.MemorySegment;

/** One tile, since a stream has one order. */
final class RandomKernel extends PrimitiveKernel {
    private final RandomStream stream;

    RandomKernel(Routine routine, RandomStream stream) {
        super(routine);
        this.stream = stream;
    }

    @Override
    public Plan plan() {
        return plan(Formula.ONE, Formula.ZERO, 20);
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        long count = extent(0, 0, sizes);
        for (long first = 0; first < count; first += ELEMENTS_PER_CHECK) {
            Interrupts.check();
            stream.fill(buffers[0], first, Math.min(count, first + ELEMENTS_PER_CHECK));
        }
        return 0;
    }
}
