package dev.weft.kernel;

import dev.weft.tensor.DataType;

/**
 * A position in a buffer, made by {@link Statement.Locate}. It may lie outside the buffer, as long as what is accessed
 * through it does not.
 *
 * @param value a scalar int64 whose meaning is the target's own, such as an address or a byte offset
 * @param buffer a position in the kernel's buffers, {@link #SCRATCH} or {@link #SHARED}
 * @param element the type of what is accessed, and so the unit of all offsets and strides
 */
public record Pointer(Value value, int buffer, DataType element) {
    /** The running thread's own working memory, 64-byte aligned and not cleared. It holds values of any type. */
    public static final int SCRATCH = -1;

    /** In a {@link GridKernel}, the memory that the threads of a block share: 16-byte aligned and not cleared. */
    public static final int SHARED = -2;

    @Override
    public String toString() {
        return value.toString();
    }
}
