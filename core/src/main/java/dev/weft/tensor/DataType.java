package dev.weft.tensor;

import java.util.Locale;

/** The type of a tensor's elements. Later releases add constants, so a switch over them needs a default. */
public enum DataType {
    /** One byte, 0 or 1. */
    BOOL(8, Kind.OTHER),
    INT8(8, Kind.SIGNED),
    INT16(16, Kind.SIGNED),
    INT32(32, Kind.SIGNED),
    INT64(64, Kind.SIGNED),
    UINT8(8, Kind.UNSIGNED),
    UINT16(16, Kind.UNSIGNED),
    UINT32(32, Kind.UNSIGNED),
    UINT64(64, Kind.UNSIGNED),
    FLOAT32(32, Kind.FLOAT),
    FLOAT64(64, Kind.FLOAT),
    FLOAT16(16, Kind.FLOAT),
    BFLOAT16(16, Kind.FLOAT),
    /** Up to 448, with no infinity. */
    FLOAT8E4M3FN(8, Kind.FLOAT),
    /** Up to 240, with no infinity and no negative zero. */
    FLOAT8E4M3FNUZ(8, Kind.FLOAT),
    /** Up to 57,344. */
    FLOAT8E5M2(8, Kind.FLOAT),
    /** Up to 57,344, with no infinity and no negative zero. */
    FLOAT8E5M2FNUZ(8, Kind.FLOAT),
    /** The powers of two from 2<sup>-127</sup> to 2<sup>127</sup>, and NaN. */
    FLOAT8E8M0(8, Kind.FLOAT),
    /** Up to 6, with no infinity and no NaN. */
    FLOAT4E2M1(4, Kind.FLOAT),
    INT4(4, Kind.SIGNED),
    UINT4(4, Kind.UNSIGNED),
    INT2(2, Kind.SIGNED),
    UINT2(2, Kind.UNSIGNED),
    /** Java strings, which are on the heap and count as no bytes. */
    STRING(0, Kind.OTHER);

    private enum Kind {
        FLOAT,
        SIGNED,
        UNSIGNED,
        OTHER
    }

    private final int bits;
    private final Kind kind;

    DataType(int bits, Kind kind) {
        this.bits = bits;
        this.kind = kind;
    }

    /** The size of one element in a tensor. One of fewer than 8 bits is the low bits of a byte of its own. */
    public int bytes() {
        return (bits + 7) / 8;
    }

    /** The size of one element in an ONNX file. */
    public int bits() {
        return bits;
    }

    public boolean isFloat() {
        return kind == Kind.FLOAT;
    }

    /** True for the signed and unsigned integers, false for {@link #BOOL}. */
    public boolean isInteger() {
        return kind == Kind.SIGNED || kind == Kind.UNSIGNED;
    }

    /** True for the types that hold negative values. */
    public boolean isSigned() {
        return kind == Kind.SIGNED || (isFloat() && this != FLOAT8E8M0);
    }

    /**
     * True for the types that kernels compute in. The others are only stored: floats of under 32 bits, which are
     * computed in float32; integers of under 8 bits, which are computed in 8; and strings.
     */
    public boolean isArithmetic() {
        return bits >= (isFloat() ? 32 : 8);
    }

    /** The name as the language and NumPy spell it, such as {@code float32}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
