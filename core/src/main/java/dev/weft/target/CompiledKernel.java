package dev.weft.target;

import java.lang.foreign.MemorySegment;

/** Generated code for one kernel. Any number of threads may run it at once. */
public interface CompiledKernel extends AutoCloseable {
    int STOPPED = -1;

    /**
     * Runs the tiles from {@code firstTile} up to {@code endTile}. The caller has checked the sizes of all memory, and
     * keeps it alive.
     *
     * @param scratch this thread's own, starting with the bytes that {@code Kernel.reservedScratchBytes} counts
     * @return 0, or the status of the check that failed
     */
    int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch);

    /**
     * As {@link #run}, with the same bits, for tiles that take too long to wait for. Java code checks for interrupts on its
     * way. Code that {@link #needsSignal} instead returns {@link #STOPPED} once the signal's first byte is 1.
     */
    default int runStoppably(
            MemorySegment[] buffers,
            long[] sizes,
            long firstTile,
            long endTile,
            MemorySegment scratch,
            MemorySegment signal) {
        return run(buffers, sizes, firstTile, endTile, scratch);
    }

    /** Whether it cannot see an interrupt by itself. */
    default boolean needsSignal() {
        return false;
    }

    /** About how many times its plan's cycles it takes. */
    default int slowness() {
        return 1;
    }

    /** Frees the code. No run may be under way. */
    @Override
    void close();
}
