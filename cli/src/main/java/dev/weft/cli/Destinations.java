package dev.weft.cli;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Checks where a command will write before its work begins, so that the work does not end at a misspelt folder. */
final class Destinations {
    private Destinations() {}

    static void makeFolder(Path folder) {
        try {
            Files.createDirectories(folder);
        } catch (IOException e) {
            throw FileErrors.unwritable(folder, e);
        }
    }

    /** Makes a file where {@link AtomicFile} will, since permissions do not tell of every refusal. */
    static void requireWritable(Path file) {
        boolean replaces = Files.exists(file);
        if (replaces && !Files.isRegularFile(file)) {
            throw FileErrors.unwritable(file, new WeftException(FileErrors.whyNoFile(file)));
        }
        try {
            Path folder = (replaces ? file.toRealPath() : file.toAbsolutePath()).resolveSibling("");
            Files.delete(Files.createTempFile(folder, AtomicFile.TEMPORARY_PREFIX, ""));
        } catch (IOException e) {
            throw FileErrors.unwritable(file, e);
        }
    }
}
