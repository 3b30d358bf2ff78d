package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Duration;
import dev.weft.profile.Metric.Percent;
import dev.weft.profile.Metric.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.Test;

class ProfilerTest {
    private static final DeviceId CPU = DeviceId.CPU;
    private static final DeviceId GPU = new DeviceId("gpu", 1);

    private final List<String> events = new ArrayList<>();
    private long micros;

    private Profiler profiler(List<DeviceId> devices, MetricCollector... collectors) {
        return new Profiler(
                devices,
                List.of(collectors),
                Map.of("Executor", new Text("VM")),
                _ -> Timer.onClock(() -> 1000 * micros));
    }

    /** Counts the clock's ticks on the processor. Starting and stopping each cost {@code cost}. */
    private MetricCollector ticks(String name, long cost) {
        return new MetricCollector() {
            @Override
            public void init(List<DeviceId> devices) {
                events.add(name + " init " + devices);
            }

            @Override
            public Object start(DeviceId device) {
                events.add(name + " start " + device);
                micros += cost;
                return device.equals(CPU) ? Long.valueOf(micros) : null;
            }

            @Override
            public Map<String, Metric> stop(Object token) {
                events.add(name + " stop");
                Metric ticks = new Count(micros - (Long) token);
                micros += cost;
                return Map.of("Ticks", ticks, "By", new Text(name));
            }
        };
    }

    private static List<Metric> column(Report report, String name) {
        return report.calls().stream().map(row -> row.get(name)).toList();
    }

    @Test
    void nestedCallsFinishFirstAndSelfTimeLeavesThemOut() {
        Profiler profiler = profiler(List.of(CPU), ticks("a", 0));
        assertThat(profiler.isRunning()).isFalse();
        profiler.start();
        assertThat(profiler.isRunning()).isTrue();
        profiler.call("outer", CPU, () -> {
            micros += 10;
            profiler.call("middle", CPU, () -> {
                micros += 20;
                profiler.call("inner", CPU, () -> micros += 30);
            });
        });
        micros += 40;
        profiler.stop();
        assertThat(profiler.isRunning()).isFalse();
        micros += 1000;

        Report report = profiler.report();
        assertThat(column(report, "Name")).containsExactly(new Text("inner"), new Text("middle"), new Text("outer"));
        assertThat(column(report, "Duration (us)"))
                .containsExactly(new Duration(30), new Duration(50), new Duration(60));
        assertThat(column(report, "Ticks")).containsExactly(new Count(30), new Count(50), new Count(60));
        Report self = profiler.selfTimeReport();
        assertThat(column(self, "Percent")).containsExactly(new Percent(30), new Percent(20), new Percent(10));
        assertThat(column(self, "Ticks")).containsExactly(new Count(30), new Count(20), new Count(10));
        assertThat(self.deviceMetrics()).isEqualTo(report.deviceMetrics());
        assertThat(report.configuration().keySet()).containsExactly("Number of threads", "Executor");
    }

    @Test
    void eachDeviceHasATotalAndTheLongestIsTheWhole() {
        Profiler profiler = new Profiler(
                List.of(CPU, GPU),
                List.of(),
                Map.of("Number of threads", new Count(7)),
                device -> Timer.onClock(() -> micros * (device.equals(GPU) ? 4000 : 1000)));
        profiler.start();
        profiler.call("work", CPU, () -> micros += 5);
        profiler.stop();
        Report report = profiler.report();
        assertThat(report.deviceMetrics().keySet()).containsExactly("cpu0", "gpu1");
        assertThat(report.deviceMetrics().get("gpu1"))
                .isEqualTo(Map.of(
                        "Name", new Text("Total"),
                        "Duration (us)", new Duration(20),
                        "Count", new Count(1),
                        "Device", new Text("gpu1")));
        assertThat(column(report, "Percent")).containsExactly(new Percent(25));
        assertThat(report.configuration()).isEqualTo(Map.of("Number of threads", new Count(7)));
    }

    @Test
    void collectorsRunInOrderOutsideTheTimerAndLaterValuesWin() {
        Profiler profiler = profiler(List.of(GPU), ticks("a", 100), ticks("b", 100));
        profiler.start();
        profiler.startCall("work", CPU, Map.of("Count", new Count(3), "X", new Text("start")));
        micros += 5;
        profiler.stopCall(Map.of("X", new Text("stop"), "By", new Text("stop")));
        profiler.stop();
        assertThat(events)
                .containsExactly(
                        "a init [gpu1]",
                        "b init [gpu1]",
                        "a start gpu1",
                        "b start gpu1",
                        "a start cpu0",
                        "b start cpu0",
                        "a stop",
                        "b stop");
        assertThat(profiler.report().calls().getFirst())
                .containsEntry("Duration (us)", new Duration(5))
                .containsEntry("Count", new Count(3))
                .containsEntry("X", new Text("stop"))
                .containsEntry("By", new Text("b"));
    }

    @Test
    void misuseIsRefusedAndLosesNothing() {
        Profiler profiler = profiler(List.of(CPU));
        assertThatThrownBy(profiler::report).isInstanceOf(WeftException.class).hasMessageContaining("never started");
        assertThatThrownBy(profiler::stop).hasMessageContaining("not running");
        assertThatThrownBy(() -> profiler.startCall("early", CPU)).hasMessageContaining("'early'");
        profiler.start();
        assertThatThrownBy(profiler::start).hasMessageContaining("started before");
        assertThatThrownBy(profiler::stopCall).hasMessageContaining("no open call");
        profiler.startCall("open", CPU);
        assertThatThrownBy(profiler::stop).hasMessageContaining("'open' is still open");
        assertThatThrownBy(profiler::report).hasMessageContaining("still running");
        profiler.stopCall();
        profiler.stop();
        assertThat(column(profiler.report(), "Percent")).containsExactly(new Percent(0));
    }

    @Test
    void aCallThatThrowsIsClosed() {
        Profiler profiler = profiler(List.of(CPU));
        profiler.start();
        assertThatThrownBy(() -> profiler.call("fails", CPU, () -> {
                    micros += 3;
                    throw new ArithmeticException();
                }))
                .isInstanceOf(ArithmeticException.class);
        profiler.stop();
        assertThat(column(profiler.report(), "Duration (us)")).containsExactly(new Duration(3));
    }

    @Test
    void eachThreadHasItsOwnNesting() {
        Profiler profiler = profiler(List.of(CPU));
        profiler.start();
        try (ExecutorService other = Threads.named("other")) {
            profiler.startCall("here", CPU);
            Threads.runOn(other, () -> profiler.startCall("there", CPU));
            micros += 2;
            profiler.stopCall();
            micros += 3;
            Threads.runOn(other, profiler::stopCall);
        }
        profiler.stop();
        assertThat(column(profiler.report(), "Name")).containsExactly(new Text("here"), new Text("there"));
        assertThat(column(profiler.selfTimeReport(), "Duration (us)"))
                .containsExactly(new Duration(2), new Duration(5));
    }
}
