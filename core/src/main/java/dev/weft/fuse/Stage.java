package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One tensor of a routine: an optional reduction, and the map that finishes each element. Indices are numbered as in a
 * comprehension.
 *
 * @param target the tensor that it writes, numbered as the reads number theirs
 * @param result reads the reduction's value as the operand {@link #TOTAL}
 * @param division the place to name if an integer divisor is zero; null if none can be
 */
public record Stage(
        int target,
        List<Formula> shape,
        @Nullable Reduction reduction,
        Expr result,
        @Nullable Origin division) {
    public static final int TOTAL = -2;

    public record Reduction(List<Formula> extents, Reducer reducer, Expr term) {
        public Expr total() {
            return new Expr.Read(term.type(), TOTAL, List.of());
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Reduction that
                    && extents.equals(that.extents)
                    && reducer == that.reducer
                    && term.equals(that.term);
        }

        @Override
        public int hashCode() {
            return Objects.hash(extents, reducer, term);
        }
    }

    public List<Formula> domain() {
        List<Formula> extents = new ArrayList<>(shape);
        if (reduction != null) {
            extents.addAll(reduction.extents);
        }
        return extents;
    }

    /** The reads of tensors, in the reduction and then in the result. */
    public List<Expr.Read> reads() {
        List<Expr.Read> reads = reduction == null ? new ArrayList<>() : Expressions.reads(reduction.term);
        for (Expr.Read read : Expressions.reads(result)) {
            if (read.operand() != TOTAL) {
                reads.add(read);
            }
        }
        return reads;
    }

    /** Whether it reduces over a window that moves with its own indices. */
    public boolean slides() {
        return reduction != null && Expressions.slides(reduction.term, shape.size());
    }

    /** Whether neighbouring windows share elements, unlike the pieces of an axis that is merely split. */
    public boolean overlaps() {
        return reduction != null && Expressions.overlaps(reduction.term, shape.size(), domain());
    }

    /** The innermost axis whose extent is not 1, or -1. */
    int innermost() {
        int axis = shape.size() - 1;
        while (axis >= 0 && shape.get(axis).is(1)) {
            axis--;
        }
        return axis;
    }

    Stage renumbered(IntUnaryOperator numbers) {
        IntUnaryOperator keepingTotal = operand -> operand == TOTAL ? TOTAL : numbers.applyAsInt(operand);
        Reduction renumbered = reduction == null
                ? null
                : new Reduction(
                        reduction.extents, reduction.reducer, Expressions.withOperands(reduction.term, numbers));
        Expr newResult = Expressions.withOperands(result, keepingTotal);
        return new Stage(numbers.applyAsInt(target), shape, renumbered, newResult, division);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Stage that
                && target == that.target
                && shape.equals(that.shape)
                && Objects.equals(reduction, that.reduction)
                && result.equals(that.result)
                && Objects.equals(division, that.division);
    }

    @Override
    public int hashCode() {
        return Objects.hash(target, shape, reduction, result, division);
    }
}
