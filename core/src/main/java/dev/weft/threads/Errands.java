package dev.weft.threads;

import dev.weft.RunStoppedException;
import dev.weft.interrupt.Interrupts;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Does work that cannot be stopped on other threads, so that the runs which wait for it can be. Thread-safe. */
public final class Errands {
    /** Those that go on although their runs have been stopped. */
    private final Set<CountDownLatch> abandoned = ConcurrentHashMap.newKeySet();

    /** If the caller's run stops first, the result is unwanted. */
    public <T> T run(Supplier<T> work, Consumer<T> unwanted) {
        CompletableFuture<T> made = new CompletableFuture<>();
        Background<T> step = new Background<>(() -> {
            try {
                T result = work.get();
                made.complete(result);
                return result;
            } finally {
                made.cancel(false);
            }
        });
        try {
            step.start("weft-runner");
        } catch (OutOfMemoryError noThread) {
            return step.get();
        }
        try {
            return step.await();
        } catch (RunStoppedException stopped) {
            CountDownLatch settled = new CountDownLatch(1);
            abandoned.add(settled);
            var _ = made.thenAccept(unwanted).whenComplete((_, _) -> {
                abandoned.remove(settled);
                settled.countDown();
            });
            throw stopped;
        }
    }

    /** Waits for those that have been abandoned so far, unless the caller's run is stopped first. */
    public void awaitAbandoned() {
        for (CountDownLatch errand : List.copyOf(abandoned)) {
            Interrupts.await(nanos -> errand.await(nanos, TimeUnit.NANOSECONDS));
        }
    }
}
