package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Whatever the command does with a model, a program can do through the library's API. */
class LibraryUseTest {
    /** The two helpers for the command's own files, which it shares with the library that it is always shipped with. */
    private static final Set<String> SHARED = Set.of("dev.weft.io.AtomicFile", "dev.weft.io.FileErrors");

    private static List<String> find(String pattern, Path file) throws IOException {
        return Pattern.compile(pattern)
                .matcher(Files.readString(file))
                .results()
                .map(found -> found.group(1))
                .toList();
    }

    @Test
    void theCommandUsesOnlyExportedPackages() throws IOException {
        Set<String> exported = new TreeSet<>();
        for (String module : List.of("core", "text")) {
            exported.addAll(find("exports ([\\w.]+);", Path.of("..", module, "src/main/java/module-info.java")));
        }
        // In the sources, since a constant leaves no trace in a class file.
        Set<String> used = new TreeSet<>();
        try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                used.addAll(find("(dev\\.weft(?!\\.cli\\b)(?:\\.[a-z]\\w*)*\\.[A-Z]\\w*)", file));
            }
        }
        assertThat(used).contains("dev.weft.Model");
        used.removeIf(type -> exported.contains(type.substring(0, type.lastIndexOf('.'))));
        assertThat(used).isSubsetOf(SHARED);
    }
}
