package dev.weft.interrupt;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Lets other virtual threads have the carrier of one run now and then. Nothing else would take it away. */
final class Pauses {
    /** The shortest pause takes some 60 µs, so this costs a lone virtual thread under 2%. */
    private static final long TURN_NANOS = 4_000_000;

    private static final int CARRIERS = Runtime.getRuntime().availableProcessors();
    private static final AtomicInteger PAUSING = new AtomicInteger();

    /** Of any run, so that a stream of short ones pauses too. */
    private static volatile long latest = System.nanoTime();

    private long turnStart = System.nanoTime();

    /** For after any other wait. */
    void beginTurn() {
        turnStart = System.nanoTime();
    }

    void takeIfDue(long longestNanos) {
        long now = System.nanoTime();
        if (now - turnStart > TURN_NANOS || now - latest > TURN_NANOS) {
            latest = now;
            // A carrier stays with one queue for as long as that has tasks, so runs that yielded, or were ready again
            // at once, would starve every other. This one sleeps a little longer than the turns before its own take.
            long ahead = PAUSING.getAndIncrement();
            try {
                LockSupport.parkNanos(Math.min(longestNanos, 1_000 + ahead * TURN_NANOS * 5 / 4 / CARRIERS));
            } finally {
                PAUSING.decrementAndGet();
            }
            beginTurn();
        }
    }
}
