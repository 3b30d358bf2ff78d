package dev.weft.schedule;

import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A stage over flat buffers: its reads are {@link Access}es, and no output axis has extent 1.
 *
 * @param result reads the reduction's value as the operand {@link Stage#TOTAL}
 */
record Nest(
        List<Axis> outputs,
        @Nullable Reduction reduction,
        Expr result,
        Access store,
        @Nullable Origin division) {
    /** @param isProduct whether the term is a contraction's left side times its right side */
    record Reduction(List<Axis> axes, Reducer reducer, Expr term, boolean isProduct) {}

    /** A vector instruction handles about this many parts of an expression, lanes included, in a cycle. */
    private static final int PARTS_PER_CYCLE = 16;

    boolean isProduct() {
        return reduction != null && reduction.isProduct;
    }

    List<Axis> reduced() {
        return reduction == null ? List.of() : reduction.axes;
    }

    List<Expr> expressions() {
        return reduction == null ? List.of(result, store.read()) : List.of(reduction.term, result, store.read());
    }

    /** Applies a rule to every part of every expression, and to the store as if it were a read. */
    Nest rewrite(UnaryOperator<Expr> rule) {
        return new Nest(
                outputs,
                reduction == null
                        ? null
                        : new Reduction(
                                reduction.axes,
                                reduction.reducer,
                                Expressions.rewrite(reduction.term, rule),
                                reduction.isProduct),
                Expressions.rewrite(result, rule),
                Objects.requireNonNull(Access.of(Expressions.rewrite(store.read(), rule))),
                division);
    }

    Nest withIndex(int index, Formula replacement) {
        return rewrite(part -> part instanceof Expr.Indexed indexed
                ? Expr.of(indexed.type(), indexed.formula().withIndex(index, replacement))
                : part);
    }

    /** Without the reduction, whose value the result still reads. */
    Nest epilogue() {
        return new Nest(List.of(), null, result, store, division);
    }

    /** Without the epilogue: it stores the totals, which must have the type of the result. */
    Nest bare() {
        return new Nest(outputs, reduction, new Expr.Read(store.type(), Stage.TOTAL, List.of()), store, division);
    }

    /** The map that finishes totals which wait in memory. */
    Nest epilogueOf(Access totals) {
        Expr total = totals.read();
        return epilogue()
                .rewrite(part -> part instanceof Expr.Read read && read.operand() == Stage.TOTAL ? total : part);
    }

    Nest withAxes(List<Axis> newOutputs, List<Axis> newReduced) {
        Reduction changed = reduction == null
                ? null
                : new Reduction(newReduced, reduction.reducer, reduction.term, reduction.isProduct);
        return new Nest(newOutputs, changed, result, store, division);
    }

    /** A rough cost of the whole nest. */
    Formula cycles() {
        Formula perElement = Formula.of(Expressions.parts(result).size());
        if (reduction != null) {
            int parts =
                    reduction.isProduct ? 1 : Expressions.parts(reduction.term).size();
            perElement = perElement.plus(points(reduction.axes).times(parts));
        }
        return points(outputs).times(perElement).dividedUp(PARTS_PER_CYCLE);
    }

    static Formula points(List<Axis> axes) {
        return Formula.product(Axis.extents(axes));
    }

    /** The row-major position of a point among these axes. */
    static Formula flatPosition(List<Axis> axes) {
        Formula position = Formula.ZERO;
        for (Axis axis : axes) {
            position = position.times(axis.extent()).plus(axis.position());
        }
        return position;
    }
}
