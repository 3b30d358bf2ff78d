package dev.weft.runtime;

import dev.weft.fuse.Workload;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Mirror;
import dev.weft.profile.DeviceId;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.MetricCollector;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Report;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.tensor.internal.TensorAccess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Profiles one run of a program, and adds to the report what only the compiler knows: the roofline and live memory. */
public final class RunProfile implements ExecutionObserver {
    /** One launch as it was seen. Only its tensors' addresses and shapes are used after the run. */
    private record Step(Job job, LaunchFacts facts, long startNanos, List<Object> addresses) {}

    private final List<Step> steps = new ArrayList<>();
    private long runStartNanos;
    private long jobStartNanos;

    private RunProfile() {}

    public static Report measure(
            Engine engine,
            Runner runner,
            Map<String, ?> inputs,
            List<MetricCollector> collectors,
            List<ExecutionObserver> others,
            @Nullable Duration timeout) {
        runner.prepare(inputs);
        RunProfile profile = new RunProfile();
        Profiler profiler = new Profiler(
                engine.isOnGpu() ? List.of(DeviceId.CPU, engine.device()) : List.of(DeviceId.CPU),
                collectors,
                Map.of());
        // The spans of loading are told before the clock starts.
        List<ExecutionObserver> observers = new ArrayList<>(others);
        observers.addAll(List.of(new ProfilingObserver(profiler), profile));
        observers.forEach(engine.timeline()::tell);
        List<?> outputs;
        profiler.start();
        try {
            profile.runStartNanos = System.nanoTime();
            outputs = Interrupts.within(timeout, false, () -> runner.run(inputs, observers));
        } finally {
            profiler.stop();
        }
        return profile.complete(profiler.report(), engine, profile.lifetimes(inputs, outputs));
    }

    @Override
    public Type type() {
        return Type.PROFILE;
    }

    @Override
    public void handleJobBegin(Job job) {
        jobStartNanos = System.nanoTime();
    }

    @Override
    public void handleJobEnd(Job job) {
        if (job.metrics() instanceof LaunchFacts facts) {
            List<Object> addresses = new ArrayList<>(facts.written.size());
            for (int position = 0; position < facts.written.size(); position++) {
                addresses.add(address(tensor(job, position)));
            }
            steps.add(new Step(job, facts, jobStartNanos, addresses));
        }
    }

    /** Without fetching a tensor that is on a device. */
    private static Object address(Tensor tensor) {
        Mirror mirror = TensorAccess.storageOf(tensor).mirror();
        return mirror == null
                ? (Object) tensor.data().address()
                : List.of(mirror.remote(), mirror.offset() + TensorAccess.offsetOf(tensor));
    }

    private static Tensor tensor(Job job, int position) {
        return (Tensor) Objects.requireNonNull(job.arguments().get(position));
    }

    private Lifetimes lifetimes(Map<String, ?> inputs, List<?> outputs) {
        Lifetimes lifetimes = new Lifetimes();
        new TreeMap<>(inputs).forEach((name, value) -> {
            if (value instanceof Tensor input && input.byteSize() > 0) {
                lifetimes.begin(address(input), input.info(), "input " + name, 0);
            }
        });
        for (int number = 0; number < steps.size(); number++) {
            Step step = steps.get(number);
            for (int position = 0; position < step.addresses.size(); position++) {
                if (step.facts.written.get(position)) {
                    lifetimes.begin(
                            step.addresses.get(position),
                            tensor(step.job, position).info(),
                            step.facts.producer,
                            number);
                } else {
                    lifetimes.use(step.addresses.get(position), number);
                }
            }
            lifetimes.borrow(
                    TensorInfo.of(DataType.UINT8, step.facts.scratchBytes), "scratch of " + step.job.name(), number);
        }
        for (Object value : outputs) {
            if (value instanceof Tensor output && output.byteSize() > 0) {
                lifetimes.use(address(output), steps.size() - 1);
            }
        }
        return lifetimes;
    }

    private Report complete(Report plain, Engine engine, Lifetimes lifetimes) {
        Roofline roofline = Roofline.of(engine);
        long[] liveBytes = lifetimes.liveBytes(steps.size());
        long weightsRead = 0;
        int peak = 0;
        for (int number = 0; number < steps.size(); number++) {
            weightsRead += steps.get(number).facts.workload.weightBytes();
            peak = liveBytes[number] > liveBytes[peak] ? number : peak;
        }
        List<Map<String, Metric>> calls = new ArrayList<>();
        int next = 0;
        for (Map<String, Metric> call : plain.calls()) {
            Map<String, Metric> row = new LinkedHashMap<>(call);
            // Launches hold no other calls, so their rows are in the order in which they were seen.
            if (next < steps.size() && new Metric.Text(steps.get(next).job.name()).equals(call.get(Report.NAME))) {
                addRates(row, steps.get(next).facts.workload, roofline, weightsRead);
                row.put("Start (us)", new Metric.Ratio((steps.get(next).startNanos - runStartNanos) / 1e3));
                row.put("Live bytes", new Metric.Ratio((double) liveBytes[next++]));
            }
            calls.add(row);
        }
        StringJoiner holders = new StringJoiner("\n");
        for (Lifetimes.Life life : lifetimes.liveAt(peak)) {
            holders.add(life.tensor.byteSize() + "\t" + life.tensor + "\t" + life.origin.replaceAll("\\p{Cntrl}", " "));
        }
        Map<String, Metric> configuration = new LinkedHashMap<>(plain.configuration());
        configuration.put(Report.THREADS, new Metric.Count(engine.threads()));
        configuration.put(Report.FORMAT_VERSION, new Metric.Count(1));
        configuration.put("Executor", new Metric.Text("VM"));
        configuration.put("Target", new Metric.Text(engine.targetName()));
        configuration.put("Peak GFLOP/s", new Metric.Ratio(roofline.operationsPerSecond() / 1e9));
        configuration.put("Memory GB/s", new Metric.Ratio(roofline.bytesPerSecond(Roofline.UNCACHED_BYTES) / 1e9));
        configuration.put("Cache GB/s", new Metric.Ratio(roofline.bytesPerSecond(Roofline.CACHED_BYTES) / 1e9));
        configuration.put("Weight bytes", new Metric.Count(engine.weightBytes()));
        configuration.put("Peak bytes", new Metric.Count(liveBytes[peak]));
        configuration.put("Peak tensors", new Metric.Text(holders.toString()));
        return new Report(calls, plain.deviceMetrics(), configuration);
    }

    private static void addRates(Map<String, Metric> row, Workload work, Roofline roofline, long weightsRead) {
        double least = 1e6 * roofline.leastSeconds(work, weightsRead);
        row.put("Roofline (us)", new Metric.Duration(least));
        if (row.get(Report.DURATION) instanceof Metric.Duration(double microseconds) && microseconds > 0) {
            row.put("GFLOP/s", new Metric.Ratio(work.operations() / microseconds / 1e3));
            row.put("GB/s", new Metric.Ratio(work.bytes() / microseconds / 1e3));
            row.put("Roofline share", new Metric.Ratio(least / microseconds));
        }
    }
}
