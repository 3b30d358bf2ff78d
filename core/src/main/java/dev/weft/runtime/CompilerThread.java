package dev.weft.runtime;

import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Admission;
import dev.weft.threads.Background;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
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

    /** The work is given the run's tensors, or copies of them. */
    <T> T run(List<Tensor> tensors, Function<List<Tensor>, T> work) {
        if (Thread.currentThread().equals(current)) {
            return work.apply(tensors);
        }
        // A run that has not entered yet holds no memory.
        return holdings.isEntered() ? await(tensors, work) : Admission.aside(() -> await(tensors, work));
    }

    private <T> T await(List<Tensor> tensors, Function<List<Tensor>, T> work) {
        Lock use = holdings.enter();
        try {
            Interrupts.await(nanos -> turn.tryAcquire(nanos, TimeUnit.NANOSECONDS));
            Background<T> piece;
            try {
                List<Tensor> kept =
                        tensors.stream().map(CompilerThread::detached).toList();
                piece = new Background<>(() -> inTurn(() -> work.apply(kept)));
                piece.start("weft-compiler");
            } catch (RuntimeException | Error notStarted) {
                turn.release();
                throw notStarted;
            }
            return piece.await();
        } finally {
            use.unlock();
        }
    }

    /**
     * A run that is stopped gives its memory to others while its piece goes on, which would then compile for whatever sizes
     * they had written there. Only small tensors' values are ever read.
     */
    private static Tensor detached(Tensor tensor) {
        return tensor.elementCount() <= Variants.MAXIMUM_PINNED_VALUES ? tensor.copy() : tensor;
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
