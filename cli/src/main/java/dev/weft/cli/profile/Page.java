package dev.weft.cli.profile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts a page's markup, style, scripts and data into one file. */
final class Page {
    /** Writes the fields of the page's one JSON object. */
    interface Data {
        void writeTo(JsonGenerator json) throws IOException;
    }

    private static final Pattern SLOT = Pattern.compile("/\\*(kind|style|body|data|scripts)\\*/");

    private Page() {}

    /** Replaces the file atomically. The body is the resource {@code KIND.html}, and the scripts are resources too. */
    static void write(Path file, String kind, List<String> scripts, Data data) {
        try {
            StringWriter text = new StringWriter();
            JsonFactory factory = JsonFactory.builder()
                    .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
                    .build();
            try (JsonGenerator json = factory.createGenerator(text)) {
                json.writeStartObject();
                data.writeTo(json);
                json.writeEndObject();
            }
            String page = render(kind, scripts, text.toString());
            AtomicFile.write(file, out -> out.write(page.getBytes(UTF_8)));
        } catch (IOException | WeftException e) {
            throw FileErrors.unwritable(file, e);
        }
    }

    private static String render(String kind, List<String> scripts, String json) {
        Map<String, String> parts = Map.of(
                "kind",
                kind,
                "body",
                resource(kind + ".html"),
                "style",
                resource("page.css"),
                // JSON has this character only inside strings. Without it, no name can end the script element.
                "data",
                json.replace("<", "\\u003c"),
                "scripts",
                scripts.stream().map(Page::resource).collect(joining("\n")));
        // One pass, so that a name which looks like a slot stays as it is.
        return SLOT.matcher(resource("frame.html"))
                .replaceAll(slot -> Matcher.quoteReplacement(Objects.requireNonNull(parts.get(slot.group(1)))));
    }

    private static String resource(String name) {
        try (InputStream in = Objects.requireNonNull(Page.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
