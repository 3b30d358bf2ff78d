package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;

/** The position of each element of a vector. Of equal ones the last counts, and every NaN equals every other. */
public final class Lookup {
    public static final int ABSENT = -1;

    private final DataType type;
    private final Map<Object, Integer> positions = new HashMap<>();

    public Lookup(Tensor keys) {
        this.type = keys.type();
        for (int position = 0; position < keys.elementCount(); position++) {
            positions.put(element(keys, position), position);
        }
    }

    /** A {@code String}, {@code Long} or {@code Double}. Zero has one sign. */
    public static Object element(Tensor tensor, long index) {
        if (tensor.type() == DataType.STRING) {
            return tensor.getString(index);
        }
        return tensor.type().isFloat() ? (Object) (tensor.getDouble(index) + 0.0) : (Object) tensor.getLong(index);
    }

    /** The position of a key in the form that {@link #element} gives, or {@link #ABSENT}. */
    public int find(Object key) {
        return positions.getOrDefault(key, ABSENT);
    }

    /** The position of each element, or {@link #ABSENT}. */
    public int[] findAll(Tensor tensor) {
        if (tensor.type().isFloat() != type.isFloat() || tensor.type().isInteger() != type.isInteger()) {
            throw new WeftException("it looks up " + type + ", but is given " + tensor);
        }
        int[] found = new int[Math.toIntExact(tensor.elementCount())];
        for (int i = 0; i < found.length; i++) {
            Interrupts.pace(i);
            found[i] = find(element(tensor, i));
        }
        return found;
    }

    /** A tensor of the values at these positions. */
    public static Tensor take(Tensor values, int[] positions, long... shape) {
        return take(values, positions, Tensor.zeros(values.type(), 1), shape);
    }

    /** A tensor of the values at these positions, with the fallback's one element for those that are absent. */
    public static Tensor take(Tensor values, int[] positions, Tensor fallback, long... shape) {
        if (values.type() == DataType.STRING) {
            String[] strings = new String[positions.length];
            for (int i = 0; i < strings.length; i++) {
                Interrupts.pace(i);
                strings[i] = positions[i] == ABSENT ? fallback.getString(0) : values.getString(positions[i]);
            }
            return Tensor.of(strings, shape);
        }
        Tensor result = Tensor.zeros(values.type(), shape);
        long bytes = values.type().bytes();
        for (int i = 0; i < positions.length; i++) {
            Interrupts.pace(i);
            Tensor source = positions[i] == ABSENT ? fallback : values;
            MemorySegment.copy(source.data(), Math.max(positions[i], 0) * bytes, result.data(), i * bytes, bytes);
        }
        return result;
    }
}
