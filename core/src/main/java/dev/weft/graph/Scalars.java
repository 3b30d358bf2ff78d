package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * The meaning of every operation on single values. A value of any type is held in a {@code long}: an integer extended
 * by its own signedness, a bool as 0 or 1, a float as its raw bits.
 */
public final class Scalars {
    private Scalars() {}

    /** The nearest value of a float type, or the saturated value of another. */
    public static long fromDouble(DataType type, double value) {
        return switch (type) {
            case FLOAT32 -> Integer.toUnsignedLong(Float.floatToRawIntBits((float) value));
            case FLOAT64 -> Double.doubleToRawLongBits(value);
            case BOOL -> value != 0 ? 1 : 0;
            case UINT64 -> value >= 0x1p63 ? (long) (value - 0x1p63) + Long.MIN_VALUE : Math.max((long) value, 0);
            default -> Math.clamp((long) value, lowest(type), highest(type));
        };
    }

    public static double toDouble(DataType type, long bits) {
        if (type.isFloat()) {
            return type == DataType.FLOAT32 ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
        }
        return type == DataType.UINT64 && bits < 0 ? 2 * (double) halved(bits) : (double) bits;
    }

    /** Half of an unsigned value, with the lost bit kept sticky so that a conversion rounds as it would the whole. */
    private static long halved(long unsigned) {
        return (unsigned >>> 1) | (unsigned & 1);
    }

    /** Keeps the bits that an integer type or bool has. */
    public static long wrap(DataType type, long value) {
        int unused = type == DataType.BOOL ? 63 : 64 - 8 * type.bytes();
        return type.isSigned() ? (value << unused) >> unused : (value << unused) >>> unused;
    }

    /** The smallest value; minus infinity for floats. */
    public static long lowest(DataType type) {
        if (type.isFloat()) {
            return fromDouble(type, Double.NEGATIVE_INFINITY);
        }
        return type.isSigned() ? -1L << (8 * type.bytes() - 1) : 0;
    }

    public static long highest(DataType type) {
        return type.isFloat() ? fromDouble(type, Double.POSITIVE_INFINITY) : wrap(type, ~lowest(type));
    }

    public static long cast(DataType from, DataType to, long bits) {
        if (from.isFloat() || to == DataType.FLOAT64) {
            return fromDouble(to, toDouble(from, bits));
        }
        if (to == DataType.FLOAT32) {
            // Not by way of double, which would round twice.
            return fromDouble(to, from == DataType.UINT64 && bits < 0 ? 2 * (float) halved(bits) : (float) bits);
        }
        return to == DataType.BOOL ? (bits != 0 ? 1 : 0) : wrap(to, bits);
    }

    /**
     * Applies an operation.
     *
     * @param from the type of the last argument
     * @param to the type of the result
     * @throws ArithmeticException for an integer division by zero
     */
    public static long apply(Operation operation, DataType from, DataType to, long... arguments) {
        long a = arguments[0];
        long b = arguments.length > 1 ? arguments[1] : 0;
        long c = arguments.length > 2 ? arguments[2] : 0;
        if (operation instanceof MathFunction function) {
            double d = arguments.length > 3 ? toDouble(from, arguments[3]) : 0;
            boolean single = from == DataType.FLOAT32;
            return fromDouble(
                    to,
                    MathLibrary.evaluate(function, single, toDouble(from, a), toDouble(from, b), toDouble(from, c), d));
        }
        if (operation instanceof DotProduct) {
            return DotProduct.evaluate(a, b);
        }
        Operator operator = (Operator) operation;
        if (operator == Operator.SELECT) {
            return a != 0 ? b : c;
        }
        if (operator == Operator.CAST) {
            return cast(from, to, a);
        }
        if (operator == Operator.REINTERPRET) {
            return to == DataType.FLOAT32 ? a & 0xFFFF_FFFFL : wrap(to, a);
        }
        if (from.isFloat()) {
            return fromDouble(to, onFloats(operator, from, toDouble(from, a), toDouble(from, b), toDouble(from, c)));
        }
        return wrap(to, onIntegers(operator, from, a, b));
    }

