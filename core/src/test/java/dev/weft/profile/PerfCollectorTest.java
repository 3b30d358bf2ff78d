package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.Test;

class PerfCollectorTest {
    private PerfCollector.Reading reading = new PerfCollector.Reading(100, 0, 0);
    private int open;

    /** A machine that counts only cycles, and only on the calling thread. */
    private PerfCollector onlyCycles() {
        return new PerfCollector(Map.of(DeviceId.CPU, PerfEvent.DEFAULTS), (event, thread) -> {
            if (event != PerfEvent.CYCLES) {
                throw new IOException("refused");
            }
            if (thread != 0) {
                return null;
            }
            open++;
            return new PerfCollector.Counter() {
                @Override
                public PerfCollector.Reading read() {
                    return reading;
                }

                @Override
                public void close() {
                    open--;
                }
            };
        });
    }

    private Map<String, Metric> advance(MetricCollector collector, long count, long enabledNanos, long runningNanos) {
        return Threads.measure(
                collector,
                () -> reading = new PerfCollector.Reading(
                        reading.count() + count,
                        reading.enabledNanos() + enabledNanos,
                        reading.runningNanos() + runningNanos));
    }

    @Test
    void differencesAreReportedAndRefusalsWarnOnce() {
        assumeTrue(System.getProperty("os.name").equals("Linux"), "workers are found through /proc");
        try (LoggedWarnings warnings = new LoggedWarnings();
                MetricCollector collector = onlyCycles()) {
            assertThat(advance(collector, 7, 10, 10)).isEqualTo(Map.of("perf::CYCLES", new Count(7)));
            assertThat(advance(collector, 7, 10, 5)).isEqualTo(Map.of("perf::CYCLES", new Count(14)));
            assertThat(advance(collector, 0, 10, 0)).isEmpty();
            assertThat(warnings.messages).singleElement().asString().contains("perf::INSTRUCTIONS", "refused");
            assertThat(advance(collector, -5, 10, 10)).isEqualTo(Map.of("perf::CYCLES", new Count(-1)));
            assertThat(warnings.messages).hasSize(2).last().asString().contains("backwards");
            collector.init(List.of(new DeviceId("gpu", 0)));
            assertThat(warnings.messages).hasSize(3).last().asString().contains("gpu0");
            assertThat(open).isEqualTo(1);
        }
        assertThat(open).isZero();
    }

    @Test
    void anUnknownCounterIsNamed() {
        assertThatThrownBy(() -> MetricCollectors.perf(List.of("cycles", "perf::SMILES")))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("'perf::SMILES'");
    }

    @Test
    void eachDefaultCounterIsEitherReportedOrWarnedOf() {
        try (LoggedWarnings warnings = new LoggedWarnings();
                MetricCollector collector = MetricCollectors.perf()) {
            Map<String, Metric> metrics = Threads.measure(collector, () -> Threads.burn(50));
            assertThat(warnings.messages).hasSizeLessThan(2);
            for (PerfEvent event : PerfEvent.DEFAULTS) {
                assertThat(metrics.containsKey(event.column))
                        .as(event.column)
                        .isNotEqualTo(warnings.messages.toString().contains(event.column));
            }
        }
    }

    @Test
    void theSystemCountsTheCallerTheWorkersAndLaterThreads() {
        try (LoggedWarnings warnings = new LoggedWarnings();
                ExecutorService worker = Threads.named("weft-worker-92");
                MetricCollector collector = MetricCollectors.perf(List.of("task-clock", "perf::PAGE-FAULTS"))) {
            Map<String, Metric> metrics = Threads.measure(collector, () -> {
                Threads.burn(50);
                Threads.runOn(worker, () -> Threads.burn(50));
                try (ExecutorService later = Threads.named("later")) {
                    Threads.runOn(later, () -> Threads.burn(50));
                }
            });
            assumeTrue(warnings.messages.isEmpty(), warnings.messages::toString);
            assertThat(metrics).containsOnlyKeys("perf::TASK-CLOCK", "perf::PAGE-FAULTS");
            // More than any two of the three threads have used.
            assertThat(((Count) metrics.get("perf::TASK-CLOCK")).count()).isGreaterThan(130_000_000);
        }
    }
}
