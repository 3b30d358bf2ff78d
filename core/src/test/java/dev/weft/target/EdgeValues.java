package dev.weft.target;

import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.Arrays;
import java.util.stream.LongStream;

/** The values of each type at which rounding, wrapping or saturation changes, as {@link Scalars} holds them. */
public final class EdgeValues {
    private static final double[] FLOATS = {
        0.0,
        -0.0,
        1,
        -1,
        Double.NaN,
        Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY,
        0.1,
        -0.5,
        1.5,
        2.5,
        -7.75,
        127.5,
        -129,
        255.9,
        256,
        32768,
        -32769,
        65536,
        0x1p31 - 128,
        0x1p31 - 0.5,
        0x1p31,
        -0x1p31 - 1,
        0x1p32 - 256,
        0x1p32,
        0x1p63,
        -0x1p63,
        0x1.8p63,
        0x1p64,
        Float.MIN_VALUE,
        Double.MIN_VALUE,
        -Float.MAX_VALUE,
        1e300
    };

    private static final long[] INTEGERS = {
        0,
        1,
        -1,
        2,
        7,
        -7,
        8,
        31,
        33,
        64,
        127,
        128,
        255,
        32767,
        32768,
        (1 << 24) + 1,
        Integer.MAX_VALUE,
        1L << 31,
        (1L << 32) - 1,
        1L << 40,
        0x1234_5678_9ABC_DEF1L,
        Long.MAX_VALUE,
        Long.MIN_VALUE,
        // These round differently if the lowest bit is dropped, or by way of a double.
        Long.MIN_VALUE + 1025,
        Long.MIN_VALUE + (1L << 39) + 1,
        (1L << 62) + (1L << 38) + 1
    };

    private EdgeValues() {}

    public static long[] of(DataType type) {
        LongStream values = type.isFloat()
                ? Arrays.stream(FLOATS).mapToLong(value -> Scalars.fromDouble(type, value))
                : Arrays.stream(INTEGERS).map(value -> Scalars.wrap(type, value));
        return values.distinct().toArray();
    }
}
