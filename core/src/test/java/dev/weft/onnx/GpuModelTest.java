package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weft.Device;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.device.Devices;
import dev.weft.memory.Remote;
import dev.weft.profile.DeviceId;
import dev.weft.profile.Metric;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Report;
import dev.weft.profile.Timer;
import dev.weft.profile.TracingObserver;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the runtime does around a GPU's kernels. Most tests share a few of those, since each takes long to build. */
class GpuModelTest {
    private static final String SHIFT = "x:float32[n]; y=Add x 1.0";
    private static final String LOOKUP = "i:int64[n]; y=Gather [10.0,20.0,30.0] i";
    private static final String UPLOAD = "copy_to_device";
    private static final String DOWNLOAD = "copy_to_host";

    private static Model load(String text, Options options) {
        return Weft.load(new ModelText(17, text).bytes(), options);
    }

    @Test
    void theSourceNeedsNoDeviceAndAutoStaysOnTheProcessor() {
        try (Model model = load("x:float32[n]; e=Neg x; y=CumSum e 0", Options.defaults())) {
            assertThat(model.target()).isNotIn("cuda", "opencl");
            assertThat(model.describe("cuda", Map.of())).contains("__global__", "Neg", "runs on the host");
            assertThat(model.describe("opencl", Map.of())).contains("__kernel").doesNotContain("__global__");
        }
    }

    @Test
    void aGpuThatIsListedLoadsOrSaysWhatToInstall() {
        List<Device> gpus = Weft.devices().stream()
                .filter(device -> List.of("cuda", "opencl").contains(device.name()))
                .toList();
        assertThat(gpus).hasSize(2).noneMatch(Device::chosen);
        for (Device gpu : gpus) {
            Throwable failure = catchThrowable(
                    () -> load(SHIFT, Options.defaults().withTarget(gpu.name())).close());
            if (gpu.usable()) {
                assertThat(failure).isNull();
            } else {
                assertThat(failure).isInstanceOf(WeftException.class).hasMessageContaining("target " + gpu.name());
                assertThat(failure.getMessage()).containsIgnoringCase("install");
            }
        }
    }

    @Nested
    class OnOpenCl extends OnDevice {
        @Override
        String target() {
            Devices.openCl();
            return "opencl";
        }
    }

    @Nested
    @Tag("cuda")
    class OnCuda extends OnDevice {
        @Override
        String target() {
            Devices.cuda();
            return "cuda";
        }
    }

    abstract static class OnDevice {
        private Options options = Options.defaults();

        abstract String target();

        @BeforeEach
        void chooseTarget() {
            options = options.withTarget(target());
        }

        private static Tensor shift(Model model, Tensor x) {
            return model.run(Map.of("x", x)).get("y");
        }

        private static List<String> copies(Model model, Map<String, Tensor> inputs) {
            return rows(model, inputs).stream()
                    .map(row -> text(row, Report.NAME))
                    .filter(name -> name.startsWith("copy_to_"))
                    .toList();
        }

        private static List<Map<String, Metric>> rows(Model model, Map<String, Tensor> inputs) {
            Profiler profiler = new Profiler();
            profiler.start();
            model.run(inputs, List.of(new ProfilingObserver(profiler)));
            profiler.stop();
            return profiler.report().calls();
        }

        private static String text(Map<String, Metric> row, String column) {
            return row.get(column) instanceof Metric.Text(String text) ? text : "";
        }

        @Test
        void anOutputStaysOnTheDeviceUntilItMayHaveBeenChanged() {
            try (Model model = load(SHIFT, options)) {
                Tensor host = Tensor.of(new float[] {1, 2});
                assertThat(copies(model, Map.of("x", host))).containsExactly(UPLOAD);
                Tensor output = shift(model, host);
                assertThat(copies(model, Map.of("x", output))).isEmpty();
                assertThat(output.toFloatArray()).containsExactly(2, 3);
                assertThat(copies(model, Map.of("x", output.reshape(2)))).isEmpty();
                for (Tensor tensor : List.of(host, output)) {
                    MemorySegment kept = tensor.data();
                    for (int value = 5; value < 7; value++) {
                        kept.set(ValueLayout.JAVA_FLOAT, 0, value);
                        assertThat(shift(model, tensor).getDouble(0)).isEqualTo(value + 1);
                    }
                }
            }
        }

