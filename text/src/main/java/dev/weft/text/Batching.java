package dev.weft.text;

import java.util.ArrayList;
import java.util.List;

/**
 * Decides which rows share a run. A run costs its tokens, padding included, and a fixed part for reading the weights
 * and waking the threads. The plan is the cheapest way to cut rows that are sorted by length.
 *
 * @param mostTokens of a batch of several rows, with their padding
 * @param runTokens the fixed part, as the number of tokens that take as long
 * @param pads whether rows of different lengths may share a run
 */
record Batching(int mostRows, int mostTokens, int runTokens, boolean pads) {
    /** Beyond this a larger batch saves nothing, and planning it takes time. */
    static final int MOST_ROWS = 1024;

    /** Attention over fewer tokens sums in another order, so padding such a row would change its last bits. */
    private static final int SHORTEST_PADDED = 4;

    static final Batching ONE_BY_ONE = new Batching(1, 1, 0, false);

    /** Where each batch starts, the last first, for positive lengths in ascending order. */
    List<Integer> starts(int[] lengths) {
        long[] cost = new long[lengths.length + 1];
        int[] start = new int[lengths.length + 1];
        for (int end = 1; end <= lengths.length; end++) {
            int length = lengths[end - 1];
            int room = Math.clamp(mostTokens / length, 1, Math.min(mostRows, end));
            cost[end] = Long.MAX_VALUE;
            for (int rows = 1; rows <= room && mayPad(lengths[end - rows], length); rows++) {
                long total = cost[end - rows] + runTokens + (long) rows * length;
                if (total <= cost[end]) {
                    cost[end] = total;
                    start[end] = end - rows;
                }
            }
        }
        List<Integer> starts = new ArrayList<>();
        for (int end = lengths.length; end > 0; end = start[end]) {
            starts.add(start[end]);
        }
        return starts;
    }

    private boolean mayPad(int from, int to) {
        return from == to || (pads && from >= SHORTEST_PADDED);
    }
}
