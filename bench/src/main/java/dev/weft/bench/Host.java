package dev.weft.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What Linux's /proc tells of the machine and of a process. Elsewhere the answers are blank. */
final class Host {
    private static final Path PROC = Path.of("/proc");
    private static final long BLIND_WAIT_MILLIS = 200;
    private static final long LONGEST_WAIT_NANOS = 10_000_000_000L;

    private Host() {}

    static String describe() {
        return field(PROC.resolve("cpuinfo"), "model name").orElse(System.getProperty("os.arch")) + ", "
                + Runtime.getRuntime().availableProcessors() + " CPUs; " + System.getProperty("java.vm.name") + " "
                + Runtime.version();
    }

    /** The most memory that the process has had resident so far, or NaN. */
    static double peakResidentBytes(long pid) {
        return field(PROC.resolve(pid + "/status"), "VmHWM")
                .map(kilobytes -> 1024 * Double.parseDouble(kilobytes.replace("kB", "")))
                .orElse(Double.NaN);
    }

    /** The processor time of this process's living threads but the caller and the JIT's, or NaN. */
    static double otherThreadsSeconds() {
        try (Stream<Path> threads = Files.list(PROC.resolve("self/task"))) {
            Path caller = PROC.resolve("thread-self").toRealPath().getFileName();
            return threads.filter(thread -> !thread.getFileName().equals(caller))
                    .filter(thread ->
                            lines(thread.resolve("comm")).stream().noneMatch(name -> name.contains("CompilerThre")))
                    .flatMap(thread -> lines(thread.resolve("schedstat")).stream())
                    .mapToDouble(line -> Double.parseDouble(line.substring(0, line.indexOf(' '))) / 1e9)
                    .sum();
        } catch (IOException | UncheckedIOException _) {
            return Double.NaN;
        }
    }

    /** Waits until no other thread of the process wants a core: idle workers spin for a while, and so does the JIT. */
    static void awaitIdle(long pid) throws InterruptedException {
        Path threads = PROC.resolve(pid + "/task");
        if (!Files.isDirectory(threads)) {
            Thread.sleep(BLIND_WAIT_MILLIS);
            return;
        }
        long start = System.nanoTime();
        while (isAnyRunning(threads)) {
            if (System.nanoTime() - start > LONGEST_WAIT_NANOS) {
                throw new IllegalStateException("process " + pid + " stays busy between runs, which spoils the race");
            }
            Thread.sleep(2);
        }
    }

    private static boolean isAnyRunning(Path threads) {
        try (Stream<Path> each = Files.list(threads)) {
            // The state follows the thread's name, which is in brackets and may hold any character.
            Path own = Files.readSymbolicLink(PROC.resolve("thread-self"));
            return each.filter(thread -> !thread.endsWith(own))
                    .flatMap(thread -> lines(thread.resolve("stat")).stream())
                    .anyMatch(stat -> stat.startsWith(") R", stat.lastIndexOf(')')));
        } catch (IOException | UncheckedIOException _) {
            return false;
        }
    }

    private static Optional<String> field(Path file, String name) {
        return lines(file).stream()
                .filter(line -> line.startsWith(name))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst();
    }

    private static List<String> lines(Path file) {
        try {
            return Files.readAllLines(file);
        } catch (IOException _) {
            // Another system, or a thread that has just ended.
            return List.of();
        }
    }
}
