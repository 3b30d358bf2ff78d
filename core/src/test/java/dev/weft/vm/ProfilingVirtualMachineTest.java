package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.profile.DeviceId;
import dev.weft.profile.Metric;
import dev.weft.profile.MetricCollector;
import dev.weft.profile.Report;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ProfilingVirtualMachineTest {
    private final AtomicInteger runs = new AtomicInteger();
    private final Tensor input = Tensor.zeros(DataType.FLOAT32, 2, 3);

    private ProfilingVirtualMachine load(int inputCount) {
        Executable executable = program(inputCount, b -> {
            Argument storage = builtin(b, "alloc_storage", Argument.VM, Shape.of(4), 0, DataType.INT8, "global");
            Argument output = builtin(b, "alloc_tensor", storage, 0, Shape.of(4), DataType.INT8);
            b.call("kernel", inputCount == 0 ? b.convertConstant(input) : b.r(0), output);
            b.emitRet(output);
        });
        executable.importModule(VmModule.of(Map.of("kernel", _ -> runs.incrementAndGet())));
        return executable.vmProfilerLoadExecutable();
    }

    private static List<String> column(Report report, String name) {
        return report.calls().stream()
                .map(row -> ((Metric.Text) row.get(name)).text())
                .toList();
    }

    @Test
    void callsWithTensorsMakeRows() {
        try (ProfilingVirtualMachine vm = load(1)) {
            vm.invoke("main", input);
            Report report = vm.profile("main", input);
            assertThat(runs).hasValue(3);
            assertThat(column(report, Report.NAME)).containsExactly("kernel");
            assertThat(column(report, Report.DEVICE)).containsExactly("cpu0");
            assertThat(column(report, Report.ARGUMENT_SHAPES)).containsExactly("float32[2, 3], int8[4]");
            assertThat(report.configuration()).containsEntry("Executor", new Metric.Text("VM"));
            refused(() -> vm.profile("main"), "set_input");
            vm.setInput("main", input);
            assertThat(vm.profile("main").calls()).hasSize(1);
            refused(() -> vm.profile("main", input), "takes no arguments");
        }
    }

    @Test
    void settingsAddAllocationsCollectorsAndWarmUps() {
        MetricCollector counting = new MetricCollector() {
            @Override
            public Object start(DeviceId device) {
                return runs.get();
            }

            @Override
            public Map<String, Metric> stop(Object token) {
                return Map.of("runs", new Metric.Count(runs.get() - (long) (Integer) token));
            }
        };
        ProfileSettings settings = ProfileSettings.defaults()
                .withWarmUpRuns(4)
                .withAllocations(true)
                .withCollectors(List.of(counting));
        try (ProfilingVirtualMachine vm = load(0)) {
            Report report = vm.profile(settings, "main");
            assertThat(runs).hasValue(5);
            assertThat(column(report, Report.NAME))
                    .containsExactly("vm.builtin.alloc_storage", "vm.builtin.alloc_tensor", "kernel");
            assertThat(report.calls().getLast()).containsEntry("runs", new Metric.Count(1));
        }
        refused(() -> settings.withWarmUpRuns(-1), "cannot be -1");
    }
}
