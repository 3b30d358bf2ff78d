package dev.weft.schedule;

import dev.weft.tensor.DataType;

/**
 * The tile of a product that one block of a GPU takes, and how its threads share it. All sizes are powers of two.
 *
 * @param depth how many terms are staged in shared memory at a time
 * @param rowLanes among how many lanes the rows are dealt: threads, or on tensor cores 8 for each warp
 * @param columnLanes the same for the columns
 */
record BlockShape(int rows, int columns, int depth, int threads, int rowLanes, int columnLanes, Arithmetic arithmetic) {
    /** The depth of a warp's product, and the rows and columns of it that the lanes of a warp hold side by side. */
    static final int FRAGMENT = 8;

    /**
     * Added to each line of shared memory. Lines then stay aligned for loads of 16 bytes, and eight of them start in banks
     * that are 4 apart, which is what keeps stores along the depth and the loads of fragments free of conflicts.
     */
    private static final int PADDING = 4;

    /** Of a thread's sums. With as much again for operands and addresses, two blocks of 256 share a multiprocessor. */
    private static final int MOST_SUM_BYTES = 256;

    /** The most elements that a thread stages for one side of a depth block. */
    private static final int MOST_STAGED = 8;

    private static final int LARGEST_SIDE = 256;
    private static final int DEEPEST = 32;

    /**
     * The nearest legal shape below a wish.
     *
     * @param keepsSums whether a thread may hold several sums
     */
    static BlockShape near(
            long wishedRows,
            long wishedColumns,
            long wishedDepth,
            int mostThreads,
            boolean keepsSums,
            DataType type,
            Arithmetic wished) {
        int rows = lowered(wishedRows, LARGEST_SIDE);
        int columns = lowered(wishedColumns, LARGEST_SIDE);
        int threads = lowered(mostThreads, rows * columns);
        // A block has 65,536 registers in all.
        int sums = keepsSums ? MOST_SUM_BYTES / type.bytes() / Math.max(1, threads / Grid.USUAL_THREADS) : 1;
        while (rows * columns > threads * sums) {
            if (rows > columns) {
                rows /= 2;
            } else {
                columns /= 2;
            }
        }
        int depth = lowered(wishedDepth, Math.clamp(MOST_STAGED * threads / Math.max(rows, columns), 1, DEEPEST));
        int warps = threads / Grid.WARP;
        int mostDown = rows / (2 * FRAGMENT);
        int mostAcross = columns / FRAGMENT;
        if (wished != Arithmetic.SCALAR && depth >= FRAGMENT && warps > 0 && warps <= mostDown * mostAcross) {
            int down = lanesDown(warps, mostDown, mostAcross);
            return new BlockShape(rows, columns, depth, threads, down * FRAGMENT, warps / down * FRAGMENT, wished);
        }
        int down = lanesDown(threads, rows, columns);
        return new BlockShape(rows, columns, depth, threads, down, threads / down, Arithmetic.SCALAR);
    }

    /** Makes the share of each lane nearly square, which needs the fewest loads. */
    private static int lanesDown(int lanes, int rows, int columns) {
        int down = 1;
        int across = 1;
        while (down * across < lanes) {
            if (rows / down > columns / across) {
                down *= 2;
            } else {
                across *= 2;
            }
        }
        return down;
    }

    static int lowered(long wish, int most) {
        return Integer.highestOneBit(Math.clamp(wish, 1, most));
    }

    /** The least power of two that covers an extent, within limits. */
    static int covering(long extent, int least, int most) {
        return Integer.highestOneBit(2 * Math.clamp(extent, least, most) - 1);
    }

    /** From one line of so many elements to the next, in shared memory. */
    static int stride(int elements) {
        return elements + PADDING;
    }

    /** Of one depth block of both sides. */
    int stagedElements() {
        return depth * (stride(rows) + stride(columns));
    }

    /** For two depth blocks, and later for one row of sums from each lane. */
    int sharedElements() {
        return Math.max(2 * stagedElements(), rowLanes * stride(columns));
    }
}
