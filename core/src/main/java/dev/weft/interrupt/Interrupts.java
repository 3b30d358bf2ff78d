package dev.weft.interrupt;

import dev.weft.RunStoppedException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** How a run notices that its thread was interrupted or its time is up. */
public final class Interrupts {
    /** Of the simplest kind, these take about 10 µs; before the JIT has compiled their loop, up to 10 ms. */
    private static final long STEPS_PER_CHECK = 1 << 12;

    private static final long BYTES_PER_CHECK = 4 << 20;

    /** Nothing wakes a helper when its caller is interrupted. */
    private static final long HELPER_WAIT_NANOS = 5_000_000;

    private static final ScopedValue<Terms> TERMS = ScopedValue.newInstance();
    private static final ScopedValue<Boolean> DEFERRED = ScopedValue.newInstance();

    /** A wait with a limit, as the JDK's locks and futures have. */
    @FunctionalInterface
    public interface Wait {
        /** Whether what is waited for has come. */
        boolean atMost(long nanos) throws InterruptedException;
    }

    private Interrupts() {}

    /** Throws a {@link RunStoppedException} if the run that this thread works for must end. */
    public static void check() {
        if (TERMS.isBound()) {
            if (!areDeferred()) {
                TERMS.get().check();
            }
        } else if (Thread.currentThread().isInterrupted() && !areDeferred()) {
            throw Terms.interruption();
        }
    }

    /** For a loop over elements to call with its counter. */
    public static void pace(long step) {
        if ((step & (STEPS_PER_CHECK - 1)) == STEPS_PER_CHECK - 1) {
            check();
        }
    }

    /** Copies all of the source to the start of a destination that it does not overlap, with checks on the way. */
    public static void copy(MemorySegment source, MemorySegment destination) {
        long done = 0;
        for (; source.byteSize() - done > BYTES_PER_CHECK; done += BYTES_PER_CHECK) {
            MemorySegment.copy(source, done, destination, done, BYTES_PER_CHECK);
            check();
        }
        MemorySegment.copy(source, done, destination, done, source.byteSize() - done);
    }

    /** Waits until the wait is over or the run must end. */
    public static void await(Wait wait) {
        if (areDeferred()) {
            awaitRegardless(wait);
            return;
        }
        Terms terms = terms();
        long longest = terms.caller.equals(Thread.currentThread()) ? Long.MAX_VALUE : HELPER_WAIT_NANOS;
        try {
            do {
                terms.check();
            } while (!wait.atMost(Math.min(longest, terms.nanosLeft())));
            terms.noteWait();
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            terms.check();
            throw Terms.interruption();
        }
    }

    /** Waits until the wait is over. An interrupt stays pending. */
    public static void awaitRegardless(Wait wait) {
        boolean interrupted = false;
        for (boolean over = false; !over; ) {
            try {
                over = wait.atMost(Long.MAX_VALUE);
            } catch (InterruptedException interrupt) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /**
     * Makes a run.
     *
     * @param timeout from now, or null for none
     * @param pauses whether its checks let other virtual threads have this one's carrier
     */
    public static <T extends @Nullable Object> T within(@Nullable Duration timeout, boolean pauses, Supplier<T> run) {
        return ScopedValue.where(TERMS, new Terms(timeout, pauses)).call(() -> {
            check();
            return run.get();
        });
    }

    /** Runs a task on whichever thread asks, as a part of this thread's run: its checks stop it when they would stop that. */
    public static Executor onBehalf() {
        return areDeferred() ? Interrupts::defer : ScopedValue.where(TERMS, terms())::run;
    }

    private static Terms terms() {
        return TERMS.isBound() ? TERMS.get() : new Terms(null, false);
    }

    public static boolean areDeferred() {
        return DEFERRED.isBound();
    }

    /** For work that must not be left half done. An interrupt stays pending. */
    public static void defer(Runnable work) {
        ScopedValue.where(DEFERRED, true).run(work);
    }
}
