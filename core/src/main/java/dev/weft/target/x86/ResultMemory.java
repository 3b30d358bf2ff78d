package dev.weft.target.x86;

import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Ballast;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Memory for large outputs, which the garbage collector owns. Faulting in new pages can take as long as the run that
 * fills them, so a block that has become garbage serves again. One that is still unused after the next collection
 * gives way to blocks of other sizes, and after some seconds to nothing. Thread-safe.
 *
 * <p>Each block comes with a little {@link Ballast}. Where that is not
 * enough a full one is asked for, but only when it is cheap beside what it frees.
 */
@SuppressWarnings("restricted")
final class ResultMemory {
    private static final long LEAST_GARBAGE_BYTES = 32 << 20;

    /** Beyond this a block comes with its full size in ballast: collections cannot be asked for, or not often enough. */
    private static final long MUCH_GARBAGE_BYTES = 128 << 20;

    /** Collections that are asked for take at most this part of the time. */
    private static final long TIME_PER_COLLECTION = 40;

    /** The bytes of a block for each byte of garbage on the heap. */
    private static final long BYTES_PER_BALLAST = 8;

    /** Sizes are rounded up by an eighth at most, so that a growing cache finds blocks to use again. */
    private static final long SIZES_PER_DOUBLING = 8;

    /** After a full collection G1 shrinks the heap, and until that has grown again few blocks are needed. */
    private static final long IDLE_NANOS = 10_000_000_000L;

    /** @param collections how many had been noticed when it came back */
    private record Idle(MemorySegment block, long sinceNanos, long collections) {}

    private final HugePages pages;
    private final Runnable collect;
    private final LongSupplier nanoClock;

    // All guarded by this.
    /** By size, the oldest first. */
    private final Map<Long, ArrayDeque<Idle>> idle = new HashMap<>();

    /** It is gone after each collection, which is how one is noticed. */
    private WeakReference<@Nullable Object> witness = new WeakReference<>(null);

    private long collections;
    private boolean sweepIsDue;
    private boolean resting;
    private long lentBytes;
    private long lentSinceCollection;
    /** The least that has been lent since the last collection, which is taken to be in use. */
    private long keptBytes;

    /** The heap in use just after the last collection. What has come since is mostly garbage, and costs it nothing. */
    private long survivingHeapBytes;

    private long earliestCollection;

    ResultMemory(long limitBytes, Runnable collect, LongSupplier nanoClock) {
        this.pages = new HugePages(limitBytes);
        this.collect = collect;
        this.nanoClock = nanoClock;
        this.earliestCollection = nanoClock.getAsLong();
    }

    /** Not zeroed. Null if it is small or over the limit, or if the system refuses. */
    @Nullable
    MemorySegment allocate(long bytes) {
        if (bytes < HugePages.SMALLEST_BLOCK_BYTES) {
            return null;
        }
        long step = Long.highestOneBit(bytes) / SIZES_PER_DOUBLING;
        long rounded = Math.ceilDiv(bytes, step) * step;
        MemorySegment block = reuse(rounded);
        if (block == null) {
            collectIfCheap();
            makeRoom(rounded);
            block = pages.take(rounded);
        }
        if (block == null) {
            return null;
        }
        boolean muchGarbage = lentSinceCollection() > MUCH_GARBAGE_BYTES;
        // Lent first, so that it comes back if the run is stopped during a large block's ballast.
        MemorySegment lent = lend(block);
        if (muchGarbage) {
            Ballast.match(bytes, Interrupts::check);
        } else {
            Ballast.drop(bytes / BYTES_PER_BALLAST, Interrupts::check);
        }
        return lent.asSlice(0, bytes);
    }

    /** Keeps no block for reuse until the next one is asked for. */
    synchronized void rest() {
        resting = true;
        unmapIdle(Long.MAX_VALUE, _ -> true);
        pages.trim();
    }

    private synchronized long lentSinceCollection() {
        return lentSinceCollection;
    }

    private synchronized MemorySegment lend(MemorySegment block) {
        resting = false;
        lentBytes += block.byteSize();
        lentSinceCollection += block.byteSize();
        return block.reinterpret(Arena.ofAuto(), _ -> takeBack(block));
    }

    private synchronized void takeBack(MemorySegment block) {
        lentBytes -= block.byteSize();
        keptBytes = Math.min(keptBytes, lentBytes);
        if (resting) {
            pages.free(block);
            return;
        }
        noticeCollection();
        idle.computeIfAbsent(block.byteSize(), _ -> new ArrayDeque<>())
                .add(new Idle(block, nanoClock.getAsLong(), collections));
        sweepAfterNextCollection();
    }

    private synchronized @Nullable MemorySegment reuse(long bytes) {
        noticeCollection();
        ArrayDeque<Idle> blocks = idle.get(bytes);
        return blocks == null || blocks.isEmpty() ? null : blocks.removeLast().block;
    }

    private void noticeCollection() {
        if (witness.refersTo(null)) {
            witness = new WeakReference<>(new Object());
            collections++;
            lentSinceCollection = 0;
            keptBytes = lentBytes;
            survivingHeapBytes =
                    Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        }
    }

    private synchronized void makeRoom(long bytes) {
        unmapIdle(bytes, each -> each.collections < collections);
    }

    private void sweepAfterNextCollection() {
        if (!sweepIsDue && !idle.isEmpty()) {
            sweepIsDue = true;
            var _ = MemorySegment.NULL.reinterpret(Arena.ofAuto(), _ -> sweep());
        }
    }

    private synchronized void sweep() {
        long now = nanoClock.getAsLong();
        unmapIdle(Long.MAX_VALUE, each -> now - each.sinceNanos > IDLE_NANOS);
        sweepIsDue = false;
        sweepAfterNextCollection();
    }

    private void unmapIdle(long enoughBytes, Predicate<Idle> isOld) {
        long freed = 0;
        for (ArrayDeque<Idle> blocks : idle.values()) {
            while (freed < enoughBytes && !blocks.isEmpty() && isOld.test(blocks.getFirst())) {
                freed += blocks.getFirst().block.byteSize();
                pages.free(blocks.removeFirst().block);
            }
        }
        idle.values().removeIf(ArrayDeque::isEmpty);
    }

    /** A collection takes time in proportion to what survives it, so a large heap is left alone. */
    private void collectIfCheap() {
        long start = nanoClock.getAsLong();
        synchronized (this) {
            long garbage = lentBytes - keptBytes;
            if (garbage < LEAST_GARBAGE_BYTES || start - earliestCollection < 0 || garbage < survivingHeapBytes) {
                return;
            }
            keptBytes = lentBytes;
        }
        collect.run();
        synchronized (this) {
            earliestCollection = start + TIME_PER_COLLECTION * (nanoClock.getAsLong() - start);
        }
    }
}
