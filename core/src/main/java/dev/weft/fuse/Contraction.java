package dev.weft.fuse;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A stage seen as a matrix product: a sum of {@code left * right} in which only the right side varies along the
 * result's innermost axis. A matmul, a convolution and any einsum of two operands have this form.
 *
 * @param multiply {@link Operator#MULTIPLY} for floats, or a {@link DotProduct} for words of bytes
 * @param column the innermost axis whose extent is not 1
 * @param rows the axes along which only the left side varies
 * @param constantRight whether the right side reads nothing but constants
 */
public record Contraction(
        Operation multiply, Expr left, Expr right, int column, List<Integer> rows, boolean constantRight) {
    /** Products nest no deeper in practice, and one that shares its factors would be exponential to take apart. */
    private static final int FACTOR_DEPTH = 4;

    /** Null if the stage is not one, or if no value of the right side would be used twice or packed ahead of time. */
    public static @Nullable Contraction of(Stage stage, IntPredicate isConstant) {
        Stage.Reduction reduction = stage.reduction();
        int column = stage.shape().size() - 1;
        while (column >= 0 && stage.shape().get(column).is(1)) {
            column--;
        }
        if (reduction == null || reduction.reducer() != Reducer.SUM || column < 0) {
            return null;
        }
        if (reduction.term() instanceof Expr.Apply dot && dot.operation() instanceof DotProduct) {
            boolean fits = !Expressions.uses(dot.argument(0), column) && Expressions.uses(dot.argument(1), column);
            return fits ? of(dot.operation(), dot.argument(0), dot.argument(1), column, isConstant) : null;
        }
        if (!reduction.term().type().isFloat()) {
            return null;
        }
        Expr left = null;
        Expr right = null;
        for (Expr factor : factors(reduction.term(), FACTOR_DEPTH)) {
            if (Expressions.uses(factor, column)) {
                right = right == null ? factor : right.times(factor);
            } else {
                left = left == null ? factor : left.times(factor);
            }
        }
        return left == null || right == null ? null : of(Operator.MULTIPLY, left, right, column, isConstant);
    }

    private static @Nullable Contraction of(
            Operation multiply, Expr left, Expr right, int column, IntPredicate isConstant) {
        if (Expressions.reads(left).isEmpty()) {
            return null;
        }
        List<Integer> rows = new ArrayList<>();
        for (int axis = 0; axis < column; axis++) {
            if (Expressions.uses(left, axis) && !Expressions.uses(right, axis)) {
                rows.add(axis);
            }
        }
        boolean constantRight = true;
        for (Expr.Read read : Expressions.reads(right)) {
            constantRight &= isConstant.test(read.operand());
        }
        return rows.isEmpty() && !constantRight
                ? null
                : new Contraction(multiply, left, right, column, rows, constantRight);
    }

    private static List<Expr> factors(Expr term, int depth) {
        if (depth == 0 || !(term instanceof Expr.Apply apply && apply.operation() == Operator.MULTIPLY)) {
            return List.of(term);
        }
        List<Expr> factors = new ArrayList<>(factors(apply.argument(0), depth - 1));
        factors.addAll(factors(apply.argument(1), depth - 1));
        return factors;
    }
}
