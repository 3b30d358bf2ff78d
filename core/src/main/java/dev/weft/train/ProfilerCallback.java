package dev.weft.train;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Region;
import dev.weft.profile.Report;
import dev.weft.profile.TracingObserver;
import dev.weft.runtime.FlightEvents;
import dev.weft.training.Palette;
import dev.weft.training.RegionTotals;
import dev.weft.training.Settings;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Opens a named, coloured region at each begin hook, and closes it at the matching end. Regions go to its {@link #report},
 * to Flight Recorder, and to any trace and sinks. It has layer hooks, so it sees a step that is cut at every layer. Use
 * it on the training thread only.
 */
public final class ProfilerCallback extends Callback {
    /** An open region. Closing it closes those inside it first, and closing it again does nothing. */
    public final class Scope implements AutoCloseable {
        private final Region region;
        private final Runnable flightEnd;

        private Scope(Region region, Runnable flightEnd) {
            this.region = region;
            this.flightEnd = flightEnd;
        }

        @Override
        public void close() {
            while (open.contains(this)) {
                synchronize();
                Scope inner = open.pop();
                totals.end();
                inner.flightEnd.run();
                sinks.forEach(sink -> sink.handleRegionEnd(inner.region));
            }
        }
    }

    private final @Nullable Path traceDirectory;
    private final @Nullable TracingObserver tracer;
    private final List<ExecutionObserver> givenSinks;
    private final List<ExecutionObserver> sinks = new ArrayList<>();
    private final RegionTotals totals = new RegionTotals();

    /** The regions that are being recorded, the innermost first. */
    private final Deque<Scope> open = new ArrayDeque<>();

    /** One for each begin hook whose end is to come, recorded or not. */
    private final Deque<Scope> ofHooks = new ArrayDeque<>();

    /** The run whose kernels the sinks are watching. */
    private @Nullable Training watched;

    private boolean sync;
    private boolean skipInit;
    private boolean recording;
    private boolean closed;
    private long epochsBegun;
    private int nextColor;

    /** Records from now on, and does not wait for a device. */
    public ProfilerCallback() {
        this(false, false);
    }

    /**
     * Unless it skips the start, it records from now on.
     *
     * @param sync whether to wait for queued device work before each opening and closing
     * @param skipInit whether to leave out all that comes before the second epoch that it sees
     */
    public ProfilerCallback(boolean sync, boolean skipInit) {
        this(sync, skipInit, null, List.of());
    }

    private ProfilerCallback(
            boolean sync, boolean skipInit, @Nullable Path traceDirectory, List<ExecutionObserver> givenSinks) {
        this.sync = sync;
        this.skipInit = skipInit;
        this.recording = !skipInit;
        this.traceDirectory = traceDirectory;
        this.givenSinks = givenSinks;
        this.tracer = traceDirectory == null ? null : new TracingObserver(traceDirectory);
        sinks.addAll(givenSinks);
        if (tracer != null) {
            sinks.add(tracer);
        }
    }

    static ProfilerCallback of(Settings given) {
        return new ProfilerCallback(
                given.flag("sync", false),
                given.flag("skip_init", false),
                given.has("trace_dir") ? given.path("trace_dir") : null,
                List.of());
    }

    /** A copy that also traces regions and kernels, and writes them into this directory when it is closed. */
    public ProfilerCallback withTrace(Path directory) {
        return new ProfilerCallback(sync, skipInit, directory, givenSinks);
    }

    /** A copy that tells these observers, in place of any before, of regions and kernels. It never closes them. */
    public ProfilerCallback withSinks(ExecutionObserver... observers) {
        return new ProfilerCallback(sync, skipInit, traceDirectory, List.of(observers));
    }

    @Override
    public ProfilerCallback copy() {
        return new ProfilerCallback(sync, skipInit, traceDirectory, givenSinks);
    }

    @Override
    public String name() {
        return "profiler";
    }

    @Override
    protected Map<String, Object> settings() {
        return Settings.of("sync", sync, "skip_init", skipInit, "trace_dir", traceDirectory);
    }

    @Override
    public void serialize(DataOutput out) throws IOException {
        super.serialize(out);
        out.writeBoolean(sync);
        out.writeBoolean(skipInit);
    }

    @Override
    public void deserialize(DataInput in) throws IOException {
        super.deserialize(in);
        sync = in.readBoolean();
        if (in.readBoolean() != skipInit) {
            skipInit = !skipInit;
            recording = !closed && (!skipInit || epochsBegun > 1);
        }
    }

    /** Switches recording on, unless this is closed. */
    public void start() {
        recording = !closed;
    }

    /** Ignores the regions that open from now on. Those that are open still close at their ends. */
    public void stop() {
        recording = false;
        watch(null);
    }

    public boolean isRecording() {
        return recording;
    }

    /** Opens a region of the caller's own, in the palette's next colour. */
    public Scope region(String name) {
        return region(name, Palette.color(nextColor++));
    }

    /** The same in this colour, such as {@code 0x3366CC}. */
    public Scope region(String name, int color) {
        return open(name, new Region(name, color & 0xFFFFFF));
    }

    /**
     * A row for the regions of each name, in which all batches of training, and all of evaluation, count as one name. The
     * duration leaves out the regions inside, and {@code Inclusive (us)} has them. It is complete once none is open.
     */
    public Report report() {
        return totals.report();
    }

    /** Stops recording for good, closes the open regions and writes the trace. It logs a warning if it has recorded none. */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            if (!open.isEmpty()) {
                open.getLast().close();
            }
        } finally {
            stop();
            if (tracer != null) {
                tracer.close();
            }
        }
        if (totals.isEmpty()) {
            Advice.warn("the profiler has recorded nothing"
                    + (skipInit && epochsBegun < 2
                            ? ": skip_init leaves out the first epoch, and there was no second"
                            : ""));
        }
    }

    @Override
    public void onFailure(Training training, Throwable failure) {
        while (!ofHooks.isEmpty()) {
            end();
        }
    }

    @Override
    public void onEpochBegin(Training training) {
        if (++epochsBegun == 2 && skipInit) {
            start();
        }
        begin(training, "epoch " + training.context().epoch(), Palette.PASS);
    }

    @Override
    public void onEpochEnd(Training training) {
        end();
    }

    @Override
    public void onValidationBegin(Training training) {
        begin(training, "val " + training.context().epoch(), Palette.PASS);
    }

    @Override
    public void onValidationEnd(Training training) {
        end();
    }

    @Override
    public void onTestBegin(Training training) {
        begin(training, "test " + training.context().epoch(), Palette.PASS);
    }

    @Override
    public void onTestEnd(Training training) {
        end();
    }

    @Override
    public void onBatchBegin(Training training) {
        begin(training, "batch", "batch " + training.context().step(), Palette.BATCH);
    }

    @Override
    public void onBatchEnd(Training training) {
        end();
    }

    @Override
    public void onBatchEvaluateBegin(Training training) {
        begin(training, "batch eval", "batch eval " + training.context().step(), Palette.BATCH);
    }

    @Override
    public void onBatchEvaluateEnd(Training training) {
        end();
    }

    @Override
    public void onForwardPropBegin(Training training) {
        begin(training, "forward", Palette.FORWARD);
    }

    @Override
    public void onForwardPropEnd(Training training) {
        end();
    }

    @Override
    public void onForwardPropBegin(Training training, LayerView layer) {
        begin(training, "fw " + layer.name(), Palette.indexOf(layer.type()));
    }

    @Override
    public void onForwardPropEnd(Training training, LayerView layer) {
        end();
    }

    @Override
    public void onEvaluateForwardPropBegin(Training training) {
        begin(training, "forward", Palette.FORWARD);
    }

    @Override
    public void onEvaluateForwardPropEnd(Training training) {
        end();
    }

    @Override
    public void onEvaluateForwardPropBegin(Training training, LayerView layer) {
        begin(training, "fw " + layer.name(), Palette.indexOf(layer.type()));
    }

    @Override
    public void onEvaluateForwardPropEnd(Training training, LayerView layer) {
        end();
    }

    @Override
    public void onBackwardPropBegin(Training training) {
        begin(training, "backward", Palette.BACKWARD);
    }

    @Override
    public void onBackwardPropEnd(Training training) {
        end();
    }

    @Override
    public void onBackwardPropBegin(Training training, LayerView layer) {
        begin(training, "bw " + layer.name(), Palette.indexOf(layer.type()));
    }

    @Override
    public void onBackwardPropEnd(Training training, LayerView layer) {
        end();
    }

    @Override
    public void onOptimizeBegin(Training training) {
        begin(training, "optimize", Palette.OPTIMIZE);
    }

    @Override
    public void onOptimizeEnd(Training training) {
        end();
    }

    @Override
    public void onOptimizeBegin(Training training, Weights weights) {
        begin(training, "opt " + weights.name(), Palette.OTHER);
    }

    @Override
    public void onOptimizeEnd(Training training, Weights weights) {
        end();
    }

    private void begin(Training training, String name, int colorIndex) {
        begin(training, name, name, colorIndex);
    }

    private void begin(Training training, String row, String name, int colorIndex) {
        watch(recording ? training : null);
        ofHooks.push(open(row, new Region(name, Palette.color(colorIndex))));
    }

    private void end() {
        ofHooks.pop().close();
    }

    private Scope open(String row, Region region) {
        if (!recording) {
            return new Scope(region, () -> {});
        }
        synchronize();
        sinks.forEach(sink -> sink.handleRegionBegin(region));
        Runnable flightEnd = FlightEvents.beginRegion(region);
        Runnable rangeEnd = watched == null ? () -> {} : watched.learner.engine.beginRange(region.name());
        Scope scope = new Scope(region, () -> {
            rangeEnd.run();
            flightEnd.run();
        });
        open.push(scope);
        totals.begin(row, region);
        return scope;
    }

    private void synchronize() {
        if (sync && watched != null) {
            watched.synchronize();
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void watch(@Nullable Training training) {
        if (training != watched) {
            if (watched != null) {
                sinks.forEach(watched::removeObserver);
            }
            watched = training;
            if (training != null) {
                sinks.forEach(training::addObserver);
            }
        }
    }
}
