package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.testdata.TestFolder;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** ONNX's own node tests: all pass, but for a few that must fail in a known way. */
@Tag("large")
class ConformanceTest {
    private static final int TESTS = 1476;

    private static final List<String> KNOWN_FAILURES = List.of(
            // The JDK has no reader for these.
            "test_image_decoder_decode_(jpeg2k|pnm|webp)_rgb: .* its format is not supported .*",
            // The expected values are one draw of another generator.
            "test_bernoulli\\w*: .* of 10 elements differ; .* expected [01].0, but got [01].0",
            // Where the exact result is 0, the expected one is rounding noise above the absolute tolerance.
            "test_dft_inverse(_opset19)?: .* 10 of 200 elements differ; .* expected 1.9073487E-7, but got 0.0");

    @TempDir
    static Path folder;

    @BeforeAll
    static void unpack() throws IOException {
        Path archive = Path.of(System.getProperty("weft.shared", ""), "onnx-tests", "node.zip");
        assumeTrue(Files.exists(archive), "needs onnx-tests/node.zip under -Dweft.shared");
        try (FileSystem zip = FileSystems.newFileSystem(archive);
                Stream<Path> entries = Files.walk(zip.getPath("/"))) {
            for (Path entry : entries.filter(Files::isRegularFile).toList()) {
                Path copy = folder.resolve(entry.toString().substring(1));
                Files.createDirectories(copy.getParent());
                Files.copy(entry, copy);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "jvm"})
    void everyNodeTestPassesOrFailsAsKnown(String target) {
        check(target, List.of(folder), TESTS);
    }

    /** Building the kernels of all takes minutes, so {@code -Dweft.node.step=N} takes every Nth. */
    @Test
    @EnabledIfSystemProperty(
            named = "weft.node.gpu",
            matches = ".+",
            disabledReason = "-Dweft.node.gpu names no target")
    void theSameHoldsOnAGpu() {
        List<Path> all = TestFolder.find(folder);
        assertThat(all).hasSize(TESTS);
        int step = Integer.getInteger("weft.node.step", 1);
        List<Path> sample = IntStream.range(0, TESTS)
                .filter(i -> i % step == 0)
                .mapToObj(all::get)
                .toList();
        check(System.getProperty("weft.node.gpu"), sample, sample.size());
    }

    private static void check(String target, List<Path> folders, int count) {
        List<String> verdicts = Outcome.weft(Stream.concat(Stream.of("check", "--target", target), folders.stream())
                        .toArray())
                .out()
                .lines()
                .filter(line -> line.startsWith("PASS ") || line.startsWith("FAIL "))
                .toList();
        assertThat(verdicts.size()).isEqualTo(count);
        String expected = "PASS .*|FAIL (" + String.join("|", KNOWN_FAILURES) + ")";
        assertThat(verdicts.stream().filter(verdict -> !verdict.matches(expected)))
                .isEmpty();
    }
}
