package dev.weft.kernel;

import java.util.List;

/**
 * A function of a range of tiles. Different tiles write different elements, so any threads may run any ranges.
 *
 * @param sizeCount how many sizes follow the two tile numbers among the scalar arguments
 * @param valueCount one more than the highest {@link Value#id}
 */
public record Kernel(String name, int bufferCount, int sizeCount, int valueCount, List<Statement> body) {
    public static final int FIRST_TILE = 0;
    public static final int END_TILE = 1;
    public static final int FIRST_SIZE = 2;

    /**
     * The start of the scratch memory that a schedule cannot allocate: one word, then the arguments. The word is 0 when a
     * thread joins a launch. A kernel may note in it which tile it has reached, and a failed check leaves its detail there.
     */
    public static long reservedScratchBytes(int bufferCount, int sizeCount) {
        return Math.ceilDiv(8L * (1 + FIRST_SIZE + sizeCount + bufferCount), 64) * 64;
    }
}
