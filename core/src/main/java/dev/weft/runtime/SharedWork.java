package dev.weft.runtime;

import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What a caller offers to the {@link Workers}. Any one thread must be able to do all of it, since none may come. */
abstract class SharedWork {
    private final AtomicInteger helpersDone = new AtomicInteger();

    /** Once it is set, threads start nothing more. */
    volatile @Nullable Throwable failure;

    /** The most that may take part, the caller among them. */
    abstract int threads();

    /** The caller's part. Neither this nor {@link #help} throws: memory must stay until every thread has left. */
    abstract void lead();

    abstract void help();

    final void helperDone() {
        helpersDone.incrementAndGet();
    }

    final int helpersDone() {
        return helpersDone.get();
    }

    final void throwIfFailed() {
        if (failure instanceof RuntimeException exception) {
            throw exception;
        }
        if (failure instanceof Error error) {
            throw error;
        }
    }
}
