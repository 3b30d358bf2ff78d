package dev.weft.profile;

import java.nio.file.Path;
import java.util.Objects;

/**
 * Records a timeline of the runs that it is given to. Closing it writes {@code trace.json}, {@code trace.chrome.json}
 * and {@code trace.table.md}. Several threads may use it at once. Its memory is bounded: it keeps about the first
 * 230,000 calls, and the files say how much was dropped.
 */
public final class TracingObserver implements ExecutionObserver, AutoCloseable {
    private final Path directory;
    private final boolean counters;
    private final Recorder recorder = new Recorder();

    /** Traces into a directory, which is not touched before {@link #close}. */
    public TracingObserver(Path directory) {
        this(directory, false);
    }

    /**
     * Traces into a directory, with or without counters.
     *
     * @param counters whether to sample peak resident memory and minor page faults at each begin and end, where the
     *     platform has them. A sample costs tens of microseconds.
     */
    public TracingObserver(Path directory, boolean counters) {
        this.directory = Objects.requireNonNull(directory, "directory");
        this.counters = counters && ProcessCounters.sample() != null;
    }

    @Override
    public Type type() {
        return Type.TRACING;
    }

    @Override
    public void handleSubgraphBegin(Subgraph subgraph) {
        recorder.begin(Site.of(subgraph), counters ? ProcessCounters.sample() : null);
    }

    @Override
    public void handleJobBegin(Job job) {
        recorder.begin(Site.of(job), counters ? ProcessCounters.sample() : null);
    }

    @Override
    public void handleJobEnd(Job job) {
        recorder.end(System.nanoTime(), counters ? ProcessCounters.sample() : null, job);
    }

    @Override
    public void handleSubgraphEnd(Subgraph subgraph) {
        recorder.end(System.nanoTime(), counters ? ProcessCounters.sample() : null, null);
    }

    @Override
    public void handleSpan(Span span) {
        recorder.span(Site.of(span), span);
    }

    @Override
    public void handleRegionBegin(Region region) {
        recorder.begin(Site.of(region), counters ? ProcessCounters.sample() : null);
    }

    @Override
    public void handleRegionEnd(Region region) {
        recorder.end(System.nanoTime(), counters ? ProcessCounters.sample() : null, null);
    }

    /**
     * Writes the files, with all that this process has traced into the directory so far. It does nothing if no run or
     * region was seen, or a second time. A failure is logged as a warning and never thrown.
     */
    @Override
    public void close() {
        Recording recording = recorder.finish();
        if (recording != null) {
            TraceWriter.write(directory, recording);
        }
    }
}
