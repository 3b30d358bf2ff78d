package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import dev.weft.profile.Span;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a model's profile says, on a program small enough to count by hand. */
class ModelProfileTest {
    private static final String SOURCE = """
            def layers(float(M, K) X, float(K, N) W, float(R, N) Table, int32(M) Key) -> (Y) {
                H(m, n) +=! X(m, k) * W(k, n)
                H(m, n) = H(m, n) + 1
                Y(m, n) = H(M - 1 - m, n) * H(m, n) + Table(Key(m), n)
            }
            """;
    private static final Map<String, Tensor> INPUTS = Map.of(
            "X", Tensor.zeros(DataType.FLOAT32, 10, 20),
            "W", Tensor.zeros(DataType.FLOAT32, 20, 30),
            "Table", Tensor.zeros(DataType.FLOAT32, 1000, 30),
            "Key", Tensor.zeros(DataType.INT32, 10));

    @TempDir
    Path folder;

    private Model model;

    @BeforeEach
    void load() throws IOException {
        model = Weft.load(
                Files.writeString(folder.resolve("layers.tc"), SOURCE),
                Options.defaults().withThreads(1));
    }

    @AfterEach
    void close() {
        model.close();
    }

    private static List<Map<String, Metric>> kernels(Report report) {
        return report.calls().stream().filter(row -> row.containsKey("FLOPs")).toList();
    }

    @Test
    void arithmeticOnOneSideOfAProductCountsOnceForEachElement() throws IOException {
        String source = "def scaled(float(M, K) X, float(K, N) W) -> (Y) { Y(m, n) +=! X(m, k) * (W(k, n) - 3) }";
        try (Model scaled = Weft.load(Files.writeString(folder.resolve("scaled.tc"), source))) {
            Report report = scaled.profile(
                    Map.of("X", Tensor.zeros(DataType.FLOAT32, 10, 20), "W", Tensor.zeros(DataType.FLOAT32, 20, 30)));
            assertThat(kernels(report).getFirst()).containsEntry("FLOPs", new Metric.Count(2 * 10 * 20 * 30 + 20 * 30));
        }
    }

    @Test
    void rowsNameTheirLinesAndCountTheirWork() {
        List<Map<String, Metric>> rows = kernels(model.profile(INPUTS));
        assertThat(rows).hasSize(2);
        assertThat(rows.get(0))
                .containsEntry("Operators", new Metric.Text("line 2, line 3"))
                .containsEntry("FLOPs", new Metric.Count(2 * 10 * 20 * 30 + 10 * 30))
                .containsEntry("Bytes", new Metric.Count(4 * (10 * 20 + 20 * 30 + 10 * 30)))
                .containsKeys("GFLOP/s", "GB/s", "Roofline share", "Roofline (us)", "Start (us)");
        assertThat(((Metric.Text) rows.get(0).get("Origins")).text()).contains("layers.tc:2:5", "layers.tc:3:5");
        // H once, the gathered rows of the table, the keys and Y.
        assertThat(rows.get(1)).containsEntry("Bytes", new Metric.Count(4 * (300 + 300 + 10 + 300)));
    }

    @Test
    void thePeakIsTheSumOfItsTensors() {
        Report report = model.profile(INPUTS);
        List<String> holders = ((Metric.Text) report.configuration().get("Peak tensors"))
                .text()
                .lines()
                .toList();
        long peak = holders.stream()
                .mapToLong(line -> Long.parseLong(line.substring(0, line.indexOf('\t'))))
                .sum();
        assertThat(report.configuration()).containsEntry("Peak bytes", new Metric.Count(peak));
        assertThat(holders.getFirst()).isEqualTo("120000\tfloat32[1000,30]\tinput Table");
        assertThat(holders).anyMatch(line -> line.endsWith("input W")).noneMatch(line -> line.contains(":4:"));
        assertThat(kernels(report).getFirst()).containsEntry("Live bytes", new Metric.Ratio((double) peak));
    }

    private static class Watcher implements ExecutionObserver {
        final List<String> spans = new CopyOnWriteArrayList<>();
        final List<Thread> threads = new CopyOnWriteArrayList<>();

        @Override
        public Type type() {
            return Type.TRACING;
        }

        @Override
        public void handleJobBegin(Job job) {}

        @Override
        public void handleJobEnd(Job job) {
            threads.add(Thread.currentThread());
        }

        @Override
        public void handleSpan(Span span) {
            spans.add(span.name());
        }
    }

    @Test
    void anObserverHearsOfLoadingOnceAndSeesOnlyItsOwnCalls() {
        Watcher watcher = new Watcher() {
            @Override
            public void handleJobBegin(Job job) {
                if (job.name().startsWith("contraction")) {
                    CompletableFuture.runAsync(() -> model.run(INPUTS)).join();
                }
            }
        };
        model.run(INPUTS, List.of(watcher));
        model.run(INPUTS, List.of(watcher));
        assertThat(watcher.spans).containsOnlyOnce("read", "load", "compile", "generate contraction");
        assertThat(watcher.threads).containsOnly(Thread.currentThread());
    }

    @Test
    void closingFromInsideARunIsAnErrorAndNoDeadlock() {
        Watcher closer = new Watcher() {
            @Override
            public void handleJobBegin(Job job) {
                model.close();
            }
        };
        assertThatThrownBy(() -> model.run(INPUTS, List.of(closer)))
                .hasMessageContaining("cannot close from inside a run");
        assertThat(model.run(INPUTS)).containsKey("Y");
    }

    @Test
    void flightRecorderSeesCompilingRunsAndKernels() throws IOException {
        Path file = folder.resolve("events.jfr");
        try (Recording recording = new Recording()) {
            for (String event : List.of("Compile", "Run", "Kernel")) {
                recording.enable("dev.weft." + event).withThreshold(Duration.ZERO);
            }
            recording.start();
            model.run(INPUTS);
            recording.dump(file);
        }
        List<RecordedEvent> events = RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getEventType().getName().startsWith("dev.weft."))
                .sorted(Comparator.comparing(RecordedEvent::getEndTime))
                .toList();
        assertThat(events)
                .extracting(event -> event.getEventType().getLabel())
                .containsExactly("Compile", "Kernel", "Kernel", "Run");
        assertThat(events.get(1).getLong("operations")).isEqualTo(12_300);
        assertThat(events.get(3).getString("shapes")).startsWith("float32[10, 20], float32[20, 30]");
    }
}
