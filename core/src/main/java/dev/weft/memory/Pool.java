package dev.weft.memory;

import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands out reference-counted {@link Storage} and keeps what comes back for the next request of the same rounded size.
 * Reuse matters twice over: a new block is zeroed page by page, and freeing one stops every thread for a handshake.
 * Each block has its own shared arena, which does not count against {@code -XX:MaxDirectMemorySize}. Thread-safe.
 */
public final class Pool implements AutoCloseable {
    public static final long PAGE_BYTES = 4096;
    public static final long DEFAULT_IDLE_LIMIT_BYTES = 256L << 20;

    /** Where new blocks come from. */
    @FunctionalInterface
    public interface Source {
        /** Aligned as {@link Storage#ALIGNMENT} says. Throws {@link OutOfMemoryError} if there is no room. */
        MemorySegment allocate(Arena arena, long bytes);

        /** A source that gives a device's memory is not asked for the host's. Without room it throws a {@link WeftException}. */
        default @Nullable Remote allocateRemote(long bytes) {
            return null;
        }

        /** As {@link Storage#collected} but maybe not zeroed, for what a run hands to its caller. */
        default Storage allocateResult(long bytes) {
            return Storage.collected(bytes);
        }

        /** As {@link Storage#copy}, for a run. It may stop on the way and throw. */
        default Storage copyResult(Storage from, long offset, long bytes) {
            return from.copy(offset, bytes);
        }

        /** Has the garbage collector's memory made for a run. It may stop waiting and throw. */
        default <T> T awaitZeroed(long bytes, Supplier<T> maker) {
            return maker.get();
        }

        /** Has a new block made. If it stops waiting and throws, it passes the block to {@code unwanted} later. */
        default <T> T make(long bytes, Supplier<T> maker, Consumer<T> unwanted) {
            return maker.get();
        }

        /** Whether {@link #make} may stop waiting for a block of that size. */
        default boolean mayAbandon(long bytes) {
            return false;
        }

        /** Has a block freed that a run gave back. It need not wait for the end. */
        default void unmake(long bytes, Runnable freeing) {
            freeing.run();
        }

        /** Waits until what {@link #make} stopped waiting for has been passed on. This may stop waiting and throw too. */
        default void settle() {}

        /** The size of the block that serves a request, which is a multiple of a page. Only equal blocks are reused. */
        default long blockBytes(long pageRounded) {
            return pageRounded;
        }
    }

    private static final Source ALIGNED = (arena, bytes) -> arena.allocate(bytes, Storage.ALIGNMENT);

    private final Source source;
    private final long liveLimitBytes;
    private final Budget budget;

    // All guarded by this.
    private final Set<Block> blocks = new HashSet<>();

    /** A queue stays while its blocks are lent, so that lending and giving back, as every launch does, make no garbage. */
    private final Map<Long, ArrayDeque<Block>> idleBySize = new HashMap<>();

    private @Nullable Block oldestIdle;
    private @Nullable Block newestIdle;
    private long idleLimitBytes;
    private long liveBytes;
    private long idleBytes;
    private long peakBytes;
    private boolean closed;

    public Pool() {
        this(DEFAULT_IDLE_LIMIT_BYTES, Long.MAX_VALUE);
    }

    public Pool(Budget budget) {
        this(DEFAULT_IDLE_LIMIT_BYTES, Long.MAX_VALUE, ALIGNED, budget);
    }

    /**
     * Makes a pool with limits of its own.
     *
     * @param idleLimitBytes how much may wait for reuse; 0 makes an allocator that frees at once
     * @param liveLimitBytes how much may be in use before requests are refused
     */
    public Pool(long idleLimitBytes, long liveLimitBytes) {
        this(idleLimitBytes, liveLimitBytes, ALIGNED);
    }

    public Pool(long idleLimitBytes, long liveLimitBytes, Source source) {
        this(idleLimitBytes, liveLimitBytes, source, new Budget(Long.MAX_VALUE));
    }

    /** Every block, in use or idle, counts against the budget. */
    public Pool(long idleLimitBytes, long liveLimitBytes, Source source, Budget budget) {
        this.budget = budget;
        this.source = source;
        if (idleLimitBytes < 0 || liveLimitBytes < 0) {
            throw new WeftException("a memory limit cannot be negative: " + Math.min(idleLimitBytes, liveLimitBytes));
        }
        this.idleLimitBytes = idleLimitBytes;
        this.liveLimitBytes = liveLimitBytes;
        budget.add(this);
    }

