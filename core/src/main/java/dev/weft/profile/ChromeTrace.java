package dev.weft.profile;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Writes {@code trace.chrome.json} in the Trace Event Format. The spans of one track always nest. */
final class ChromeTrace {
    private static final int COUNTER_TRACK = 0;

    private record Interval(Site site, long start, long end) {}

    private final JsonGenerator json;
    private final long originNanos;
    private final Map<String, Integer> tracks = new HashMap<>();

    private ChromeTrace(JsonGenerator json, long originNanos) {
        this.json = json;
        this.originNanos = originNanos;
    }

    static void write(List<Recording> recordings, long droppedEvents, OutputStream out) throws IOException {
        long origin = Long.MAX_VALUE;
        for (Recording recording : recordings) {
            for (int call = 0; call < recording.calls; call++) {
                origin = Math.min(origin, recording.startNanos[call]);
            }
        }
        try (JsonGenerator json = Json.FACTORY.createGenerator(out)) {
            json.writeStartObject();
            json.writeArrayFieldStart("traceEvents");
            ChromeTrace trace = new ChromeTrace(json, origin);
            List<Long> laneEnds = new ArrayList<>();
            for (Recording recording : recordings) {
                trace.writeCalls(recording, placeLanes(recording, laneEnds));
                trace.writeCounters(recording);
            }
            trace.writeSpans(recordings);
            json.writeEndArray();
            if (droppedEvents > 0) {
                json.writeObjectFieldStart("otherData");
                json.writeNumberField("dropped_events", droppedEvents);
                json.writeEndObject();
            }
            json.writeEndObject();
        }
    }

    /** Observers may have run at the same time, so each lane of a recording goes to the first that is idle by then. */
    private static List<Integer> placeLanes(Recording recording, List<Long> laneEnds) {
        List<long[]> extents = new ArrayList<>();
        for (int i = 0; i < recording.eventCount; i++) {
            int event = recording.events[i];
            int lane = recording.lanes[event >= 0 ? event : ~event];
            if (lane == extents.size()) {
                extents.add(new long[] {recording.nanos(event), 0});
            }
            extents.get(lane)[1] = recording.nanos(event);
        }
        List<Integer> places = new ArrayList<>();
        for (long[] extent : extents) {
            int place = 0;
            while (place < laneEnds.size() && laneEnds.get(place) > extent[0]) {
                place++;
            }
            if (place == laneEnds.size()) {
                laneEnds.add(extent[1]);
            }
            laneEnds.set(place, extent[1]);
            places.add(place);
        }
        return places;
    }

    private void writeCalls(Recording recording, List<Integer> lanes) throws IOException {
        for (int i = 0; i < recording.eventCount; i++) {
            int event = recording.events[i];
            int call = event >= 0 ? event : ~event;
            Site site = recording.sites[call];
            String label = site.kind == Site.Kind.REGION
                    ? "regions"
                    : "$" + site.session + " sess, $" + site.subgraph + " subg"
                            + (site.kind == Site.Kind.JOB ? ", " + site.place : "");
            writeDuration(site, track(label, lanes.get(recording.lanes[call])), event >= 0, recording.nanos(event));
        }
    }

    private void writeCounters(Recording recording) throws IOException {
        for (int i = 0; i < recording.eventCount; i++) {
            int event = recording.events[i];
            for (int counter = 0; counter < ProcessCounters.NAMES.size(); counter++) {
                long value = recording.sample(event, counter);
                if (value != Recording.NO_SAMPLE) {
                    startEvent(ProcessCounters.NAMES.get(counter), COUNTER_TRACK, "C", recording.nanos(event));
                    json.writeNumberField("value", value);
                    endEvent();
                }
            }
        }
    }

