package dev.weft.profile;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Pairs begins with ends, by a stack for each thread, and keeps calls until its memory is spent. A call is kept or
 * dropped at its begin, so its end always has room.
 */
final class Recorder {
    /** About 230,000 calls, whose Chrome trace of some 70 MB the viewers still open. */
    static final long LIMIT_BYTES = 8 << 20;

    /** The open calls of one thread. When the last has ended another thread may take it, so there are few tracks. */
    private static final class Lane {
        final int number;

        @Nullable
        Thread owner;

        int[] open = new int[8];
        int depth;

        Lane(int number) {
            this.number = number;
        }
    }

    private final Recording recording = new Recording();
    private final Map<Site, Site> sites = new HashMap<>();
    private final List<Lane> lanes = new ArrayList<>();
    private final Map<Thread, Lane> busyLanes = new HashMap<>();
    private @Nullable Lane recent;
    private boolean triggered;
    private boolean finished;

    synchronized void begin(Site site, long @Nullable [] samples) {
        if (finished) {
            return;
        }
        triggered |= site.kind != Site.Kind.JOB;
        Lane lane = currentLane();
        if (lane == null) {
            lane = takeLane();
        }
        int call = add(site);
        if (call != Recording.NO_CALL) {
            recording.lanes[call] = lane.number;
            if (site.kind == Site.Kind.JOB) {
                recording.runs[call] = runOf(site, lane);
            }
            addEvent(call, samples);
            recording.startNanos[call] = System.nanoTime();
        }
        if (lane.depth == lane.open.length) {
            lane.open = Arrays.copyOf(lane.open, 2 * lane.depth);
        }
        lane.open[lane.depth++] = call;
    }

    /** Ends this thread's innermost call. */
    synchronized void end(long nanos, long @Nullable [] samples, @Nullable Job job) {
        Lane lane = currentLane();
        if (lane == null) {
            return;
        }
        int call = pop(lane, nanos, samples);
        if (lane.depth == 0) {
            busyLanes.remove(lane.owner);
            lane.owner = null;
        }
        if (job == null) {
            return;
        }
        List<Span> workers = job.workerSpans();
        if (call == Recording.NO_CALL) {
            recording.droppedEvents += 2L * workers.size();
            return;
        }
        Site site = recording.sites[call];
        if (site.origins == null && job.metrics().get("Origins") instanceof Metric.Text origins) {
            site.origins = origins.text();
            recording.bytes += origins.text().length();
        }
        for (int i = 0; i < workers.size(); i++) {
            span(site.onWorker(workers.get(i).thread()), workers.get(i));
        }
    }

    synchronized void span(Site site, Span span) {
        int call = finished ? Recording.NO_CALL : add(site);
        if (call != Recording.NO_CALL) {
            recording.startNanos[call] = span.startNanos();
            recording.endNanos[call] = Math.max(span.startNanos(), span.endNanos());
        }
    }

    /** Ends the calls that are still open. Gives the recording once, and only if a subgraph or a region has begun. */
    synchronized @Nullable Recording finish() {
        boolean wanted = triggered && !finished;
        finished = true;
        long nanos = System.nanoTime();
        for (Lane lane : lanes) {
            while (lane.depth > 0) {
                pop(lane, nanos, null);
            }
        }
        recent = null;
        lanes.clear();
        busyLanes.clear();
        sites.clear();
        return wanted ? recording : null;
    }

    /** Mostly there is one thread, which is spared the hash table. */
    private @Nullable Lane currentLane() {
        Thread thread = Thread.currentThread();
        if (recent == null || recent.owner != thread) {
            recent = busyLanes.get(thread);
        }
        return recent;
    }

    private Lane takeLane() {
        int number = 0;
        while (number < lanes.size() && lanes.get(number).owner != null) {
            number++;
        }
        if (number == lanes.size()) {
            lanes.add(new Lane(number));
        }
        Lane lane = lanes.get(number);
        lane.owner = Thread.currentThread();
        busyLanes.put(lane.owner, lane);
        return lane;
    }

    private int add(Site site) {
        if (recording.bytes >= LIMIT_BYTES) {
            recording.droppedEvents += 2;
            return Recording.NO_CALL;
        }
        Site known = sites.putIfAbsent(site, site);
        if (known == null) {
            recording.bytes += site.bytes();
        }
        return recording.add(known == null ? site : known);
    }

    private int pop(Lane lane, long nanos, long @Nullable [] samples) {
        int call = lane.open[--lane.depth];
        if (call != Recording.NO_CALL) {
            recording.endNanos[call] = nanos;
            addEvent(~call, samples);
        }
        return call;
    }

    private void addEvent(int event, long @Nullable [] samples) {
        recording.events[recording.eventCount++] = event;
        if (samples != null) {
            recording.setSamples(event, samples);
        }
    }

    /** A job belongs to its own thread's run, or else to that of the thread which handed it out. */
    private int runOf(Site job, Lane own) {
        int run = openRun(job, own);
        for (int i = 0; run == Recording.NO_CALL && i < lanes.size(); i++) {
            run = openRun(job, lanes.get(i));
        }
        return run;
    }

    private int openRun(Site job, Lane lane) {
        // Nothing was dropped before a job that is kept, so every open call has a site.
        for (int i = lane.depth - 1; i >= 0; i--) {
            Site site = recording.sites[lane.open[i]];
            if (site.kind == Site.Kind.SUBGRAPH && site.session == job.session && site.subgraph == job.subgraph) {
                return lane.open[i];
            }
        }
        return Recording.NO_CALL;
    }
}
