package dev.weft.interrupt;

import dev.weft.RunStoppedException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What stops one run: the interrupt of the thread that called, and perhaps a timeout. Its helpers share these. */
final class Terms {
    final Thread caller = Thread.currentThread();

    private final @Nullable Duration timeout;
    private final long start;
    private final @Nullable Pauses pauses;

    /** The caller's flag is clear while it waits for its helpers to leave, so they could miss it. */
    private volatile boolean interrupted;

    /** @param pauses whether the caller is a virtual thread that lets others have its carrier now and then */
    Terms(@Nullable Duration timeout, boolean pauses) {
        this.timeout = timeout;
        this.start = timeout == null ? 0 : System.nanoTime();
        this.pauses = pauses ? new Pauses() : null;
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
        if (pauses != null && Thread.currentThread().equals(caller)) {
            pauses.takeIfDue(nanosLeft());
        }
    }

    void noteWait() {
        if (pauses != null && Thread.currentThread().equals(caller)) {
            pauses.beginTurn();
        }
    }

    static RunStoppedException interruption() {
        return new RunStoppedException("the run was interrupted", false);
    }
}
