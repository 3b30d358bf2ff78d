package dev.weft.interrupt;

import dev.weft.RunStoppedException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** What stops one run: the interrupt of the thread that called, and perhaps a timeout. Its helpers share these. */
final class Terms {
    /** A pause takes some 60 µs, so this costs a lone virtual thread under 2%. */
    private static final long NANOS_PER_PAUSE = 4_000_000;

    /** One clock for all runs, so that a stream of short ones pauses too. */
    private static volatile long lastPause = System.nanoTime();

    final Thread caller = Thread.currentThread();

    private final @Nullable Duration timeout;
    private final long start;
    private final boolean pauses;

    /** The caller's flag is clear while it waits for its helpers to leave, so they could miss it. */
    private volatile boolean interrupted;

    /** @param pauses whether the caller is a virtual thread that lets others have its carrier now and then */
    Terms(@Nullable Duration timeout, boolean pauses) {
        this.timeout = timeout;
        this.start = timeout == null ? 0 : System.nanoTime();
        this.pauses = pauses;
    }

    long nanosLeft() {
        return timeout == null
                ? Long.MAX_VALUE
                : Math.max(0, TimeUnit.NANOSECONDS.convert(timeout)) - (System.nanoTime() - start);
    }

    void check() {
        if (interrupted || caller.isInterrupted()) {
            interrupted = true;
            throw interruption();
        }
        if (timeout != null && nanosLeft() <= 0) {
            throw new RunStoppedException(
                    "the run timed out after " + Math.max(0, TimeUnit.MILLISECONDS.convert(timeout)) + " ms", true);
        }
        if (pauses
                && System.nanoTime() - lastPause > NANOS_PER_PAUSE
                && Thread.currentThread().equals(caller)) {
            lastPause = System.nanoTime();
            // After a yield the carrier may take this thread again, and never look at those that a timer or a socket
            // woke.
            LockSupport.parkNanos(1_000);
        }
    }

    static RunStoppedException interruption() {
        return new RunStoppedException("the run was interrupted", false);
    }
}
