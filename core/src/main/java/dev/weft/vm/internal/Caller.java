package dev.weft.vm.internal;

import dev.weft.memory.Storage;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;

/** The invocation in which a {@link NestedFunction} runs. */
public interface Caller {
    /** Those who watch it, and should see what the function runs in turn. */
    List<ExecutionObserver> observers();

    /** Pooled bytes, not zeroed, that go back once no register leads to them. */
    Storage allocate(long bytes);

    /** Zeroed storage that may outlive the run, and counts against its memory limit until then. */
    Storage allocateResult(long bytes);

    /** As {@link Tensor#copy}, but the run may be stopped on the way. */
    Tensor copy(Tensor tensor);

    /** At least that many bytes, not zeroed, until the function returns or borrows again. */
    MemorySegment borrow(long bytes);

    /**
     * Does work whose new tensors count against the memory limit for as long as a register leads to them, also through a
     * list. The run may be stopped while a large one is made, copied or converted.
     */
    <T> T makingTensors(Supplier<T> work);
}
