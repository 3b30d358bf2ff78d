package dev.weft.target;

import java.lang.foreign.MemorySegment;

/** Generated code for one kernel. Any number of threads may run it at once. */
public interface CompiledKernel extends AutoCloseable {
    /**
     * Runs the tiles from {@code firstTile} up to {@code endTile}. The caller has checked the sizes of all memory, and
     * keeps it alive.
     *
     * @param scratch this thread's own, starting with the bytes that {@code Kernel.reservedScratchBytes} counts
     * @return 0, or the status of the check that failed
     */
    int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch);

    /** Frees the code. No run may be under way. */
    @Override
    void close();
}
