package dev.weft.schedule;

import java.util.List;

/**
 * What the user would like of the schedules. No hint changes what a program means.
 *
 * @param tile its first entry is the number of rows in a tile; empty or 0 leaves that to the compiler
 * @param unroll how many vectors a loop handles in one pass; 0 leaves that to the compiler
 * @param fuse false gives every comprehension a kernel of its own
 */
public record ScheduleHints(List<Long> tile, int unroll, boolean fuse) {
    public static final ScheduleHints DEFAULT = new ScheduleHints(List.of(), 0, true);

    /** Keeps a wild hint from asking for a scratch buffer of that many rows. */
    private static final long MAXIMUM_ROWS = 4096;

    public ScheduleHints {
        tile = List.copyOf(tile);
    }

    /** 0 if the compiler is to choose. */
    long rows() {
        return tile.isEmpty() ? 0 : Math.clamp(tile.getFirst(), 0, MAXIMUM_ROWS);
    }
}
