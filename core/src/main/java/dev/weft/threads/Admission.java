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
    private static final ScopedValue<Place> PLACE = ScopedValue.newInstance();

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
            Place place = new Place();
            place.take();
            try {
                return ScopedValue.where(PLACE, place).call(run::get);
            } finally {
                place.leave();
            }
        });
    }

    /** Lets another run have this one's turn during a long wait. It must hold no working memory, and end if this throws. */
    public static <T> T aside(Supplier<T> wait) {
        if (!PLACE.isBound()) {
            return wait.get();
        }
        PLACE.get().leave();
        T result = wait.get();
        PLACE.get().take();
        return result;
    }

    private final class Place {
        private boolean held;

        void take() {
            Interrupts.await(nanos -> places.tryAcquire(nanos, TimeUnit.NANOSECONDS));
            held = true;
        }

        void leave() {
            if (held) {
                held = false;
                places.release();
            }
        }
    }
}
