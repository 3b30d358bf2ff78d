package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.function.DoublePredicate;
import java.util.stream.LongStream;

/** Loops over float32 and float64 tensors in place, for callbacks. */
public final class Floats {
    /** Float32 goes through an array of this length, which stays in L1 and is fast before the JIT's last tier too. */
    private static final int BLOCK = 2048;

    private Floats() {}

    public static double sumOfSquares(Tensor tensor) {
        long count = tensor.elementCount();
        if (tensor.type() != DataType.FLOAT32) {
            return LongStream.range(0, count)
                    .mapToDouble(tensor::getDouble)
                    .map(value -> value * value)
                    .sum();
        }
        float[] block = new float[BLOCK];
        // Four sums, since each addition waits for the one before it.
        double first = 0, second = 0, third = 0, fourth = 0;
        for (long start = 0; start < count; start += BLOCK) {
            int length = read(tensor, start, block);
            Arrays.fill(block, length, BLOCK, 0);
            for (int at = 0; at < length; at += 4) {
                first += (double) block[at] * block[at];
                second += (double) block[at + 1] * block[at + 1];
                third += (double) block[at + 2] * block[at + 2];
                fourth += (double) block[at + 3] * block[at + 3];
            }
        }
        return first + second + third + fourth;
    }

    public static void scale(Tensor tensor, double factor) {
        long count = tensor.elementCount();
        if (tensor.type() != DataType.FLOAT32) {
            LongStream.range(0, count).forEach(index -> set(tensor, index, tensor.getDouble(index) * factor));
            return;
        }
        float[] block = new float[BLOCK];
        float single = (float) factor;
        for (long start = 0; start < count; start += BLOCK) {
            int length = read(tensor, start, block);
            for (int at = 0; at < length; at++) {
                block[at] *= single;
            }
            MemorySegment.copy(block, 0, tensor.data(), ValueLayout.JAVA_FLOAT, start * Float.BYTES, length);
        }
    }

    private static int read(Tensor tensor, long start, float[] block) {
        int length = (int) Math.min(block.length, tensor.elementCount() - start);
        MemorySegment.copy(tensor.data(), ValueLayout.JAVA_FLOAT, start * Float.BYTES, block, 0, length);
        return length;
    }

    public static void set(Tensor tensor, long index, double value) {
        switch (tensor.type()) {
            case FLOAT32 -> tensor.data().setAtIndex(ValueLayout.JAVA_FLOAT, index, (float) value);
            case FLOAT64 -> tensor.data().setAtIndex(ValueLayout.JAVA_DOUBLE, index, value);
            default ->
                throw new WeftException("only float32 and float64 can be changed in place, not " + tensor.type());
        }
    }

    /** The flat index of the first NaN or infinity, or -1. */
    public static long firstNotFinite(Tensor tensor) {
        return firstNotFinite(tensor, _ -> true);
    }

    /** The same among those of a kind, such as {@code Double::isNaN}. */
    public static long firstNotFinite(Tensor tensor, DoublePredicate kind) {
        if (!tensor.type().isFloat() || Double.isFinite(sumOfSquares(tensor))) {
            return -1;
        }
        return LongStream.range(0, tensor.elementCount())
                .filter(index -> !Double.isFinite(tensor.getDouble(index)) && kind.test(tensor.getDouble(index)))
                .findFirst()
                .orElse(-1);
    }

    /** Such as {@code [2, 0]}. */
    public static String place(Tensor tensor, long flatIndex) {
        long[] place = new long[tensor.rank()];
        long rest = flatIndex;
        for (int axis = place.length - 1; axis >= 0; axis--) {
            place[axis] = rest % tensor.size(axis);
            rest /= tensor.size(axis);
        }
        return Arrays.toString(place);
    }
}
