package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Text;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.VmModule;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class FunctionProfilerTest {
    private final List<String> events = new ArrayList<>();

    private MetricCollector collector(String name, boolean measures) {
        return new MetricCollector() {
            @Override
            public void init(List<DeviceId> devices) {
                events.add("init " + name + devices);
            }

            @Override
            public Object start(DeviceId device) {
                events.add("start " + name);
                return measures ? name : null;
            }

            @Override
            public Map<String, Metric> stop(Object token) {
                events.add("stop " + token);
                return Map.of(name, new Count(1), "last", new Text(name));
            }
        };
    }

    @Test
    void oneRunIsMeasuredAfterTheWarmUp() {
        PackedFunction run = arguments -> events.add("run " + arguments[0]);
        VmModule module = VmModule.of(Map.of("f", run));
        FunctionProfiler profiler = new FunctionProfiler(
                DeviceId.CPU, 2, List.of(collector("a", true), collector("b", true), collector("c", false)));
        Function<Object[], Map<String, Metric>> profiled =
                profiler.profileFunction(module::getFunction, "f", PackedFunction::call);
        assertThat(events).isEmpty();
        assertThat(profiled.apply(new Object[] {7}))
                .isEqualTo(Map.of("a", new Count(1), "b", new Count(1), "last", new Text("b")));
        assertThat(String.join(", ", events))
                .isEqualTo("run 7, run 7, init a[cpu0], init b[cpu0], init c[cpu0], "
                        + "start a, start b, start c, run 7, stop a, stop b");
        assertThatThrownBy(() -> profiler.profileFunction(module::getFunction, "g", PackedFunction::call))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("'g'");
    }

    @Test
    void theWarmUpIsTenRunsUnlessGiven() {
        assertThat(new FunctionProfiler(List.of())
                        .<String>profileFunction(events::add)
                        .apply("run"))
                .isEmpty();
        assertThat(events).hasSize(11);
        assertThatThrownBy(() -> new FunctionProfiler(DeviceId.CPU, -1, List.of()))
                .isInstanceOf(WeftException.class);
    }

    @Test
    void collectorsStopWhenTheTargetThrows() {
        assertThatThrownBy(() -> Threads.measure(collector("a", true), () -> {
                    throw new ArithmeticException();
                }))
                .isInstanceOf(ArithmeticException.class);
        assertThat(events).endsWith("stop a");
    }
}
