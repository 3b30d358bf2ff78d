package dev.weft.cli.profile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Opens a page in headless Chromium, with a script that uses it and notes what it sees. */
final class Browser {
    private static final Pattern NOTE = Pattern.compile("data-note=\"([^\"=]*)=([^\"]*)\"");

    private Browser() {}

    /** Skips the test without Chromium. Returns what the script has noted, by name. */
    static Map<String, String> visit(Path page, String script) throws IOException, InterruptedException {
        Optional<Path> chromium = Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, "chromium"))
                .filter(Files::isExecutable)
                .findFirst();
        assumeTrue(chromium.isPresent(), "chromium is not on the PATH");

        // The script comes first, so that it sees every error of the page's own.
        String html = Files.readString(page)
                .replaceFirst("<style>", Matcher.quoteReplacement("<script>" + script + "</script><style>"));
        Path driven = Files.writeString(page.resolveSibling("driven.html"), html);
        Path dump = page.resolveSibling("dump.html");
        Path log = page.resolveSibling("chromium.log");
        List<String> command = new ArrayList<>(List.of(
                chromium.orElseThrow().toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--user-data-dir=" + page.resolveSibling("chromium"),
                "--window-size=1280,1000",
                "--dump-dom",
                driven.toUri().toString()));
        if (System.getProperty("user.name").equals("root")) {
            // Chromium does not start as root otherwise.
            command.add("--no-sandbox");
        }
        Process process = new ProcessBuilder(command)
                .redirectOutput(dump.toFile())
                .redirectError(log.toFile())
                .start();
        try {
            assertThat(process.waitFor(2, TimeUnit.MINUTES))
                    .as("Chromium ended")
                    .isTrue();
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
        Map<String, String> notes = new HashMap<>();
        NOTE.matcher(Files.readString(dump))
                .results()
                .forEach(note -> notes.put(note.group(1), URLDecoder.decode(note.group(2), UTF_8)));
        assertThat(notes).as(Files.readString(log)).isNotEmpty();
        return notes;
    }
}
