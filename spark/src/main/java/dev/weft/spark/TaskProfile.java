package dev.weft.spark;

import dev.weft.profile.DeviceId;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Metric;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Report;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** The profile of one task, which has a row for each kernel however many batches and shapes it sees. */
final class TaskProfile {
    private static final String ROWS = "Rows";

    private final int threads;
    private @Nullable Report merged;

    TaskProfile(int threads) {
        this.threads = threads;
    }

    <T> T measure(int rows, Function<List<ExecutionObserver>, T> batch) {
        Profiler profiler =
                new Profiler(List.of(DeviceId.CPU), List.of(), Map.of(Report.THREADS, new Metric.Count(threads)));
        List<ExecutionObserver> observers = List.of(new ProfilingObserver(profiler));
        profiler.start();
        T result = batch.apply(observers);
        profiler.stop();
        Report report = attributed(profiler.report(), rows);
        merged = (merged == null ? report : Report.merge(List.of(merged, report))).aggregated();
        return result;
    }

    /** @param transform tells this use of the transformer from others in the same action */
    void deliver(ProfileAccumulator accumulator, String transform, TaskContext task) {
        if (merged != null) {
            // A stage that is run again for lost output may have a new number, but its action does not.
            String action = task.getLocalProperty("spark.sql.execution.id");
            String work =
                    transform + " " + (action == null ? "stage " + task.stageId() : action) + " " + task.partitionId();
            accumulator.add(new ProfileAccumulator.Part(work, merged));
        }
    }

    /** Kernels and the processor's total merge across executors. Beside that total, each executor has its own. */
    private static Report attributed(Report report, int rows) {
        List<Map<String, Metric>> calls = new ArrayList<>();
        for (Map<String, Metric> call : report.calls()) {
            calls.add(new LinkedHashMap<>(call));
            calls.getLast().remove(Report.ARGUMENT_SHAPES);
        }
        String executor = "executor " + SparkEnv.get().executorId();
        Map<String, Map<String, Metric>> totals = new LinkedHashMap<>();
        report.deviceMetrics().forEach((device, total) -> {
            for (String name : List.of(device, executor)) {
                Map<String, Metric> row = new LinkedHashMap<>(total);
                row.put(Report.DEVICE, new Metric.Text(name));
                row.put(ROWS, new Metric.Count(rows));
                totals.put(name, row);
            }
        });
        return new Report(calls, totals, report.configuration());
    }
}
