package dev.weft.primitive;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;

/**
 * Elements of any type in a {@code long}: an integer as {@link Scalars} holds it, a float as the bits of a double. The
 * branches depend on the type alone, so the JIT lifts them out of a loop or the processor predicts them.
 */
final class Elements {
    private Elements() {}

    static long load(MemorySegment data, DataType type, long element) {
        if (type == DataType.FLOAT32) {
            return Double.doubleToRawLongBits(data.getAtIndex(JAVA_FLOAT_UNALIGNED, element));
        }
        if (type == DataType.INT64 || type == DataType.FLOAT64) {
            return data.getAtIndex(JAVA_LONG_UNALIGNED, element);
        }
        return type == DataType.INT32
                ? data.getAtIndex(JAVA_INT_UNALIGNED, element)
                : Scalars.load(data, type, element);
    }

    static void store(MemorySegment data, DataType type, long element, long value) {
        if (type == DataType.FLOAT32) {
            data.setAtIndex(JAVA_FLOAT_UNALIGNED, element, (float) Double.longBitsToDouble(value));
        } else if (type == DataType.FLOAT64) {
            data.setAtIndex(JAVA_DOUBLE_UNALIGNED, element, Double.longBitsToDouble(value));
        } else {
            Scalars.store(data, type, element, value);
        }
    }

    static long identity(Reducer reducer, DataType type) {
        return reducer.identity(type.isFloat() ? DataType.FLOAT64 : type).bits();
    }

    /** A sum or product of integers wraps when it is stored. */
    static long combine(Reducer reducer, DataType type, long a, long b) {
        if (type == DataType.FLOAT32 || type == DataType.FLOAT64) {
            double x = Double.longBitsToDouble(a);
            double y = Double.longBitsToDouble(b);
            return Double.doubleToRawLongBits(
                    switch (reducer) {
                        case SUM -> x + y;
                        case PRODUCT -> x * y;
                        case MIN -> Math.min(x, y);
                        case MAX -> Math.max(x, y);
                    });
        }
        return switch (reducer) {
            case SUM -> a + b;
            case PRODUCT -> a * b;
            case MIN -> rank(type, a) < rank(type, b) ? a : b;
            case MAX -> rank(type, a) > rank(type, b) ? a : b;
        };
    }

    /** A number that orders elements as a sort does. */
    static long rank(DataType type, long value) {
        if (type == DataType.FLOAT32 || type == DataType.FLOAT64) {
            // Adding 0 turns -0 into +0, and the conversion gives every NaN the same positive bits.
            long bits = Double.doubleToLongBits(Double.longBitsToDouble(value) + 0);
            return bits ^ ((bits >> 63) >>> 1);
        }
        return type == DataType.UINT64 ? value + Long.MIN_VALUE : value;
    }
}