    /** Exactly that many bytes, not zeroed, with one reference that the caller must {@link Storage#release}. */
    public Storage allocate(long bytes) {
        Storage.checkSize(bytes);
        long rounded = source.blockBytes(Math.max(1, Math.ceilDiv(bytes, PAGE_BYTES)) * PAGE_BYTES);
        Block block = reserve(rounded);
        if (block == null) {
            block = obtain(rounded);
        }
        return block.remote == null
                ? new Storage(block.memory.asSlice(0, bytes), new Lease(block))
                : new Storage(block.remote, 0, bytes, new Lease(block));
    }

    public Budget budget() {
        return budget;
    }

    /** From the same source, but the garbage collector's and no concern of the pool. */
    public Storage allocateResult(long bytes) {
        Storage.checkSize(bytes);
        return source.allocateResult(bytes);
    }

    /** See {@link Source#copyResult}. */
    public Storage copyResult(Storage from, long offset, long bytes) {
        return source.copyResult(from, offset, bytes);
    }

    /** See {@link Source#awaitZeroed}. */
    public MemorySegment awaitZeroed(long bytes, Supplier<MemorySegment> maker) {
        return source.awaitZeroed(bytes, maker);
    }

    /** Bytes in use, in whole pages. */
    public synchronized long liveBytes() {
        return liveBytes;
    }

    /** Bytes that wait for reuse. */
    public synchronized long idleBytes() {
        return idleBytes;
    }

    /** The most that {@link #liveBytes} has been. */
    public synchronized long peakBytes() {
        return peakBytes;
    }

    /** Raises the idle limit so that all that was ever in use at once can wait for reuse, beside as much again. */
    public synchronized void keepPeak() {
        idleLimitBytes = Math.max(idleLimitBytes, 2 * peakBytes);
    }

    /** Frees the idle blocks. */
    public void clear() {
        free(evictDownTo(0));
    }

    /** The same, with the blocks that are still being made for runs which have been stopped. */
    void reclaim() {
        source.settle();
        clear();
    }

    /** Frees every block, in use or not. The owner must first wait for any generated code that has their addresses. */
    @Override
    public void close() {
        List<Block> all;
        synchronized (this) {
            closed = true;
            budget.remove(this);
            all = new ArrayList<>(blocks);
            blocks.clear();
            oldestIdle = null;
            newestIdle = null;
            idleBySize.clear();
            liveBytes = 0;
            idleBytes = 0;
        }
        free(all);
    }

    /** Counts the bytes as live, and gives the idle block of that size that came back last, if there is one. */
    private synchronized @Nullable Block reserve(long bytes) {
        checkOpen();
        if (bytes > liveLimitBytes - liveBytes) {
            throw new Shortage("cannot allocate " + bytes + " bytes: " + liveBytes + " are in use and the limit is "
                    + liveLimitBytes);
        }
        liveBytes += bytes;
        return takeIdle(bytes);
    }

    private synchronized @Nullable Block takeIdle(long bytes) {
        ArrayDeque<Block> sameSize = idleBySize.get(bytes);
        if (sameSize == null || sameSize.isEmpty()) {
            return null;
        }
        Block block = sameSize.removeLast();
        forgetIdle(block);
        peakBytes = Math.max(peakBytes, liveBytes);
        return block;
    }

    /** For bytes that count as live, but found no idle block. */
    private Block obtain(long bytes) {
        try {
            if (source.mayAbandon(bytes) || !budget.tryTake(bytes)) {
                // To make another block, beside a stopped run's or in its place, could time out again, and so for ever.
                source.settle();
                Block late = takeIdle(bytes);
                if (late != null) {
                    return late;
                }
                budget.take(bytes);
            }
        } catch (WeftException beyond) {
            synchronized (this) {
                liveBytes -= bytes;
            }
            throw beyond;
        }
        return source.make(bytes, () -> newBlock(bytes), this::giveBack);
    }

    /** Runs outside the lock, as zeroing a large block takes milliseconds. */
    private Block newBlock(long bytes) {
        Block block;
        try {
            block = allocateBlock(bytes);
        } catch (RuntimeException refused) {
            budget.giveBack(bytes);
            synchronized (this) {
                checkOpen();
                liveBytes -= bytes;
            }
            throw refused;
        }
        synchronized (this) {
            if (closed) {
                free(List.of(block));
            }
            checkOpen();
            blocks.add(block);
            peakBytes = Math.max(peakBytes, liveBytes);
            return block;
        }
    }

    private Block allocateBlock(long bytes) {
        try {
            return Block.allocate(source, bytes);
        } catch (WeftException _) {
            clear();
            return Block.allocate(source, bytes);
        }
    }

    private void giveBack(Block block) {
        long bytes = block.size;
        List<Block> evicted;
        synchronized (this) {
            if (closed) {
                return;
            }
            liveBytes -= bytes;
            if (bytes > idleLimitBytes) {
                // It can never be kept, so it must not push the others out.
                blocks.remove(block);
                evicted = List.of(block);
            } else {
                noteIdle(block);
                evicted = evictDownTo(idleLimitBytes);
            }
        }
        for (int position = 0; position < evicted.size(); position++) {
            Block unwanted = evicted.get(position);
            budget.giveBack(unwanted.size);
            source.unmake(unwanted.size, unwanted::free);
        }
    }

