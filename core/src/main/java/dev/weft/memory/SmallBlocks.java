package dev.weft.memory;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Cuts small blocks from pages that the garbage collector frees whole. Each thing that it must free costs it several
 * microseconds, which is more than a small model's run. A block that is kept keeps its page. Thread-safe.
 */
final class SmallBlocks {
    static final long LARGEST_BYTES = 512;

    private static final long PAGE_BYTES = 4096;

    /** What is left of the latest page. Guarded by this. */
    private MemorySegment rest = MemorySegment.NULL;

    /** Zeroed, and with cache lines of its own. */
    synchronized MemorySegment allocate(long bytes) {
        long taken = Math.max(1, Math.ceilDiv(bytes, Storage.ALIGNMENT)) * Storage.ALIGNMENT;
        if (rest.byteSize() < taken) {
            rest = Arena.ofAuto().allocate(PAGE_BYTES, Storage.ALIGNMENT);
        }
        MemorySegment block = rest.asSlice(0, bytes);
        rest = rest.asSlice(taken);
        return block;
    }
}
