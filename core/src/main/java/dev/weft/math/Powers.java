package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.List;

/** Powers, roots and Euclidean lengths. */
final class Powers {
    private Powers() {}

    /** Within 0.51 ULP. The logarithm needs more digits than the result has, so this is done in float64. */
    static Real powSingle(Real x, Real y) {
        Real logarithm = Logarithms.log(x.abs().cast(DataType.FLOAT64));
        Real size = Exponentials.exp(logarithm.times(y.cast(DataType.FLOAT64)))
                .cast(DataType.FLOAT32)
                .unless(Expr.apply(Operator.OR, x.abs().is(1), y.is(0)), 1)
                .unless(Expr.apply(Operator.AND, x.is(-1), y.isNan()), y);
        Real fromEven = y.times(0.5).apply(Operator.ROUND_EVEN).fma(-2, y);
        Expr fractional = y.apply(Operator.FLOOR).below(y);
        Expr negative = Expr.apply(Operator.AND, x.below(0), x.above(Double.NEGATIVE_INFINITY));
        return size.unless(fromEven.abs().is(1), size.timesSignOf(x))
                .unless(Expr.apply(Operator.AND, negative, fractional), Double.NaN);
    }

    /** Within 1.5 ULP. One step of Newton's method removes the error that a large logarithm brings. */
    static Real cbrt(Real x) {
        Real size = x.abs();
        Real guess = Exponentials.exp2(Logarithms.log2(size).times(1.0 / 3));
        Real root = size.over(guess.times(guess)).minus(guess).fma(1.0 / 3, guess);
        return root.timesSignOf(x).unless(x.plus(x).is(x), x);
    }

    /** Within 2 ULP, and its reciprocal within 3. Scaling by a power of two keeps the squares in range. */
    static Real norm(List<Expr> components, boolean reciprocal) {
        Real first = new Real(components.getFirst());
        Real size = first.constant(0);
        Expr infinite = Expr.bool(false);
        for (Expr component : components) {
            Real magnitude = new Real(component).abs();
            size = size.plus(magnitude);
            infinite = Expr.apply(Operator.OR, infinite, magnitude.is(Double.POSITIVE_INFINITY));
        }
        double edge = first.isSingle() ? 0x1p50 : 0x1p450;
        double factor = first.isSingle() ? 0x1p100 : 0x1p700;
        Real scale = first.constant(1).unless(size.above(edge), 1 / factor).unless(size.below(1 / edge), factor);
        Real squares = first.constant(0);
        for (Expr component : components) {
            Real scaled = new Real(component).times(scale);
            squares = scaled.fma(scaled, squares);
        }
        Real length = squares.sqrt().unless(infinite, Double.POSITIVE_INFINITY);
        return reciprocal ? scale.over(length) : length.over(scale);
    }
}
