package dev.weft.profile;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.filter.FilteringParserDelegate;
import com.fasterxml.jackson.core.filter.JsonPointerBasedFilter;
import com.fasterxml.jackson.core.filter.TokenFilter;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.weft.WeftException;
import dev.weft.io.ByteOrderMark;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A report as JSON, both ways. Each metric is an object with one tag. Jackson is loaded only when this class is. */
final class ReportJson {
    private static final JsonFactory FACTORY = Json.builder()
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .enable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();

    private static final int VERSION = 1;

    private ReportJson() {}

    static String write(Report report) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = FACTORY.createGenerator(text)) {
            json.writeStartObject();
            json.writeArrayFieldStart("calls");
            for (Map<String, Metric> call : report.calls()) {
                writeRow(json, call);
            }
            json.writeEndArray();
            json.writeObjectFieldStart("device_metrics");
            for (Map.Entry<String, Map<String, Metric>> total :
                    report.deviceMetrics().entrySet()) {
                json.writeFieldName(total.getKey());
                writeRow(json, total.getValue());
            }
            json.writeEndObject();
            json.writeFieldName("configuration");
            writeRow(json, report.configuration());
            json.writeEndObject();
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return text.toString();
    }

    private static void writeRow(JsonGenerator json, Map<String, Metric> row) throws IOException {
        json.writeStartObject();
        for (Map.Entry<String, Metric> cell : row.entrySet()) {
            json.writeObjectFieldStart(cell.getKey());
            json.writeFieldName(Metrics.tag(cell.getValue()));
            switch (cell.getValue()) {
                case Metric.Duration(double microseconds) -> json.writeNumber(microseconds);
                case Metric.Percent(double percent) -> json.writeNumber(percent);
                case Metric.Count(long count) -> json.writeNumber(count);
                case Metric.Ratio(double ratio) -> json.writeNumber(ratio);
                case Metric.Text(String text) -> json.writeString(text);
            }
            json.writeEndObject();
        }
        json.writeEndObject();
    }

    /** The version stands last, and what comes before it in a later one may be anything. */
    private static void refuseLaterVersion(String text) {
        TokenFilter filter = new JsonPointerBasedFilter("/configuration/" + Report.FORMAT_VERSION + "/count");
        try (JsonParser json = new FilteringParserDelegate(
                FACTORY.createParser(text), filter, TokenFilter.Inclusion.ONLY_INCLUDE_ALL, false)) {
            if (json.nextToken() == JsonToken.VALUE_NUMBER_INT && json.getLongValue() > VERSION) {
                throw new WeftException("the report has format version " + json.getLongValue()
                        + ", and this Weft reads only version " + VERSION);
            }
        } catch (IOException malformed) {
            // Reading the whole will say where.
        }
    }

    static Report read(String marked) {
        String text = ByteOrderMark.strip(marked);
        refuseLaterVersion(text);
        try (JsonParser json = FACTORY.createParser(text)) {
            try {
                return readReport(json);
            } catch (JsonProcessingException fault) {
                JsonLocation place = fault.getLocation() != null ? fault.getLocation() : json.currentLocation();
                throw new WeftException(
                        "not a profile report: line " + place.getLineNr() + ", column " + place.getColumnNr() + ": "
                                + fault.getOriginalMessage(),
                        fault);
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    private static Report readReport(JsonParser json) throws IOException {
        List<Map<String, Metric>> calls = new ArrayList<>();
        Map<String, Map<String, Metric>> totals = new LinkedHashMap<>();
        Map<String, Metric> configuration = Map.of();
        expect(json, json.nextToken() == JsonToken.START_OBJECT, "an object");
        for (String section = json.nextFieldName(); section != null; section = json.nextFieldName()) {
            JsonToken first = json.nextToken();
            switch (section) {
                case "calls" -> {
                    expect(json, first == JsonToken.START_ARRAY, "an array of calls");
                    while (json.nextToken() != JsonToken.END_ARRAY) {
                        calls.add(readRow(json));
                    }
                }
                case "device_metrics" -> {
                    expect(json, first == JsonToken.START_OBJECT, "an object of devices");
                    for (String device = json.nextFieldName(); device != null; device = json.nextFieldName()) {
                        json.nextToken();
                        totals.put(device, readRow(json));
                    }
                }
                case "configuration" -> configuration = readRow(json);
                default -> json.skipChildren();
            }
        }
        expect(json, json.nextToken() == null, "nothing after the report");
        return new Report(calls, totals, configuration);
    }

    private static Map<String, Metric> readRow(JsonParser json) throws IOException {
        expect(json, json.currentToken() == JsonToken.START_OBJECT, "an object of metrics");
        Map<String, Metric> row = new LinkedHashMap<>();
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
            String oneTag = "'" + name + "' to be an object with exactly one tag";
            expect(
                    json,
                    json.nextToken() == JsonToken.START_OBJECT && json.nextToken() == JsonToken.FIELD_NAME,
                    oneTag);
            row.put(name, readMetric(json));
            expect(json, json.nextToken() == JsonToken.END_OBJECT, oneTag);
        }
        return row;
    }

    private static Metric readMetric(JsonParser json) throws IOException {
        String tag = json.currentName();
        return switch (tag) {
            case "microseconds" -> new Metric.Duration(readDouble(json));
            case "percent" -> new Metric.Percent(readDouble(json));
            case "ratio" -> new Metric.Ratio(readDouble(json));
            case "count" -> {
                expect(json, json.nextToken() == JsonToken.VALUE_NUMBER_INT, "a whole number");
                yield new Metric.Count(json.getLongValue());
            }
            case "string" -> {
                expect(json, json.nextToken() == JsonToken.VALUE_STRING, "a string");
                yield new Metric.Text(json.getText());
            }
            default -> throw fault(json, "the tag microseconds, percent, count, ratio or string, not '" + tag + "'");
        };
    }

    private static double readDouble(JsonParser json) throws IOException {
        if (json.nextToken() == JsonToken.VALUE_STRING
                && List.of("NaN", "Infinity", "-Infinity").contains(json.getText())) {
            return Double.parseDouble(json.getText());
        }
        expect(json, json.currentToken() != null && json.currentToken().isNumeric(), "a number");
        return json.getDoubleValue();
    }

    private static void expect(JsonParser json, boolean found, String expected) throws JsonParseException {
        if (!found) {
            throw fault(json, expected);
        }
    }

    private static JsonParseException fault(JsonParser json, String expected) {
        return new JsonParseException(json, "expected " + expected, json.currentTokenLocation());
    }
}