        @Test
        void theCallersOutputsAreFilledWhereverTheyLie() {
            try (Model model = load(SHIFT, options)) {
                Tensor x = Tensor.of(new float[] {7});
                Tensor read = shift(model, Tensor.of(new float[] {0}));
                Tensor exposed = shift(model, read);
                assertThat(read.getDouble(0)).isEqualTo(1);
                MemorySegment kept = exposed.data();
                for (Tensor output : List.of(read, exposed, Tensor.zeros(DataType.FLOAT32, 1))) {
                    model.run(Map.of("x", x), Map.of("y", output));
                    assertThat(output.getDouble(0)).isEqualTo(8);
                }
                assertThat(kept.get(ValueLayout.JAVA_FLOAT, 0)).isEqualTo(8);
                assertThatThrownBy(() -> model.run(Map.of("x", read), Map.of("y", read.reshape(1))))
                        .hasMessageContaining("overlaps input x");
            }
        }

        @Test
        void anOutputOutlivesItsModelAndServesAnyOther() {
            Tensor output;
            try (Model model = load(SHIFT, options)) {
                output = shift(model, Tensor.of(new float[] {1}));
            }
            for (Options other : List.of(options, Options.defaults())) {
                try (Model model = load(SHIFT, other)) {
                    assertThat(shift(model, output).toFloatArray()).containsExactly(3);
                    assertThat(shift(model, Tensor.of(new float[0])).shape()).containsExactly(0);
                }
            }
        }

        @Test
        void aBadIndexFailsOnlyTheCallThatGaveIt() throws Exception {
            try (Model model = load(LOOKUP, options);
                    Model host = load(LOOKUP, Options.defaults());
                    ExecutorService threads = Executors.newFixedThreadPool(4)) {
                List<Callable<Void>> calls = IntStream.range(0, 200)
                        .<Callable<Void>>mapToObj(number -> () -> {
                            Map<String, Tensor> inputs =
                                    Map.of("i", Tensor.of(new long[] {0, number % 2 == 0 ? number % 3 : number + 3}));
                            if (number % 2 == 0) {
                                assertThat(model.run(inputs).get("y").toFloatArray())
                                        .containsExactly(10, 10 * (1 + number % 3));
                            } else {
                                assertThatThrownBy(() -> model.run(inputs))
                                        .isInstanceOf(WeftException.class)
                                        .hasMessage(catchThrowable(() -> host.run(inputs))
                                                .getMessage());
                            }
                            return null;
                        })
                        .toList();
                for (Future<Void> call : threads.invokeAll(calls)) {
                    call.get();
                }
            }
        }

        /** PoCL would launch it, but devices need take only 1 KB of parameters in OpenCL, and 4 KB in CUDA. */
        @Test
        void aKernelOfMoreTensorsThanALaunchCanPassRunsOnTheHost() {
            Map<String, Tensor> inputs = new LinkedHashMap<>();
            for (int i = 0; i < 260; i++) {
                inputs.put("x" + i, Tensor.of(new float[] {i}));
            }
            String text = String.join(":float32[1]; ", inputs.keySet()) + ":float32[1]; y=Concat "
                    + String.join(" ", inputs.keySet()) + " axis=0";
            try (Model model = load(text, options)) {
                assertThat(model.run(inputs).get("y").toFloatArray())
                        .hasSize(260)
                        .endsWith(258f, 259f);
                assertThat(rows(model, inputs).stream()
                                .filter(row -> row.containsKey(Report.HASH))
                                .map(row -> text(row, Report.DEVICE)))
                        .containsExactly("cpu0");
            }
        }

        @Test
        void weightsAndIntermediatesAreNotCopiedButAHostStepIs() {
            try (Model model = load(LOOKUP, options)) {
                assertThat(copies(model, Map.of("i", Tensor.of(new long[] {1}))))
                        .containsExactly(UPLOAD);
            }
            try (Model model = load("x:float32[n]; a=Add x 1.0; b=CumSum a 0; y=Add b 1.0", options)) {
                Map<String, Tensor> inputs = Map.of("x", Tensor.of(new float[] {1, 2, 3}));
                assertThat(model.run(inputs).get("y").toFloatArray()).containsExactly(3, 6, 10);
                assertThat(copies(model, inputs)).containsExactly(UPLOAD, DOWNLOAD, UPLOAD);
                assertThat(rows(model, inputs).stream()
                                .filter(row -> row.containsKey(Report.HASH))
                                .map(row -> text(row, Report.DEVICE)))
                        .containsExactly(target() + "0", "cpu0", target() + "0");
            }
        }

