package dev.weft.tune;

import dev.weft.WeftException;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tune.CacheFile.Line;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The best candidates of each kernel on each platform, kept in a file if there is one. Thread-safe. */
public final class TuningCache {
    private static final int KEPT = 10;

    /** Two models of one process may save to one file. */
    private static final Object SAVING = new Object();

    private final @Nullable Path file;
    private volatile List<Line> lines;

    public TuningCache(@Nullable Path file) {
        this.file = file;
        this.lines = file == null ? List.of() : CacheFile.read(file);
    }

    public boolean isEmpty() {
        return lines.isEmpty();
    }

    /** A cache from another machine, release or number of threads would otherwise do nothing, unnoticed. */
    public void warnIfForeign(Platform platform) {
        List<Line> known = lines;
        if (!known.isEmpty() && known.stream().noneMatch(line -> line.platform().equals(platform))) {
            System.getLogger("dev.weft")
                    .log(
                            System.Logger.Level.WARNING,
                            file + " has nothing yet for " + platform + "; it was last tuned for "
                                    + known.getLast().platform());
        }
    }

    /** Those of this kernel, or else of the nearest with other sizes, best first. */
    public List<ScheduleHints> find(Platform platform, KernelKey key) {
        List<Line> nearest = new ArrayList<>();
        double least = Double.MAX_VALUE;
        for (Line line : lines) {
            double distance = line.platform().equals(platform) ? line.key().distanceTo(key) : Double.POSITIVE_INFINITY;
            if (distance < least) {
                least = distance;
                nearest.clear();
                nearest.add(line);
            } else if (distance == least && line.key().equals(nearest.getFirst().key())) {
                nearest.add(line);
            }
        }
        return nearest.stream()
                .limit(KEPT)
                .map(line -> ScheduleHints.parse(line.parameters()))
                .toList();
    }

    /** Fails now if {@link #save} could not work, so that no search is lost. */
    public void requireWritable() {
        if (file != null) {
            CacheFile.read(file);
            Path folder = file.toAbsolutePath().getParent();
            if (folder == null || !Files.isDirectory(folder) || !Files.isWritable(folder)) {
                throw new WeftException(file + ": cannot be written: its folder is missing or read-only");
            }
        }
    }

    /** Replaces these kernels' candidates. The file is read again first, since another process may have added to it. */
    public void save(Platform platform, Map<KernelKey, List<Measured>> rankings) {
        // A pending interrupt would close the file's channel.
        boolean interrupted = Thread.interrupted();
        try {
            synchronized (SAVING) {
                List<Line> merged = new ArrayList<>(file == null ? lines : CacheFile.read(file));
                merged.removeIf(line -> line.platform().equals(platform) && rankings.containsKey(line.key()));
                rankings.forEach((key, ranking) -> ranking.stream()
                        .limit(KEPT)
                        .forEach(candidate -> merged.add(new Line(
                                platform,
                                key,
                                candidate.nanoseconds(),
                                candidate.hints().toString()))));
                lines = List.copyOf(merged);
                if (file != null) {
                    CacheFile.write(file, merged);
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
