package dev.weft.cli;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * What the process holds at one moment. What only Linux tells is 0 elsewhere.
 *
 * @param committedBytes the heap that the JVM has taken from the system
 * @param liveBytes the heap that survives a collection
 * @param codeBytes pages of generated machine code
 */
record Footprint(long residentBytes, long committedBytes, long liveBytes, long codeBytes, long threads, long files) {
    static final String HEADING = "  resident  live heap       code  threads  files";

    private static final Path PROCESS = Path.of("/proc/self");

    /** The JIT, and caches that fill, move each of these by less. */
    private static final long ALLOWED_HEAP_BYTES = 8 << 20;

    private static final long ALLOWED_CODE_BYTES = 2 << 20;
    private static final long ALLOWED_COUNT = 8;

    static boolean seesResidentMemory() {
        return Files.exists(PROCESS.resolve("status"));
    }

    /** Resident memory is read first, with whatever waits for the collection that the rest needs. */
    static Footprint measure() throws IOException {
        long residentBytes = 0;
        for (String line : lines("status")) {
            residentBytes += line.startsWith("VmRSS:") ? 1024 * Long.parseLong(line.replaceAll("\\D", "")) : 0;
        }
        Runtime runtime = Runtime.getRuntime();
        long committedBytes = runtime.totalMemory();
        System.gc();
        return new Footprint(
                residentBytes,
                committedBytes,
                runtime.totalMemory() - runtime.freeMemory(),
                countCodeBytes(),
                ManagementFactory.getThreadMXBean().getThreadCount(),
                countFiles());
    }

    /** The JIT's own pages are writable too, and a library's have a file. */
    private static long countCodeBytes() throws IOException {
        long bytes = 0;
        for (String line : lines("maps")) {
            if (line.contains(" r-xp ") && line.strip().endsWith(" 0")) {
                String[] fields = line.split("[ -]", 3);
                bytes += Long.parseUnsignedLong(fields[1], 16) - Long.parseUnsignedLong(fields[0], 16);
            }
        }
        return bytes;
    }

    private static long countFiles() throws IOException {
        try (Stream<Path> files = seesResidentMemory() ? Files.list(PROCESS.resolve("fd")) : Stream.empty()) {
            return files.count();
        }
    }

    private static List<String> lines(String name) throws IOException {
        return seesResidentMemory()
                ? Files.readAllLines(PROCESS.resolve(name), StandardCharsets.ISO_8859_1)
                : List.of();
    }

    /** What has grown from the second quarter of a series to its last, in words. The first is for warming up. */
    static List<String> growth(List<Footprint> series, long allowedResidentBytes) {
        List<String> found = new ArrayList<>();
        // The JVM may enlarge a heap that holds no more than before.
        long resident = rise(series, Footprint::residentBytes) - Math.max(0, rise(series, Footprint::committedBytes));
        if (resident > allowedResidentBytes) {
            found.add("resident memory grew by " + mebibytes(resident));
        }
        if (rise(series, Footprint::liveBytes) > ALLOWED_HEAP_BYTES) {
            found.add("the live heap grew by " + mebibytes(rise(series, Footprint::liveBytes)));
        }
        if (rise(series, Footprint::codeBytes) > ALLOWED_CODE_BYTES) {
            found.add("machine code grew by " + mebibytes(rise(series, Footprint::codeBytes)));
        }
        if (rise(series, Footprint::threads) > ALLOWED_COUNT) {
            found.add("threads grew by " + rise(series, Footprint::threads));
        }
        if (rise(series, Footprint::files) > ALLOWED_COUNT) {
            found.add("open files grew by " + rise(series, Footprint::files));
        }
        return found;
    }

    private static long rise(List<Footprint> series, ToLongFunction<Footprint> quantity) {
        int quarter = series.size() / 4;
        return median(series.subList(3 * quarter, series.size()), quantity)
                - median(series.subList(quarter, 2 * quarter), quantity);
    }

    private static long median(List<Footprint> part, ToLongFunction<Footprint> quantity) {
        return part.stream().mapToLong(quantity).sorted().toArray()[part.size() / 2];
    }

    /** Under {@link #HEADING}. */
    String asRow() {
        return String.format(
                Locale.ROOT,
                "%10s %10s %10s %8d %6d",
                mebibytes(residentBytes),
                mebibytes(liveBytes),
                mebibytes(codeBytes),
                threads,
                files);
    }

    private static String mebibytes(long bytes) {
        return String.format(Locale.ROOT, "%.1f MiB", bytes / 1048576.0);
    }
}
