package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.host.Threads;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;

/**
 * Decision trees in which every test is one comparison of integers: is a column's {@link #key} above a limit?
 *
 * <p>A walk down a tree is a chain of unpredictable choices and cache misses. So several hundred walks, of different
 * rows or different trees, advance together by one step at a time and without a branch, and the processor overlaps them.
 */
final class Forest {
    /** How the votes for one target are combined. The constants are in the order of ONNX's codes. */
    enum Aggregate {
        AVERAGE,
        SUM,
        MIN,
        MAX
    }

    /** Takes one row's total for each target, in an array that it may change but not keep. Threads share it. */
    @FunctionalInterface
    interface Sink {
        void accept(int row, double[] totals);
    }

    /** A leaf's votes lie from its start to the next leaf's. */
    @SuppressWarnings("ArrayRecordComponent") // They are never compared.
    record Votes(int[] starts, int[] targets, double[] weights) {}

    /**
     * A branch is three longs: its limit, its column, and its two links, with the one for "above" in the high half. A
     * link is the offset of a branch, or the complement of a leaf's number.
     */
    static final int BRANCH_LONGS = 3;

    /** Enough to hide a miss, and few enough for their state to stay in the first-level cache. */
    private static final int WALKS = 512;

    /** Enough to reuse a tree while it is in the cache, and few enough for a thousand rows to occupy 8 threads. */
    private static final int BLOCK_ROWS = 128;

    /** Bounds the keys and totals of a block of rows, so that they stay in the second-level cache. */
    private static final int BLOCK_ELEMENTS = 1 << 15;

    private final long[] branches;
    private final int[] roots;
    private final Votes votes;
    private final int targetCount;
    private final Aggregate aggregate;

    /** Twice the feature that each column holds, plus 1 if its missing values count as above every limit. */
    private final int[] columns;

    private final int featureCount;

    Forest(long[] branches, int[] roots, int[] columns, Votes votes, int targetCount, Aggregate aggregate) {
        this.branches = branches;
        this.roots = roots;
        this.columns = columns;
        this.votes = votes;
        this.targetCount = targetCount;
        this.aggregate = aggregate;
        this.featureCount = Math.floorDiv(Arrays.stream(columns).max().orElse(-1), 2) + 1;
    }

    /** An integer that is ordered as the numbers are, with neighbours 1 apart. */
    static long key(double number) {
        long bits = Double.doubleToRawLongBits(number);
        return bits < 0 ? Long.MIN_VALUE - bits : bits;
    }

    /** Totals are rounded as the input's type would round them, in the order of the trees, since that decides ties. */
    void evaluate(Tensor input, Threads threads, Sink sink) {
        int rows = Scores.rows(input);
        if (input.size(input.rank() - 1) < featureCount) {
            throw new WeftException("its trees read feature " + (featureCount - 1) + ", but its input is " + input);
        }
        int blockRows = Math.clamp(BLOCK_ELEMENTS / (columns.length + targetCount), 1, BLOCK_ROWS);
        threads.forRows(rows, blockRows, (first, end) -> new Block(input, end - first).run(first, end - first, sink));
    }

    /** The working memory for some rows. */
    private final class Block {
        private final Tensor input;
        private final boolean single;
        private final long[] keys;
        private final double[] totals;
        private final double[] rowTotals = new double[targetCount];

        /** For each walk, the link that it has reached. */
        private final int[] links;

        /** The walks that are not yet at a leaf: each one's number, and in the high half where its row's keys start. */
        private final long[] pending;

        Block(Tensor input, int rows) {
            this.input = input;
            this.single = input.type() != DataType.FLOAT64;
            this.keys = new long[rows * columns.length];
            this.totals = new double[rows * targetCount];
            this.links = new int[(int) Math.min(WALKS, (long) rows * roots.length)];
            this.pending = new long[links.length];
        }

        void run(int firstRow, int rows, Sink sink) {
            load(firstRow, rows);
            boolean sums = aggregate == Aggregate.SUM || aggregate == Aggregate.AVERAGE;
            Arrays.fill(totals, sums ? 0 : Double.NaN);
            for (int tree = 0; tree < roots.length; tree += WALKS / rows) {
                Interrupts.check();
                int trees = Math.min(WALKS / rows, roots.length - tree);
                int count = start(tree, trees, rows);
                while (count > 0) {
                    count = advance(count);
                }
                for (int walk = 0; walk < trees * rows; walk += rows) {
                    tally(walk, rows, sums);
                }
            }
            for (int row = 0; row < rows; row++) {
                for (int target = 0; target < targetCount; target++) {
                    double total = totals[row * targetCount + target];
                    total = aggregate == Aggregate.AVERAGE ? total / Math.max(roots.length, 1) : total;
                    rowTotals[target] = !sums && Double.isNaN(total) ? 0 : total;
                }
                sink.accept(firstRow + row, rowTotals);
            }
        }

        private void load(int firstRow, int rows) {
            long width = input.size(input.rank() - 1);
            for (int row = 0; row < rows; row++) {
                for (int column = 0; column < columns.length; column++) {
                    double value = input.getDouble((firstRow + row) * width + (columns[column] >> 1));
                    long missing = (columns[column] & 1) != 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
                    keys[row * columns.length + column] =
                            Double.isNaN(value) ? missing : key(single ? (float) value : value);
                }
            }
        }

        private int start(int firstTree, int trees, int rows) {
            int count = 0;
            for (int tree = 0; tree < trees; tree++) {
                int root = roots[firstTree + tree];
                Arrays.fill(links, tree * rows, (tree + 1) * rows, root);
                for (int row = 0; root >= 0 && row < rows; row++) {
                    pending[count++] = (((long) row * columns.length) << 32) | (tree * rows + row);
                }
            }
            return count;
        }

        /** Takes one step of each pending walk, and returns how many are still pending. */
        private int advance(int count) {
            int kept = 0;
            for (int i = 0; i < count; i++) {
                long walk = pending[i];
                int branch = links[(int) walk];
                long limit = branches[branch];
                long key = keys[(int) (walk >>> 32) + (int) branches[branch + 1]];
                // The sign of limit - key, corrected for overflow.
                long difference = limit - key;
                long above = (difference ^ ((limit ^ key) & (difference ^ limit))) >>> 63;
                int link = (int) (branches[branch + 2] >> ((int) above << 5));
                links[(int) walk] = link;
                pending[kept] = walk;
                kept += ~link >>> 31;
            }
            return kept;
        }

        private void tally(int firstWalk, int rows, boolean sums) {
            for (int row = 0; row < rows; row++) {
                int leaf = ~links[firstWalk + row];
                for (int vote = votes.starts[leaf]; vote < votes.starts[leaf + 1]; vote++) {
                    int at = row * targetCount + votes.targets[vote];
                    double weight = votes.weights[vote];
                    if (sums) {
                        totals[at] = single ? (float) (totals[at] + weight) : totals[at] + weight;
                    } else if (!(aggregate == Aggregate.MIN ? totals[at] <= weight : totals[at] >= weight)) {
                        totals[at] = weight;
                    }
                }
            }
        }
    }
}
