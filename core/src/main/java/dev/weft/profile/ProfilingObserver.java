package dev.weft.profile;

import dev.weft.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * While its profiler runs, makes a row for each job with a tensor among its arguments: the callee's name, the tensors'
 * {@code Argument Shapes} and what the callee has reported. A job that has others inside it, such as a call of a
 * bytecode function, shows only its own share, so the rows never add up to more than one thread's total.
 */
public final class ProfilingObserver implements ExecutionObserver {
    private final Profiler profiler;
    private final boolean showAllocations;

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
        // A profile is often the first time that this runs, in the interpreter: no iterator, no text and no map here.
        List<@Nullable Object> arguments = job.arguments();
        int count = arguments.size();
        @Nullable Object[] typesAndShapes = null;
        for (int position = 0; position < count; position++) {
            if (arguments.get(position) instanceof Tensor tensor) {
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
}
