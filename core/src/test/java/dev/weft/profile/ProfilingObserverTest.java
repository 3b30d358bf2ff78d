package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Text;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Argument;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.VirtualMachine;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProfilingObserverTest {
    private final Tensor matrix = Tensor.zeros(DataType.FLOAT32, 2, 3);
    private long micros;
    private final Profiler profiler =
            new Profiler(List.of(DeviceId.CPU), List.of(), Map.of(), _ -> Timer.onClock(() -> 1000 * micros));

    /** Main allocates and calls a bytecode function, which calls {@code work} twice: with tensors and without. */
    private VirtualMachine machine(PackedFunction work) {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("layer", 1);
        b.call("work", b.imm(1));
        b.emitRet(b.call("work", b.r(0), b.imm(1), b.convertConstant(Tensor.scalar(1L))));
        b.endFunction();
        b.beginFunction("main", 1);
        b.call("vm.builtin.alloc_shape_heap", Argument.VM, b.imm(2));
        b.emitRet(b.call("layer", b.r(0)));
        b.endFunction();
        return new VirtualMachine(b.get(), Map.of("work", work));
    }

    private List<String> rows() {
        return profiler.report().asCsv().lines().skip(1).toList();
    }

    @Test
    void callsWithTensorsMakeRowsThatAddUpToTheTotal() {
        ProfilingObserver observer = new ProfilingObserver(profiler);
        assertThat(observer.type()).isEqualTo(ExecutionObserver.Type.PROFILE);
        try (VirtualMachine vm = machine(arguments -> micros += 10L * arguments.length)) {
            vm.invoke(List.of(observer), "main", matrix);
            profiler.start();
            vm.invoke(List.of(observer), "main", matrix);
            profiler.stop();
        }
        assertThat(rows())
                .containsExactly(
                        "\"float32[2, 3], int64[]\",1,\"cpu0\",30.0,\"work\",75.0",
                        "\"float32[2, 3]\",1,\"cpu0\",10.0,\"layer\",25.0");
    }

    @Test
    void allocationsCanBeShownAndAFailedRunIsClosed() {
        try (VirtualMachine vm = machine(_ -> {
            throw new WeftException("no");
        })) {
            profiler.start();
            assertThatThrownBy(() -> vm.invoke(List.of(new ProfilingObserver(profiler, true)), "main", matrix))
                    .isInstanceOf(WeftException.class);
            profiler.stop();
        }
        assertThat(profiler.report().calls())
                .map(row -> row.get("Name"))
                .containsExactly(new Text("vm.builtin.alloc_shape_heap"), new Text("layer"));
    }

    @Test
    void whatTheFunctionReportsJoinsItsRow() {
        ProfilingObserver observer = new ProfilingObserver(profiler);
        Job job = new Job(new Subgraph(0, 0, "main"), 0, "kernel", "jvm", List.of(matrix));
        profiler.start();
        observer.handleJobBegin(job);
        job.report(Map.of("FLOPs", new Count(12)), List.of());
        observer.handleJobEnd(job);
        profiler.stop();
        assertThat(profiler.report().calls().getFirst()).containsEntry("FLOPs", new Count(12));
    }

    @Test
    void aDevicePassesThroughTheVm() {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("main", 1);
        b.emitRet(b.call("describe", b.r(0)));
        b.endFunction();
        PackedFunction describe = arguments -> ((DeviceId) arguments[0]).type();
        try (VirtualMachine vm = new VirtualMachine(b.get(), Map.of("describe", describe))) {
            assertThat(vm.invoke("main", DeviceId.CPU)).isEqualTo("cpu");
        }
    }
}
