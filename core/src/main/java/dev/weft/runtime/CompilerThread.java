package dev.weft.runtime;

import dev.weft.interrupt.Interrupts;
import dev.weft.threads.Background;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Does the compiling that an engine's runs ask for, one piece at a time, each on a thread of its own. The run only waits, so
 * an interrupt or a timeout ends it at once. The piece is finished all the same: otherwise a shape that compiles for longer
 * than the timeout could never be served. Thread-safe.
 */
final class CompilerThread {
    private final Holdings holdings;
    private final Semaphore turn = new Semaphore(1, true);
    private volatile @Nullable Thread current;

    CompilerThread(Holdings holdings) {
        this.holdings = holdings;
    }

    <T> T run(Supplier<T> work) {
        if (Thread.currentThread().equals(current)) {
            return work.get();
        }
        Background<T> piece = new Background<>(() -> inTurn(work));
        Lock use = holdings.enter();
        try {
            Interrupts.await(nanos -> turn.tryAcquire(nanos, TimeUnit.NANOSECONDS));
            try {
                piece.start("weft-compiler");
            } catch (OutOfMemoryError noThread) {
                turn.release();
                throw noThread;
            }
            return piece.await();
        } finally {
            use.unlock();
        }
    }

    private <T> T inTurn(Supplier<T> work) {
        current = Thread.currentThread();
        try {
            Lock use = holdings.enterForAnother();
            try {
                return work.get();
            } finally {
                use.unlock();
            }
        } finally {
            current = null;
            turn.release();
        }
    }
}