        @ParameterizedTest
        @ValueSource(
                strings = {
                    "x:float32[n]; k=Size x; y,z=Loop k _ x body={i:int64[]; go:bool[]; a:any; on=Identity go;"
                            + " f=Cast i to=1; p=Add a f; b=Add p x; return on b p}",
                    "x:float32[n]; c=Greater x 0.0; p=NonZero c; q=Transpose p; y=GatherND x q; return y p x"
                })
        void controlFlowAgreesWithTheProcessor(String text) {
            try (Model model = load(text, options);
                    Model host = load(text, Options.defaults())) {
                for (long length : new long[] {70, 3}) {
                    Map<String, Tensor> inputs = Map.of("x", Runs.random(new Random(1), DataType.FLOAT32, length));
                    Runs.assertClose(
                            text,
                            List.copyOf(model.run(inputs).values()),
                            List.copyOf(host.run(inputs).values()),
                            0);
                    assertThat(TensorAccess.storageOf(model.run(inputs).get("y"))
                                    .mirror())
                            .as("where the output lies")
                            .matches(mirror -> mirror != null && mirror.claim(false));
                }
            }
        }

        @Test
        void aProcessorsExecutableRunsAndSoDoesBytecodeOnTheUsersMachine(@TempDir Path folder) {
            Path file = folder.resolve("shift.weft");
            try (Model host = load(SHIFT, Options.defaults())) {
                host.executable().saveToFile(file);
            }
            Tensor x = Tensor.of(new float[] {1});
            try (Model model = Weft.load(file, options);
                    VirtualMachine machine = new VirtualMachine(model.executable())) {
                assertThat(model.target()).isEqualTo(target());
                assertThat(shift(model, x).getDouble(0)).isEqualTo(2);
                assertThat(((Tensor) ((Tuple) machine.invoke("main", x)).get(0)).getDouble(0))
                        .isEqualTo(2);
            }
        }

        @Test
        void tooMuchMemoryIsRefusedAndTheModelGoesOn() {
            try (Model model = load(SHIFT, options.withMemoryLimit(1 << 20))) {
                assertThatThrownBy(() -> shift(model, Tensor.zeros(DataType.FLOAT32, 150_000)))
                        .hasMessageContaining("memory limit is 1048576");
                for (int run = 0; run < 8; run++) {
                    assertThat(shift(model, Tensor.zeros(DataType.FLOAT32, 100_000))
                                    .getDouble(7))
                            .isEqualTo(1);
                }
            }
        }

        @Test
        void outputsThatAreDroppedServeAgain() {
            try (Model model = load(SHIFT, options)) {
                Tensor latest = Tensor.zeros(DataType.FLOAT32, 4 << 20);
                Set<Remote> blocks = new HashSet<>();
                for (int run = 0; run < 24; run++) {
                    latest = shift(model, latest);
                    blocks.add(TensorAccess.storageOf(latest).mirror().remote());
                }
                assertThat(blocks).hasSizeLessThan(20);
                assertThat(latest.getDouble(12_345)).isEqualTo(24);
            }
        }

        @Test
        void tracesAndTimersShowTheDevice(@TempDir Path folder) throws IOException {
            try (Model model = load(SHIFT, options)) {
                Timer timer = Timer.start(new DeviceId(target(), 0));
                try (TracingObserver tracer = new TracingObserver(folder)) {
                    model.run(Map.of("x", Tensor.zeros(DataType.FLOAT32, 1000)), List.of(tracer));
                }
                timer.stop();
                assertThat(timer.getClass().getSimpleName()).isEqualTo("EventTimer");
                assertThat(timer.elapsedNanos()).isPositive();
                assertThat(Files.readString(folder.resolve("trace.chrome.json")))
                        .contains(target() + "0", UPLOAD);
            }
        }
    }
}
