package dev.weft.cli.profile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts the page's markup, style, scripts and data into one file. */
public final class ProfilePage {
    private static final Pattern SLOT = Pattern.compile("/\\*(style|data|scripts)\\*/");

    private ProfilePage() {}

    /** Replaces the file atomically. */
    public static void write(
            Path file, String title, Profile profile, @Nullable Profile baseline, WorkerRecorder workers) {
        try {
            String page = render(PageData.json(title, profile, baseline, workers));
            AtomicFile.write(file, out -> out.write(page.getBytes(UTF_8)));
        } catch (IOException | WeftException e) {
            throw new WeftException("cannot write the page " + file + ": " + FileErrors.reason(e), e);
        }
    }

    private static String render(String json) {
        Map<String, String> parts = Map.of(
                "style",
                resource("page.css"),
                // JSON has this character only inside strings. Without it, no name can end the script element.
                "data",
                json.replace("<", "\\u003c"),
                "scripts",
                Stream.of("common.js", "table.js", "timeline.js", "roofline.js", "page.js")
                        .map(ProfilePage::resource)
                        .collect(joining("\n")));
        // One pass, so that a name which looks like a slot stays as it is.
        return SLOT.matcher(resource("page.html"))
                .replaceAll(slot -> Matcher.quoteReplacement(Objects.requireNonNull(parts.get(slot.group(1)))));
    }

    private static String resource(String name) {
        try (InputStream in = Objects.requireNonNull(ProfilePage.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
