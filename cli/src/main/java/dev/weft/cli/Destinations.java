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

    static void requireWritable(Path file) {
        try {
            AtomicFile.rehearse(file);
        } catch (IOException | WeftException e) {
            throw FileErrors.unwritable(file, e);
        }
    }
}
