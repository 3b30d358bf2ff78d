package dev.weft.cli;

import dev.weft.WeftException;
import dev.weft.io.FileErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The folder of {@code --trace}. A tracer only warns of a file that it cannot write, but a command must then fail. */
final class TraceFolder {
    private static final List<String> FILES = List.of("trace.json", "trace.chrome.json", "trace.table.md");

    final Path path;

    private final Map<Path, String> versionsBefore = new LinkedHashMap<>();

    /** Makes the folder, and refuses one that cannot take a trace. */
    TraceFolder(Path path) {
        this.path = path;
        try {
            Files.createDirectories(path);
        } catch (IOException e) {
            throw FileErrors.unwritable(path, e);
        }
        for (String name : FILES) {
            Path file = path.resolve(name);
            Destinations.requireWritable(file);
            versionsBefore.put(file, version(file));
        }
    }

    /** For when the tracer has closed. Its warning has the cause, such as a full disk. */
    void requireWritten() {
        versionsBefore.forEach((file, before) -> {
            if (!Files.isRegularFile(file) || version(file).equals(before)) {
                throw new WeftException(file + ": the trace was not written");
            }
        });
    }

    /** A file is replaced by renaming another, so its key changes, on a system that has keys. */
    private static String version(Path file) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return attributes.fileKey() + " " + attributes.lastModifiedTime();
        } catch (IOException _) {
            return "none";
        }
    }
}
