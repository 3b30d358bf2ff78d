package dev.weft.schedule;

import dev.weft.graph.Formula;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a contraction on a GPU. The sizes of each run choose between large tiles, smaller ones that fill the
 * device sooner, and {@link GridFewRows}.
 */
final class GridProduct {
    /** With 256 threads, each has 8 by 8 sums and loads a word of shared memory for every four multiplications. */
    private static final int LARGE = 128;

    private static final int MEDIUM = 64;
    private static final int SMALL = 32;
    private static final int NARROWEST = 8;
    private static final int FEW_ROWS = 8;

    /** From this depth on, a product that would keep an eighth of the device busy at most is split along it. */
    private static final int DEEP = 256;

    /** With fewer terms or results than this, nothing is used often enough to be worth staging. */
    private static final int FEWEST_TERMS = 4;

    private static final int FEWEST_RESULTS = 32;

    private final Grid grid;
    private final Matrices matrices;
    private final Arithmetic arithmetic;

    private GridProduct(Grid grid, Matrices matrices) {
        this.grid = grid;
        this.matrices = matrices;
        this.arithmetic = Arithmetic.of(grid.machine, matrices);
    }

    /** False, with nothing made, if the nest is better off as a plain reduction or there is no shared memory for it. */
    static boolean schedule(Grid grid, Nest nest) {
        if (!nest.isProduct() || !grid.allows(Parameter.PANELS)) {
            return false;
        }
        Matrices matrices = Matrices.of(nest);
        return !isBelow(matrices.depth(), FEWEST_TERMS)
                && !isBelow(matrices.rows().times(matrices.columns()), FEWEST_RESULTS)
                && new GridProduct(grid, matrices).schedule();
    }

    private static boolean isBelow(Formula count, long limit) {
        return count.isConstant() && count.constant() < limit;
    }

    private boolean schedule() {
        long rows = grid.choose(Parameter.ROWS, matrices.rows(), 0);
        long columns = grid.choose(Parameter.COLUMNS, matrices.columns(), 0);
        Formula units = Formula.of(grid.machine.multiprocessors());
        Formula mediumTiles = matrices.tiles(MEDIUM, MEDIUM);
        int side = mediumTiles.isConstant() && mediumTiles.constant() < units.constant() ? SMALL : MEDIUM;
        BlockShape medium = shape(rows > 0 ? rows : side, columns > 0 ? columns : side);
        BlockShape large = shape(LARGE, LARGE);
        if (medium == null || large == null) {
            return false;
        }
        if (rows > 0 || columns > 0) {
            emit(medium);
            return true;
        }
        Formula idle = mediumTiles.times(8).minus(units).max(Formula.of(DEEP).minus(matrices.depth()));
        Runnable tiled = () -> {
            if (large.equals(medium)) {
                emit(medium);
            } else {
                Formula spare = matrices.tiles(large.rows(), large.columns()).minus(units);
                Formula slack = spare.min(matrices.rows().minus(Formula.of(large.rows() / 2 + 1)));
                grid.ifAtMost(Formula.ZERO, slack, () -> emit(large), () -> emit(medium));
            }
        };
        grid.ifAtMost(
                matrices.rows().plus(-FEW_ROWS).min(idle),
                Formula.ZERO,
                () -> GridFewRows.schedule(grid, matrices),
                tiled);
        return true;
    }

    /** No larger than the matrices or the shared memory. Null if nothing fits. */
    private @Nullable BlockShape shape(long wishedRows, long wishedColumns) {
        long rows = fitted(wishedRows, matrices.rows());
        long columns = fitted(wishedColumns, matrices.columns());
        // Small tiles have too little arithmetic in 8 terms to hide a load, and few threads so that each has some to
        // reuse.
        long usualDepth = fitted(rows * columns > MEDIUM * MEDIUM ? 8 : 16, matrices.depth());
        long depth = grid.choose(Parameter.DEPTH, matrices.depth(), usualDepth);
        int threads = grid.threads(Math.clamp(rows * columns / 16, 2 * Grid.WARP, Grid.USUAL_THREADS));
        boolean keepsSums = grid.allows(Parameter.PRIVATE);
        long room = grid.sharedBytes();
        while (true) {
            BlockShape shape = BlockShape.near(rows, columns, depth, threads, keepsSums, matrices.type(), arithmetic);
            if (GridLoops.sharedBytes(matrices.type(), shape.sharedElements()) <= room) {
                return shape;
            }
            int longest = Math.max(shape.rows(), shape.columns());
            if (shape.depth() > 1 && shape.depth() * 8 > longest) {
                depth = shape.depth() / 2;
            } else if (longest > 1) {
                rows = Math.min(shape.rows(), longest / 2);
                columns = Math.min(shape.columns(), longest / 2);
            } else {
                return null;
            }
        }
    }

    private static long fitted(long wish, Formula extent) {
        return extent.isConstant()
                ? Math.min(wish, BlockShape.covering(extent.constant(), NARROWEST, 2 * LARGE))
                : wish;
    }

    private void emit(BlockShape shape) {
        boolean prefetches = grid.allows(Parameter.PREFETCH);
        List<Formula> counts = List.of(
                matrices.rows().dividedUp(shape.rows()), matrices.columns().dividedUp(shape.columns()));
        Matrices orderly = matrices.withOrderlyWeights(grid);
        grid.pass("product", shape.threads(), block -> {
            long shared = block.shared(matrices.type(), shape.sharedElements());
            block.forEachTile(matrices.batch(), counts, tile -> {
                Formula firstRow = tile.getFirst().times(shape.rows());
                Formula firstColumn = tile.getLast().times(shape.columns());
                BlockProduct product = new BlockProduct(block, shape, matrices.type(), shared);
                product.add(orderly, firstRow, firstColumn, prefetches);
                product.finish(matrices, firstRow, firstColumn);
            });
        });
    }
}
