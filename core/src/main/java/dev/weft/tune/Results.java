package dev.weft.tune;

import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Compares a candidate's output with the untuned one. */
public final class Results {
    // Another order of summation moves an element by a part of the terms' size, however much they cancel.
    private static final double FLOAT_TOLERANCE = 1e-4;
    private static final double DOUBLE_TOLERANCE = 1e-11;

    private Results() {}

    /** Makes every float a NaN, so that an element which is not written stands out. */
    public static void spoil(MemorySegment output) {
        output.fill((byte) -1);
    }

    /** Floats may differ by a part of their own size plus the mean size of all; anything else must be the same bits. */
    public static boolean agree(DataType type, MemorySegment expected, MemorySegment actual) {
        if (expected.mismatch(actual) < 0) {
            return true;
        }
        if (type != DataType.FLOAT32 && type != DataType.FLOAT64) {
            return false;
        }
        long count = expected.byteSize() / type.bytes();
        double mean = 0;
        for (long position = 0; position < count; position++) {
            double size = Math.abs(element(type, expected, position));
            mean += Double.isFinite(size) ? size / count : 0;
        }
        double tolerance = type == DataType.FLOAT32 ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE;
        for (long position = 0; position < count; position++) {
            double wanted = element(type, expected, position);
            double found = element(type, actual, position);
            if (!(Double.isFinite(wanted)
                    ? Math.abs(found - wanted) <= tolerance * (Math.abs(wanted) + mean)
                    : Double.compare(wanted, found) == 0)) {
                return false;
            }
        }
        return true;
    }

    private static double element(DataType type, MemorySegment data, long position) {
        return type == DataType.FLOAT32
                ? data.getAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, position)
                : data.getAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, position);
    }
}
