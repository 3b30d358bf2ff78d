package dev.weft.schedule;

import dev.weft.graph.Formula;

/**
 * An axis cut into the fewest blocks of about {@code wanted} rows at most, as even as whole multiples of {@code step}
 * allow. Even blocks keep threads equally busy when there are only two or three.
 */
record RowBlocks(Axis axis, long wanted, long step) {
    /** No block is longer. */
    long longest() {
        return Math.ceilDiv(wanted, step) * step;
    }

    Formula count() {
        return axis.extent().dividedUp(longest());
    }

    Range range(Loops loops, Formula number) {
        Formula steps = axis.extent().dividedUp(step);
        Formula size = loops.named(steps.dividedUp(count()).times(step));
        return loops.named(axis.block(number.times(size), size));
    }
}
