package dev.weft.cli.profile;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Region;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A sink of the profiler callback that keeps the regions and kernels of its last few training batches. */
public final class BatchRecorder implements ExecutionObserver {
    static final int KERNEL = -1;

    private static final int KEPT_BATCHES = 15;

    /** A region at some depth in its batch, or a kernel in the colour of the region that holds it. */
    record Slice(@Nullable Job job, Region region, int depth, long startNanos, long endNanos) {
        /** Empty for a job that is no kernel. A job's metrics are made when first read, so that waits until now. */
        String name() {
            return job == null ? region.name() : new Row(job.metrics()).text(Row.OPERATORS);
        }
    }

    private final Deque<Long> starts = new ArrayDeque<>();
    private final Deque<Region> open = new ArrayDeque<>();
    private final Deque<List<Slice>> batches = new ArrayDeque<>();
    private final List<Slice> slices = new ArrayList<>();
    private long jobStartNanos;

    public BatchRecorder() {}

    @Override
    public Type type() {
        return Type.TRACING;
    }

    @Override
    public void handleRegionBegin(Region region) {
        if (!open.isEmpty()
                || (region.name().startsWith("batch ") && !region.name().startsWith("batch eval "))) {
            open.push(region);
            starts.push(System.nanoTime());
        }
    }

    @Override
    public void handleRegionEnd(Region region) {
        if (open.isEmpty()) {
            return;
        }
        slices.add(new Slice(null, open.pop(), open.size(), starts.pop(), System.nanoTime()));
        if (open.isEmpty()) {
            batches.addLast(List.copyOf(slices.reversed()));
            slices.clear();
            if (batches.size() > KEPT_BATCHES) {
                batches.removeFirst();
            }
        }
    }

    @Override
    public void handleJobBegin(Job job) {
        jobStartNanos = System.nanoTime();
    }

    @Override
    public void handleJobEnd(Job job) {
        if (!open.isEmpty()) {
            slices.add(new Slice(job, open.getFirst(), KERNEL, jobStartNanos, System.nanoTime()));
        }
    }

    /** The batch of median length, itself first, or nothing. */
    List<Slice> typical() {
        return batches.stream()
                .sorted(Comparator.comparingLong(batch -> batch.getFirst().endNanos - batch.getFirst().startNanos))
                .skip(Math.max(0, batches.size() - 1) / 2)
                .findFirst()
                .orElse(List.of())
                .stream()
                .filter(slice -> !slice.name().isEmpty())
                .toList();
    }
}
