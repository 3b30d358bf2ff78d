package dev.weft.tune;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.ByteOrderMark;
import dev.weft.io.FileErrors;
import dev.weft.schedule.ScheduleHints;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The text of a tuning cache: a heading with the version, a line for each candidate, and a last line. */
final class CacheFile {
    private static final int VERSION = 1;
    private static final String HEADING = "weft tuning cache ";
    private static final String END = "end";
    private static final int LARGEST_BYTES = 64 << 20;
    private static final Pattern HEAD = Pattern.compile(HEADING + "(\\d{1,9})");
    private static final int FIELDS = 8;

    /** @param parameters as text, since another release may have others */
    record Line(Platform platform, KernelKey key, long nanoseconds, String parameters) {}

    private CacheFile() {}

    /** A file that is missing or empty has no lines. */
    static List<Line> read(Path file) {
        if (!Files.exists(file)) {
            return List.of();
        }
        FileErrors.requireFile(file);
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_BYTES);
            if (in.read() >= 0) {
                throw new WeftException(file + ": a tuning cache may have " + (LARGEST_BYTES >> 20) + " MiB at most");
            }
            List<String> text = ByteOrderMark.strip(new String(bytes, StandardCharsets.UTF_8))
                    .strip()
                    .lines()
                    .toList();
            return text.isEmpty() ? List.of() : parse(file, text);
        } catch (IOException failure) {
            throw FileErrors.of(file, failure);
        }
    }

    private static List<Line> parse(Path file, List<String> text) {
        Matcher heading = HEAD.matcher(text.getFirst());
        if (!heading.matches()) {
            throw new WeftException(file + ": not a tuning cache");
        }
        if (Integer.parseInt(heading.group(1)) != VERSION) {
            throw new WeftException(file + ": the tuning cache has version " + heading.group(1)
                    + ", and this release of Weft reads only version " + VERSION);
        }
        if (!text.getLast().equals(END)) {
            throw damaged(file, text.size(), "it is cut short");
        }
        List<Line> lines = new ArrayList<>();
        for (String line : text.subList(1, text.size() - 1)) {
            try {
                lines.add(parse(line.split("\t", -1)));
            } catch (NumberFormatException fault) {
                throw damaged(file, lines.size() + 2, "a number is malformed");
            } catch (WeftException fault) {
                throw damaged(file, lines.size() + 2, String.valueOf(fault.getMessage()));
            }
        }
        return lines;
    }

    private static Line parse(String[] fields) {
        if (fields.length != FIELDS) {
            throw new WeftException("expected " + FIELDS + " fields between tabs, but found " + fields.length);
        }
        Platform platform = new Platform(fields[0], fields[1], Integer.parseInt(fields[2]), fields[3]);
        if (platform.compiler().equals(Platform.COMPILER)) {
            ScheduleHints.parse(fields[7]);
        }
        List<Long> sizes = fields[5].isEmpty()
                ? List.of()
                : Arrays.stream(fields[5].split(",", -1)).map(Long::valueOf).toList();
        return new Line(platform, new KernelKey(fields[4], sizes), Long.parseLong(fields[6]), fields[7]);
    }

    private static WeftException damaged(Path file, int line, String problem) {
        return new WeftException(file + ":" + line + ": the tuning cache is damaged: " + problem);
    }

    static void write(Path file, List<Line> lines) {
        StringBuilder text = new StringBuilder(HEADING + VERSION + "\n");
        for (Line line : lines) {
            Platform platform = line.platform();
            text.append(String.join(
                            "\t",
                            platform.processor(),
                            platform.target(),
                            Integer.toString(platform.threads()),
                            platform.compiler(),
                            line.key().form(),
                            line.key().sizes().stream().map(String::valueOf).collect(Collectors.joining(",")),
                            Long.toString(line.nanoseconds()),
                            line.parameters()))
                    .append('\n');
        }
        byte[] bytes = text.append(END).append('\n').toString().getBytes(StandardCharsets.UTF_8);
        try {
            AtomicFile.write(file, out -> out.write(bytes));
        } catch (IOException failure) {
            throw FileErrors.unwritable(file, failure);
        }
    }
}
