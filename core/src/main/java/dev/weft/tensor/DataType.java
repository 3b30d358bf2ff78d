package dev.weft.tensor;

import java.util.Locale;

/** The type of a tensor's elements. Later releases add constants, so a switch over them needs a default. */
public enum DataType {
    /** One byte, 0 or 1. */
    BOOL(1),
    INT8(1),
    INT16(2),
    INT32(4),
    INT64(8),
    UINT8(1),
    UINT16(2),
    UINT32(4),
    UINT64(8),
    FLOAT32(4),
    FLOAT64(8);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** The size of one element. */
    public int bytes() {
        return bytes;
    }

    public boolean isFloat() {
        return this == FLOAT32 || this == FLOAT64;
    }

    /** True for the signed and unsigned integers, false for {@link #BOOL}. */
    public boolean isInteger() {
        return !isFloat() && this != BOOL;
    }

    /** True for the types that hold negative values. */
    public boolean isSigned() {
        return isFloat() || this == INT8 || this == INT16 || this == INT32 || this == INT64;
    }

    /** The name as the language and NumPy spell it, such as {@code float32}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
