package dev.weft.cli;

import java.util.concurrent.CountDownLatch;

/** While it is open, Ctrl-C interrupts the thread that opened it, and the JVM exits only once it has been closed. */
final class Interruption implements AutoCloseable {
    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread hook;

    Interruption() {
        Thread worker = Thread.currentThread();
        this.hook = Thread.ofPlatform().name("weft-interrupt").unstarted(() -> {
            worker.interrupt();
            try {
                closed.await();
            } catch (InterruptedException _) {
                // Nothing interrupts a shutdown hook, and the JVM is ending anyway.
            }
        });
        Runtime.getRuntime().addShutdownHook(hook);
    }

    /** Also clears the interrupt. */
    boolean happened() {
        return Thread.interrupted();
    }

    @Override
    public void close() {
        closed.countDown();
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException _) {
            // The hook is already running.
        }
    }
}
