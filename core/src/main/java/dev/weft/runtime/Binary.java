package dev.weft.runtime;

import dev.weft.schedule.Plan;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A plan with its generated code. Equal routines share one. */
sealed interface Binary permits HostCode, DeviceCode {
    /** The name of what runs it. */
    String target();

    Plan plan();

    /** The code of each of the plan's packings. */
    List<HostCode> packers();

    /** Frees the code, without keeping this object reachable. */
    Runnable closer();

    /** Room for the plan's buffers. Those that the kernel does not touch may stay as they are. */
    default MemorySegment[] emptyBuffers() {
        MemorySegment[] buffers = new MemorySegment[plan().kernel().bufferCount()];
        Arrays.fill(buffers, MemorySegment.NULL);
        return buffers;
    }

    /** The same with these tensors in their places. */
    default MemorySegment[] buffersOf(@Nullable Tensor[] tensors) {
        MemorySegment[] buffers = emptyBuffers();
        for (int buffer = 0; buffer < buffers.length; buffer++) {
            Tensor tensor = tensors[buffer];
            buffers[buffer] = tensor == null ? buffers[buffer] : tensor.data();
        }
        return buffers;
    }
}
