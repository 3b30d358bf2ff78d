package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import dev.weft.text.Embedder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.Resubmitted$;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Real executors and a real spark-submit, each in a JVM of its own. */
@Tag("large")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class ClusterTest {
    private static final int PARTITIONS = 8;
    private static final int ROWS = 40 * PARTITIONS;

    @TempDir
    Path folder;

    private Path miniLm() throws IOException {
        Path model = Files.createDirectory(folder.resolve("model"));
        Files.copy(Path.of(System.getProperty("weft.minilm")), model.resolve("model.onnx"));
        Files.copy(Path.of(System.getProperty("weft.tokenizer")), model.resolve("tokenizer.json"));
        return model;
    }

    @Test
    void noRowIsLostOrDoubledWhenAWorkerIsKilled() throws Exception {
        Path model = miniLm();
        List<float[]> expected;
        try (Installation cluster = new Installation(folder)) {
            String master = cluster.startMaster();
            List<Path> work = List.of(folder.resolve("first"), folder.resolve("second"));
            List<Process> workers = new ArrayList<>();
            for (Path each : work) {
                workers.add(cluster.startWorker(master, 4, each));
            }
            try (Embedder embedder = Embedder.load(model)) {
                expected = embedder.embed(LongStream.range(0, ROWS)
                        .mapToObj(id -> "parcel " + id + " is late".repeat((int) (id % 3)))
                        .toList());
            }
            SparkSession spark = Sessions.builder(master)
                    .config("spark.jars", String.join(",", cluster.applicationJars))
                    .config("spark.executor.extraJavaOptions", String.join(" ", Installation.FLAGS))
                    .config("spark.task.cpus", 2)
                    // The job waits for both executors.
                    .config("spark.cores.max", 8)
                    .config("spark.scheduler.minRegisteredResourcesRatio", 1.0)
                    .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "5min")
                    .getOrCreate();
            try {
                List<SparkListenerTaskEnd> ends = new CopyOnWriteArrayList<>();
                spark.sparkContext().addSparkListener(new SparkListener() {
                    @Override
                    public void onTaskEnd(SparkListenerTaskEnd end) {
                        ends.add(end);
                    }
                });
                WeftTransformer transformer = new WeftTransformer()
                        .setModelPath(model.toString())
                        .setInputCol("text")
                        .setBatchSize(8)
                        .setProfiling(true);
                Dataset<Row> embedded = transformer.transform(spark.range(0, ROWS, 1, PARTITIONS)
                        .selectExpr("id", "concat('parcel ', id, repeat(' is late', int(id % 3))) as text"));
                Files.move(model, folder.resolve("out of the executors' reach"));
                Path stalled = Files.createDirectory(folder.resolve("stalled"));
                Thread killer = Thread.ofPlatform().daemon().start(() -> killTheStalled(stalled, workers));

                // With a shuffle behind it, the dead executor's finished tasks must be done again too.
                List<Row> rows = new ArrayList<>(embedded.filter(new Stall(stalled.toString()))
                        .repartition(2)
                        .collectAsList());

                killer.join();
                rows.sort(Comparator.comparingLong(row -> row.getLong(0)));
                assertThat(rows).hasSize(ROWS);
                for (int id = 0; id < ROWS; id++) {
                    assertThat(rows.get(id).getLong(0)).isEqualTo(id);
                    assertThat(expected.get(id))
                            .containsExactly(rows.get(id).<Float>getList(2).toArray(Float[]::new));
                }
                assertThat(workers).filteredOn(Process::isAlive).hasSize(1);
                spark.sparkContext().listenerBus().waitUntilEmpty();
                assertThat(ends)
                        .anyMatch(end -> end.reason() instanceof ExecutorLostFailure)
                        .anyMatch(end -> end.reason() instanceof Resubmitted$)
                        .anyMatch(end ->
                                end.taskInfo().successful() && end.taskInfo().attemptNumber() > 0);
                checkProfile(transformer.profile());
                for (Path each : work) {
                    assertThat(executorLog(each)).containsOnlyOnce("Loaded the model");
                }
            } finally {
                spark.stop();
            }
        }
    }

    private static void checkProfile(Report report) {
        assertThat(report.deviceMetrics()).containsOnlyKeys("cpu0", "executor 0", "executor 1");
        assertThat(rowsOf(report, "cpu0")).isEqualTo(ROWS);
        assertThat(rowsOf(report, "executor 0") + rowsOf(report, "executor 1")).isEqualTo(ROWS);
        assertThat(report.calls()).anyMatch(call -> call.containsKey("FLOPs"));
        // Each of an executor's two tasks brings one core to the pool.
        assertThat(report.configuration()).containsEntry(Report.THREADS, new Metric.Count(3));
    }

    private static long rowsOf(Report report, String device) {
        return ((Metric.Count) report.deviceMetrics().get(device).get("Rows")).count();
    }

    private static String executorLog(Path work) throws IOException {
        try (Stream<Path> files = Files.walk(work)) {
            List<Path> logs = files.filter(file -> file.endsWith("stderr")).toList();
            assertThat(logs).hasSize(1);
            return Files.readString(logs.getFirst());
        }
    }

    /**
     * Halts the first attempt at the last partition when half of its rows have been scored, and leaves a file named by its
     * process. There are more partitions than the executors run at once, so that one has finished a task already.
     */
    private record Stall(String folder) implements FilterFunction<Row> {
        @Override
        public boolean call(Row row) throws Exception {
            if (row.getLong(0) == ROWS - 20 && Path.of(folder).toFile().list().length == 0) {
                Files.createFile(
                        Path.of(folder, Long.toString(ProcessHandle.current().pid())));
                TimeUnit.DAYS.sleep(1);
            }
            return true;
        }
    }

    private static void killTheStalled(Path stalled, List<Process> workers) {
        while (workers.stream().allMatch(Process::isAlive)) {
            for (Process worker : workers) {
                if (worker.children().anyMatch(child -> Files.exists(stalled.resolve(Long.toString(child.pid()))))) {
                    Installation.kill(worker);
                }
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
        }
    }

    @Test
    void theExampleRunsUnderSparkSubmit() throws Exception {
        Path classes = folder.resolve("classes");
        Installation.tool(
                "javac",
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                "-d",
                classes.toString(),
                "../examples/SparkSearch.java");
        try (Installation installation = new Installation(folder)) {
            Process driver = installation.submit(
                    "--master=local[2]",
                    "--conf=spark.ui.enabled=false",
                    "--conf=spark.driver.host=" + Sessions.LOOPBACK,
                    "--jars=" + String.join(",", installation.applicationJars),
                    "--class=SparkSearch",
                    installation.jar(classes),
                    miniLm().toString());

            String output = driver.inputReader().readAllAsString();

            assertThat(driver.waitFor()).as(installation::log).isZero();
            assertThat(output).contains("Nearest: You can change your password", "executor driver", "MatMul");
            assertThat(installation.log()).containsOnlyOnce("Loaded the model").doesNotContain("restricted method");
        }
    }
}
