package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.profile.TraceFiles.Event;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TracingObserverTest {
    private static final Subgraph MAIN = new Subgraph(0, 0, "main");
    private static final String HOSTILE = "=a\"b\\|c,\n</script>é";

    @TempDir
    Path directory;

    private static void job(
            ExecutionObserver observer, Subgraph subgraph, int index, String name, Object... arguments) {
        Job job = new Job(subgraph, index, name, "cpu", Arrays.asList(arguments));
        observer.handleJobBegin(job);
        observer.handleJobEnd(job);
    }

    private static void run(ExecutionObserver observer, Subgraph subgraph, String name) {
        observer.handleSubgraphBegin(subgraph);
        job(observer, subgraph, 3, name);
        observer.handleSubgraphEnd(subgraph);
    }

    private static void trace(Path directory, Subgraph subgraph, String name) {
        try (TracingObserver tracer = new TracingObserver(directory)) {
            run(tracer, subgraph, name);
        }
    }

    private List<Event> begins() throws IOException {
        return TraceFiles.events(directory).stream()
                .filter(event -> event.phase().equals("B"))
                .toList();
    }

    @Test
    void eventsCarryTheirIdentityAndTheShapesOfEachRun() throws IOException {
        try (TracingObserver tracer = new TracingObserver(directory)) {
            assertThat(tracer.type()).isEqualTo(ExecutionObserver.Type.TRACING);
            tracer.handleSubgraphBegin(MAIN);
            job(tracer, MAIN, 3, "Conv2D", Tensor.zeros(DataType.FLOAT32, 1, 4, 3), null, Tensor.scalar(1f));
            job(tracer, MAIN, 3, "Conv2D", Tensor.zeros(DataType.FLOAT32, 2, 4, 3));
            tracer.handleSubgraphEnd(MAIN);
            assertThat(directory).isEmptyDirectory();
        }
        Map<String, Long> plain = Map.of("session", 0L, "subgraph", 0L);
        Map<String, Object> first =
                Map.of("input_shape_0", "shape(1 4 3)", "input_shape_2", "shape()", "session", 0L, "subgraph", 0L);
        Map<String, Object> second = Map.of("input_shape_0", "shape(2 4 3)", "session", 0L, "subgraph", 0L);
        assertThat(TraceFiles.events(directory))
                .extracting(Event::phase, Event::name, Event::track, Event::arguments)
                .containsExactly(
                        tuple("B", "$0 subg", "$0 sess, $0 subg", plain),
                        tuple("B", "@3 Conv2D", "$0 sess, $0 subg, cpu", first),
                        tuple("E", "@3 Conv2D", "$0 sess, $0 subg, cpu", plain),
                        tuple("B", "@3 Conv2D", "$0 sess, $0 subg, cpu", second),
                        tuple("E", "@3 Conv2D", "$0 sess, $0 subg, cpu", plain),
                        tuple("E", "$0 subg", "$0 sess, $0 subg", plain));
        assertThat(TraceFiles.summary(directory, "Execution_Data", "memory")).isEmpty();
    }

    @Test
    void theSummaryAndTheTableFollowFromTheTimes() throws IOException {
        Recording recording = new Recording();
        Site job = Site.of(new Job(MAIN, 3, "Conv2D", "cpu", List.of()));
        long[] durations = {900_400, 410_999, 401_000, 999, 0};
        int run = Recording.NO_CALL;
        for (int call = 0; call < durations.length; call++) {
            boolean isRun = call % 3 == 0;
            recording.add(isRun ? Site.of(MAIN) : job);
            recording.endNanos[call] = durations[call];
            recording.runs[call] = isRun ? Recording.NO_CALL : run;
            run = isRun ? call : run;
        }
        recording.setSamples(0, new long[] {4000, 110});
        recording.setSamples(1, new long[] {5000, 120});
        recording.setSamples(~1, new long[] {5200, 131});
        ByteArrayOutputStream table = new ByteArrayOutputStream();
        TraceTable.write(List.of(recording), 0, table);
        assertThat(table.toString(StandardCharsets.UTF_8).lines())
                .containsSubsequence(
                        "# Session: 0, Subgraph: 0, Running count: 0",
                        "| 900 | 4000 | 5200 | 110 | 131 |",
                        "## Op",
                        "| $0 subgraph @3 Conv2D | cpu | 410 | 45.555556 | 5000 | 5200 | 120 | 131 |",
                        "| $0 subgraph @3 Conv2D | cpu | 401 | 44.555556 | 0 | 0 | 0 | 0 |",
                        "# Session: 0, Subgraph: 0, Running count: 1",
                        "| $0 subgraph @3 Conv2D | cpu | 0 | 0.000000 | 0 | 0 | 0 | 0 |");
        ByteArrayOutputStream summary = new ByteArrayOutputStream();
        TraceSummary.write(List.of(recording), 0, summary);
        assertThat(summary.toString(StandardCharsets.UTF_8)).isEqualToIgnoringWhitespace("""
                {"version":"2","Execution_Data":{"memory":{},
                "runtime":{"Graph":{"Avg_Time":450,"Max_Time":900,"Min_Time":0,"Runtime":"runtime"}},
                "cpu":{"$0 subgraph $3 Conv2D":{"Avg_Time":270,"Max_Time":410,"Min_Time":0,"Runtime":"cpu"}}}}
                """);
    }

    @Test
    void countersFollowTheDurations() throws IOException {
        assumeTrue(Files.exists(Path.of("/proc/self/status")), "the counters need Linux");
        try (TracingObserver tracer = new TracingObserver(directory, true)) {
            run(tracer, MAIN, "add");
        }
        List<Event> events = TraceFiles.events(directory);
        assertThat(events)
                .extracting(Event::phase)
                .startsWith("B", "B", "E", "E", "C")
                .hasSize(12);
        assertThat(events.subList(4, 12))
                .allMatch(event -> (Long) event.arguments().get("value") > 100);
        assertThat(events.get(4).time()).isEqualTo(events.get(0).time());
        assertThat(TraceFiles.summary(directory, "Execution_Data", "memory")
                        .keySet()
                        .toArray())
                .containsExactly("maxrss", "minflt");
    }

    @Test
    void anObserverThatSawNoRunTouchesNothing() {
        try (TracingObserver tracer = new TracingObserver(directory.resolve("trace"))) {
            tracer.handleSpan(new Span("load", "main", 0, 1));
        }
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void observersShareADirectoryHoweverItIsSpelt() throws IOException {
        TracingObserver first = new TracingObserver(directory);
        run(first, MAIN, "add");
        first.close();
        first.close();
        run(first, MAIN, "late");
        trace(directory.resolve("."), new Subgraph(1, 0, "main"), "mul");
        assertThat(begins()).extracting(Event::name).containsExactly("$0 subg", "@3 add", "$0 subg", "@3 mul");
        assertThat(TraceFiles.summary(directory, "Execution_Data", "cpu")
                        .keySet()
                        .toArray())
                .containsExactly("$0 session $0 subgraph $3 add", "$1 session $0 subgraph $3 mul");
    }

    @Test
    void recursionNestsAndClosingEndsWhatIsOpenEvenWhenInterrupted() throws IOException {
        try (TracingObserver tracer = new TracingObserver(directory)) {
            for (int depth = 0; depth < 20; depth++) {
                tracer.handleSubgraphBegin(MAIN);
                tracer.handleJobBegin(new Job(MAIN, 0, "main", "vm", List.of()));
            }
            Thread.currentThread().interrupt();
        }
        assertThat(Thread.interrupted()).isTrue();
        assertThat(begins()).hasSize(40);
        assertThat(TraceFiles.table(directory))
                .filteredOn(line -> line.contains("@0 main"))
                .hasSize(20);
    }

    @Test
    void concurrentThreadsGetTracksOfTheirOwn() throws Exception {
        try (TracingObserver shared = new TracingObserver(directory);
                TracingObserver single = new TracingObserver(directory)) {
            Phaser begun = new Phaser(4);
            List<CompletableFuture<Void>> threads = new ArrayList<>();
            for (TracingObserver tracer : List.of(shared, shared, shared, single)) {
                Runnable work = () -> {
                    tracer.handleSubgraphBegin(MAIN);
                    begun.arriveAndAwaitAdvance();
                    for (int i = 0; i < 500; i++) {
                        job(tracer, MAIN, i, "add");
                    }
                    tracer.handleSubgraphEnd(MAIN);
                };
                threads.add(CompletableFuture.runAsync(work, Thread::startVirtualThread));
            }
            for (CompletableFuture<Void> thread : threads) {
                thread.get(60, TimeUnit.SECONDS);
            }
        }
        assertThat(begins()).hasSize(4 * 501);
        assertThat(begins().stream().map(Event::track).distinct()).hasSize(8);
    }

    @Test
    void aJobOnAnotherThreadBelongsToTheOpenRun() throws IOException {
        try (TracingObserver tracer = new TracingObserver(directory)) {
            tracer.handleSubgraphBegin(MAIN);
            CompletableFuture.runAsync(() -> job(tracer, MAIN, 1, "add")).join();
            tracer.handleSubgraphEnd(MAIN);
        }
        assertThat(TraceFiles.table(directory)).anyMatch(line -> line.startsWith("| $0 subgraph @1 add | cpu |"));
    }

    private void traceLoadingAndWorkers() {
        long now = System.nanoTime();
        try (TracingObserver tracer = new TracingObserver(directory)) {
            tracer.handleSpan(new Span("compile", "main", now - 9000, now - 5000));
            tracer.handleSpan(new Span("load", "main", now - 9000, now - 1500));
            tracer.handleSpan(new Span("pack", "main", now - 2000, now - 1000));
            tracer.handleSubgraphBegin(MAIN);
            Job job = new Job(MAIN, 2, HOSTILE, "avx2", List.of());
            tracer.handleJobBegin(job);
            job.report(Map.of("Origins", new Metric.Text("a.tc:1:2")), List.of(new Span("", "worker-1", now, now + 9)));
            tracer.handleJobEnd(job);
            tracer.handleSubgraphEnd(MAIN);
        }
    }

    @Test
    void loadingAndWorkersAreOnTheTimeline() throws IOException {
        traceLoadingAndWorkers();
        assertThat(begins().get(1).arguments().get("origins")).isEqualTo("a.tc:1:2");
        assertThat(begins().subList(2, 6))
                .extracting(Event::name, Event::track, Event::time)
                .containsExactly(
                        tuple("load", "thread main", 0.0),
                        tuple("compile", "thread main", 0.0),
                        tuple("pack", "thread main (2)", 7.0),
                        tuple("@2 " + HOSTILE, "thread worker-1", 9.0));
    }

    @Test
    void aRunOfAModelThatThrowsStillEndsItsCalls() throws IOException {
        Path file = Files.writeString(
                directory.resolve("pick.tc"), "def pick(float(N) X, int64(M) I) -> (Y) { Y(m) = X(I(m)) }");
        Tensor x = Tensor.of(new float[] {1, 2, 3});
        try (Model model = Weft.load(file, Options.defaults());
                TracingObserver tracer = new TracingObserver(directory)) {
            assertThatThrownBy(() -> model.run(Map.of("X", x, "I", Tensor.of(new long[] {7})), List.of(tracer)))
                    .isInstanceOf(WeftException.class);
            model.run(Map.of("X", x, "I", Tensor.of(new long[] {2})), List.of(tracer));
        }
        assertThat(TraceFiles.events(directory))
                .filteredOn(event ->
                        event.track().contains(" subg") && !event.track().contains("subg, "))
                .as("the second run does not lie within the first")
                .satisfies(events ->
                        assertThat(events.get(events.size() / 2 - 1).phase()).isEqualTo("E"));
        assertThat(begins())
                .filteredOn(event ->
                        String.valueOf(event.arguments().get("origins")).contains("pick.tc:1:"))
                .hasSize(2)
                .allMatch(event -> event.arguments().containsValue("shape(3)"));
        assertThat(begins()).anyMatch(event -> event.name().equals("compile"));
    }

    @Test
    void namesStayTextInAnyLocale() throws IOException {
        Locale before = Locale.getDefault();
        Locale.setDefault(Locale.forLanguageTag("ar-EG"));
        try {
            trace(directory, MAIN, HOSTILE);
        } finally {
            Locale.setDefault(before);
        }
        assertThat(begins().get(1).name()).isEqualTo("@3 " + HOSTILE);
        assertThat(TraceFiles.summary(directory, "Execution_Data", "cpu")
                        .keySet()
                        .toArray())
                .containsExactly("$0 subgraph $3 " + HOSTILE);
        assertThat(TraceFiles.table(directory).get(8))
                .startsWith("| $0 subgraph @3 =a\"b\\\\\\|c,&#10;&#60;/script>é | cpu | ")
                .matches(".* \\| [0-9]+ \\| [0-9]+\\.[0-9]{6}( \\| 0){4} \\|");
    }

    @Test
    void whatCannotBeWrittenCostsAWarningAndSparesTheRest() throws IOException {
        List<String> warnings = new ArrayList<>();
        Logger logger = Logger.getLogger("dev.weft.profile");
        logger.setFilter(record -> !warnings.add(record.getLevel() + " " + record.getMessage()));
        try {
            trace(Files.createFile(directory.resolve("file")).resolve("below"), MAIN, "add");
            Files.createDirectory(directory.resolve("trace.json"));
            trace(directory, MAIN, "add");
        } finally {
            logger.setFilter(null);
        }
        assertThat(warnings)
                .hasSize(2)
                .allMatch(w -> w.startsWith("WARNING Fail to record event in TracingObserver: "));
        assertThat(begins()).hasSize(2);
        assertThat(TraceFiles.table(directory)).contains("## Op");
    }

    @Test
    void theOldestRecordingsAreLetGoAndCounted() throws IOException {
        trace(directory, MAIN, "old");
        Recording large = new Recording();
        large.bytes = 3 * Recorder.LIMIT_BYTES;
        TraceWriter.write(directory.resolve("other"), large);
        trace(directory, MAIN, "new");
        assertThat(begins()).extracting(Event::name).containsExactly("$0 subg", "@3 new");
        assertThat(TraceFiles.summary(directory).get("dropped_events")).isEqualTo(4L);
    }

    /** Five million calls inside one run, with shapes that keep changing. */
    static final class Flood {
        static final int CALLS = 5_000_000;

        private Flood() {}

        public static void main(String[] arguments) {
            try (TracingObserver tracer = new TracingObserver(Path.of(arguments[0]))) {
                tracer.handleSubgraphBegin(MAIN);
                Tensor tensor = Tensor.scalar(0f);
                for (int i = 0; i < CALLS; i++) {
                    if (i % 1000 == 0) {
                        tensor = Tensor.zeros(DataType.FLOAT32, 0, i);
                    }
                    job(tracer, MAIN, i % 250, "add", tensor);
                }
                tracer.handleSubgraphEnd(MAIN);
            }
        }
    }

    @Test
    void fiveMillionCallsFitASmallHeapAndStateWhatWasDropped() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        execute(java, "-Xmx256m", "-cp", System.getProperty("java.class.path"), Flood.class.getName(), "" + directory);
        AtomicLong kept = new AtomicLong();
        long dropped = TraceFiles.scan(directory, _ -> kept.incrementAndGet());
        assertThat(kept.get()).isGreaterThan(100_000).isEqualTo(2L * (Flood.CALLS + 1) - dropped);
        assertThat(TraceFiles.summary(directory).get("dropped_events")).isEqualTo(dropped);
        assertThat(TraceFiles.table(directory).getFirst()).isEqualTo("Dropped events: " + dropped);
    }

    @Test
    void speedscopeFindsEverySpanOnItsTrack() throws Exception {
        String speedscope = System.getProperty("weft.speedscope", "");
        assumeTrue(!speedscope.isEmpty(), "-Dweft.speedscope does not give the folder of npm's speedscope");
        traceLoadingAndWorkers();
        try (TracingObserver tracer = new TracingObserver(directory, true)) {
            run(tracer, MAIN, "add");
        }
        Path script =
                Path.of(TracingObserverTest.class.getResource("speedscope.js").toURI());
        List<String> frames = execute("node", "" + script, speedscope, "" + directory.resolve("trace.chrome.json"));
        assertThat(frames)
                .map(line -> URLDecoder.decode(line, StandardCharsets.UTF_8).replaceFirst(" \\(pid 0, tid \\d+\\)", ""))
                // It appends an event's arguments to its name.
                .map(line -> line.substring(0, line.lastIndexOf(" {")))
                .containsExactlyInAnyOrderElementsOf(begins().stream()
                        .map(event -> event.track() + "\t" + event.name())
                        .toList());
    }

    private List<String> execute(String... command) throws Exception {
        Path output = directory.resolve("output");
        Path errors = directory.resolve("errors");
        Process process = new ProcessBuilder(command)
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile())
                .start();
        try {
            assertThat(process.waitFor(120, TimeUnit.SECONDS)).isTrue();
            assertThat(process.exitValue()).as(Files.readString(errors)).isZero();
            return Files.readAllLines(output);
        } finally {
            process.destroyForcibly();
        }
    }
}
