package dev.weft.threads;

import dev.weft.interrupt.Interrupts;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A step that may run beside the caller. Whichever thread reaches it first does it, so loading is right on one processor
 * too, where it starts no thread.
 */
public final class Background<T> {
    private final FutureTask<T> task;

    public Background(Callable<T> step) {
        this.task = new FutureTask<>(step);
    }

    /** Works through steps of loading in order on so many threads, which then end. */
    public static void start(Iterable<? extends Background<?>> steps, int threads) {
        for (int started = 0; Workers.PROCESSORS > 1 && started < threads; started++) {
            new OwnThread("weft-loader") {
                @Override
                public void run() {
                    for (Background<?> step : steps) {
                        step.task.run();
                    }
                }
            }.start();
        }
    }

    /** On a thread of its own, however many processors there are. */
    public void start(String threadName) {
        new OwnThread(threadName) {
            @Override
            public void run() {
                task.run();
            }
        }.start();
    }

    /** The result, or what the step threw. An interrupt is kept for the caller to notice later. */
    public T get() {
        if (!task.isDone()) {
            task.run();
            Interrupts.awaitRegardless(this::ends);
        }
        return outcome();
    }

    /** The same for a step that has been started, unless the caller's run is stopped first. The step then goes on. */
    public T await() {
        Interrupts.await(this::ends);
        return outcome();
    }

    private boolean ends(long nanos) throws InterruptedException {
        try {
            task.get(nanos, TimeUnit.NANOSECONDS);
            return true;
        } catch (ExecutionException | TimeoutException _) {
            return task.isDone();
        }
    }

    private T outcome() {
        if (task.state() == Future.State.SUCCESS) {
            return task.resultNow();
        }
        Throwable failure = task.exceptionNow();
        if (failure instanceof Error error) {
            throw error;
        }
        throw failure instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(failure);
    }
}
