package dev.weft.profile;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;

/** Writes shapes as the {@code Argument Shapes} column has them. */
public final class ShapeStrings {
    private ShapeStrings() {}

    /** Such as {@code float32[2, 3]}, or {@code float32[]} at rank 0. */
    public static String of(DataType type, long... sizes) {
        return type + Arrays.toString(sizes);
    }

    /** Such as {@code float32[2], int64[1, 2]}. */
    public static String of(List<Tensor> tensors) {
        StringJoiner text = new StringJoiner(", ");
        for (Tensor tensor : tensors) {
            text.add(of(tensor.type(), tensor.shape()));
        }
        return text.toString();
    }

    /** The shape whose sizes are the contents of an int32 or int64 vector. A tensor of rank 0 means no sizes. */
    public static String ofSizes(DataType type, Tensor sizes) {
        if (sizes.rank() == 0) {
            return of(type);
        }
        if (sizes.rank() != 1 || (sizes.type() != DataType.INT32 && sizes.type() != DataType.INT64)) {
            throw new WeftException("sizes must be a vector of int32 or int64, but got " + sizes.info());
        }
        long[] values = new long[Math.toIntExact(sizes.elementCount())];
        for (int axis = 0; axis < values.length; axis++) {
            values[axis] = sizes.getLong(axis);
        }
        return of(type, values);
    }
}