    /** Double has over twice float's digits, so rounding its sum, product, quotient or root again changes nothing. */
    private static double onFloats(Operator operator, DataType type, double a, double b, double c) {
        return switch (operator) {
            case ADD -> a + b;
            case SUBTRACT -> a - b;
            case MULTIPLY -> a * b;
            case DIVIDE -> a / b;
            case NEGATE -> -a;
            case ABS -> Math.abs(a);
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case FMA -> type == DataType.FLOAT32 ? Math.fma((float) a, (float) b, (float) c) : Math.fma(a, b, c);
            case SQRT -> Math.sqrt(a);
            case FLOOR -> Math.floor(a);
            case CEIL -> Math.ceil(a);
            case TRUNCATE -> a < 0 ? Math.ceil(a) : Math.floor(a);
            case ROUND_EVEN -> Math.rint(a);
            case LESSER -> a < b ? a : b;
            case GREATER -> a > b ? a : b;
            case LESS -> a < b ? 1 : 0;
            case LESS_EQUAL -> a <= b ? 1 : 0;
            case EQUAL -> a == b ? 1 : 0;
            case NOT_EQUAL -> a != b ? 1 : 0;
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        };
    }

    private static long onIntegers(Operator operator, DataType type, long a, long b) {
        boolean signed = type.isSigned();
        int order = signed ? Long.compare(a, b) : Long.compareUnsigned(a, b);
        int count = (int) b & (8 * type.bytes() - 1);
        return switch (operator) {
            case ADD -> a + b;
            case SUBTRACT -> a - b;
            case MULTIPLY -> a * b;
            case NEGATE -> -a;
            case ABS -> signed ? Math.abs(a) : a;
            case MIN -> order < 0 ? a : b;
            case MAX -> order > 0 ? a : b;
            case FLOOR_DIVIDE -> signed ? Math.floorDiv(a, b) : Long.divideUnsigned(a, b);
            case FLOOR_MODULO -> signed ? Math.floorMod(a, b) : Long.remainderUnsigned(a, b);
            case TRUNCATE_DIVIDE -> signed ? a / b : Long.divideUnsigned(a, b);
            case TRUNCATE_REMAINDER -> signed ? a % b : Long.remainderUnsigned(a, b);
            case SHIFT_LEFT -> a << count;
            case SHIFT_RIGHT -> signed ? a >> count : a >>> count;
            case AND -> a & b;
            case OR -> a | b;
            case XOR -> a ^ b;
            case NOT -> ~a;
            case LESS -> order < 0 ? 1 : 0;
            case LESS_EQUAL -> order <= 0 ? 1 : 0;
            case EQUAL -> order == 0 ? 1 : 0;
            case NOT_EQUAL -> order != 0 ? 1 : 0;
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        };
    }

    /** Reads an element. Any non-zero byte is a true bool. A type that is only stored gives its bits. */
    public static long load(MemorySegment data, DataType type, long element) {
        long raw = switch (type.bytes()) {
            case 1 -> data.get(ValueLayout.JAVA_BYTE, element);
            case 2 -> data.getAtIndex(ValueLayout.JAVA_SHORT_UNALIGNED, element);
            case 4 -> data.getAtIndex(ValueLayout.JAVA_INT_UNALIGNED, element);
            default -> data.getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, element);
        };
        return type.isFloat() ? raw & (-1L >>> (Long.SIZE - type.bits())) : cast(DataType.INT64, type, raw);
    }

    public static void store(MemorySegment data, DataType type, long element, long bits) {
        switch (type.bytes()) {
            case 1 -> data.set(ValueLayout.JAVA_BYTE, element, (byte) bits);
            case 2 -> data.setAtIndex(ValueLayout.JAVA_SHORT_UNALIGNED, element, (short) bits);
            case 4 -> data.setAtIndex(ValueLayout.JAVA_INT_UNALIGNED, element, (int) bits);
            default -> data.setAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, element, bits);
        }
    }

    public static String toString(DataType type, long bits) {
        return switch (type) {
            case FLOAT32 -> Float.toString(Float.intBitsToFloat((int) bits));
            case FLOAT64 -> Double.toString(Double.longBitsToDouble(bits));
            case BOOL -> Boolean.toString(bits != 0);
            case UINT64 -> Long.toUnsignedString(bits);
            default -> Long.toString(bits);
        };
    }
}
