package dev.weft.vm;

import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** What holds for every value in a register. */
final class Values {
    private Values() {}

    /** Inside the VM every integer is a Long and every float a Double. */
    static @Nullable Object normalized(@Nullable Object value) {
        if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return ((Number) value).longValue();
        }
        if (value instanceof Float number) {
            return number.doubleValue();
        }
        return value;
    }

    static @Nullable Object[] normalized(@Nullable Object[] values) {
        @Nullable Object[] copy = new Object[values.length];
        for (int i = 0; i < copy.length; i++) {
            copy[i] = normalized(values[i]);
        }
        return copy;
    }

    /** For the "but got" of a message. */
    static String describe(@Nullable Object value) {
        return switch (value) {
            case null -> "null";
            case Tensor tensor -> "the tensor " + tensor;
            case Shape shape -> shape.toString();
            case Tuple tuple -> tuple.toString();
            case Long integer -> "the integer " + integer;
            case Double number -> "the float " + number;
            case Boolean truth -> "the boolean " + truth;
            case DataType type -> "the dtype " + type;
            case String _ -> "a string";
            case Storage _ -> "a storage";
            case KvCache _ -> "a KV cache";
            case PackedFunction _ -> "a function";
            default -> "an object of class " + value.getClass().getSimpleName();
        };
    }
}
