package dev.weft.runtime;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/**
 * A step of loading that may run beside the caller. Whichever thread reaches it first does it, so it is right on one
 * processor too, where no thread is started.
 */
final class Background<T> {
    private final FutureTask<T> task;

    Background(Callable<T> step) {
        this.task = new FutureTask<>(step);
    }

    /** Works through the steps in order on so many threads, which then end. */
    static void start(Iterable<? extends Background<?>> steps, int threads) {
        for (int started = 0; Workers.PROCESSORS > 1 && started < threads; started++) {
            Thread thread = new Thread("weft-loader") {
                @Override
                public void run() {
                    for (Background<?> step : steps) {
                        step.task.run();
                    }
                }
            };
            thread.setDaemon(true);
            thread.start();
        }
    }

    /** The result, or what the step threw. Steps are short, so an interrupt is kept for the caller to notice later. */
    T get() {
        task.run();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return task.get();
                } catch (InterruptedException interrupt) {
                    interrupted = true;
                }
            }
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof Error error) {
                throw error;
            }
            throw failure.getCause() instanceof RuntimeException unchecked
                    ? unchecked
                    : new IllegalStateException(failure);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
