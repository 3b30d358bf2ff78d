package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The schedule of a map that reads along one axis and stores along another. A square of the operand passes through shared
 * memory, so that a warp's loads are neighbours, and so are its stores.
 */
final class GridTransposition {
    private static final int SIDE = Grid.WARP;

    /** One more than the side puts the elements of a column into different banks. */
    private static final int PITCH = SIDE + 1;

    /** Shorter lines leave most of a square empty, and the cache serves their strides well enough. */
    private static final int SHORTEST_LINE = 12;

    private GridTransposition() {}

    /** False, with nothing emitted, if the map is none such. */
    static boolean schedule(Grid grid, Nest nest) {
        List<Axis> axes = nest.outputs();
        if (axes.size() < 2 || Grid.guess(axes.getLast().extent()) < SHORTEST_LINE) {
            return false;
        }
        Set<Expr> unconditional = Expressions.unconditionalParts(nest.result());
        for (Access source : new Dependence(nest.result()).accesses()) {
            for (Axis read : axes.subList(0, axes.size() - 1)) {
                if (source.isContiguousAlong(read.index())
                        && !source.isGathered()
                        && unconditional.contains(source.read())
                        && Grid.guess(read.extent()) >= SHORTEST_LINE
                        && Teams.transactions(List.of(source), axes.getLast()) >= SHORTEST_LINE
                        && GridLoops.sharedBytes(source.type(), SIDE * PITCH) <= grid.sharedBytes()) {
                    grid.pass("transpose", grid.threads(Grid.USUAL_THREADS), block -> emit(block, nest, source, read));
                    return true;
                }
            }
        }
        return false;
    }

    private static void emit(GridLoops block, Nest nest, Access source, Axis read) {
        Axis stored = nest.outputs().getLast();
        List<Axis> others = new ArrayList<>(nest.outputs());
        others.removeAll(List.of(read, stored));
        Formula cell = stored.position()
                .modulo(Formula.of(SIDE))
                .times(PITCH)
                .plus(read.position().modulo(Formula.of(SIDE)))
                .plus(block.shared(source.type(), SIDE * PITCH));
        Access staged = new Access(source.type(), Pointer.SHARED, cell);
        List<Formula> counts =
                List.of(read.extent().dividedUp(SIDE), stored.extent().dividedUp(SIDE));
        block.forEachTile(others, counts, tile -> {
            // Each cell is written by one thread before the barrier, and only read after it.
            forEachPoint(
                    block, List.of(stored, read), tile.reversed(), () -> block.store(staged, block.load(source), null));
            block.barrier();
            forEachPoint(
                    block,
                    List.of(read, stored),
                    tile,
                    () -> block.store(
                            nest.store(), block.result(nest, null, Map.of(source.read(), block.load(staged))), null));
        });
    }

    /** Visits a square, with neighbouring threads along the second axis. */
    private static void forEachPoint(GridLoops block, List<Axis> axes, List<Formula> square, Runnable body) {
        block.forEachOfThread(Formula.of(SIDE * SIDE), place -> {
            Formula line = square.getFirst().times(SIDE).plus(place.dividedBy(SIDE));
            Formula column = square.getLast().times(SIDE).plus(place.modulo(Formula.of(SIDE)));
            block.bind(axes.subList(0, 1), line);
            block.bind(axes.subList(1, 2), column);
            block.when(
                    block.both(
                            block.below(line, axes.getFirst().extent()),
                            block.below(column, axes.getLast().extent())),
                    body);
        });
    }
}