    private void writeSpans(List<Recording> recordings) throws IOException {
        Map<String, List<Interval>> threads = new LinkedHashMap<>();
        for (Recording recording : recordings) {
            for (int call = 0; call < recording.calls; call++) {
                Site site = recording.sites[call];
                if (site.kind == Site.Kind.WORKER || site.kind == Site.Kind.SPAN) {
                    threads.computeIfAbsent(site.place, _ -> new ArrayList<>())
                            .add(new Interval(site, recording.startNanos[call], recording.endNanos[call]));
                }
            }
        }
        for (Map.Entry<String, List<Interval>> thread : threads.entrySet()) {
            writeThread("thread " + thread.getKey(), thread.getValue());
        }
    }

    /** Threads may share a name, so a span that crosses another goes on a further track. */
    private void writeThread(String label, List<Interval> spans) throws IOException {
        spans.sort(Comparator.comparingLong(Interval::start).thenComparing(Interval::end, Comparator.reverseOrder()));
        List<Deque<Interval>> stacks = new ArrayList<>();
        Interval previous = null;
        for (Interval span : spans) {
            // Each observer of a model is told of the same loading.
            if (span.equals(previous)) {
                continue;
            }
            previous = span;
            for (int lane = 0; ; lane++) {
                if (lane == stacks.size()) {
                    stacks.add(new ArrayDeque<>());
                }
                Deque<Interval> open = stacks.get(lane);
                int track = track(label, lane);
                endUntil(span.start, open, track);
                if (open.isEmpty() || span.end <= open.getFirst().end) {
                    open.push(span);
                    writeDuration(span.site, track, true, span.start);
                    break;
                }
            }
        }
        for (int lane = 0; lane < stacks.size(); lane++) {
            endUntil(Long.MAX_VALUE, stacks.get(lane), track(label, lane));
        }
    }

    private void endUntil(long nanos, Deque<Interval> open, int track) throws IOException {
        while (!open.isEmpty() && open.getFirst().end <= nanos) {
            Interval span = open.pop();
            writeDuration(span.site, track, false, span.end);
        }
    }

    /** A track's number. It is named when first used. */
    private int track(String label, int lane) throws IOException {
        String name = lane == 0 ? label : label + " (" + (lane + 1) + ")";
        Integer known = tracks.get(name);
        if (known != null) {
            return known;
        }
        int track = tracks.size() + 1;
        tracks.put(name, track);
        startEvent("thread_name", track, "M", originNanos);
        json.writeStringField("name", name);
        endEvent();
        return track;
    }

    private void writeDuration(Site site, int track, boolean begins, long nanos) throws IOException {
        String name = switch (site.kind) {
            case SUBGRAPH -> "$" + site.subgraph + " subg";
            case JOB, WORKER -> "@" + site.index + " " + site.name;
            case SPAN, REGION -> site.name;
        };
        startEvent(name, track, begins ? "B" : "E", nanos);
        if (begins) {
            writeShapes(site.shapes);
            if (site.origins != null) {
                json.writeStringField("origins", site.origins);
            }
        }
        if (site.kind == Site.Kind.REGION) {
            json.writeStringField("color", site.place);
        } else if (site.kind != Site.Kind.SPAN) {
            json.writeNumberField("session", site.session);
            json.writeNumberField("subgraph", site.subgraph);
        }
        endEvent();
    }

    private void writeShapes(long[] shapes) throws IOException {
        for (int next = 0; next < shapes.length; ) {
            long position = shapes[next++];
            StringJoiner shape = new StringJoiner(" ", "shape(", ")");
            for (long rank = shapes[next++]; rank > 0; rank--) {
                shape.add(Long.toString(shapes[next++]));
            }
            json.writeStringField("input_shape_" + position, shape.toString());
        }
    }

    private void startEvent(String name, int track, String phase, long nanos) throws IOException {
        json.writeStartObject();
        json.writeStringField("name", name);
        json.writeNumberField("pid", 0);
        json.writeNumberField("tid", track);
        json.writeStringField("ph", phase);
        json.writeNumberField("ts", BigDecimal.valueOf(nanos - originNanos, 3));
        json.writeObjectFieldStart("args");
    }

    private void endEvent() throws IOException {
        json.writeEndObject();
        json.writeEndObject();
        json.writeRaw('\n');
    }
}
