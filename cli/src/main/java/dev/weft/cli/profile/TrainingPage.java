package dev.weft.cli.profile;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The page of a training run. The types at the top of {@code training.js} describe its data. */
public final class TrainingPage {
    private final JsonGenerator json;

    private TrainingPage(JsonGenerator json) {
        this.json = json;
    }

    /** Replaces the file atomically. The regions are the report of the profiler callback, if the run had one. */
    public static void write(Path file, String title, Curves curves, @Nullable Report regions, BatchRecorder batches) {
        Page.write(file, "training", List.of("common.js", "timeline.js", "training.js"), json -> {
            TrainingPage page = new TrainingPage(json);
            json.writeStringField("title", title);
            page.writeCurves(curves);
            page.writeRegions(regions == null ? List.of() : regions.calls());
            page.writeBatch(batches.typical());
        });
    }

    private void writeCurves(Curves curves) throws IOException {
        json.writeFieldName("measures");
        json.writeArray(curves.measures.toArray(String[]::new), 0, curves.measures.size());
        json.writeArrayFieldStart("points");
        for (Curves.Point point :
                Stream.concat(curves.batches.stream(), curves.passes.stream()).toList()) {
            json.writeStartObject();
            json.writeStringField("kind", point.kind());
            json.writeNumberField("epoch", point.epoch());
            json.writeNumberField("step", point.step());
            json.writeArrayFieldStart("values");
            for (double sum : point.sums()) {
                json.writeObject(Double.isFinite(sum) ? sum / point.count() : null);
            }
            json.writeEndArray();
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeRegions(List<Map<String, Metric>> calls) throws IOException {
        json.writeArrayFieldStart("regions");
        for (Row row : calls.stream().map(Row::new).toList()) {
            json.writeStartObject();
            json.writeStringField("name", row.text(Row.NAME));
            json.writeStringField("colour", row.text(Row.COLOR));
            json.writeNumberField("count", row.number(Report.COUNT));
            json.writeNumberField("time", row.number(Row.INCLUSIVE));
            json.writeNumberField("own", row.number(Row.DURATION));
            json.writeNumberField("share", row.number(Report.PERCENT));
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeBatch(List<BatchRecorder.Slice> slices) throws IOException {
        json.writeArrayFieldStart("batch");
        for (BatchRecorder.Slice slice : slices) {
            json.writeStartObject();
            json.writeStringField("name", slice.name());
            json.writeStringField("colour", slice.region().colorText());
            json.writeNumberField("depth", slice.depth());
            json.writeNumberField(
                    "start", (slice.startNanos() - slices.getFirst().startNanos()) / 1e3);
            json.writeNumberField("time", (slice.endNanos() - slice.startNanos()) / 1e3);
            json.writeEndObject();
        }
        json.writeEndArray();
    }
}
