package dev.weft.profile;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;

/** Writes {@code trace.json}: each label's mean and extremes, in the layout of SNPE's benchmark summary. */
final class TraceSummary {
    private static final String MEMORY = "memory";
    private static final String RUNTIME = "runtime";

    private final Map<String, Map<String, LongSummaryStatistics>> sections = new LinkedHashMap<>();

    private TraceSummary() {
        sections.put(MEMORY, new LinkedHashMap<>());
    }

    static void write(List<Recording> recordings, long droppedEvents, OutputStream out) throws IOException {
        boolean severalSessions = false;
        for (Recording recording : recordings) {
            for (int call = 0; call < recording.calls; call++) {
                // Sessions are counted from 0 in the process.
                severalSessions |= recording.sites[call].session > 0;
            }
        }
        TraceSummary summary = new TraceSummary();
        for (Recording recording : recordings) {
            summary.add(recording, severalSessions);
        }
        try (JsonGenerator json = Json.FACTORY.createGenerator(out).useDefaultPrettyPrinter()) {
            json.writeStartObject();
            json.writeStringField("version", "2");
            summary.writeSections(json);
            if (droppedEvents > 0) {
                json.writeNumberField("dropped_events", droppedEvents);
            }
            json.writeEndObject();
        }
    }

    private void add(Recording recording, boolean severalSessions) {
        for (int call = 0; call < recording.calls; call++) {
            Site site = recording.sites[call];
            if (site.kind == Site.Kind.SUBGRAPH) {
                entry(RUNTIME, "Graph").accept(recording.durationNanos(call));
            } else if (site.kind == Site.Kind.JOB) {
                String label = (severalSessions ? "$" + site.session + " session $" : "$") + site.subgraph
                        + " subgraph $" + site.index + " " + site.name;
                boolean reserved = site.place.equals(MEMORY) || site.place.equals(RUNTIME);
                entry(reserved ? site.place + " backend" : site.place, label).accept(recording.durationNanos(call));
            }
        }
        for (int i = 0; i < recording.eventCount; i++) {
            for (int counter = 0; counter < ProcessCounters.NAMES.size(); counter++) {
                long value = recording.sample(recording.events[i], counter);
                if (value != Recording.NO_SAMPLE) {
                    entry(MEMORY, ProcessCounters.NAMES.get(counter)).accept(value);
                }
            }
        }
    }

    private LongSummaryStatistics entry(String section, String label) {
        return sections.computeIfAbsent(section, _ -> new LinkedHashMap<>())
                .computeIfAbsent(label, _ -> new LongSummaryStatistics());
    }

    private void writeSections(JsonGenerator json) throws IOException {
        json.writeObjectFieldStart("Execution_Data");
        for (Map.Entry<String, Map<String, LongSummaryStatistics>> section : sections.entrySet()) {
            boolean memory = section.getKey().equals(MEMORY);
            String quantity = memory ? "Size" : "Time";
            long unit = memory ? 1 : 1000;
            json.writeObjectFieldStart(section.getKey());
            for (Map.Entry<String, LongSummaryStatistics> entry :
                    section.getValue().entrySet()) {
                LongSummaryStatistics values = entry.getValue();
                json.writeObjectFieldStart(entry.getKey());
                json.writeNumberField("Avg_" + quantity, values.getSum() / values.getCount() / unit);
                json.writeNumberField("Max_" + quantity, values.getMax() / unit);
                json.writeNumberField("Min_" + quantity, values.getMin() / unit);
                json.writeStringField("Runtime", memory ? "NA" : section.getKey());
                json.writeEndObject();
            }
            json.writeEndObject();
        }
        json.writeEndObject();
    }
}
