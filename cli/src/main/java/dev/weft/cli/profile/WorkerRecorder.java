package dev.weft.cli.profile;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import java.util.ArrayList;
import java.util.List;

/** Notes when each worker thread helped with each kernel of one run, which a report does not say. */
public final class WorkerRecorder implements ExecutionObserver {
    record Launch(long beginNanos, Job job) {}

    private final List<Launch> launches = new ArrayList<>();
    // One is enough, since no job runs inside a kernel.
    private long beginNanos;

    public WorkerRecorder() {}

    @Override
    public Type type() {
        return Type.TRACING;
    }

    @Override
    public void handleJobBegin(Job job) {
        beginNanos = System.nanoTime();
    }

    @Override
    public void handleJobEnd(Job job) {
        // A job's metrics are made when first read, which must wait until the clock has stopped.
        launches.add(new Launch(beginNanos, job));
    }

    /** One for each kernel's row of the report, in the same order. */
    List<Launch> launches() {
        return launches.stream()
                .filter(launch -> launch.job().metrics().containsKey(Row.HASH))
                .toList();
    }
}
