package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class MetricCollectorsTest {
    private static final int MEGABYTE = 1 << 20;

    private final List<byte[]> kept = new CopyOnWriteArrayList<>();

    private void allocate(int megabytes) {
        kept.add(new byte[megabytes * MEGABYTE]);
    }

    @Test
    void cpuTimeCoversTheCallerAndTheWorkers() {
        try (ExecutorService worker = Threads.named("weft-worker-90")) {
            Map<String, Metric> metrics = Threads.measure(MetricCollectors.named("cpu-time"), () -> {
                Threads.burn(20);
                Threads.runOn(worker, () -> Threads.burn(60));
            });
            assertThat(((Duration) metrics.get("CPU time (us)")).microseconds()).isGreaterThanOrEqualTo(80_000);
        }
    }

    @Test
    void allocationCoversWorkersThatStartMeanwhileButNoOtherThread() {
        try (ExecutorService stranger = Threads.named("stranger");
                ExecutorService late = Executors.newSingleThreadExecutor(work -> new Thread(work, "weft-worker-91"))) {
            Map<String, Metric> metrics = Threads.measure(MetricCollectors.allocation(), () -> {
                allocate(1);
                Threads.runOn(late, () -> allocate(2));
                Threads.runOn(stranger, () -> allocate(16));
            });
            assertThat(((Count) metrics.get("Allocated bytes")).count()).isBetween(3L * MEGABYTE, 16L * MEGABYTE);
        }
    }

    @Test
    void theJvmsOwnWorkIsCounted() {
        Map<String, Metric> gc = Threads.measure(MetricCollectors.gc(), System::gc);
        assertThat(gc).containsOnlyKeys("GC count", "GC time (us)");
        assertThat(((Count) gc.get("GC count")).count()).isPositive();
        assertThat(Threads.measure(MetricCollectors.jit(), () -> {})).containsOnlyKeys("JIT time (us)");
    }

    @Test
    void whatIsUnavailableIsAbsent() {
        AtomicLong known = new AtomicLong(5);
        MetricCollector collector = new ProcessCollector(List.of(
                new ProcessCollector.Counter("known", known::get, Count::new),
                new ProcessCollector.Counter("unknown", () -> -1, Count::new)));
        assertThat(Threads.measure(collector, () -> known.set(8))).isEqualTo(Map.of("known", new Count(3)));
        try (ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
            Threads.runOn(
                    virtual,
                    () -> assertThat(Threads.measure(MetricCollectors.cpuTime(), () -> {}))
                            .isEmpty());
        }
        for (String name : List.of("cpu-time", "allocation", "gc", "jit", "perf")) {
            assertThat(MetricCollectors.named(name).start(new DeviceId("gpu", 0)))
                    .isNull();
        }
    }

    @Test
    void collectorsAreFoundByName() {
        MetricCollector mine = new ProcessCollector(List.of());
        MetricCollectors.register("mine", () -> mine);
        assertThat(MetricCollectors.named("runtime.profiling.metrics.mine")).isSameAs(mine);
        assertThat(MetricCollectors.names()).contains("mine", "gc");
        assertThatThrownBy(() -> MetricCollectors.named("yours"))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("'yours'", "cpu-time", "perf::TASK-CLOCK");
    }
}
