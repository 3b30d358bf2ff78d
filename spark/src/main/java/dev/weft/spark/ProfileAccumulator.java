package dev.weft.spark;

import dev.weft.profile.Report;
import java.util.LinkedHashSet;
import java.util.List;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/**
 * Merges the tasks' reports. Spark drops those of failed tasks, but adds a task again that succeeds twice: a speculative
 * copy, or one whose shuffle output was lost with its executor. So each part says what work it is of, and the first counts.
 */
final class ProfileAccumulator extends AccumulatorV2<ProfileAccumulator.Part, Report> {
    private static final long serialVersionUID = 1L;

    /** Bounds the memory of a stream that never ends. A second copy of a task is not this many tasks late. */
    private static final int REMEMBERED = 1 << 18;

    /** @param work equal for the attempts at one partition in one action */
    record Part(String work, Report report) {}

    private final LinkedHashSet<String> counted = new LinkedHashSet<>();

    /** A report is not serializable. */
    private @Nullable String json;

    @Override
    public synchronized boolean isZero() {
        return json == null;
    }

    @Override
    public synchronized ProfileAccumulator copy() {
        ProfileAccumulator copy = new ProfileAccumulator();
        copy.counted.addAll(counted);
        copy.json = json;
        return copy;
    }

    @Override
    public ProfileAccumulator copyAndReset() {
        return new ProfileAccumulator();
    }

    @Override
    public synchronized void reset() {
        counted.clear();
        json = null;
    }

    /** Within a task everything counts: after a coalesce, it scores several partitions under one number. */
    @Override
    public synchronized void add(Part part) {
        counted.add(part.work);
        include(part.report);
    }

    @Override
    public void merge(AccumulatorV2<Part, Report> other) {
        ProfileAccumulator task = ((ProfileAccumulator) other).copy();
        synchronized (this) {
            if (counted.addAll(task.counted)) {
                include(task.value());
            }
            while (counted.size() > REMEMBERED) {
                counted.removeFirst();
            }
        }
    }

    @Override
    public synchronized Report value() {
        return json == null ? Report.merge(List.of()) : Report.fromJson(json);
    }

    private void include(Report report) {
        json = (json == null ? report : Report.merge(List.of(value(), report)).aggregated()).asJson();
    }
}
