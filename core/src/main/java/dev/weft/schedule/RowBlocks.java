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

    /** Rounded up so that each of as many threads as can have this many rows gets whole blocks. */
    Formula countFor(int threads, long fewestRows) {
        Formula parts =
                axis.extent().dividedBy(fewestRows).min(Formula.of(threads)).max(Formula.ONE);
        return threads == 1 ? count() : count().dividedUp(parts).times(parts);
    }

    /** One of so many blocks, no fewer than {@link #count}, that differ by one row at most. */
    Range evenRange(Loops loops, Formula number, Formula count) {
        Formula blocks = loops.named(count);
        Formula least = loops.named(axis.extent().dividedBy(blocks));
        Formula longer = loops.named(axis.extent().minus(least.times(blocks)));
        Formula before = loops.named(number.min(longer));
        Formula length = least.plus(number.plus(1).min(longer)).minus(before);
        return loops.named(axis.part(number.times(least).plus(before), length));
    }

    Range range(Loops loops, Formula number) {
        Formula steps = axis.extent().dividedUp(step);
        Formula size = loops.named(steps.dividedUp(count()).times(step));
        return loops.named(axis.block(number.times(size), size));
    }
}
