package dev.weft.threads;

import dev.weft.interrupt.Interrupts;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;

/**
 * The process's one pool of threads. A caller offers its task to whichever workers are free, and always works on it too,
 * so it never waits for a worker that has not started. The workers end when the last user leaves.
 */
public final class Workers {
    /** Follows the CPU quota. The caller is one of these. */
    public static final int PROCESSORS = Runtime.getRuntime().availableProcessors();

    /** Outlasts the gap between two kernels or two runs in a row; waking a parked thread takes 50 µs or more. */
    private static final long SPIN_NANOS = 500_000;

    /**
     * How long each waits before it lets other threads have its processor. Beside a busy one, such as the JIT's, the system
     * tends to put a caller and its worker on the same, where spinning only delays the one that is waited for.
     */
    private static final long WORKER_NANOS = 10_000;

    private static final long CALLER_NANOS = 100_000;

    private static final Object FREE = new Object();

    /** An invitation to be the thread with this number. */
    private record Offer(SharedWork task, int thread) {}

    private static int users;
    private static volatile List<Worker> workers = List.of();

    private Workers() {}

    /** Makes sure that a task can have this many threads, until {@link #leave}. */
    public static synchronized void join(int threads) {
        users++;
        List<Worker> more = new ArrayList<>(workers);
        while (more.size() < Math.min(threads, PROCESSORS) - 1) {
            more.add(new Worker(more.size() + 1));
            more.getLast().start();
        }
        workers = List.copyOf(more);
    }

    /** The last to leave waits for the workers to end, so that no thread is left. */
    public static synchronized void leave() {
        if (--users == 0) {
            for (Worker worker : workers) {
                worker.retired = true;
                LockSupport.unpark(worker);
            }
            for (Worker worker : workers) {
                Interrupts.awaitRegardless(nanos -> worker.join(Duration.ofNanos(nanos)));
            }
            workers = List.of();
            Unloading.prepare();
        }
    }

    /**
     * Returns when no thread is inside the task any more. A cache line takes up to a quarter of a microsecond from one
     * core to another, so each worker's mailbox alone carries the offer, its taking and its end.
     */
    public static void run(SharedWork task) {
        List<Worker> all = task.threads() > 1 ? workers : List.of();
        int offers = 0;
        int asked = 0;
        while (asked < all.size() && offers < task.threads() - 1) {
            // With one caller a worker always has the same number, and so the same rows.
            offers += all.get(asked++).offer(new Offer(task, offers + 1)) ? 1 : 0;
        }
        task.work(0);
        for (int position = 0; position < asked; position++) {
            all.get(position).withdraw(task);
        }
        for (int position = 0; position < asked; position++) {
            all.get(position).awaitEnd(task);
        }
    }

    /** Passes a moment of a wait. False if that has lasted long enough to sleep instead. */
    @SuppressWarnings("ThreadPriorityCheck") // Only speed rests on the yield.
    private static boolean spin(long waitedNanos, long keenNanos) {
        if (waitedNanos < keenNanos) {
            Thread.onSpinWait();
        } else if (waitedNanos < SPIN_NANOS) {
            Thread.yield();
        }
        return waitedNanos < SPIN_NANOS;
    }

    private static final class Worker extends OwnThread {
        /** The middle of the mailbox, which keeps other data two cache lines away. */
        private static final int SLOT = 32;

        /** {@link #FREE}, an {@link Offer}, or the task in hand. */
        private final AtomicReferenceArray<Object> mailbox = new AtomicReferenceArray<>(2 * SLOT);

        volatile boolean parked;
        volatile boolean retired;

        Worker(int number) {
            super("weft-worker-" + number);
            mailbox.set(SLOT, FREE);
        }

        boolean offer(Offer offer) {
            boolean free = mailbox.compareAndSet(SLOT, FREE, offer);
            if (free && parked) {
                LockSupport.unpark(this);
            }
            return free;
        }

        void withdraw(SharedWork task) {
            if (mailbox.get(SLOT) instanceof Offer offer && offer.task.equals(task)) {
                mailbox.compareAndSet(SLOT, offer, FREE);
            }
        }

        void awaitEnd(SharedWork task) {
            long start = task.equals(mailbox.get(SLOT)) ? System.nanoTime() : 0;
            while (task.equals(mailbox.get(SLOT))) {
                if (!spin(System.nanoTime() - start, CALLER_NANOS)) {
                    // It has probably lost its processor.
                    LockSupport.parkNanos(20_000);
                }
            }
        }

        @Override
        public void run() {
            long idleSince = System.nanoTime();
            while (!retired) {
                if (mailbox.get(SLOT) instanceof Offer offer && mailbox.compareAndSet(SLOT, offer, offer.task)) {
                    offer.task.work(offer.thread);
                    mailbox.set(SLOT, FREE);
                    idleSince = System.nanoTime();
                } else if (!spin(System.nanoTime() - idleSince, WORKER_NANOS)) {
                    park();
                    idleSince = System.nanoTime();
                }
            }
        }

        private void park() {
            parked = true;
            if (!(mailbox.get(SLOT) instanceof Offer) && !retired) {
                LockSupport.park();
            }
            parked = false;
        }
    }
}
