package dev.weft.schedule;

import java.util.Locale;

/** Something about a schedule that can be chosen. A template declares one by asking {@link Loops#choose} for it. */
public enum Parameter {
    /** In a tile: rows, lines of an image or pixels of a line. */
    ROWS(4096),
    /** In a product's tile. */
    COLUMNS(4096),
    /** The terms of a product that are added up before its next columns are. */
    DEPTH(4096),
    /** The columns of a product that are held in registers. */
    WIDTH(64),
    /** The vectors that a loop handles in one pass. */
    UNROLL(8),
    /** The most blocks that the rows are cut into; {@link #ROWS} overrides it. On a GPU, the most in a launch. */
    BLOCKS(Integer.MAX_VALUE),
    /** The most that a block of a product's right side takes when packed; {@link #DEPTH} is lowered to fit. On a GPU, the most shared memory. */
    BYTES(Integer.MAX_VALUE),
    /** Off, a product of floats is plain loops, without packing or register tiles. */
    PANELS(1),
    /** Off, operands are not fetched ahead. */
    PREFETCH(1),
    /** Off, a convolution is a plain sum. */
    WINOGRAD(1),
    /** Off, a window is an ordinary reduction or product, and a small product is packed as any other. */
    STENCIL(1),
    /** Off, stages do not share a tile. Maps are still inlined, and still finish reductions. */
    CHAINS(1),
    /** Off, every comprehension has a kernel of its own. */
    FUSION(1),
    /** The most in a block of a GPU. */
    THREADS(1024),
    /** Off, the threads of a GPU share no memory, so each works alone. */
    SHARED(1),
    /** Off, a thread of a GPU keeps as little as it can in registers. */
    PRIVATE(1);

    /** The only value of a switch. As for any parameter, 0 leaves it to the compiler. */
    public static final long OFF = 1;

    /** Keeps a wild hint from asking for scratch memory or code of that size. */
    final long largest;

    Parameter(long largest) {
        this.largest = largest;
    }

    public boolean isSwitch() {
        return largest == OFF;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
