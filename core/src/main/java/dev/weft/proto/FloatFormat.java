package dev.weft.proto;

import dev.weft.tensor.DataType;

/**
 * The bits of a float type of under 32 bits. The codes of magnitudes rise with their values, up to {@code largestCode};
 * those above it are infinity and NaN.
 *
 * @param overflowCode what a magnitude beyond the largest becomes: infinity, or else NaN, or else the largest
 * @param nanCode what NaN becomes. Where that is the sign bit alone, the format has no negative zero, or has no NaN.
 */
public record FloatFormat(DataType type, int mantissaBits, int bias, int largestCode, int overflowCode, int nanCode) {
    private static final FloatFormat[] ALL = {
        new FloatFormat(DataType.FLOAT16, 10, 15, 0x7BFF, 0x7C00, 0x7E00),
        new FloatFormat(DataType.BFLOAT16, 7, 127, 0x7F7F, 0x7F80, 0x7FC0),
        new FloatFormat(DataType.FLOAT8E4M3FN, 3, 7, 0x7E, 0x7F, 0x7F),
        new FloatFormat(DataType.FLOAT8E4M3FNUZ, 3, 8, 0x7F, 0x80, 0x80),
        new FloatFormat(DataType.FLOAT8E5M2, 2, 15, 0x7B, 0x7C, 0x7E),
        new FloatFormat(DataType.FLOAT8E5M2FNUZ, 2, 16, 0x7F, 0x80, 0x80),
        new FloatFormat(DataType.FLOAT8E8M0, 0, 127, 0xFE, 0xFF, 0xFF),
        new FloatFormat(DataType.FLOAT4E2M1, 1, 1, 0x7, 0x7, 0x8)
    };

    public static FloatFormat of(DataType type) {
        for (FloatFormat format : ALL) {
            if (format.type == type) {
                return format;
            }
        }
        throw new IllegalArgumentException(type + " is not a narrow float");
    }

    public int signBit() {
        return type.isSigned() ? 1 << (type.bits() - 1) : 0;
    }

    public int magnitudeMask() {
        return (1 << type.bits()) - 1 - signBit();
    }

    public boolean hasInfinity() {
        return overflowCode != nanCode && overflowCode != largestCode;
    }

    /** False where the code that would be negative zero is NaN. */
    public boolean hasNegativeZero() {
        return overflowCode != signBit();
    }

    public double largest() {
        return decode(largestCode);
    }

    public double smallestNormal() {
        return Math.scalb(1.0, 1 - bias);
    }

    /** The distance between neighbours below {@link #smallestNormal}. */
    public double subnormalStep() {
        return Math.scalb(1.0, 1 - bias - mantissaBits);
    }

    /** Bits above the type's own are ignored. */
    public double decode(int code) {
        int magnitude = code & magnitudeMask();
        boolean negative = (code & signBit()) != 0;
        int exponent = magnitude >> mantissaBits;
        double value;
        if (magnitude > largestCode || (magnitude == 0 && negative && !hasNegativeZero())) {
            value = hasInfinity() && magnitude == overflowCode ? Double.POSITIVE_INFINITY : Double.NaN;
        } else if (exponent == 0 && type != DataType.FLOAT8E8M0) {
            value = magnitude * subnormalStep();
        } else {
            int one = 1 << mantissaBits;
            value = Math.scalb((double) (one + magnitude % one), exponent - bias - mantissaBits);
        }
        return negative ? -value : value;
    }

    /** Rounds to the nearest value, a tie to the even mantissa, and does not saturate. */
    public int encode(double value) {
        double magnitude = Math.abs(value);
        if (Double.isNaN(value) || (type == DataType.FLOAT8E8M0 && value < decode(0))) {
            return nanCode;
        }
        int exponent = Math.max(Math.getExponent(magnitude), type == DataType.FLOAT8E8M0 ? -bias : 1 - bias);
        double steps = Math.rint(Math.scalb(magnitude, mantissaBits - exponent));
        int code = (int) Math.min(((exponent + bias - 1) << mantissaBits) + steps, largestCode + 1);
        boolean negative = Math.copySign(1, value) < 0 && (code != 0 || hasNegativeZero());
        return (code > largestCode ? overflowCode : code) | (negative ? signBit() : 0);
    }
}
