package dev.weft.bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Threads of a worker's JVM that call one model at once. They take the jobs in turn, round and round. */
final class Crowd {
    private static final long GRACE_MILLIS = 10;
    private static final long WATCHED_MILLIS = 200;

    private final List<Contender.Job> jobs = new ArrayList<>();
    private final List<Integer> digests = new ArrayList<>();

    /** Runs the job alone, to know what it must give in a crowd. */
    void add(Contender.Job job) throws Exception {
        jobs.add(job);
        digests.add(digest(job.run()));
    }

    /**
     * The nanoseconds of each call. The turn ends with the round in which its time is up, so that every contender does the
     * same mix of work. The answers of the first round are checked.
     */
    List<Long> time(int callers, long turnNanos) throws Exception {
        long start = System.nanoTime();
        AtomicInteger taken = new AtomicInteger();
        Callable<List<Long>> caller = () -> {
            List<Long> runs = new ArrayList<>();
            for (int next = take(taken, start, turnNanos); next >= 0; next = take(taken, start, turnNanos)) {
                long before = System.nanoTime();
                List<RawTensor> outputs = jobs.get(next % jobs.size()).run();
                runs.add(System.nanoTime() - before);
                if (next < jobs.size() && digest(outputs) != digests.get(next)) {
                    throw new IllegalStateException("an answer in a crowd differs from the same one alone");
                }
            }
            return runs;
        };
        List<Long> runs = new ArrayList<>();
        try (ExecutorService threads = Executors.newFixedThreadPool(callers)) {
            for (Future<List<Long>> own : threads.invokeAll(Collections.nCopies(callers, caller))) {
                runs.addAll(own.get());
            }
        }
        return runs;
    }

    /** The number of the next call, or -1 at the end of the turn. */
    private synchronized int take(AtomicInteger taken, long start, long turnNanos) {
        boolean over = taken.get() > 0 && taken.get() % jobs.size() == 0 && System.nanoTime() - start >= turnNanos;
        return over ? -1 : taken.getAndIncrement();
    }

    /** The share of one processor that the process uses from 10 ms after a call, with the JVM's timers but not its JIT. */
    double idleShare() throws Exception {
        // Loads what the watching needs, which would otherwise lengthen the grace.
        Host.otherThreadsSeconds();
        jobs.getFirst().run();
        Thread.sleep(GRACE_MILLIS);
        double before = Host.otherThreadsSeconds();
        Thread.sleep(WATCHED_MILLIS);
        return (Host.otherThreadsSeconds() - before) * 1e3 / WATCHED_MILLIS;
    }

    private static int digest(List<RawTensor> outputs) {
        int digest = 0;
        for (RawTensor output : outputs) {
            digest = 31 * digest + Arrays.hashCode(output.bytes());
        }
        return digest;
    }
}
