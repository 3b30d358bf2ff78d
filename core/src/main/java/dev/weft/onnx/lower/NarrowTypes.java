package dev.weft.onnx.lower;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static dev.weft.tensor.DataType.INT32;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import dev.weft.proto.FloatFormat;
import dev.weft.tensor.DataType;

/**
 * The types that are only stored, as expressions. Each is computed in a wider <em>carrier</em>, and enters and leaves a
 * graph as integers that hold its bits. None of these expressions branches or does arithmetic on a subnormal float32, so
 * they run at the speed of vectors.
 */
public final class NarrowTypes {
    /** How a value between two powers of two becomes a float8e8m0. */
    public enum Rounding {
        UP,
        DOWN,
        NEAREST
    }

    private static final int MANTISSA_BITS = 23;
    private static final int BIAS = 127;
    private static final int INFINITY_BITS = 0x7F80_0000;

    private NarrowTypes() {}

    /** The arithmetic type that holds values of this type in a graph. A string is a number that stands for it. */
    public static DataType carrier(DataType type) {
        if (type.isArithmetic()) {
            return type;
        }
        return type.isFloat() ? FLOAT32 : storage(type);
    }

    /** The arithmetic type that holds the bits of a tensor of this type. */
    public static DataType storage(DataType type) {
        if (type.isArithmetic()) {
            return type;
        }
        if (type == DataType.STRING) {
            return INT32;
        }
        return type.bytes() == 2
                ? DataType.UINT16
                : type.isInteger() && type.isSigned() ? DataType.INT8 : DataType.UINT8;
    }

    /**
     * A value of any arithmetic type as the nearest one of a numeric type, in that type's carrier. Integers wrap, and a
     * float is truncated to make one.
     *
     * @param saturate whether what is too large for a float of 8 bits becomes the largest value, not infinity or NaN
     */
    public static Expr convert(Expr value, DataType type, boolean saturate) {
        if (type.isArithmetic()) {
            return value.cast(type);
        }
        if (type.isInteger()) {
            return wrap(value.cast(INT32), type);
        }
        if (type == DataType.FLOAT8E8M0) {
            return powerOfTwo(value, Rounding.UP, saturate);
        }
        return round(asFloat(value), FloatFormat.of(type), saturate && type.bytes() == 1);
    }

    /** A value as a float8e8m0, in its carrier. The sign is dropped. */
    public static Expr powerOfTwo(Expr value, Rounding rounding, boolean saturate) {
        // Every float32 is a normal float64, which the smallest power needs.
        Expr magnitude = Expr.apply(Operator.ABS, value.cast(FLOAT64));
        long step = 1L << 52;
        long carry = rounding == Rounding.UP ? step - 1 : rounding == Rounding.NEAREST ? step / 2 : 0;
        Expr bits = magnitude.reinterpret(DataType.INT64);
        Expr power = and(plus(bits, carry), -step).reinterpret(FLOAT64);
        Expr nan = number(power, Double.NaN);
        Expr smallest = number(power, 0x1p-127);
        Expr largest = number(power, 0x1p127);
        power = Expr.select(largest.lessThan(power), saturate ? largest : nan, power);
        power = Expr.select(magnitude.lessThan(smallest), saturate ? smallest : nan, power);
        return Expr.select(isNaN(magnitude), nan, power).cast(FLOAT32);
    }

    /** Stored bits as a value in the carrier. */
    static Expr decode(Expr stored, DataType type) {
        Expr code = stored.cast(INT32);
        if (type.isInteger()) {
            return wrap(code, type);
        }
        if (type == DataType.BFLOAT16) {
            return shiftLeft(code, 16).reinterpret(FLOAT32);
        }
        FloatFormat format = FloatFormat.of(type);
        Expr nan = Expr.number(FLOAT32, Double.NaN);
        Expr magnitude = and(code, format.magnitudeMask());
        Expr aligned = shiftLeft(magnitude, MANTISSA_BITS - format.mantissaBits());
        Expr normal = plus(aligned, (BIAS - format.bias()) << MANTISSA_BITS).reinterpret(FLOAT32);
        Expr subnormal = type.isSigned()
                ? magnitude.cast(FLOAT32).times(number(normal, format.subnormalStep()))
                : number(normal, format.decode(0));
        Expr value = Expr.select(magnitude.lessThan(integer(code, 1L << format.mantissaBits())), subnormal, normal);
        if (format.largestCode() < format.magnitudeMask()) {
            Expr beyond = format.hasInfinity()
                    ? or(aligned, integer(code, INFINITY_BITS)).reinterpret(FLOAT32)
                    : nan;
            value = Expr.select(integer(code, format.largestCode()).lessThan(magnitude), beyond, value);
        }
        Expr sign = shiftLeft(and(code, format.signBit()), Integer.SIZE - type.bits());
        value = or(value.reinterpret(INT32), sign).reinterpret(FLOAT32);
        return format.hasNegativeZero() ? value : Expr.select(equal(code, integer(code, format.nanCode())), nan, value);
    }

