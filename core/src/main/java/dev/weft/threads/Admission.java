package dev.weft.threads;

import dev.weft.interrupt.Interrupts;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Starts the runs of one model, each with its timeout. Virtual threads give up their carriers in the middle of a run, so
 * thousands would each hold a workspace. They take turns instead. Thread-safe.
 */
public final class Admission {
    /** Twice the processors, so that a few long runs do not hold up the short ones. */
    private final Semaphore places = new Semaphore(2 * Workers.PROCESSORS, true);

    /**
     * Makes a run on the calling thread.
     *
     * @param timeout null for none; the wait for a turn counts
     * @param callsBack whether the run calls the user's code, which might wait for another run and so must hold no place
     */
    public <T extends @Nullable Object> T run(@Nullable Duration timeout, boolean callsBack, Supplier<T> run) {
        if (callsBack || !Thread.currentThread().isVirtual()) {
            return timeout == null ? run.get() : Interrupts.within(timeout, false, run);
        }
        return Interrupts.within(timeout, true, () -> {
            Interrupts.await(nanos -> places.tryAcquire(nanos, TimeUnit.NANOSECONDS));
            try {
                return run.get();
            } finally {
                places.release();
            }
        });
    }
}
