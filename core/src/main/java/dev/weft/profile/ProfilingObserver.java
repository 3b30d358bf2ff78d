package dev.weft.profile;

import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * While its profiler runs, makes a row for each job with a tensor among its arguments: the callee's name, the tensors'
 * {@code Argument Shapes} and what the callee has reported. A job that has others inside it, such as a call of a
 * bytecode function, shows only its own share, so the rows never add up to more than one thread's total. A
 * region is a call like those of {@link Profiler#startCall}.
 */
public final class ProfilingObserver implements ExecutionObserver {
    /** HotSpot compiles a method after 256 calls, and the rest give it time to. They take a few milliseconds, once. */
    private static final int REHEARSALS = 1000;

    private final Profiler profiler;
    private final boolean showAllocations;

    static {
        // A rehearsal, so that the first profile does not measure the linking and interpreting of these hooks.
        Profiler scratch = new Profiler();
        ProfilingObserver observer = new ProfilingObserver(scratch);
        // The same kind of list as the VM gives.
        List<@Nullable Object> arguments = Arrays.<@Nullable Object>asList(Tensor.scalar(0));
        Job job = new Job(new Subgraph(0, 0, ""), 0, "", "", Collections.<@Nullable Object>unmodifiableList(arguments));
        scratch.start();
        for (int round = 0; round < REHEARSALS; round++) {
            observer.handleJobBegin(job);
            observer.handleJobEnd(job);
        }
        scratch.stop();
    }

    /** Without rows for allocations. */
    public ProfilingObserver(Profiler profiler) {
        this(profiler, false);
    }

    /** With {@code showAllocations}, the {@code vm.builtin.alloc_*} calls get rows too. */
    public ProfilingObserver(Profiler profiler, boolean showAllocations) {
        this.profiler = profiler;
        this.showAllocations = showAllocations;
    }

    @Override
    public Type type() {
        return Type.PROFILE;
    }

    @Override
    public void handleJobBegin(Job job) {
        // No text and no map is made while the clock runs.
        @Nullable Object[] arguments = job.arguments().toArray();
        int count = arguments.length;
        @Nullable Object[] typesAndShapes = null;
        for (int position = 0; position < count; position++) {
            if (arguments[position] instanceof Tensor tensor) {
                if (typesAndShapes == null) {
                    typesAndShapes = new Object[2 * count];
                }
                typesAndShapes[2 * position] = tensor.type();
                typesAndShapes[2 * position + 1] = tensor.shape();
            }
        }
        // Every tensor is in the host's memory, so the last one's device is the processor.
        if (typesAndShapes != null) {
            profiler.startJob(job, DeviceId.CPU, typesAndShapes);
        } else if (showAllocations && job.name().startsWith("vm.builtin.alloc_")) {
            profiler.startJob(job, DeviceId.CPU, new Object[0]);
        }
    }

    @Override
    public void handleJobEnd(Job job) {
        profiler.stopJob(job);
    }

    @Override
    public void handleRegionBegin(Region region) {
        profiler.startRegion(region);
    }

    @Override
    public void handleRegionEnd(Region region) {
        profiler.stopRegion(region);
    }
}