    /** The stored bits of the nearest value to one in the carrier. */
    static Expr encode(Expr value, DataType type) {
        if (type.isInteger()) {
            return wrap(value.cast(INT32), type);
        }
        FloatFormat format = FloatFormat.of(type);
        Expr magnitude = Expr.apply(Operator.ABS, value);
        Expr bits = magnitude.reinterpret(INT32);
        int dropped = MANTISSA_BITS - format.mantissaBits();
        // No arithmetic is defined on float8e8m0, so its values are powers of two already.
        Expr code = shiftRight(type.isSigned() ? carryToEven(bits, dropped) : bits, dropped);
        if (format.bias() != BIAS) {
            Expr shifter = shifter(magnitude, format);
            Expr subnormal = magnitude.plus(shifter).reinterpret(INT32).minus(shifter.reinterpret(INT32));
            code = Expr.select(
                    magnitude.lessThan(number(value, format.smallestNormal())),
                    subnormal,
                    plus(code, (format.bias() - BIAS) << format.mantissaBits()));
        }
        code = Expr.apply(Operator.MIN, code, integer(code, format.overflowCode()));
        Expr sign = and(shiftRight(value.reinterpret(INT32), Integer.SIZE - type.bits()), format.signBit());
        if (!format.hasNegativeZero()) {
            sign = Expr.select(equal(code, integer(code, 0)), code, sign);
        }
        return or(Expr.select(isNaN(value), integer(code, format.nanCode()), code), sign)
                .cast(storage(type));
    }

    /** A wide value is rounded from float64, since going by way of float32 would round it twice. */
    private static Expr asFloat(Expr value) {
        return value.cast(value.type() == FLOAT32 || value.type().bytes() <= 2 ? FLOAT32 : FLOAT64);
    }

    private static Expr round(Expr value, FloatFormat format, boolean saturate) {
        DataType type = value.type();
        DataType word = type == FLOAT32 ? INT32 : DataType.INT64;
        int dropped = mantissaBits(type) - format.mantissaBits();
        Expr magnitude = Expr.apply(Operator.ABS, value);
        Expr rounded = and(carryToEven(magnitude.reinterpret(word), dropped), -1L << dropped)
                .reinterpret(type);
        if (type == FLOAT64 || format.bias() != BIAS) {
            Expr shifter = shifter(value, format);
            rounded = Expr.select(
                    magnitude.lessThan(number(value, format.smallestNormal())),
                    magnitude.plus(shifter).minus(shifter),
                    rounded);
        }
        Expr largest = number(value, format.largest());
        Expr beyond = saturate ? largest : number(value, format.decode(format.overflowCode()));
        rounded = Expr.select(largest.lessThan(rounded), beyond, rounded);
        rounded = Expr.select(isNaN(value), number(value, format.decode(format.nanCode())), rounded);
        Expr sign = and(value.reinterpret(word), 1L << (word.bits() - 1));
        Expr signed = or(rounded.reinterpret(word), sign).reinterpret(type);
        return (format.hasNegativeZero() ? signed : signed.plus(number(value, 0))).cast(FLOAT32);
    }

    /** The float whose last place is the format's smallest step, so that adding it rounds to those steps. */
    private static Expr shifter(Expr like, FloatFormat format) {
        return number(like, Math.scalb(format.subnormalStep(), mantissaBits(like.type())));
    }

    private static int mantissaBits(DataType type) {
        return type == FLOAT32 ? MANTISSA_BITS : 52;
    }

    /** Adds what makes dropping the low bits round to nearest, and a tie to even. */
    private static Expr carryToEven(Expr bits, int dropped) {
        return plus(bits, (1L << (dropped - 1)) - 1).plus(and(shiftRight(bits, dropped), 1));
    }

    private static Expr wrap(Expr word, DataType type) {
        int unused = Integer.SIZE - type.bits();
        Expr kept = type.isSigned() ? shiftRight(shiftLeft(word, unused), unused) : and(word, (1L << type.bits()) - 1);
        return kept.cast(carrier(type));
    }

    private static Expr number(Expr like, double value) {
        return Expr.number(like.type(), value);
    }

    private static Expr integer(Expr like, long value) {
        return Expr.integer(like.type(), value);
    }

    private static Expr isNaN(Expr value) {
        return Expr.apply(Operator.NOT_EQUAL, value, value);
    }

    private static Expr equal(Expr a, Expr b) {
        return Expr.apply(Operator.EQUAL, a, b);
    }

    private static Expr plus(Expr word, long amount) {
        return word.plus(integer(word, amount));
    }

    private static Expr and(Expr word, long mask) {
        return Expr.apply(Operator.AND, word, integer(word, mask));
    }

    private static Expr or(Expr a, Expr b) {
        return Expr.apply(Operator.OR, a, b);
    }

    private static Expr shiftLeft(Expr word, int count) {
        return Expr.apply(Operator.SHIFT_LEFT, word, integer(word, count));
    }

    private static Expr shiftRight(Expr word, int count) {
        return Expr.apply(Operator.SHIFT_RIGHT, word, integer(word, count));
    }
}
