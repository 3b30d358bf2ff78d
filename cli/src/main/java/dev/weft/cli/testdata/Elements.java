package dev.weft.cli.testdata;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.weft.tensor.Tensor;
import java.util.Arrays;

/** Spells a tensor's elements and their places. */
public final class Elements {
    private Elements() {}

    /** Text that reads back as the same element. A string is quoted as in JSON. */
    public static String text(Tensor tensor, long index) {
        return switch (tensor.type()) {
            case BOOL -> Boolean.toString(tensor.getLong(index) != 0);
            case FLOAT64 -> Double.toString(tensor.getDouble(index));
            case UINT64 -> Long.toUnsignedString(tensor.getLong(index));
            case STRING ->
                '"' + new String(JsonStringEncoder.getInstance().quoteAsString(tensor.getString(index))) + '"';
            default ->
                tensor.type().isFloat()
                        ? Float.toString((float) tensor.getDouble(index))
                        : Long.toString(tensor.getLong(index));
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
