package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * A contraction on a GPU that has too few results for tiles, as in a step of decoding. A block takes a few columns, and
 * its threads split the depth into slices. Each element of the right side goes from its memory straight into a register,
 * where it serves several rows.
 *
 * @param height the rows of a tile
 * @param width its columns
 */
record GridFewRows(Matrices matrices, int height, int width, int slices) {
    private static final int MOST_ROWS = 4;

    /** A sector of 32 bytes. Wider tiles would leave a layer of usual width too few blocks. */
    private static final int NARROW = 8;

    static void schedule(Grid grid, Matrices matrices) {
        Formula rows = matrices.rows();
        int most = grid.allows(Parameter.PRIVATE) ? MOST_ROWS : 1;
        int height = rows.isConstant() ? Math.clamp(rows.constant(), 1, most) : most;
        grid.ifAtMost(rows, Formula.ONE, () -> schedule(grid, matrices, 1), () -> schedule(grid, matrices, height));
    }

    private static void schedule(Grid grid, Matrices matrices, int wishedHeight) {
        long room = grid.sharedBytes() / matrices.type().bytes();
        // The padding takes at most as much as the sums.
        int height = Math.clamp(room / 4, 1, wishedHeight);
        int threads = BlockShape.lowered(room / (2L * height + 2), grid.threads(Grid.USUAL_THREADS));
        boolean plenty = Grid.guess(matrices.columns()) >= 2L * Grid.WARP * grid.machine.multiprocessors();
        int width = matrices.right().liesAlongDepth()
                ? Math.max(1, threads / Grid.WARP)
                : Math.min(threads, plenty ? Grid.WARP : NARROW);
        GridFewRows tiles = new GridFewRows(matrices, height, width, threads / width);
        int copies = (int) grid.choose(Parameter.UNROLL, matrices.depth().dividedUp(tiles.slices), 1);
        List<Formula> counts =
                List.of(matrices.columns().dividedUp(width), matrices.rows().dividedUp(height));
        grid.pass(
                "product_of_few_rows",
                threads,
                block -> block.forEachTile(
                        matrices.batch(),
                        counts,
                        tile -> tiles.emit(
                                block,
                                tile.getLast().times(height),
                                tile.getFirst().times(width),
                                copies)));
    }

    private void emit(GridLoops block, Formula firstRow, Formula firstColumn, int copies) {
        Loops loops = block.loops;
        KernelBuilder builder = block.builder;
        DataType type = matrices.type();
        boolean deep = matrices.right().liesAlongDepth();
        Formula fast = loops.named(block.thread().modulo(Formula.of(deep ? slices : width)));
        Formula slow = loops.named(block.thread().dividedBy(deep ? slices : width));
        Formula slice = deep ? fast : slow;
        Formula column = deep ? slow : fast;
        List<Value> sums = new ArrayList<>();
        for (int row = 0; row < height; row++) {
            sums.add(builder.variable(builder.constant(type, 1, 0)));
        }
        block.forEach(slice, matrices.depth(), slices, copies, depth -> {
            Value right = matrices.right().at(block, firstColumn.plus(column), width, depth, false);
            for (int row = 0; row < height; row++) {
                Value left = matrices.left().at(block, firstRow.plus(row), height, depth, false);
                Value sum = sums.get(row);
                builder.add(new Statement.Assign(sum, Arithmetic.multiplyAdd(builder, left, right, sum)));
            }
        });
        // Each result has a line of slices. An odd length starts neighbouring lines in different banks.
        int stride = slices | 1;
        long shared = block.shared(type, (long) height * width * stride);
        for (int row = 0; row < height; row++) {
            Formula line = column.plus((long) row * width).times(stride).plus(shared);
            block.store(new Access(type, Pointer.SHARED, line.plus(slice)), sums.get(row), null);
        }
        block.barrier();
        block.forEachOfThread(Formula.of((long) height * width), result -> {
            Value total = builder.variable(builder.constant(type, 1, 0));
            block.forEach(Formula.ZERO, Formula.of(slices), 1, part -> {
                Value sum = block.load(new Access(
                        type, Pointer.SHARED, result.times(stride).plus(part).plus(shared)));
                builder.add(new Statement.Assign(total, builder.compute(Operator.ADD, total, sum)));
            });
            Formula row = firstRow.plus(result.dividedBy(width));
            matrices.finish(block, row, firstColumn.plus(result.modulo(Formula.of(width))), height, width, total)
                    .run();
        });
    }
}
