package dev.weft.profile;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Sums one of the JVM's counters for each thread over the calling thread and Weft's workers. */
final class ThreadCollector implements MetricCollector {
    private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private final String column;
    private final LongUnaryOperator counterOfThread;
    private final LongFunction<Metric> metric;

    private long threadsStarted = -1;
    private long[] workers = {};

    /** The caller's counter, and those of the workers, whose ids are in order. */
    private static final class Snapshot {
        final long caller = Thread.currentThread().threadId();
        final long[] workers;
        final long[] workerValues;
        long callerValue;

        Snapshot(long[] workers) {
            this.workers = workers;
            this.workerValues = new long[workers.length];
        }
    }

    /** The counter is negative for a thread that has ended or that the JVM does not measure. */
    private ThreadCollector(String column, LongUnaryOperator counterOfThread, LongFunction<Metric> metric) {
        this.column = column;
        this.counterOfThread = counterOfThread;
        this.metric = metric;
    }

    static MetricCollector cpuTime() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        if (!threads.isThreadCpuTimeSupported() || !threads.isThreadCpuTimeEnabled()) {
            return MetricCollectors.unavailable("CPU time", "this JVM does not count it");
        }
        return new ThreadCollector(
                "CPU time (us)", threads::getThreadCpuTime, nanos -> new Metric.Duration(nanos / 1e3));
    }

    static MetricCollector allocation() {
        if (ManagementFactory.getThreadMXBean() instanceof com.sun.management.ThreadMXBean threads
                && threads.isThreadAllocatedMemorySupported()
                && threads.isThreadAllocatedMemoryEnabled()) {
            return new ThreadCollector("Allocated bytes", threads::getThreadAllocatedBytes, Metric.Count::new);
        }
        return MetricCollectors.unavailable("allocation", "this JVM does not count it");
    }

    @Override
    public void init(List<DeviceId> devices) {
        // A rehearsal, so that the first call is not charged for loading classes.
        stop(snapshot());
    }

    @Override
    public @Nullable Object start(DeviceId device) {
        return device.isCpu() ? snapshot() : null;
    }

    private Snapshot snapshot() {
        Snapshot snapshot = new Snapshot(workers());
        for (int position = 0; position < snapshot.workers.length; position++) {
            snapshot.workerValues[position] = counterOfThread.applyAsLong(snapshot.workers[position]);
        }
        snapshot.callerValue = counterOfThread.applyAsLong(snapshot.caller);
        return snapshot;
    }

    @Override
    public Map<String, Metric> stop(Object token) {
        Snapshot before = (Snapshot) token;
        long callerValue = counterOfThread.applyAsLong(before.caller);
        if (before.callerValue < 0 || callerValue < 0) {
            // The JVM has no counters for virtual threads.
            return Map.of();
        }
        long sum = callerValue - before.callerValue;
        for (long worker : workers()) {
            // A worker that started meanwhile counts from 0. One that ended has taken its counter with it.
            int position = Arrays.binarySearch(before.workers, worker);
            long first = position < 0 ? 0 : Math.max(0, before.workerValues[position]);
            sum += worker == before.caller ? 0 : Math.max(0, counterOfThread.applyAsLong(worker) - first);
        }
        return Map.of(column, metric.apply(sum));
    }

    private synchronized long[] workers() {
        long started = threads.getTotalStartedThreadCount();
        if (started != threadsStarted) {
            threadsStarted = started;
            workers = WorkerThreads.javaIds();
        }
        return workers;
    }
}
