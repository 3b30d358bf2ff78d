package dev.weft.memory;

import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Garbage on the heap that stands for memory off it. Only a collection frees a tensor, and a run makes next to no garbage
 * of its own, so a loop of runs would pile up gigabytes before one came. Unlike {@code System.gc()}, this brings only the
 * quick young collections, and no flag turns it off. Thread-safe.
 */
public final class Ballast {
    /** So much may be allocated between two collections for nothing. */
    private static final long FREE_BYTES = 32 << 20;

    /** Small enough for any collector to put among its young objects. */
    private static final int PIECE_BYTES = 8 << 10;

    private static final AtomicLong BYTES_SINCE_COLLECTION = new AtomicLong();

    /** It is gone after each collection, which is how one is noticed. */
    private static volatile WeakReference<@Nullable Object> witness = new WeakReference<>(null);

    @SuppressWarnings("UnusedVariable") // The store keeps the JIT from dropping the allocation.
    private static volatile byte @Nullable [] piece;

    private Ballast() {}

    /**
     * Comes with an allocation, so that what waits for a collection stays below the size of the young generation.
     *
     * @param between is called after each piece, and may end this by throwing
     */
    public static void match(long bytes, Runnable between) {
        if (witness.refersTo(null)) {
            witness = new WeakReference<>(new Object());
            BYTES_SINCE_COLLECTION.set(0);
        }
        if (BYTES_SINCE_COLLECTION.getAndAdd(bytes) > FREE_BYTES) {
            WeakReference<@Nullable Object> current = witness;
            for (long left = bytes; left > 0 && !current.refersTo(null); left -= PIECE_BYTES) {
                drop(Math.min(left, PIECE_BYTES), between);
            }
        }
    }

    /** Makes so much garbage in any case. */
    public static void drop(long bytes, Runnable between) {
        for (long left = bytes; left > 0; left -= PIECE_BYTES) {
            piece = new byte[(int) Math.min(left, PIECE_BYTES)];
            between.run();
        }
    }
}
