package dev.weft.profile;

import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps performance counters running, one for each event and thread, and reports how far each event's sum moved. */
final class PerfCollector implements MetricCollector {
    /** A count, with how long the counter was wanted and how long it had the hardware, which counters take in turn. */
    record Reading(long count, long enabledNanos, long runningNanos) {}

    interface Counter {
        Reading read();

        void close();
    }

    interface Opener {
        /** Thread 0 is the calling one. Gives null if the thread has ended, and throws if the system refuses. */
        @Nullable
        Counter open(PerfEvent event, int thread) throws IOException;
    }

    private record Snapshot(int generation, Map<PerfEvent, Reading> readings) {}

    private final Map<DeviceId, List<PerfEvent>> wanted;
    private final Opener opener;
    private final Map<PerfEvent, List<Counter>> counters = new EnumMap<>(PerfEvent.class);
    private final Set<String> warnings = new HashSet<>();

    /** The thread that the counters were opened for, or null if they are closed. */
    private @Nullable Thread caller;

    private int generation;
    private int openTokens;

    PerfCollector(Map<DeviceId, List<PerfEvent>> wanted, Opener opener) {
        this.wanted = wanted;
        this.opener = opener;
    }

    @Override
    public synchronized void init(List<DeviceId> devices) {
        for (DeviceId device : devices) {
            if (!device.isCpu()) {
                warnOnce("there are no performance counters for the device " + device);
            }
        }
        if (openTokens == 0) {
            open();
        }
    }

    private void open() {
        close();
        caller = Thread.currentThread();
        Map<String, List<String>> refusedByReason = new LinkedHashMap<>();
        List<PerfEvent> events = wanted.entrySet().stream()
                .filter(device -> device.getKey().isCpu())
                .flatMap(device -> device.getValue().stream())
                .distinct()
                .toList();
        for (PerfEvent event : events) {
            List<Counter> opened = new ArrayList<>();
            try {
                open(event, opened);
                counters.put(event, opened);
            } catch (IOException refusal) {
                // A sum over some of the threads would mislead.
                opened.forEach(Counter::close);
                refusedByReason
                        .computeIfAbsent(String.valueOf(refusal.getMessage()), _ -> new ArrayList<>())
                        .add(event.column);
            }
        }
        List<String> refusals = new ArrayList<>();
        refusedByReason.forEach((reason, names) -> refusals.add(String.join(", ", names) + ": " + reason));
        if (!refusals.isEmpty()) {
            warnOnce("cannot count " + String.join("; ", refusals));
        }
    }

    private void open(PerfEvent event, List<Counter> opened) throws IOException {
        if (Thread.currentThread().isVirtual()) {
            throw new IOException("the system cannot follow a virtual thread");
        }
        add(opened, opener.open(event, 0));
        for (int worker : WorkerThreads.linuxIds()) {
            add(opened, opener.open(event, worker));
        }
    }

    private static void add(List<Counter> opened, @Nullable Counter counter) {
        if (counter != null) {
            opened.add(counter);
        }
    }

    @Override
    public synchronized @Nullable Object start(DeviceId device) {
        if (!device.isCpu() || caller == null) {
            return null;
        }
        if (openTokens == 0 && !caller.equals(Thread.currentThread())) {
            open();
        }
        Map<PerfEvent, Reading> readings = new EnumMap<>(PerfEvent.class);
        for (PerfEvent event : wanted.getOrDefault(device, List.of())) {
            if (counters.containsKey(event)) {
                readings.put(event, sum(event));
            }
        }
        if (readings.isEmpty()) {
            return null;
        }
        openTokens++;
        return new Snapshot(generation, readings);
    }

    @Override
    public synchronized Map<String, Metric> stop(Object token) {
        Snapshot snapshot = (Snapshot) token;
        Map<String, Metric> metrics = new LinkedHashMap<>();
        if (snapshot.generation() != generation) {
            return metrics;
        }
        openTokens--;
        for (Map.Entry<PerfEvent, Reading> entry : snapshot.readings().entrySet()) {
            String column = entry.getKey().column;
            Reading after = sum(entry.getKey());
            long count = after.count() - entry.getValue().count();
            long enabledNanos = after.enabledNanos() - entry.getValue().enabledNanos();
            long runningNanos = after.runningNanos() - entry.getValue().runningNanos();
            if (count < 0) {
                warnOnce("the counter " + column + " went backwards, and is reported as -1");
                metrics.put(column, new Metric.Count(-1));
            } else if (runningNanos >= enabledNanos) {
                metrics.put(column, new Metric.Count(count));
            } else if (runningNanos > 0) {
                metrics.put(column, new Metric.Count(Math.round((double) count * enabledNanos / runningNanos)));
            }
        }
        return metrics;
    }

    private Reading sum(PerfEvent event) {
        long count = 0;
        long enabledNanos = 0;
        long runningNanos = 0;
        for (Counter counter : counters.getOrDefault(event, List.of())) {
            Reading reading = counter.read();
            count += reading.count();
            enabledNanos += reading.enabledNanos();
            runningNanos += reading.runningNanos();
        }
        return new Reading(count, enabledNanos, runningNanos);
    }

    /** Calls that are open get no metrics. A later {@link #init} opens the counters again. */
    @Override
    public synchronized void close() {
        counters.values().forEach(opened -> opened.forEach(Counter::close));
        counters.clear();
        caller = null;
        generation++;
        openTokens = 0;
    }

    private void warnOnce(String message) {
        if (warnings.add(message)) {
            Warnings.log(message);
        }
    }
}
