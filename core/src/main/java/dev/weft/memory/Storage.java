package dev.weft.memory;

import dev.weft.interrupt.Interrupts;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A run of off-heap bytes with an owner: the garbage collector, a {@link Pool}, or somebody else's arena. Tensors are
 * views of a storage. {@link #retain} and {@link #release} count references to pooled storage and do nothing to the
 * other kinds, so callers need not ask which kind they hold.
 *
 * <p>The bytes may lie on a device. They are then fetched when the host first asks for them; see {@link Mirror}.
 */
public final class Storage {
    /** A cache line, and the width of the widest vector. */
    public static final int ALIGNMENT = 64;

    private record Run(Pool pool, LongConsumer meter) {}

    private static final ScopedValue<Run> RUN = ScopedValue.newInstance();
    private static final SmallBlocks SMALL_BLOCKS = new SmallBlocks();

    private final MemorySegment segment;
    private final Pool.@Nullable Lease lease;

    private final @Nullable Mirror mirror;

    Storage(MemorySegment segment, Pool.@Nullable Lease lease) {
        this.segment = segment;
        this.lease = lease;
        this.mirror = null;
    }

    Storage(Remote remote, long offset, long bytes, Pool.@Nullable Lease lease) {
        this.segment = MemorySegment.NULL;
        this.lease = lease;
        this.mirror = new Mirror(remote, offset, bytes);
    }

    /** Zeroed bytes that the garbage collector frees. They count against {@code -XX:MaxDirectMemorySize}. */
    public static Storage collected(long bytes) {
        checkSize(bytes);
        meter(bytes);
        return new Storage(isForRun() ? RUN.get().pool.awaitZeroed(bytes, () -> collect(bytes)) : collect(bytes), null);
    }

    /** For bytes that are allocated in place of {@link #collected}, or by it on another thread. */
    public static void meter(long bytes) {
        if (isForRun()) {
            RUN.get().meter.accept(bytes);
        }
    }

    static MemorySegment collect(long bytes) {
        try {
            if (bytes <= SmallBlocks.LARGEST_BYTES) {
                return SMALL_BLOCKS.allocate(bytes);
            }
            Ballast.match(bytes, () -> {});
            return Arena.ofAuto().allocate(bytes, ALIGNMENT);
        } catch (OutOfMemoryError e) {
            throw new Shortage(
                    "cannot allocate " + bytes + " bytes for a tensor; -XX:MaxDirectMemorySize sets the limit", e);
        }
    }

    /**
     * Does plain Java's work for a run with that pool. The meter is first told of all that it asks of {@link #collected} on
     * this thread, and may refuse. The run may also stop while those bytes are zeroed or filled.
     */
    public static <T> T forRun(Pool pool, LongConsumer meter, Supplier<T> work) {
        return ScopedValue.where(RUN, new Run(pool, meter)).call(work::get);
    }

    /** Whether this thread is inside {@link #forRun}. Elsewhere the user makes tensors, whom an interrupt must not hinder. */
    public static boolean isForRun() {
        return RUN.isBound();
    }

    /** Bytes that stay valid for as long as their owner keeps the segment's arena open, aligned as the owner chose. */
    public static Storage borrowed(MemorySegment segment) {
        if (!segment.isNative()) {
            throw new IllegalArgumentException("storage must be off the heap");
        }
        return new Storage(segment, null);
    }

    /** The same for the bytes of a storage on a device, whose owner keeps that for as long as the result is reachable. */
    public static Storage borrowed(Mirror mirror) {
        return new Storage(mirror.remote(), mirror.offset(), mirror.bytes, null);
    }

    static void checkSize(long bytes) {
        // The upper limit, far past any address space, keeps rounding and sums of sizes from overflowing.
        if (bytes < 0 || bytes > 1L << 60) {
            throw new Shortage("cannot allocate " + bytes + " bytes");
        }
    }

    /** Some of the bytes, with one more reference to all of them. */
    Storage part(long offset, long bytes) {
        retain();
        return mirror == null
                ? new Storage(segment.asSlice(offset, bytes), lease)
                : new Storage(mirror.remote(), mirror.offset() + offset, bytes, lease);
    }

    /** The bytes, to read or write at any time. Those of a device move to the host. */
    public MemorySegment segment() {
        checkLive();
        return mirror == null ? segment : fetch(mirror, true);
    }

    /** The bytes, only to be read, and at once. A device keeps its copy. */
    public MemorySegment peek() {
        checkLive();
        return mirror == null ? segment : fetch(mirror, false);
    }

    /** A result's block goes to its next user once its storage is unreachable, which must not be during a copy. */
    private MemorySegment fetch(Mirror source, boolean writing) {
        try {
            return source.fetch(writing);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Null unless a device has room for these bytes. */
    public @Nullable Mirror mirror() {
        return mirror;
    }

    /** A copy of some of the bytes that the garbage collector frees. It lies where they are valid. */
    public Storage copy(long offset, long bytes) {
        checkLive();
        if (mirror == null || !mirror.claim(false)) {
            Storage copy = collected(bytes);
            if (isForRun()) {
                Interrupts.copy(peek().asSlice(offset, bytes), copy.segment);
            } else {
                copy.segment.copyFrom(peek().asSlice(offset, bytes));
            }
            return copy;
        }
        meter(bytes);
        try {
            return mirror.remote().duplicate(mirror.offset() + offset, bytes);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Moves the bytes back to their device, if they have one. No segment that was given out may be written again. */
    public void send() {
        if (mirror != null) {
            checkLive();
            try {
                mirror.send();
            } finally {
                Reference.reachabilityFence(this);
            }
        }
    }

    /** Says that the contents are garbage, which need not be copied to or from a device. */
    public void forget() {
        if (mirror != null) {
            mirror.forget();
        }
    }

    public boolean isReadOnly() {
        return segment.isReadOnly();
    }

    public long byteSize() {
        return mirror == null ? segment.byteSize() : mirror.bytes;
    }

    public boolean isPooled() {
        return lease != null;
    }

    /** Fails if the bytes have gone back to their pool, where another run may be using them. */
    public void checkLive() {
        if (lease != null) {
            lease.checkLive();
        }
    }

    /** Adds a reference. Pooled storage starts with one. */
    public void retain() {
        if (lease != null) {
            lease.retain();
        }
    }

    /** Drops a reference. The last one returns the bytes to the pool. */
    public void release() {
        if (lease != null) {
            lease.release();
        }
    }

    /**
     * Adds a reference for a holder whose contents cannot be followed. The garbage collector drops it once neither the
     * holder nor this storage is reachable.
     */
    public void retainWhileReachable(Object holder) {
        if (lease != null) {
            lease.retainWhileReachable(this, holder);
        }
    }
}
