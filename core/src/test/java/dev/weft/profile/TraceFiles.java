package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Reads a trace's files strictly, and checks that each track is named, ordered in time and balanced. */
public final class TraceFiles {
    public record Event(String name, String track, String phase, double time, Map<?, ?> arguments) {}

    private TraceFiles() {}

    public static List<Event> events(Path directory) throws IOException {
        List<Event> events = new ArrayList<>();
        scan(directory, events::add);
        return events;
    }

    /** Gives the number of dropped events that the Chrome trace states. */
    static long scan(Path directory, Consumer<Event> consumer) throws IOException {
        Map<Object, String> tracks = new HashMap<>();
        Map<String, Deque<String>> open = new HashMap<>();
        Map<String, Double> clocks = new HashMap<>();
        try (JsonParser json = parser(directory.resolve("trace.chrome.json"))) {
            assertThat(json.nextToken()).isEqualTo(JsonToken.START_OBJECT);
            assertThat(json.nextFieldName()).isEqualTo("traceEvents");
            assertThat(json.nextToken()).isEqualTo(JsonToken.START_ARRAY);
            while (json.nextToken() != JsonToken.END_ARRAY) {
                Map<?, ?> fields = (Map<?, ?>) value(json);
                Event event = new Event(
                        (String) fields.get("name"),
                        tracks.get(fields.get("tid")),
                        (String) fields.get("ph"),
                        ((Number) fields.get("ts")).doubleValue(),
                        (Map<?, ?>) fields.get("args"));
                if (event.phase.equals("M")) {
                    tracks.put(fields.get("tid"), (String) event.arguments.get("name"));
                    continue;
                }
                if (!event.phase.equals("C")) {
                    Deque<String> stack = open.computeIfAbsent(event.track, _ -> new ArrayDeque<>());
                    Double before = clocks.put(event.track, event.time);
                    boolean pairs =
                            event.phase.equals("B") ? stack.offerFirst(event.name) : event.name.equals(stack.poll());
                    if (!pairs || event.track == null || event.time < (before == null ? 0 : before)) {
                        throw new AssertionError("out of place: " + event);
                    }
                }
                consumer.accept(event);
            }
            assertThat(open.values()).allMatch(Deque::isEmpty);
            long dropped = 0;
            if ("otherData".equals(json.nextFieldName())) {
                json.nextToken();
                dropped = (Long) ((Map<?, ?>) value(json)).get("dropped_events");
                json.nextToken();
            }
            assertThat(json.nextToken()).isNull();
            return dropped;
        }
    }

    static Map<?, ?> summary(Path directory, String... keys) throws IOException {
        try (JsonParser json = parser(directory.resolve("trace.json"))) {
            json.nextToken();
            Map<?, ?> part = (Map<?, ?>) value(json);
            assertThat(json.nextToken()).isNull();
            for (String key : keys) {
                part = (Map<?, ?>) part.get(key);
            }
            return part;
        }
    }

    static List<String> table(Path directory) throws IOException {
        return Files.readAllLines(directory.resolve("trace.table.md"));
    }

    private static JsonParser parser(Path file) throws IOException {
        return new JsonFactory().createParser(file.toFile()).enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);
    }

    private static Object value(JsonParser json) throws IOException {
        return switch (json.currentToken()) {
            case START_OBJECT -> {
                Map<String, Object> fields = new LinkedHashMap<>();
                for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
                    json.nextToken();
                    fields.put(name, value(json));
                }
                yield fields;
            }
            case VALUE_NUMBER_INT -> json.getLongValue();
            case VALUE_NUMBER_FLOAT -> json.getDoubleValue();
            default -> json.getText();
        };
    }
}
