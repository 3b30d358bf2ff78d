package dev.weft.target.gpu;

import dev.weft.kernel.Kernel;
import java.util.ArrayList;
import java.util.List;

/**
 * How a rendered kernel is called. Its function is {@link #ENTRY}, and its parameters are some buffers followed by some
 * 64-bit integers:
 *
 * <ol>
 *   <li>the kernel's buffers, the scratch buffer and the fault buffer;
 *   <li>the byte offset of the data in each of the kernel's buffers, that in the scratch buffer, the kernel's sizes, and
 *       a number that identifies the launch, which is not negative.
 * </ol>
 *
 * A buffer that is empty or unused may be any buffer. An offset is a multiple of its element's size. Shared memory is
 * declared in the source.
 *
 * <p>The fault buffer is three int64 values, which start as zeros. The first check to fail leaves in them its status, its
 * detail and its launch's number.
 */
public final class Convention {
    public static final String ENTRY = "weft";

    public static final int FAULT_STATUS = 0;
    public static final int FAULT_DETAIL = 1;
    public static final int FAULT_LAUNCH = 2;
    public static final int FAULT_BYTES = 3 * Long.BYTES;

    private Convention() {}

    static long parameterBytes(int bufferCount, int sizeCount) {
        return Long.BYTES * (2L * (bufferCount + 1) + sizeCount + 2);
    }

    /** The parameters that are buffers. */
    public static <B> List<B> buffers(List<B> buffers, B scratch, B fault) {
        List<B> all = new ArrayList<>(buffers);
        all.add(scratch);
        all.add(fault);
        return all;
    }

    /** The parameters that follow the buffers. Entries beyond the kernel's counts are ignored. */
    public static long[] numbers(
            Kernel kernel, long[] offsetBytes, long scratchOffsetBytes, long[] sizes, long launch) {
        int buffers = kernel.bufferCount();
        long[] numbers = new long[buffers + kernel.sizeCount() + 2];
        System.arraycopy(offsetBytes, 0, numbers, 0, buffers);
        numbers[buffers] = scratchOffsetBytes;
        System.arraycopy(sizes, 0, numbers, buffers + 1, kernel.sizeCount());
        numbers[numbers.length - 1] = launch;
        return numbers;
    }
}
