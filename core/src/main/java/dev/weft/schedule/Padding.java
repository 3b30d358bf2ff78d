package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * An expression that has one value inside some borders and a literal outside. Schedules turn the borders into the ranges
 * of loops, so that no inner loop tests them.
 *
 * @param margins formulas that are all at least 0 exactly inside
 */
record Padding(List<Formula> margins, Expr inside, Expr outside) {
    /** Enough for both borders of six axes. */
    private static final int MOST_MARGINS = 24;

    /** Any other expression is inside everywhere. */
    static Padding of(Expr expr) {
        List<Formula> margins = new ArrayList<>();
        return expr instanceof Expr.Apply select
                        && select.operation() == Operator.SELECT
                        && select.argument(2) instanceof Expr.Literal
                        && collect(select.argument(0), margins, MOST_MARGINS)
                ? new Padding(margins, select.argument(1), select.argument(2))
                : new Padding(List.of(), expr, Expr.number(expr.type(), 0));
    }

    private static boolean collect(Expr condition, List<Formula> margins, int depth) {
        if (depth == 0 || margins.size() == MOST_MARGINS || !(condition instanceof Expr.Apply test)) {
            return false;
        }
        // The language's && is a select, since it may guard a read.
        boolean both = test.operation() == Operator.AND
                || (test.operation() == Operator.SELECT && test.argument(2).equals(Expr.bool(false)));
        if (both) {
            return collect(test.argument(0), margins, depth - 1) && collect(test.argument(1), margins, depth - 1);
        }
        Formula low = test.argument(0).asFormula();
        Formula high = test.arguments().getLast().asFormula();
        boolean orders = test.operation() == Operator.LESS || test.operation() == Operator.LESS_EQUAL;
        if (!orders || low == null || high == null || !isModest(low) || !isModest(high)) {
            return false;
        }
        margins.add(high.minus(low).plus(test.operation() == Operator.LESS ? -1 : 0));
        return true;
    }

    /** Leaves room to subtract. */
    private static boolean isModest(Formula formula) {
        return formula.constant() > -(1L << 56) && formula.constant() < 1L << 56;
    }

    /** The expression that this stands for, given that the inside is one read. */
    Expr guarded() {
        Access read = Objects.requireNonNull(Access.of(inside));
        Expr condition = margins.stream()
                .map(margin -> Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), Expr.of(margin)))
                .reduce((first, second) -> Expr.apply(Operator.AND, first, second))
                .orElse(Expr.bool(true));
        return Expr.select(
                condition,
                new Access(read.type(), read.buffer(), read.offset(), read.gathered(), true).read(),
                outside);
    }

    boolean uses(int index) {
        return margins.stream().anyMatch(margin -> margin.uses(index));
    }

    /** Whether every margin moves by a known amount with each step of the index. */
    boolean isStraightAlong(int index) {
        return margins.stream().map(margin -> margin.stride(index)).allMatch(Padding::isKnown);
    }

    private static boolean isKnown(@Nullable Formula stride) {
        return stride != null && stride.isConstant();
    }

    /** With only the margins that use the index, or only those that do not. */
    Padding keeping(int index, boolean used) {
        return new Padding(
                margins.stream().filter(margin -> margin.uses(index) == used).toList(), inside, outside);
    }

    /** Whether no margin uses one of the axes' indices that the test picks. */
    boolean avoids(List<Axis> axes, IntPredicate picked) {
        return axes.stream().noneMatch(axis -> picked.test(axis.index()) && uses(axis.index()));
    }

    /**
     * The part of a range that is inside at every point of the inner ranges, which must not be empty. The margins are
     * straight along all these, and their other indices are bound.
     */
    Range clip(Loops loops, Range range, List<Range> inner) {
        if (margins.isEmpty()) {
            return range;
        }
        Formula begin = range.begin();
        Formula end = range.end();
        for (Formula margin : margins) {
            Formula least = margin;
            for (Range other : inner) {
                boolean rises = slope(least, other.index()) > 0;
                least = least.withIndex(
                        other.index(), rises ? other.begin() : other.end().plus(-1));
            }
            long slope = slope(least, range.index());
            Formula atZero = least.withIndex(range.index(), Formula.ZERO);
            if (slope > 0) {
                begin = loops.named(begin.max(atZero.times(-1).dividedUp(slope)));
            } else if (slope < 0) {
                end = loops.named(end.min(atZero.dividedBy(-slope).plus(1).max(Formula.ZERO)));
            } else {
                end = loops.named(
                        end.times(loops.named(atZero.plus(1).max(Formula.ZERO).min(Formula.ONE))));
            }
        }
        begin = loops.named(begin.min(range.end()));
        return loops.named(new Range(range.index(), begin, end.minus(begin).max(Formula.ZERO)));
    }

    private static long slope(Formula margin, int index) {
        Formula stride = margin.stride(index);
        if (stride == null || !stride.isConstant()) {
            throw new IllegalStateException(margin + " is not straight along i" + index);
        }
        return stride.constant();
    }
}
