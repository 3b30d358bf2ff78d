package dev.weft.springai;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The adapter neither brings a native library nor needs one. */
class NothingNativeTest {
    private static final Pattern NATIVE = Pattern.compile(".*\\.(so(\\.[0-9]+)*|dll|dylib|jnilib)");
    private static final List<String> TEST_CLASS_PATH = entries(System.getProperty("java.class.path"));

    @Test
    void noDependencyHoldsNativeCode() throws IOException {
        assertThat(entries(Files.readString(Path.of("target/libraries.txt"))))
                .anyMatch(entry -> entry.contains("protobuf"))
                .anyMatch(entry -> entry.contains("spring-ai-model"))
                .noneMatch(NothingNativeTest::holdsNativeCode);
        assertThat(TEST_CLASS_PATH).as("the peer's would be found").anyMatch(NothingNativeTest::holdsNativeCode);
    }

    @Test
    @Tag("large")
    void theExampleRunsWithoutThePeersNativeCode(@TempDir Path folder) throws Exception {
        String classPath = TEST_CLASS_PATH.stream()
                .filter(entry -> !holdsNativeCode(entry))
                .collect(Collectors.joining(File.pathSeparator));
        Path output = folder.resolve("output.txt");
        Process example = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        classPath,
                        "examples/SpringAiSearch.java")
                .directory(new File(".."))
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            assertThat(example.waitFor(2, TimeUnit.MINUTES)).as("it ends").isTrue();
        } finally {
            example.destroyForcibly();
        }
        assertThat(Files.readAllLines(output))
                .endsWith("Can I get my money back?", "Unopened items are refunded for thirty days after delivery.");
        assertThat(example.exitValue()).isZero();
    }

    private static List<String> entries(String classPath) {
        return Stream.of(classPath.strip().split(File.pathSeparator))
                .filter(entry -> Files.exists(Path.of(entry)))
                .toList();
    }

    private static boolean holdsNativeCode(String entry) {
        Path path = Path.of(entry);
        try (FileSystem jar = Files.isDirectory(path) ? null : FileSystems.newFileSystem(path);
                Stream<Path> files = Files.walk(jar == null ? path : jar.getPath("/"))) {
            return files.anyMatch(file -> NATIVE.matcher(file.toString()).matches());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
