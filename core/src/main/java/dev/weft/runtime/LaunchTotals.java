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

/** Adds up the launches of one run. */
public final class LaunchTotals implements ExecutionObserver {
    private final Set<String> origins = new LinkedHashSet<>();
    private final List<Span> workerSpans = new ArrayList<>();
    private long operations;
    private long contractionOperations;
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
            contractionOperations += facts.workload.contractionOperations();
            bytes += facts.workload.bytes();
        }
    }

    public long contractionOperations() {
        return contractionOperations;
    }

    /** For a job of other bytecode that called the program as one function. */
    void reportTo(Job caller) {
        Map<String, Metric> metrics = new TreeMap<>();
        metrics.put("Origins", new Metric.Text(String.join("; ", origins)));
        metrics.put("FLOPs", new Metric.Count(operations));
        metrics.put("Bytes", new Metric.Count(bytes));
        caller.report(metrics, workerSpans);
    }
}
