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

    /** The start of the scratch memory that a schedule leaves alone: a failed check's detail, then the arguments. */
    public static long reservedScratchBytes(int bufferCount, int sizeCount) {
        return Math.ceilDiv(8L * (1 + FIRST_SIZE + sizeCount + bufferCount), 64) * 64;
    }
}
