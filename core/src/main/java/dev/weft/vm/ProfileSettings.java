package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.profile.MetricCollector;
import java.util.List;

/** How a {@link ProfilingVirtualMachine} measures. Immutable. */
public final class ProfileSettings {
    final int warmUpRuns;
    final List<MetricCollector> collectors;
    final boolean showAllocations;

    private ProfileSettings(int warmUpRuns, List<MetricCollector> collectors, boolean showAllocations) {
        this.warmUpRuns = warmUpRuns;
        this.collectors = collectors;
        this.showAllocations = showAllocations;
    }

    /** One warm-up run, no collectors, and no rows for allocations. */
    public static ProfileSettings defaults() {
        return new ProfileSettings(1, List.of(), false);
    }

    /** How many unmeasured runs come before the measured one. */
    public ProfileSettings withWarmUpRuns(int count) {
        if (count < 0) {
            throw new WeftException("the number of warm-up runs cannot be " + count);
        }
        return new ProfileSettings(count, collectors, showAllocations);
    }

    /** What to measure besides time. The caller closes the collectors. */
    public ProfileSettings withCollectors(List<? extends MetricCollector> newCollectors) {
        return new ProfileSettings(warmUpRuns, List.copyOf(newCollectors), showAllocations);
    }

    /** Whether the {@code vm.builtin.alloc_*} calls get rows. */
    public ProfileSettings withAllocations(boolean shown) {
        return new ProfileSettings(warmUpRuns, collectors, shown);
    }
}
