package dev.weft.threads;

import dev.weft.interrupt.Interrupts;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** A loop in plain Java whose turns are shared among threads, first come first served. */
public final class ParallelLoop extends SharedWork {
    private final int turns;
    private final int threads;
    private final IntConsumer body;
    private final Executor onBehalf = Interrupts.onBehalf();
    private final AtomicLong claimed = new AtomicLong();

    public ParallelLoop(int turns, int threads, IntConsumer body) {
        this.turns = turns;
        this.threads = Math.min(turns, threads);
        this.body = body;
    }

    @Override
    protected int threads() {
        return threads;
    }

    @Override
    protected void work(int thread) {
        onBehalf.execute(this::takeTurns);
    }

    private void takeTurns() {
        try {
            for (long turn = claimed.getAndIncrement();
                    turn < turns && failure == null;
                    turn = claimed.getAndIncrement()) {
                Interrupts.check();
                body.accept((int) turn);
            }
        } catch (RuntimeException | Error thrown) {
            failure = thrown;
        }
    }
}
