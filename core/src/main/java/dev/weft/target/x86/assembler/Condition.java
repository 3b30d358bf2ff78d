package dev.weft.target.x86.assembler;

/** A test of the flags. Below and above are unsigned, less and greater signed. */
public enum Condition {
    BELOW(0x2),
    ABOVE_EQUAL(0x3),
    EQUAL(0x4),
    NOT_EQUAL(0x5),
    BELOW_EQUAL(0x6),
    ABOVE(0x7),
    SIGN(0x8),
    NO_SIGN(0x9),
    /** After a comparison of floats: one was NaN. */
    PARITY(0xA),
    NO_PARITY(0xB),
    LESS(0xC),
    GREATER_EQUAL(0xD),
    LESS_EQUAL(0xE),
    GREATER(0xF);

    final int code;

    Condition(int code) {
        this.code = code;
    }
}
