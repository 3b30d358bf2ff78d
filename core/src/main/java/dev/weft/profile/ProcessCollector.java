package dev.weft.profile;

import java.lang.management.CompilationMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Reports the differences of counters that the JVM keeps for the whole process. */
final class ProcessCollector implements MetricCollector {
    /** Its value is negative when the JVM does not know it. */
    record Counter(String column, LongSupplier value, LongFunction<Metric> metric) {}

    private final List<Counter> counters;

    ProcessCollector(List<Counter> counters) {
        this.counters = counters;
    }

    static MetricCollector gc() {
        List<GarbageCollectorMXBean> all = ManagementFactory.getGarbageCollectorMXBeans();
        ToLongFunction<GarbageCollectorMXBean> count = GarbageCollectorMXBean::getCollectionCount;
        ToLongFunction<GarbageCollectorMXBean> millis = GarbageCollectorMXBean::getCollectionTime;
        return new ProcessCollector(List.of(
                new Counter("GC count", () -> sumOfKnown(all, count), Metric.Count::new),
                new Counter("GC time (us)", () -> sumOfKnown(all, millis), ProcessCollector::ofMillis)));
    }

    static MetricCollector jit() {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        if (compiler == null || !compiler.isCompilationTimeMonitoringSupported()) {
            return MetricCollectors.unavailable("JIT time", "this JVM does not count it");
        }
        return new ProcessCollector(
                List.of(new Counter("JIT time (us)", compiler::getTotalCompilationTime, ProcessCollector::ofMillis)));
    }

    private static long sumOfKnown(List<GarbageCollectorMXBean> all, ToLongFunction<GarbageCollectorMXBean> counter) {
        long sum = -1;
        for (GarbageCollectorMXBean collector : all) {
            long value = counter.applyAsLong(collector);
            if (value >= 0) {
                sum = Math.max(0, sum) + value;
            }
        }
        return sum;
    }

    private static Metric ofMillis(long millis) {
        return new Metric.Duration(millis * 1e3);
    }

    @Override
    public @Nullable Object start(DeviceId device) {
        return device.isCpu() ? read() : null;
    }

    @Override
    public Map<String, Metric> stop(Object token) {
        long[] after = read();
        long[] before = (long[]) token;
        Map<String, Metric> metrics = new LinkedHashMap<>();
        for (int position = 0; position < after.length; position++) {
            if (before[position] >= 0 && after[position] >= 0) {
                Counter counter = counters.get(position);
                metrics.put(counter.column(), counter.metric().apply(after[position] - before[position]));
            }
        }
        return metrics;
    }

    private long[] read() {
        long[] values = new long[counters.size()];
        for (int position = 0; position < values.length; position++) {
            values[position] = counters.get(position).value().getAsLong();
        }
        return values;
    }
}
