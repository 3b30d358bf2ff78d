package dev.weft.profile;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Times calls, which may nest, between one {@link #start} and one {@link #stop}, and makes a {@link Report} of them.
 * Several threads may make calls at once: each has its own nesting, and collectors are called by one thread at a time.
 */
public final class Profiler {
    private final List<DeviceId> devices;
    private final MetricCollector[] collectors;
    private final Map<String, Metric> configuration = new LinkedHashMap<>();
    private final Timer.@Nullable Factory timers;

    private final List<CallFrame> totals = new ArrayList<>();
    private final List<CallFrame> finished = new ArrayList<>();

    // The innermost open call of the thread that came last. Only the others' are in a map, which is slow until
    // compiled.
    private @Nullable Thread lastThread;
    private @Nullable CallFrame innermost;
    private final Map<Thread, CallFrame> innermostOfOthers = new HashMap<>();

    private boolean started;
    private volatile boolean running;

    /** For the processor, without collectors. */
    public Profiler() {
        this(List.of(DeviceId.CPU), List.of(), Map.of());
    }

    /**
     * Initialises the collectors. The configuration gains {@code Number of threads}, the number of processors, unless it
     * has that entry.
     */
    public Profiler(List<DeviceId> devices, List<MetricCollector> collectors, Map<String, Metric> configuration) {
        this(devices, collectors, configuration, null);
    }

    /** The same, with timers from this factory unless it is null. */
    public Profiler(
            List<DeviceId> devices,
            List<MetricCollector> collectors,
            Map<String, Metric> configuration,
            Timer.@Nullable Factory timers) {
        if (devices.isEmpty()) {
            throw new WeftException("a profiler needs at least one device");
        }
        this.devices = List.copyOf(devices);
        this.collectors = collectors.toArray(new MetricCollector[0]);
        this.timers = timers;
        this.configuration.put(
                Report.THREADS, new Metric.Count(Runtime.getRuntime().availableProcessors()));
        this.configuration.putAll(configuration);
        for (MetricCollector collector : this.collectors) {
            collector.init(this.devices);
        }
    }

    /** Opens the call named {@code Total} of each device. */
    public synchronized void start() {
        if (started) {
            throw new WeftException("the profiler was started before; make a new one for each profile");
        }
        started = true;
        for (DeviceId device : devices) {
            CallFrame total = frame("Total", device);
            totals.add(total);
            begin(total);
        }
        running = true;
    }

    /** Closes the totals. If a call is still open, this fails and the profiler keeps running. */
    public synchronized void stop() {
        if (!running) {
            throw new WeftException("the profiler cannot stop: it is not running");
        }
        CallFrame open = innermostOfOthers.isEmpty()
                ? innermost
                : innermostOfOthers.values().iterator().next();
        if (open != null) {
            throw new WeftException("the profiler cannot stop: the call '" + open.name + "' is still open");
        }
        running = false;
        for (int position = totals.size() - 1; position >= 0; position--) {
            totals.get(position).timer.stop();
            collect(totals.get(position));
        }
        lastThread = null;
    }

    /** True between {@link #start} and {@link #stop}. */
    public boolean isRunning() {
        return running;
    }

    /** Opens a call with no extra metrics. */
    public void startCall(String name, DeviceId device) {
        startCall(name, device, Map.of());
    }

    /** Opens a call inside this thread's open one. The extra metrics go in its row, and may replace any there. */
    public synchronized void startCall(String name, DeviceId device, Map<String, Metric> extra) {
        if (!running) {
            throw new WeftException("the call '" + name + "' cannot start: the profiler is not running");
        }
        CallFrame frame = frame(name, device);
        frame.startExtra = new LinkedHashMap<>(extra);
        push(frame);
    }

    /** Closes the innermost call of this thread, with no extra metrics. */
    public void stopCall() {
        stopCall(Map.of());
    }

    /** Closes this thread's innermost call. The extra metrics replace those of its start, and collectors' replace both. */
    public synchronized void stopCall(Map<String, Metric> extra) {
        CallFrame frame = innermostOfCaller();
        if (frame == null) {
            throw new WeftException("there is no open call to stop");
        }
        pop(frame);
        frame.stopExtra = new LinkedHashMap<>(extra);
    }

    /** Runs the work as one call, which is closed even if the work throws. */
    public void call(String name, DeviceId device, Runnable work) {
        startCall(name, device);
        try {
            work.run();
        } finally {
            stopCall();
        }
    }

    /**
     * A row for each call, in order of finishing. A call's time includes that of the calls inside it, except in the rows
     * of a {@link ProfilingObserver}.
     */
    public Report report() {
        return reportOf(false);
    }

    /**
     * Like {@link #report}, but each row's time, and the counts and durations from collectors, leave out those of the
     * calls inside it. So nothing is counted twice in sums and percentages.
     */
    public Report selfTimeReport() {
        return reportOf(true);
    }

    synchronized void startJob(Job job, DeviceId device, @Nullable Object[] typesAndShapes) {
        if (running) {
            CallFrame frame = frame(job.name(), device);
            frame.job = job;
            frame.typesAndShapes = typesAndShapes;
            push(frame);
        }
    }

    /** Does nothing for a job that was not started. */
    @SuppressWarnings("ReferenceEquality") // A job ends as the object that began.
    synchronized void stopJob(Job job) {
        CallFrame frame = innermostOfCaller();
        if (frame != null && frame.job == job) {
            pop(frame);
            frame.stopExtra = job.metrics();
        }
    }

    synchronized void startRegion(Region region) {
        if (running) {
            CallFrame frame = frame(region.name(), DeviceId.CPU);
            frame.region = region;
            push(frame);
        }
    }

    /** Does nothing for a region that was not started. */
    @SuppressWarnings("ReferenceEquality") // A region ends as the object that began.
    synchronized void stopRegion(Region region) {
        CallFrame frame = innermostOfCaller();
        if (frame != null && frame.region == region) {
            pop(frame);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable CallFrame innermostOfCaller() {
        Thread caller = Thread.currentThread();
        if (caller != lastThread) {
            if (lastThread != null && innermost != null) {
                innermostOfOthers.put(lastThread, innermost);
            }
            lastThread = caller;
            innermost = innermostOfOthers.remove(caller);
        }
        return innermost;
    }

    private CallFrame frame(String name, DeviceId device) {
        return new CallFrame(name, device, timerFor(device));
    }

    private Timer timerFor(DeviceId device) {
        return timers == null ? Timer.create(device) : timers.create(device);
    }

    private void push(CallFrame frame) {
        frame.parent = innermostOfCaller();
        if (collectors.length > 0 && frame.isJob()) {
            frame.withCollectors = timerFor(frame.device);
            frame.withCollectors.start();
        }
        begin(frame);
        innermost = frame;
    }

    private void pop(CallFrame frame) {
        innermost = frame.parent;
        frame.timer.stop();
        frame.job = null;
        finished.add(frame);
        collect(frame);
        if (frame.withCollectors != null) {
            frame.withCollectors.stop();
        }
    }

    private void begin(CallFrame frame) {
        if (collectors.length > 0) {
            frame.tokens = startAll(collectors, frame.device);
        }
        frame.timer.start();
    }

    private void collect(CallFrame frame) {
        if (frame.tokens != null) {
            frame.collected = stopAll(collectors, frame.tokens);
            frame.tokens = null;
        }
    }

    static @Nullable Object[] startAll(MetricCollector[] collectors, DeviceId device) {
        @Nullable Object[] tokens = new Object[collectors.length];
        for (int position = 0; position < tokens.length; position++) {
            tokens[position] = collectors[position].start(device);
        }
        return tokens;
    }

    static Map<String, Metric> stopAll(MetricCollector[] collectors, @Nullable Object[] tokens) {
        Map<String, Metric> metrics = new LinkedHashMap<>();
        for (int position = 0; position < tokens.length; position++) {
            Object token = tokens[position];
            if (token != null) {
                metrics.putAll(collectors[position].stop(token));
            }
        }
        return metrics;
    }

    private synchronized Report reportOf(boolean selfTime) {
        if (running || !started) {
            throw new WeftException(
                    "there is no report yet: the profiler " + (running ? "is still running" : "was never started"));
        }
        Map<String, Map<String, Metric>> deviceMetrics = new LinkedHashMap<>();
        double longest = 0;
        for (CallFrame total : totals) {
            Map<String, Metric> row = total.row(total.timer.elapsedNanos(), total.collected);
            deviceMetrics.put(total.device.toString(), row);
            longest = Math.max(longest, Metrics.microseconds(row));
        }
        IdentityHashMap<CallFrame, List<CallFrame>> children = new IdentityHashMap<>();
        List<Map<String, Metric>> calls = new ArrayList<>();
        for (CallFrame frame : finished) {
            // Children finish first, so this call's are all known.
            List<CallFrame> inside = children.remove(frame);
            Map<String, Metric> row = inside != null && (selfTime || frame.isJob())
                    ? rowWithout(frame, inside)
                    : frame.row(frame.timer.elapsedNanos(), frame.collected);
            row.put(Report.PERCENT, new Metric.Percent(longest == 0 ? 0 : 100 * Metrics.microseconds(row) / longest));
            calls.add(row);
            if (frame.parent != null) {
                children.computeIfAbsent(frame.parent, parent -> new ArrayList<>())
                        .add(frame);
            }
        }
        return new Report(calls, deviceMetrics, configuration);
    }

    private static Map<String, Metric> rowWithout(CallFrame frame, List<CallFrame> children) {
        long nanos = frame.timer.elapsedNanos();
        Map<String, Metric> collected = new LinkedHashMap<>(frame.collected);
        for (CallFrame child : children) {
            nanos -= (child.withCollectors == null ? child.timer : child.withCollectors).elapsedNanos();
            child.collected.forEach(
                    (name, part) -> collected.computeIfPresent(name, (same, whole) -> Metrics.without(whole, part)));
        }
        // A child on another device may outlast its parent.
        return frame.row(Math.max(0, nanos), collected);
    }
}
