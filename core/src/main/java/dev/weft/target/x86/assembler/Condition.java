package dev.weft.target.x86.assembler;

/** A test of the flags. Below and above are unsigned, less and greater signed. */
public enum Condition {
    BELOW(0x2, "b"),
    ABOVE_EQUAL(0x3, "ae"),
    EQUAL(0x4, "e"),
    NOT_EQUAL(0x5, "ne"),
    BELOW_EQUAL(0x6, "be"),
    ABOVE(0x7, "a"),
    SIGN(0x8, "s"),
    NO_SIGN(0x9, "ns"),
    /** After a comparison of floats: one was NaN. */
    PARITY(0xA, "p"),
    NO_PARITY(0xB, "np"),
    LESS(0xC, "l"),
    GREATER_EQUAL(0xD, "ge"),
    LESS_EQUAL(0xE, "le"),
    GREATER(0xF, "g");

    final int code;
    /** How it ends a mnemonic. */
    final String suffix;

    Condition(int code, String suffix) {
        this.code = code;
        this.suffix = suffix;
    }
}
