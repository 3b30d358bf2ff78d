package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/** Loops over float32 and float64 tensors in place, for callbacks. */
public final class Floats {
    private Floats() {}

    public static double sumOfSquares(Tensor tensor) {
        double sum = 0;
        MemorySegment data = tensor.data();
        boolean single = tensor.type() == DataType.FLOAT32;
        for (long index = 0, count = tensor.elementCount(); index < count; index++) {
            double value = single ? data.getAtIndex(ValueLayout.JAVA_FLOAT, index) : tensor.getDouble(index);
            sum += value * value;
        }
        return sum;
    }

    public static void scale(Tensor tensor, double factor) {
        MemorySegment data = tensor.data();
        boolean single = tensor.type() == DataType.FLOAT32;
        for (long index = 0, count = tensor.elementCount(); index < count; index++) {
            if (single) {
                float value = data.getAtIndex(ValueLayout.JAVA_FLOAT, index);
                data.setAtIndex(ValueLayout.JAVA_FLOAT, index, (float) (value * factor));
            } else {
                set(tensor, index, tensor.getDouble(index) * factor);
            }
        }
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
        if (!tensor.type().isFloat()) {
            return -1;
        }
        MemorySegment data = tensor.data();
        boolean single = tensor.type() == DataType.FLOAT32;
        for (long index = 0, count = tensor.elementCount(); index < count; index++) {
            if (!Double.isFinite(single ? data.getAtIndex(ValueLayout.JAVA_FLOAT, index) : tensor.getDouble(index))) {
                return index;
            }
        }
        return -1;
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
