package dev.weft.tune;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;

/** All that a measurement depends on besides the kernel. */
public record Platform(String processor, String target, int threads, String compiler) {
    /** The release, as in the pom. */
    static final String COMPILER = "0.1.0";

    public static Platform here(String target, int threads) {
        return of(processorName(), target, threads);
    }

    /** The host's threads do not matter to a GPU's kernels. */
    public static Platform ofGpu(String name, String target) {
        return of(name, target, 1);
    }

    private static Platform of(String processor, String target, int threads) {
        return new Platform(processor.strip().replaceAll("\\s+", " "), target, threads, COMPILER);
    }

    @Override
    public String toString() {
        return "target " + target + " with " + threads + (threads == 1 ? " thread" : " threads") + " on " + processor
                + " under Weft " + compiler;
    }

    private static String processorName() {
        String otherwise = Objects.toString(System.getenv("PROCESSOR_IDENTIFIER"), System.getProperty("os.arch"));
        try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"), StandardCharsets.ISO_8859_1)) {
            // ARM has no names, only the numbers of its parts.
            return lines.filter(line -> line.startsWith("model name") || line.startsWith("CPU part"))
                    .map(line -> line.substring(line.indexOf(':') + 1))
                    .findFirst()
                    .orElse(otherwise);
        } catch (IOException | UncheckedIOException notLinux) {
            return otherwise;
        }
    }
}
