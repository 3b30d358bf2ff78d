package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The schedule of a map on a GPU. A tile is a run of the result, in which neighbouring threads store neighbours. */
final class GridMap {
    /** With this many loads in flight for each thread, a cheap map can saturate the memory. */
    private static final int USUAL_COPIES = 4;

    private static final int SHORT_BODY = 24;

    private GridMap() {}

    static void schedule(Grid grid, Nest nest) {
        Formula points = Nest.points(nest.outputs());
        int threads = grid.threads(Grid.USUAL_THREADS);
        boolean plenty = Grid.guess(points) >= 8L * USUAL_COPIES * threads * grid.machine.multiprocessors();
        int usual = plenty && new Dependence(nest.result()).size() <= SHORT_BODY ? USUAL_COPIES : 1;
        int copies = (int)
                grid.choose(Parameter.UNROLL, points.dividedUp(threads), grid.allows(Parameter.PRIVATE) ? usual : 1);
        long step = (long) copies * threads;
        long size = Math.ceilDiv(grid.choose(Parameter.ROWS, points, step), step) * step;
        grid.pass(
                "map",
                threads,
                block -> block.forEachTile(List.of(), List.of(points.dividedUp(size)), tile -> {
                    Formula start = tile.getFirst().times(size);
                    Formula first = block.loops.named(start.plus(block.thread()));
                    boolean ragged = !points.modulo(Formula.of(step)).is(0);
                    if (size > step) {
                        block.forEach(
                                first,
                                start.plus(size).min(points),
                                step,
                                position -> emit(block, nest, position, copies, ragged));
                    } else {
                        block.when(
                                ragged ? block.below(first, points) : null,
                                () -> emit(block, nest, first, copies, ragged));
                    }
                }));
    }

    /** All loads come before the first store. A copy that lies beyond the end repeats the first, and stores nothing. */
    private static void emit(GridLoops block, Nest nest, Formula first, int copies, boolean ragged) {
        Loops loops = block.loops;
        Formula points = Nest.points(nest.outputs());
        List<Runnable> stores = new ArrayList<>();
        for (int copy = 0; copy < copies; copy++) {
            Formula own = first.plus((long) copy * block.threads);
            Value inside = ragged && copy > 0 ? block.below(own, points) : null;
            Formula position = inside == null
                    ? own
                    : loops.name(block.builder.compute(Operator.SELECT, inside, loops.value(own), loops.value(first)));
            block.bind(nest.outputs(), position);
            Value result = block.result(nest, null, Map.of());
            stores.add(() -> {
                block.bind(nest.outputs(), position);
                block.store(nest.store(), result, inside);
            });
        }
        stores.forEach(Runnable::run);
    }
}
