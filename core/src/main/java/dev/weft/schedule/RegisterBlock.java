package dev.weft.schedule;

import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * The sums of a product that {@link DirectTemplate} holds in registers: rows, which share the right side's vectors, by
 * lines and columns, which share the left side's elements.
 */
record RegisterBlock(Side rows, Side lines, Side columns) {
    /** Fewer sums than this wait for each other on two multiply-add units. */
    private static final int FEWEST_SUMS = 8;

    private static final int MOST_VECTORS = 4;

    /**
     * So many steps of a constant axis. Nothing is masked: the last step and the last block move back to overlap the one
     * before, and store the same values again.
     */
    record Side(Axis axis, int count, int step) {
        long extent() {
            return axis.extent().constant();
        }

        long span() {
            return Math.min((long) count * step, extent());
        }

        long blocks() {
            return Math.ceilDiv(extent(), span());
        }

        long offset(int position) {
            return Math.min((long) position * step, span() - step);
        }

        Formula start(Formula block) {
            Formula start = block.times(span());
            return extent() % span() == 0 ? start : start.min(Formula.of(extent() - span()));
        }
    }

    /** The fastest that fits. No extent may be less than one step. */
    static RegisterBlock choose(Loops loops, Axis row, Axis line, Axis column, int lanes) {
        long width = loops.choose(Parameter.WIDTH, Formula.of((long) MOST_VECTORS * lanes), 0);
        int registers = loops.machine.vectorBytes() >= 64 ? 29 : 13;
        List<RegisterBlock> blocks = new ArrayList<>();
        for (Side columns : sides(column, MOST_VECTORS, lanes)) {
            for (Side lines : sides(line, MOST_VECTORS / columns.count, 1)) {
                int vectors = columns.count * lines.count;
                for (Side rows : sides(row, (registers - 1) / vectors - 1, 1)) {
                    blocks.add(new RegisterBlock(rows, lines, columns));
                }
            }
        }
        // The nearest width to one that was asked for, and then the fastest.
        Comparator<RegisterBlock> nearest = Comparator.comparingLong(
                block -> width == 0 ? 0 : Math.abs((long) block.columns.count * block.lines.count * lanes - width));
        return blocks.stream()
                .min(nearest.thenComparingDouble(RegisterBlock::cost))
                .orElseThrow();
    }

    private static List<Side> sides(Axis axis, int most, int step) {
        List<Side> sides = new ArrayList<>();
        for (int count = 1; count <= Math.min(most, Math.ceilDiv(axis.extent().constant(), step)); count++) {
            sides.add(new Side(axis, count, step));
        }
        return sides;
    }

    /** Of one term of all the blocks, in multiply-adds. A vector that straddles two cache lines is two loads. */
    private double cost() {
        int vectors = lines.count * columns.count;
        double loads = rows.count + 1.5 * vectors;
        double each = Math.max(Math.max(rows.count * vectors, FEWEST_SUMS), loads) + 0.2 * loads;
        return each * rows.blocks() * lines.blocks() * columns.blocks();
    }

    /** The expression or nest at each sum's place, a row at a time. */
    <T> List<T> copies(T original, Shifter<T> shifter) {
        List<T> copies = List.of(original);
        for (Side side : List.of(rows, lines, columns)) {
            List<T> more = new ArrayList<>();
            for (T copy : copies) {
                for (int position = 0; position < side.count; position++) {
                    more.add(
                            position == 0
                                    ? copy
                                    : shifter.withIndex(
                                            copy,
                                            side.axis.index(),
                                            side.axis.position().plus(side.offset(position))));
                }
            }
            copies = more;
        }
        return copies;
    }

    @FunctionalInterface
    interface Shifter<T> {
        T withIndex(T original, int index, Formula replacement);
    }
}
