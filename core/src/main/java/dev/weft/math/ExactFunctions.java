package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;

/** Functions that only choose among numbers or step between them, and so have no error. */
final class ExactFunctions {
    private ExactFunctions() {}

    /** Adding a whole half would round the number just below one half up to 1. */
    static Real round(Real x) {
        Real almostHalf = x.constant(x.isSingle() ? Math.nextDown(0.5f) : Math.nextDown(0.5));
        return x.plus(almostHalf.timesSignOf(x)).apply(Operator.TRUNCATE);
    }

    static Real fdim(Real x, Real y) {
        return x.minus(y).unless(Expr.apply(Operator.LESS_EQUAL, x.expr(), y.expr()), 0);
    }

    /** The minimum or maximum of those that are numbers. */
    static Real ignoringNan(Operator operator, Real x, Real y) {
        return new Real(Expr.apply(operator, x.expr(), y.expr()))
                .unless(x.isNan(), y)
                .unless(y.isNan(), x);
    }

    static Real nextafter(Real x, Real y) {
        Expr outwards = Expr.apply(Operator.XOR, x.below(y), x.below(0));
        return x.fromBits(x.bits().plus(Expr.select(outwards, x.integer(1), x.integer(-1))))
                .unless(x.is(0), x.fromBits(x.integer(1)).timesSignOf(y))
                .unless(x.is(y), y)
                .unless(Expr.apply(Operator.OR, x.isNan(), y.isNan()), Double.NaN);
    }
}