    private synchronized List<Block> evictDownTo(long limitBytes) {
        if (idleBytes <= limitBytes) {
            return List.of();
        }
        List<Block> evicted = new ArrayList<>();
        while (idleBytes > limitBytes) {
            Block oldest = Objects.requireNonNull(oldestIdle);
            ArrayDeque<Block> sameSize = Objects.requireNonNull(idleBySize.get(oldest.size));
            sameSize.removeFirst();
            if (sameSize.isEmpty()) {
                idleBySize.remove(oldest.size);
            }
            forgetIdle(oldest);
            blocks.remove(oldest);
            evicted.add(oldest);
        }
        return evicted;
    }

    private void noteIdle(Block block) {
        ArrayDeque<Block> sameSize = idleBySize.get(block.size);
        if (sameSize == null) {
            sameSize = new ArrayDeque<>(2);
            idleBySize.put(block.size, sameSize);
        }
        sameSize.addLast(block);
        block.older = newestIdle;
        if (newestIdle == null) {
            oldestIdle = block;
        } else {
            newestIdle.newer = block;
        }
        newestIdle = block;
        idleBytes += block.size;
    }

    private void forgetIdle(Block block) {
        if (block.older == null) {
            oldestIdle = block.newer;
        } else {
            block.older.newer = block.newer;
        }
        if (block.newer == null) {
            newestIdle = block.older;
        } else {
            block.newer.older = block.older;
        }
        block.older = null;
        block.newer = null;
        idleBytes -= block.size;
    }

    private void checkOpen() {
        if (closed) {
            throw new WeftException("cannot allocate: the memory pool is closed");
        }
    }

    private void free(List<Block> unwanted) {
        for (int position = 0; position < unwanted.size(); position++) {
            Block block = unwanted.get(position);
            budget.giveBack(block.size);
            block.free();
        }
    }

    /** Compared by identity. */
    private static final class Block {
        final Arena arena;
        final MemorySegment memory;
        final @Nullable Remote remote;

        /** In bytes, boxed once. */
        final Long size;

        /** Its neighbours while it is idle. */
        @Nullable
        Block older;

        @Nullable
        Block newer;

        Block(Arena arena, MemorySegment memory, @Nullable Remote remote, long bytes) {
            this.arena = arena;
            this.memory = memory;
            this.remote = remote;
            this.size = bytes;
        }

        void free() {
            if (remote == null) {
                arena.close();
            } else {
                remote.free();
            }
        }

        @SuppressWarnings("MustBeClosedChecker") // The pool closes the arena when it frees the block.
        static Block allocate(Source source, long bytes) {
            Arena arena = Arena.ofShared();
            try {
                Remote remote = source.allocateRemote(bytes);
                MemorySegment memory = remote == null ? source.allocate(arena, bytes) : MemorySegment.NULL;
                return new Block(arena, memory, remote, remote == null ? memory.byteSize() : bytes);
            } catch (OutOfMemoryError e) {
                arena.close();
                throw new Shortage("cannot allocate " + bytes + " bytes: the system has no more memory", e);
            }
        }
    }

    /** One use of a block. The next use gets a new lease, so a stale holder is caught rather than served. */
    final class Lease {
        private final Block block;
        private final AtomicInteger references = new AtomicInteger(1);
        private boolean watched;

        private Lease(Block block) {
            this.block = block;
        }

        void checkLive() {
            if (references.get() <= 0) {
                throw stale();
            }
        }

        void retain() {
            int count;
            do {
                count = references.get();
                if (count <= 0) {
                    throw stale();
                }
            } while (!references.compareAndSet(count, count + 1));
        }

        void release() {
            int left = references.decrementAndGet();
            if (left == 0) {
                giveBack(block);
            } else if (left < 0) {
                throw stale();
            }
        }

        @SuppressWarnings("ReachabilityFenceUsage") // Capturing the storage is the point; there is no work to guard.
        synchronized void retainWhileReachable(Storage storage, Object holder) {
            if (!watched) {
                retain();
                watched = true;
                Watcher.CLEANER.register(storage, this::release);
            }
            // The holder may have only the segment, so this action keeps the storage reachable on its behalf.
            Watcher.CLEANER.register(holder, () -> Reference.reachabilityFence(storage));
        }

        private IllegalStateException stale() {
            return new IllegalStateException("storage is used after it went back to its pool");
        }
    }

    /** Starts its thread only when first needed, which compiled models never do. */
    private static final class Watcher {
        static final Cleaner CLEANER = Cleaner.create();
    }
}
