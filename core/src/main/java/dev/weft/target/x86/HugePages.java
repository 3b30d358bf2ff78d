package dev.weft.target.x86;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Hands out zeroed blocks one after another from regions of huge pages, so that blocks far smaller than such a page
 * share one. That spares a stream of weights its TLB misses, and a new block a fault for every 4 KiB. Each block is
 * unmapped on its own, and so never keeps its neighbours in memory. Thread-safe.
 */
@SuppressWarnings("restricted")
final class HugePages {
    /** Below this, unmapping a block costs more than its faults would. */
    static final long SMALLEST_BLOCK_BYTES = 64 << 10;

    private static final long PAGE_BYTES = 4096;
    private static final long REGION_BYTES = 64 << 20;

    /** Each block may come to be a mapping of its own, and Linux allows a process 65,530 by default. */
    private static final long MOST_BLOCKS = 1 << 14;

    private final long limitBytes;
    private MemorySegment unused = MemorySegment.NULL;
    private long liveBytes;
    private long liveBlocks;

    HugePages(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    /** Lasts as long as the arena. Null if it is too small or over the limit, or if the system refuses. */
    @Nullable
    MemorySegment allocate(Arena arena, long bytes) {
        long rounded = Math.ceilDiv(bytes, PAGE_BYTES) * PAGE_BYTES;
        MemorySegment block = bytes < SMALLEST_BLOCK_BYTES || bytes > limitBytes ? null : take(rounded);
        return block == null ? null : block.reinterpret(arena, this::free).asSlice(0, bytes);
    }

    /** Whole pages, which last until they are given to {@link #free}. */
    synchronized @Nullable MemorySegment take(long bytes) {
        if (liveBlocks == MOST_BLOCKS || bytes > limitBytes - liveBytes) {
            return null;
        }
        if (bytes > unused.byteSize()) {
            MemorySegment region = Host.mapHugePages(Math.max(bytes, REGION_BYTES));
            if (region == null) {
                return null;
            }
            Host.unmap(unused);
            unused = region;
        }
        MemorySegment block = unused.asSlice(0, bytes);
        unused = unused.asSlice(bytes);
        liveBytes += bytes;
        liveBlocks++;
        return block;
    }

    /** Unmaps what is left of the latest region. */
    synchronized void trim() {
        // A JVM that has only used the jvm target must not link the C library now.
        if (unused.byteSize() > 0) {
            Host.unmap(unused);
            unused = MemorySegment.NULL;
        }
    }

    void free(MemorySegment block) {
        Host.unmap(block);
        synchronized (this) {
            liveBytes -= block.byteSize();
            liveBlocks--;
        }
    }
}
