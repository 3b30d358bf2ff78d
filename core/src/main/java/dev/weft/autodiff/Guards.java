package dev.weft.autodiff;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lists of conditions that must all hold. Each may be evaluated only where those before it hold. */
final class Guards {
    /** Enough for the padding of six axes. Conditions share parts, so splitting them all could take for ever. */
    private static final int MAXIMUM_DEPTH = 12;

    private Guards() {}

    /** The simplest conditions that together say that this one has the value. */
    static List<Expr> of(Expr condition, boolean value) {
        List<Expr> guards = new ArrayList<>();
        split(condition, value, guards, MAXIMUM_DEPTH);
        return guards;
    }

    private static void split(Expr condition, boolean value, List<Expr> guards, int depth) {
        if (depth > 0 && condition instanceof Expr.Apply apply) {
            if (apply.operation() == Operator.NOT) {
                split(apply.argument(0), !value, guards, depth - 1);
                return;
            }
            if (apply.operation() == (value ? Operator.AND : Operator.OR)) {
                split(apply.argument(0), value, guards, depth - 1);
                split(apply.argument(1), value, guards, depth - 1);
                return;
            }
            for (int arm = 1; apply.operation() == Operator.SELECT && arm <= 2; arm++) {
                if (apply.argument(arm).equals(Expr.bool(!value))) {
                    split(apply.argument(0), arm == 2, guards, depth - 1);
                    split(apply.argument(3 - arm), value, guards, depth - 1);
                    return;
                }
            }
            if (gap(apply) != null) {
                Expr left = apply.argument(value ? 0 : 1).cast(DataType.INT64);
                Expr right = apply.argument(value ? 1 : 0).cast(DataType.INT64);
                boolean strict = value == (apply.operation() == Operator.LESS);
                guards.add(Expr.apply(strict ? Operator.LESS : Operator.LESS_EQUAL, left, right));
                return;
            }
        }
        guards.add(value ? condition : Expr.apply(Operator.NOT, condition));
    }

    /** For a comparison of formulas, one that is not negative exactly where it holds. */
    private static @Nullable Formula gap(Expr guard) {
        if (!(guard instanceof Expr.Apply apply)
                || (apply.operation() != Operator.LESS && apply.operation() != Operator.LESS_EQUAL)) {
            return null;
        }
        Formula left = apply.argument(0).asFormula();
        Formula right = apply.argument(1).asFormula();
        return left == null || right == null || isHuge(left) || isHuge(right)
                ? null
                : right.minus(left).plus(apply.operation() == Operator.LESS ? -1 : 0);
    }

    private static boolean isHuge(Formula formula) {
        return formula.constant() != (formula.constant() << 8) >> 8;
    }

    /** That {@code 0 <= position < extent}. */
    static List<Expr> inRange(Formula position, Formula extent) {
        return List.of(
                Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), Expr.of(position)),
                Expr.of(position).lessThan(Expr.of(extent)));
    }

    static Expr divides(long divisor, Formula number) {
        return Expr.of(number.modulo(Formula.of(divisor))).lessThan(Expr.of(Formula.ONE));
    }

    /** Whether the guard holds all over the domain, or wherever one of the facts does. */
    static boolean follows(Expr guard, List<Expr> facts, List<Formula> domain) {
        Formula gap = gap(guard);
        if (gap == null) {
            return guard.equals(Expr.bool(true));
        }
        Bounds bounds = new Bounds(domain, List.of());
        boolean follows = isNeverNegative(gap, bounds);
        for (Expr fact : facts) {
            Formula known = gap(fact);
            follows = follows || (known != null && isNeverNegative(gap.minus(known), bounds));
        }
        return follows;
    }

    private static boolean isNeverNegative(Formula formula, Bounds bounds) {
        Formula lowest = bounds.extreme(formula, false);
        return lowest != null && Bounds.isAtMost(Formula.ZERO, lowest);
    }

    /** Whether it depends on no data and cannot fail. */
    static boolean isPositional(Expr guard) {
        return Expressions.reads(guard).isEmpty() && !Expressions.mayDivideByZero(guard);
    }

    static Expr all(List<Expr> guards) {
        return guards.isEmpty()
                ? Expr.bool(true)
                : choose(guards.subList(0, guards.size() - 1), guards.getLast(), Expr.bool(false));
    }

    /** The value where all the guards hold. Neighbours that are positional share a select, as those of padding do. */
    static Expr choose(List<Expr> guards, Expr value, Expr otherwise) {
        List<Expr> conditions = new ArrayList<>();
        for (Expr guard : guards) {
            boolean joins = !conditions.isEmpty() && isPositional(conditions.getLast()) && isPositional(guard);
            conditions.add(joins ? Expr.apply(Operator.AND, conditions.removeLast(), guard) : guard);
        }
        Expr chosen = value;
        for (Expr condition : conditions.reversed()) {
            chosen = Expr.select(condition, chosen, otherwise);
        }
        return chosen;
    }
}
