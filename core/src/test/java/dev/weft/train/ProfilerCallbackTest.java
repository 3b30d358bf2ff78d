package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.profile.DeviceId;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.LoggedWarnings;
import dev.weft.profile.Metric;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Region;
import dev.weft.profile.Report;
import dev.weft.profile.TraceFiles;
import dev.weft.training.Palette;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProfilerCallbackTest {
    /** Notes each region with its depth and colour, and checks that it ends as what began. */
    private static final class Sink implements ExecutionObserver {
        final List<String> lines = new ArrayList<>();
        final Deque<Region> open = new ArrayDeque<>();
        int jobs;

        @Override
        public Type type() {
            return Type.TRACING;
        }

        @Override
        public void handleRegionBegin(Region region) {
            lines.add(" ".repeat(open.size()) + region.name() + " " + region.colorText());
            open.push(region);
        }

        @Override
        public void handleRegionEnd(Region region) {
            assertThat(region).isSameAs(open.pop());
        }

        @Override
        public void handleJobBegin(Job job) {
            jobs++;
        }

        @Override
        public void handleJobEnd(Job job) {}

        List<String> outermost() {
            return lines.stream()
                    .filter(line -> !line.startsWith(" "))
                    .map(line -> line.split(" #", -1)[0])
                    .toList();
        }
    }

    private final Sink sink = new Sink();

    @TempDir
    Path folder;

    @Test
    void namesColoursAndNestsItsRegions() {
        Dataset data = SmallRun.data(1, 4);
        Network network = SmallRun.network().freeze("scores.bias");
        try (Trainer trainer = SmallRun.trainer(network, 0.1, new ProfilerCallback().withSinks(sink))) {
            trainer.train(Phase.of(data).withValidation(data).withEpochs(1));
            trainer.test(data);
        }
        String evaluation = """
                 batch eval 0 #DC3912
                  forward #FF9900
                   fw hidden #0099C6
                   fw relu #22AA99
                   fw scores #0099C6
                """;
        assertThat(String.join("\n", sink.lines) + "\n").isEqualTo("""
                epoch 0 #3366CC
                 batch 0 #DC3912
                  forward #FF9900
                   fw hidden #0099C6
                   fw relu #22AA99
                   fw scores #0099C6
                  backward #109618
                   bw scores #0099C6
                   bw relu #22AA99
                   bw hidden #0099C6
                  optimize #990099
                   opt scores.weight #3B3EAC
                   opt hidden.bias #3B3EAC
                   opt hidden.weight #3B3EAC
                val 0 #3366CC
                """ + evaluation + "test 0 #3366CC\n" + evaluation);
        assertThat(sink.open).isEmpty();
        assertThat(sink.jobs).isPositive();
    }

    @Test
    void coloursLayersByType() {
        assertThat(Stream.of(
                                "Gemm",
                                "Conv",
                                "GlobalAveragePool",
                                "input",
                                "BatchNormalization",
                                "Softmax",
                                "Split",
                                "Sum",
                                "Erf")
                        .map(type -> Palette.color(Palette.indexOf(type))))
                .containsExactly(
                        0x0099C6, 0xDD4477, 0x66AA00, 0xB82E2E, 0x316395, 0x994499, 0xAAAA11, 0xAAAA11, 0x3B3EAC);
    }

    @Test
    void feedsTheReportTheTraceAProfilerAndFlightRecorder() throws IOException {
        Profiler calls = new Profiler();
        ProfilerCallback profiler = new ProfilerCallback().withTrace(folder).withSinks(new ProfilingObserver(calls));
        try (Recording recording = new Recording()) {
            recording.start();
            calls.start();
            SmallRun.train(2, profiler);
            calls.stop();
            recording.dump(folder.resolve("events.jfr"));
        }

        Report report = Report.fromJson(profiler.report().asJson());
        Map<Metric, Metric> counts = new HashMap<>();
        report.calls().forEach(row -> counts.put(row.get(Report.NAME), row.get(Report.COUNT)));
        Map.of("epoch 1", 1, "batch", 6, "batch eval", 2, "forward", 8, "bw hidden", 6)
                .forEach((name, count) ->
                        assertThat(counts).containsEntry(new Metric.Text(name), new Metric.Count(count)));
        assertThat(report.calls().stream()
                        .mapToDouble(row -> ((Metric.Percent) row.get(Report.PERCENT)).percent())
                        .sum())
                .isCloseTo(100, within(1e-6));

        assertThat(calls.report().calls())
                .anyMatch(row -> row.get(Report.NAME).equals(new Metric.Text("batch 5")))
                .anyMatch(row -> row.containsKey("FLOPs"));
        assertThat(TraceFiles.events(folder))
                .anyMatch(event -> event.arguments().containsKey("origins"))
                .filteredOn(event -> event.name().equals("batch 5"))
                .extracting(event -> event.track() + " " + event.phase() + " " + event.arguments())
                .containsExactly("regions B {color=#DC3912}", "regions E {color=#DC3912}");
        assertThat(RecordingFile.readAllEvents(folder.resolve("events.jfr")))
                .filteredOn(event -> event.getEventType().getName().equals("dev.weft.Region"))
                .extracting(event -> event.getString("name") + " " + event.getString("color"))
                .contains("batch 5 #DC3912", "val 1 #3366CC", "bw relu #22AA99");
    }

    @Test
    void skipInitLeavesOutTheFirstEpochOfThisRun() {
        Callback checkpoint = new Checkpoint(folder).withEpochs(1);
        SmallRun.train(2, new ProfilerCallback(false, true).withSinks(sink), checkpoint);
        assertThat(sink.outermost()).containsExactly("epoch 1", "val 1");

        Sink resumed = new Sink();
        SmallRun.train(4, new ProfilerCallback(false, true).withSinks(resumed), checkpoint.copy());
        assertThat(resumed.outermost()).containsExactly("epoch 3", "val 3");
    }

    @Test
    void saysWhenItHasRecordedNothing() {
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            SmallRun.train(1, new ProfilerCallback(false, true).withSinks(sink));
            assertThat(warnings.messages).singleElement().asString().contains("recorded nothing", "skip_init");
        }
        assertThat(sink.jobs).isZero();
    }

    @Test
    void syncWaitsBeforeEachOpeningAndClosing() {
        int[] waits = {0};
        Thread own = Thread.currentThread();
        DeviceId.registerWait("cpu", _ -> waits[0] += Thread.currentThread().equals(own) ? 1 : 0);
        try {
            SmallRun.train(1, new ProfilerCallback());
            assertThat(waits[0]).isZero();
            SmallRun.train(1, new ProfilerCallback(true, false).withSinks(sink));
            assertThat(waits[0]).isEqualTo(2 * sink.lines.size());
        } finally {
            DeviceId.registerWait("cpu", _ -> {});
        }
    }

    @Test
    void aFailureClosesTheOpenRegions() {
        Callback failing = new Callback() {
            @Override
            public void onBackwardPropBegin(Training training, LayerView layer) {
                throw new IllegalStateException("enough");
            }
        };
        try (Trainer trainer =
                SmallRun.trainer(SmallRun.network(), 0.1, new ProfilerCallback().withSinks(sink), failing)) {
            assertThatThrownBy(() -> trainer.train(SmallRun.DATA, 1)).hasMessageContaining("enough");
            assertThat(sink.lines.getLast()).contains("bw scores");
            assertThat(sink.open).isEmpty();
        }
    }

    @Test
    void recordingCanBeSwitchedInsideARegion() {
        ProfilerCallback profiler = new ProfilerCallback().withSinks(sink);
        SmallRun.train(1, profiler, new Callback() {
            @Override
            public void onBatchBegin(Training training) {
                if (training.context().step() == 0) {
                    profiler.stop();
                } else {
                    profiler.start();
                }
            }
        });
        assertThat(sink.lines.stream().limit(4).map(line -> line.split(" #", -1)[0]))
                .containsExactly("epoch 0", " batch 0", " forward", "  fw hidden");
        assertThat(sink.lines).contains(" batch 2 #DC3912");
        assertThat(sink.open).isEmpty();
    }

    @Test
    void ownRegionsTakeColoursInTurnAndCopiesAreIndependent() {
        ProfilerCallback profiler = new ProfilerCallback().withSinks(sink);
        try (LoggedWarnings _ = new LoggedWarnings()) {
            profiler.copy().close();
        }
        ProfilerCallback.Scope inner;
        try (ProfilerCallback.Scope _ = profiler.region("a")) {
            profiler.region("b", 0x0000FF).close();
            inner = profiler.region("c");
        }
        assertThat(sink.open).isEmpty();
        profiler.region("d");
        inner.close();
        assertThat(sink.open).hasSize(1);
        profiler.close();
        profiler.region("late");
        assertThat(sink.lines).containsExactly("a #3366CC", " b #0000FF", " c #DC3912", "d #FF9900");
        assertThat(sink.open).isEmpty();
    }
}
