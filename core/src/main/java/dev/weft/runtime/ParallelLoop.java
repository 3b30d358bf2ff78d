package dev.weft.runtime;

import dev.weft.WeftException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** A loop in plain Java whose turns are shared among threads, first come first served. */
final class ParallelLoop extends SharedWork {
    private final int turns;
    private final int threads;
    private final IntConsumer body;
    private final Thread caller = Thread.currentThread();
    private final AtomicLong claimed = new AtomicLong();

    ParallelLoop(int turns, int threads, IntConsumer body) {
        this.turns = turns;
        this.threads = Math.min(turns, threads);
        this.body = body;
    }

    @Override
    int threads() {
        return threads;
    }

    @Override
    void work(int thread) {
        try {
            for (long turn = claimed.getAndIncrement();
                    turn < turns && failure == null;
                    turn = claimed.getAndIncrement()) {
                if (caller.isInterrupted()) {
                    throw new WeftException("it was interrupted");
                }
                body.accept((int) turn);
            }
        } catch (RuntimeException | Error thrown) {
            failure = thrown;
        }
    }
}
