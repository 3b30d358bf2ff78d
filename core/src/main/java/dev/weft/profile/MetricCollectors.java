package dev.weft.profile;

import dev.weft.WeftException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The built-in collectors, and the registry of collectors by name. The built-in ones measure devices of type
 * {@code cpu}. A counter that this machine or JVM lacks gives one warning and no column.
 */
public final class MetricCollectors {
    private static final String PREFIX = "runtime.profiling.metrics.";
    private static final Map<String, Supplier<MetricCollector>> REGISTRY = new ConcurrentSkipListMap<>();

    static {
        register("cpu-time", MetricCollectors::cpuTime);
        register("allocation", MetricCollectors::allocation);
        register("gc", MetricCollectors::gc);
        register("jit", MetricCollectors::jit);
        register("perf", MetricCollectors::perf);
    }

    private MetricCollectors() {}

    /** {@code CPU time (us)} of the calling thread and Weft's workers, their spinning included. */
    public static MetricCollector cpuTime() {
        return hasModule("java.management") ? ThreadCollector.cpuTime() : absent("CPU time", "java.management");
    }

    /** {@code Allocated bytes} on the Java heap, by the calling thread and Weft's workers. */
    public static MetricCollector allocation() {
        return hasModule("jdk.management") ? ThreadCollector.allocation() : absent("allocation", "jdk.management");
    }

    /** {@code GC count} and {@code GC time (us)} of the whole process. The JVM counts whole milliseconds. */
    public static MetricCollector gc() {
        return hasModule("java.management") ? ProcessCollector.gc() : absent("GC", "java.management");
    }

    /** {@code JIT time (us)} of the whole process. The JVM counts whole milliseconds. */
    public static MetricCollector jit() {
        return hasModule("java.management") ? ProcessCollector.jit() : absent("JIT time", "java.management");
    }

    /** Cycles, stalled cycles at the front and back end, instructions and cache misses. */
    public static MetricCollector perf() {
        return new PerfCollector(Map.of(DeviceId.CPU, PerfEvent.DEFAULTS), LinuxCounter::open);
    }

    /**
     * Linux's performance counters, in user mode, summed over the calling thread, Weft's workers and the threads that
     * those start later. Close the collector to release them.
     *
     * @param events such as {@code perf::CYCLES}; case is ignored and {@code perf::} may be left out
     * @throws WeftException naming an event that is unknown
     */
    public static MetricCollector perf(List<String> events) {
        return perf(Map.of(DeviceId.CPU, events));
    }

    /** The same, with events for each device. */
    public static MetricCollector perf(Map<DeviceId, List<String>> events) {
        return new PerfCollector(PerfEvent.named(events), LinuxCounter::open);
    }

    /** Makes this the factory {@code runtime.profiling.metrics.<name>}, in place of any other. */
    public static void register(String name, Supplier<MetricCollector> factory) {
        REGISTRY.put(shortName(name), factory);
    }

    /** The registered names, without their prefix, in order. */
    public static List<String> names() {
        return List.copyOf(REGISTRY.keySet());
    }

    /** A new collector for a registered name, with or without its prefix, or for one {@linkplain #perf(List) event}. */
    public static MetricCollector named(String name) {
        Supplier<MetricCollector> factory = REGISTRY.get(shortName(name));
        if (factory != null) {
            return factory.get();
        }
        if (PerfEvent.find(name) == null) {
            throw new WeftException("there is no collector '" + name + "'; there are " + String.join(", ", names())
                    + " and the counters " + PerfEvent.allNames());
        }
        return perf(List.of(name));
    }

    private static String shortName(String name) {
        return name.startsWith(PREFIX) ? name.substring(PREFIX.length()) : name;
    }

    private static boolean hasModule(String name) {
        Optional<Module> module = ModuleLayer.boot().findModule(name);
        return module.isPresent() && MetricCollectors.class.getModule().canRead(module.get());
    }

    private static MetricCollector absent(String what, String module) {
        return unavailable(what, "the JVM runs without the module " + module);
    }

    /** Warns, and gives a collector that measures nothing. */
    static MetricCollector unavailable(String what, String reason) {
        Warnings.log(what + " is not measured: " + reason);
        return new MetricCollector() {
            @Override
            public @Nullable Object start(DeviceId device) {
                return null;
            }

            @Override
            public Map<String, Metric> stop(Object token) {
                return Map.of();
            }
        };
    }
}
