package dev.weft.profile;

import dev.weft.WeftException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Wraps functions so that a call gives what the collectors found in one run, after a warm-up. The metrics come in one
 * map, where the later collector wins a clash. No time is among them unless a collector measures it.
 */
public final class FunctionProfiler {
    private final DeviceId device;
    private final int warmupIterations;
    private final List<MetricCollector> collectors;

    /**
     * On any device.
     *
     * @param device what the collectors are asked to measure
     * @param warmupIterations unmeasured runs before the measured one
     * @param collectors initialised after the warm-up of each call
     */
    public FunctionProfiler(DeviceId device, int warmupIterations, List<MetricCollector> collectors) {
        if (warmupIterations < 0) {
            throw new WeftException("warm-up iterations must be at least 0, but are " + warmupIterations);
        }
        this.device = device;
        this.warmupIterations = warmupIterations;
        this.collectors = List.copyOf(collectors);
    }

    /** On the processor, after ten runs. */
    public FunctionProfiler(List<MetricCollector> collectors) {
        this(DeviceId.CPU, 10, collectors);
    }

    /** A function that takes the target's arguments. */
    public <A> Function<A, Map<String, Metric>> profileFunction(Consumer<A> target) {
        return arguments -> measure(() -> target.accept(arguments));
    }

    /**
     * The same for a function of a module, which is looked up now and again at each call:
     * {@code profileFunction(vm::getFunction, "main", PackedFunction::call)}.
     *
     * @param module gives null for a name that it lacks
     * @param caller calls what the module gave
     */
    public <F, A> Function<A, Map<String, Metric>> profileFunction(
            Function<String, @Nullable F> module, String name, BiConsumer<F, A> caller) {
        find(module, name);
        return arguments -> {
            F target = find(module, name);
            return measure(() -> caller.accept(target, arguments));
        };
    }

    private static <F> F find(Function<String, @Nullable F> module, String name) {
        F target = module.apply(name);
        if (target == null) {
            throw new WeftException("the module has no function '" + name + "' to profile");
        }
        return target;
    }

    private Map<String, Metric> measure(Runnable run) {
        for (int done = 0; done < warmupIterations; done++) {
            run.run();
        }
        MetricCollector[] all = collectors.toArray(new MetricCollector[0]);
        for (MetricCollector collector : all) {
            collector.init(List.of(device));
        }
        @Nullable Object[] tokens = Profiler.startAll(all, device);
        Map<String, Metric> metrics;
        try {
            run.run();
        } finally {
            metrics = Profiler.stopAll(all, tokens);
        }
        return Collections.unmodifiableMap(metrics);
    }
}
