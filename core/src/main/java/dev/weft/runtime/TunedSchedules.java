package dev.weft.runtime;

import dev.weft.fuse.Routine;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tune.KernelKey;
import dev.weft.tune.Platform;
import dev.weft.tune.SavedHint;
import dev.weft.tune.TuningCache;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where an engine finds tuned parameters: in its cache, or else among the hints of a saved executable. Thread-safe. */
public final class TunedSchedules {
    private final Supplier<String> target;
    private final int threads;
    private final @Nullable String gpu;
    private final List<SavedHint> saved = new ArrayList<>();
    private TuningCache cache = new TuningCache(null);
    private @Nullable Platform platform;

    /** @param gpu the name of the one that runs the kernels, if any does */
    TunedSchedules(Supplier<String> target, int threads, @Nullable String gpu) {
        this.gpu = gpu;
        this.target = target;
        this.threads = gpu == null ? threads : 1;
    }

    /** Before anything is compiled. */
    public synchronized void open(@Nullable Path file) {
        cache = new TuningCache(file);
    }

    public synchronized TuningCache cache() {
        return cache;
    }

    public synchronized Platform platform() {
        if (platform == null) {
            platform = gpu == null ? Platform.here(target.get(), threads) : Platform.ofGpu(gpu, target.get());
            cache.warnIfForeign(platform);
        }
        return platform;
    }

    /** Takes the hints of an executable that is being loaded. */
    public synchronized void adopt(List<SavedHint> hints) {
        for (SavedHint hint : hints) {
            if (saved.stream().noneMatch(known -> serves(known, hint.target(), hint.key()))) {
                saved.add(hint);
            }
        }
    }

    /** What an executable should keep: all that was adopted, and what compiled kernels took from the cache. */
    public synchronized List<SavedHint> toSave() {
        return saved.stream()
                .filter(hint -> !hint.hints().isDefault())
                .sorted(Comparator.comparing(SavedHint::toString))
                .toList();
    }

    /** Hints that were given with the program come before tuned ones. */
    ScheduleHints hintsFor(Routine routine, ScheduleHints given) {
        return given.isDefault() ? of(routine) : given;
    }

    synchronized ScheduleHints of(Routine routine) {
        if ((cache.isEmpty() && saved.isEmpty()) || routine.primitive() != null) {
            return ScheduleHints.DEFAULT;
        }
        KernelKey key = KernelKey.of(List.of(routine));
        String name = target.get();
        for (ScheduleHints hints : cache.find(platform(), key)) {
            // A def of one kernel has that kernel's key, and may have been best off as several.
            if (hints.chain()) {
                saved.removeIf(hint -> serves(hint, name, key));
                saved.add(new SavedHint(name, threads, key, hints));
                return hints;
            }
        }
        for (SavedHint hint : saved) {
            if (serves(hint, name, key) && hint.threads() >= threads) {
                return hint.hints();
            }
        }
        return ScheduleHints.DEFAULT;
    }

    private static boolean serves(SavedHint hint, String target, KernelKey key) {
        return hint.target().equals(target) && hint.key().equals(key);
    }
}
