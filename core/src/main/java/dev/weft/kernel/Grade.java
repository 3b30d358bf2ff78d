package dev.weft.kernel;

/**
 * How large the signed bytes in one row of a packed panel are. A processor without a dot product of bytes adds products
 * in 16 bits before it widens them, and the smaller they are, the more of them it may add without overflow.
 *
 * <p>Each half of a word is a sum of its own. Some bytes fit together if neither the positive nor the negative ones add
 * up to more than {@link #LIMIT} in size. A grade is stored as its code in a byte, and a higher one is always true too.
 */
public enum Grade {
    /** In every half, its two bytes and the two below them in the next row fit together. */
    FOURS(0),

    /** In every half, its two bytes fit together. */
    PAIRS(1),

    ANY(2);

    /** 128 * 255 is 32,640. */
    public static final int LIMIT = 128;

    public final int code;

    Grade(int code) {
        this.code = code;
    }
}
