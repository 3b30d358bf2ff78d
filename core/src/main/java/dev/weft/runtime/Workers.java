package dev.weft.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * The process's one pool of threads. A caller offers its task to whichever workers are free, and always works on it too,
 * so it never waits for a worker that has not started. The workers end when the last user leaves.
 */
final class Workers {
    /** Follows the CPU quota. The caller is one of these. */
    static final int PROCESSORS = Runtime.getRuntime().availableProcessors();

    /** Outlasts the gap between two kernels or two runs in a row; waking a parked thread takes 50 µs or more. */
    private static final long SPIN_NANOS = 500_000;

    private static final Object FREE = new Object();
    private static final Object BUSY = new Object();

    private static int users;
    private static volatile List<Worker> workers = List.of();

    private Workers() {}

    /** Makes sure that a task can have this many threads, until {@link #leave}. */
    static synchronized void join(int threads) {
        users++;
        List<Worker> more = new ArrayList<>(workers);
        while (more.size() < Math.min(threads, PROCESSORS) - 1) {
            more.add(new Worker(more.size() + 1));
            more.getLast().start();
        }
        workers = List.copyOf(more);
    }

    static synchronized void leave() {
        if (--users == 0) {
            for (Worker worker : workers) {
                worker.retired = true;
                LockSupport.unpark(worker);
            }
            workers = List.of();
        }
    }

    /** Returns when no thread is inside the task any more. */
    static void run(SharedWork task) {
        List<Worker> all = task.threads() > 1 ? workers : List.of();
        int offers = 0;
        for (int position = 0; position < all.size() && offers < task.threads() - 1; position++) {
            Worker worker = all.get(position);
            if (worker.mailbox.compareAndSet(FREE, task)) {
                offers++;
                if (worker.parked) {
                    LockSupport.unpark(worker);
                }
            }
        }
        task.lead();
        int taken = offers;
        for (int position = 0; position < all.size() && offers > 0; position++) {
            taken -= all.get(position).mailbox.compareAndSet(task, FREE) ? 1 : 0;
        }
        for (int spins = 0; task.helpersDone() < taken; spins++) {
            if (spins < 1 << 14) {
                Thread.onSpinWait();
            } else {
                // The helper has probably lost its processor.
                LockSupport.parkNanos(20_000);
            }
        }
    }

    private static final class Worker extends Thread {
        /** {@link #FREE}, {@link #BUSY}, or a task on offer. */
        final AtomicReference<Object> mailbox = new AtomicReference<>(FREE);

        volatile boolean parked;
        volatile boolean retired;

        Worker(int number) {
            super(null, null, "weft-worker-" + number, 0, false);
            setDaemon(true);
            // A worker may outlive the class loader of whoever started it.
            setContextClassLoader(null);
        }

        @Override
        public void run() {
            long idleSince = System.nanoTime();
            while (!retired) {
                if (mailbox.get() instanceof SharedWork task && mailbox.compareAndSet(task, BUSY)) {
                    task.help();
                    // Free first, so that the caller's next task finds this worker.
                    mailbox.set(FREE);
                    task.helperDone();
                    idleSince = System.nanoTime();
                } else if (System.nanoTime() - idleSince < SPIN_NANOS) {
                    Thread.onSpinWait();
                } else {
                    park();
                    idleSince = System.nanoTime();
                }
            }
        }

        private void park() {
            parked = true;
            if (!(mailbox.get() instanceof SharedWork) && !retired) {
                LockSupport.park();
                // An interrupt that stayed set would turn parking into spinning.
                Thread.interrupted();
            }
            parked = false;
        }
    }
}
