package dev.weft.cli.profile;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.weft.profile.Span;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The page of one run. The types at the top of {@code common.js} describe its data. */
public final class ProfilePage {
    private final JsonGenerator json;
    private final Profile profile;

    private ProfilePage(JsonGenerator json, Profile profile) {
        this.json = json;
        this.profile = profile;
    }

    /** Replaces the file atomically. */
    public static void write(
            Path file, String title, Profile profile, @Nullable Profile baseline, WorkerRecorder workers) {
        Page.write(file, "profile", List.of("common.js", "table.js", "timeline.js", "roofline.js", "page.js"), json -> {
            ProfilePage page = new ProfilePage(json, profile);
            json.writeStringField("title", title);
            page.writeSummary(baseline);
            page.writeKernels(baseline);
            page.writeCalls(workers);
            page.writeHolders();
        });
    }

    private void writeSummary(@Nullable Profile baseline) throws IOException {
        Row configuration = profile.configuration();
        json.writeStringField("target", configuration.text("Target"));
        writeNumber("threads", configuration.number("Number of threads"));
        writeNumber("time", profile.microseconds());
        writeNumber("timeBefore", baseline == null ? Double.NaN : baseline.microseconds());
        writeNumber("peakGflops", configuration.number("Peak GFLOP/s"));
        writeNumber("cacheGbs", configuration.number("Cache GB/s"));
        writeNumber("memoryGbs", configuration.number("Memory GB/s"));
        writeNumber("weightBytes", configuration.number("Weight bytes"));
        writeNumber("peakBytes", configuration.number("Peak bytes"));
        writeStrings("counters", profile.counters());
    }

    private void writeKernels(@Nullable Profile baseline) throws IOException {
        List<String> counters = profile.counters();
        json.writeArrayFieldStart("kernels");
        for (Comparison comparison : Comparison.of(profile, baseline)) {
            Kernel kernel = comparison.kernel();
            json.writeStartObject();
            json.writeStringField("label", kernel.label());
            json.writeStringField("name", kernel.first().text(Row.NAME));
            json.writeStringField("operators", kernel.operators());
            json.writeStringField("shapes", kernel.first().text(Row.SHAPES));
            writeStrings("origins", kernel.origins());
            json.writeStringField("status", comparison.status().name().toLowerCase(Locale.ROOT));
            writeNumber("timeBefore", comparison.microsecondsBefore());
            writeNumber("change", comparison.changeMicroseconds());
            if (comparison.status() != Comparison.Status.GONE) {
                writeMeasures(kernel, counters);
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeMeasures(Kernel kernel, List<String> counters) throws IOException {
        writeNumber("count", kernel.calls().size());
        writeNumber("time", kernel.microseconds());
        writeNumber("gflops", kernel.gigaflopsPerSecond());
        writeNumber("gbs", kernel.gigabytesPerSecond());
        writeNumber("roofline", kernel.rooflineShare());
        writeNumber("lost", kernel.lostMicroseconds());
        json.writeObjectFieldStart("counters");
        for (String counter : counters) {
            writeNumber(counter, kernel.merged(counter));
        }
        json.writeEndObject();
    }

    private void writeCalls(WorkerRecorder workers) throws IOException {
        Map<List<String>, Integer> indices = new HashMap<>();
        profile.kernels().forEach(kernel -> indices.put(Kernel.identity(kernel.first()), indices.size()));
        Iterator<WorkerRecorder.Launch> launches = workers.launches().iterator();
        json.writeArrayFieldStart("calls");
        for (Row call : profile.calls()) {
            if (Double.isNaN(call.number(Row.START))) {
                continue;
            }
            String origins = call.text(Row.ORIGINS);
            json.writeStartObject();
            json.writeObjectField("kernel", indices.get(Kernel.identity(call)));
            json.writeStringField("label", origins.isEmpty() ? call.text(Row.NAME) : Labels.of(List.of(origins)));
            writeNumber("start", call.number(Row.START));
            writeNumber("time", call.number(Row.DURATION));
            writeNumber("liveBytes", call.number(Row.LIVE_BYTES));
            json.writeArrayFieldStart("workers");
            if (call.isKernel() && launches.hasNext()) {
                writeWorkers(launches.next(), call.number(Row.START));
            }
            json.writeEndArray();
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeWorkers(WorkerRecorder.Launch launch, double startMicroseconds) throws IOException {
        for (Span span : launch.job().workerSpans()) {
            json.writeStartObject();
            json.writeStringField("thread", span.thread());
            writeNumber("start", startMicroseconds + (double) (span.startNanos() - launch.beginNanos()) / 1e3);
            writeNumber("time", (double) (span.endNanos() - span.startNanos()) / 1e3);
            json.writeEndObject();
        }
    }

    private void writeHolders() throws IOException {
        json.writeArrayFieldStart("holders");
        for (Profile.Holder holder : profile.peakHolders()) {
            json.writeStartObject();
            writeNumber("bytes", holder.bytes());
            json.writeStringField("type", holder.type());
            json.writeStringField("label", holder.label());
            json.writeStringField("origin", holder.origin());
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    /** Leaves out a number that is missing. */
    private void writeNumber(String name, double value) throws IOException {
        if (Double.isFinite(value)) {
            json.writeNumberField(name, value);
        }
    }

    private void writeStrings(String name, List<String> values) throws IOException {
        json.writeFieldName(name);
        json.writeArray(values.toArray(String[]::new), 0, values.size());
    }
}
