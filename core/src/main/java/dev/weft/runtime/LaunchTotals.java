package dev.weft.runtime;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.Span;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Adds up the launches of one run of a program, for a job of other bytecode that calls it as one function. */
final class LaunchTotals implements ExecutionObserver {
    private final Set<String> origins = new LinkedHashSet<>();
    private final List<Span> workerSpans = new ArrayList<>();
    private long operations;
    private long bytes;

    @Override
    public Type type() {
        return Type.PROFILE;
    }

    @Override
    public void handleJobBegin(Job job) {}

    @Override
    public void handleJobEnd(Job job) {
        if (job.metrics() instanceof LaunchFacts facts) {
            origins.add(facts.origins);
            workerSpans.addAll(job.workerSpans());
            operations += facts.workload.operations();
            bytes += facts.workload.bytes();
        }
    }

    void reportTo(Job caller) {
        Map<String, Metric> metrics = new TreeMap<>();
        metrics.put("Origins", new Metric.Text(String.join("; ", origins)));
        metrics.put("FLOPs", new Metric.Count(operations));
        metrics.put("Bytes", new Metric.Count(bytes));
        caller.report(metrics, workerSpans);
    }
}
