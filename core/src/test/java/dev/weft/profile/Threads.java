package dev.weft.profile;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Stand-ins for the runtime's workers, and work of a known size for them. */
final class Threads {
    private Threads() {}

    /** One thread of that name, already running. */
    static ExecutorService named(String name) {
        ExecutorService thread = Executors.newSingleThreadExecutor(work -> new Thread(work, name));
        runOn(thread, () -> {});
        return thread;
    }

    static void runOn(ExecutorService thread, Runnable work) {
        CompletableFuture.runAsync(work, thread).join();
    }

    /** Uses this much processor time, however busy the machine is. */
    static void burn(long millis) {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + millis * 1_000_000;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
            Thread.onSpinWait();
        }
    }

    /** What the collector finds in one run of the work. */
    static Map<String, Metric> measure(MetricCollector collector, Runnable work) {
        return new FunctionProfiler(DeviceId.CPU, 0, List.of(collector))
                .<Runnable>profileFunction(Runnable::run)
                .apply(work);
    }
}
