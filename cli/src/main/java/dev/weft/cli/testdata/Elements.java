package dev.weft.cli.testdata;

import dev.weft.tensor.Tensor;
import java.util.Arrays;

/** Spells a tensor's elements and their places. */
public final class Elements {
    private Elements() {}

    /** The shortest text that reads back as the same element. */
    public static String text(Tensor tensor, long index) {
        return switch (tensor.type()) {
            case BOOL -> Boolean.toString(tensor.getLong(index) != 0);
            case FLOAT32 -> Float.toString((float) tensor.getDouble(index));
            case FLOAT64 -> Double.toString(tensor.getDouble(index));
            case UINT64 -> Long.toUnsignedString(tensor.getLong(index));
            default -> Long.toString(tensor.getLong(index));
        };
    }

    static String place(Tensor tensor, long index) {
        long[] place = tensor.shape();
        long rest = index;
        for (int axis = place.length - 1; axis >= 0; axis--) {
            place[axis] = rest % tensor.size(axis);
            rest /= tensor.size(axis);
        }
        return Arrays.toString(place);
    }
}
