package dev.weft.threads;

import org.jspecify.annotations.Nullable;

/** What a caller offers to the {@link Workers}. Any one thread must be able to do all of it, since none may come. */
public abstract class SharedWork {
    /** Once it is set, threads start nothing more. */
    protected volatile @Nullable Throwable failure;

    /** The most that may take part, the caller among them. */
    protected abstract int threads();

    /** The caller is thread 0. It never throws: memory must stay until every thread has left. */
    protected abstract void work(int thread);

    public final void throwIfFailed() {
        if (failure instanceof RuntimeException exception) {
            throw exception;
        }
        if (failure instanceof Error error) {
            throw error;
        }
    }
}
