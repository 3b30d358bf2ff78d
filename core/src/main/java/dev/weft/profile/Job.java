package dev.weft.profile;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One execution of a Call instruction, as observers see it. Its tensors are valid only until its end hook returns. */
public final class Job {
    private final Subgraph subgraph;
    private final int index;
    private final String name;
    private final String backend;
    private final List<@Nullable Object> arguments;
    private Map<String, Metric> metrics = Map.of();
    private List<Span> workerSpans = List.of();

    /** The VM makes those of a run; this is for driving an observer without one. */
    public Job(Subgraph subgraph, int index, String name, String backend, List<@Nullable Object> arguments) {
        this.subgraph = subgraph;
        this.index = index;
        this.name = name;
        this.backend = backend;
        this.arguments = arguments;
    }

    public Subgraph subgraph() {
        return subgraph;
    }

    /** The instruction's place in its function. */
    public int index() {
        return index;
    }

    /** The function that is called. */
    public String name() {
        return name;
    }

    /** What runs it: a kernel's target, {@code vm} for bytecode and builtins, or {@code java} for a host function. */
    public String backend() {
        return backend;
    }

    /** The values that the function is called with. A kernel has its outputs among them. */
    public List<@Nullable Object> arguments() {
        return arguments;
    }

    /** What the function has reported, such as a kernel's origins and operation count. */
    public Map<String, Metric> metrics() {
        return metrics;
    }

    /** When each thread but the caller's worked on it. */
    public List<Span> workerSpans() {
        return workerSpans;
    }

    /** For the called function, before it returns. */
    public void report(Map<String, Metric> metrics, List<Span> workerSpans) {
        this.metrics = metrics;
        this.workerSpans = workerSpans;
    }
}
