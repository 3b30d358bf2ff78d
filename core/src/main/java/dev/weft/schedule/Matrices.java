package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * A contraction as a batch of matrix products. The rows are the places of the left side, and the columns those of the right.
 *
 * @param epilogue a map whose outputs are the axes of the rows
 * @param columnAxes of the epilogue
 */
record Matrices(List<Axis> batch, Operand left, Operand right, Nest epilogue, List<Axis> columnAxes) {
    /** The batch is the axes along which both sides vary. */
    static Matrices of(Nest nest) {
        List<Axis> rows = new ArrayList<>();
        List<Axis> columns = new ArrayList<>();
        for (Axis axis : nest.outputs()) {
            if (!Expressions.uses(Product.rightOf(nest), axis.index())) {
                rows.add(axis);
            } else if (!Expressions.uses(Product.leftOf(nest), axis.index())) {
                columns.add(axis);
            }
        }
        return of(nest, rows, columns);
    }

    static Matrices of(Nest nest, List<Axis> rows, List<Axis> columns) {
        List<Axis> batch = new ArrayList<>(nest.outputs());
        batch.removeAll(rows);
        batch.removeAll(columns);
        Expr left = Product.leftOf(nest);
        List<Axis> depth = new ArrayList<>(nest.reduced());
        depth.sort(Comparator.comparingLong(axis -> -Operand.distance(left, axis)));
        Nest wide = Operand.merged(nest.epilogue().withAxes(columns, List.of()));
        return new Matrices(
                batch,
                Operand.of(left, rows, depth, nest.division()),
                Operand.of(Product.rightOf(nest), columns, depth, nest.division()),
                Operand.merged(wide.withAxes(rows, List.of())),
                wide.outputs());
    }

    /**
     * With weights that every tile would read in scattered words, as a convolution's filters are under channels that lie
     * last, copied once by a pass of their own.
     */
    Matrices withOrderlyWeights(Grid grid) {
        return right.isScatteredWeights(grid.routine, batch)
                ? new Matrices(batch, left, right.copied(grid), epilogue, columnAxes)
                : this;
    }

    /** Of the sums. With int32, the elements are words of bytes. */
    DataType type() {
        return left.nest().result().type();
    }

    Formula rows() {
        return left.places();
    }

    Formula columns() {
        return right.places();
    }

    Formula depth() {
        return left.depth();
    }

    /** How many tiles of this size there are in the whole batch. */
    Formula tiles(long rows, long columns) {
        return Nest.points(batch).times(rows().dividedUp(rows)).times(columns().dividedUp(columns));
    }

    /**
     * The epilogue of a sum. A position beyond the matrix stands for the nearest inside, and must have its sum.
     *
     * @param height of the tiles
     * @param width of the tiles
     */
    Value result(GridLoops block, Formula row, Formula column, long height, long width, Value sum) {
        bind(block, row, column, height, width);
        return block.result(epilogue, sum, Map.of());
    }

    /** Gives the step that stores such a result, unless it lies beyond, so that the loads of several can come first. */
    Runnable finish(GridLoops block, Formula row, Formula column, long height, long width, Value sum) {
        Value result = result(block, row, column, height, width, sum);
        return () -> {
            bind(block, row, column, height, width);
            Value inside = block.both(
                    Operand.inside(block, row, rows(), height), Operand.inside(block, column, columns(), width));
            block.store(epilogue.store(), result, inside);
        };
    }

    private void bind(GridLoops block, Formula row, Formula column, long height, long width) {
        block.bind(epilogue.outputs(), Operand.clamped(block.loops, row, rows(), height));
        block.bind(columnAxes, Operand.clamped(block.loops, column, columns(), width));
    }
}
