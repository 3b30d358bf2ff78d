package dev.weft.autodiff;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A scalar gradient: the value where all the {@link Guards} hold, and exactly zero elsewhere. Factors go inside the
 * guards, so a branch that was not taken is never evaluated, and neither fails nor makes a NaN.
 */
record Term(List<Expr> guards, Expr value) {
    Term {
        guards = List.copyOf(guards);
    }

    static Term of(Expr value) {
        return new Term(List.of(), value);
    }

    Expr orZero() {
        return Guards.choose(guards, value, Expr.number(value.type(), 0));
    }

    Term with(Expr other) {
        return new Term(guards, other);
    }

    Term where(Expr condition) {
        return where(Guards.of(condition, true));
    }

    Term where(List<Expr> more) {
        List<Expr> all = new ArrayList<>(guards);
        for (Expr guard : more) {
            if (!all.contains(guard)) {
                all.add(guard);
            }
        }
        return new Term(all, value);
    }

    /** With guards that are tested before its own. */
    Term within(List<Expr> first) {
        return new Term(first, value).where(guards);
    }

    Term times(Expr factor) {
        return with(product(value, factor));
    }

    static Expr product(Expr left, Expr right) {
        Expr one = Expr.number(left.type(), 1);
        return left.equals(one) ? right : right.equals(one) ? left : left.times(right);
    }

    Term rewritten(UnaryOperator<Expr> change) {
        return new Term(guards.stream().map(change).toList(), change.apply(value));
    }

    /** Guarded by what both share, and then by either's other guards holding. */
    Term plus(Term other) {
        int shared = 0;
        while (shared < Math.min(guards.size(), other.guards.size())
                && guards.get(shared).equals(other.guards.get(shared))) {
            shared++;
        }
        Term mine = new Term(guards.subList(shared, guards.size()), value);
        Term theirs = new Term(other.guards.subList(shared, other.guards.size()), other.value);
        Term common = new Term(guards.subList(0, shared), value);
        if (mine.equals(theirs)) {
            return times(Expr.number(value.type(), 2));
        }
        if (mine.guards.size() == 1 && Guards.of(mine.guards.getFirst(), false).equals(theirs.guards)) {
            return common.with(Expr.select(mine.guards.getFirst(), value, other.value));
        }
        Term sum = common.with(mine.orZero().plus(theirs.orZero()));
        return mine.guards.isEmpty() || theirs.guards.isEmpty()
                ? sum
                : sum.where(Expr.apply(Operator.OR, Guards.all(mine.guards), Guards.all(theirs.guards)));
    }
}
