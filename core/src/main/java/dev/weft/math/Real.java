package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;

/** A float expression, with the notation that lets one formula serve both precisions. */
record Real(Expr expr) {
    boolean isSingle() {
        return expr.type() == DataType.FLOAT32;
    }

    int fractionBits() {
        return isSingle() ? 23 : 52;
    }

    int exponentBias() {
        return isSingle() ? 127 : 1023;
    }

    /** Adding this to a small number rounds it to an integer, which the sum's low bits then hold. */
    double rounder() {
        return Math.scalb(1.5, fractionBits());
    }

    /** The nearest value of this one's type. */
    Real constant(double value) {
        return new Real(Expr.number(expr.type(), value));
    }

    /** What {@link #constant} loses of {@code high + low}. */
    double remainderOf(double high, double low) {
        return isSingle() ? high - (float) high : low;
    }

    Real plus(Real other) {
        return new Real(expr.plus(other.expr));
    }

    Real plus(double other) {
        return plus(constant(other));
    }

    Real minus(Real other) {
        return new Real(expr.minus(other.expr));
    }

    Real times(Real other) {
        return new Real(expr.times(other.expr));
    }

    Real times(double other) {
        return times(constant(other));
    }

    Real over(Real other) {
        return new Real(expr.over(other.expr));
    }

    Real fma(Real factor, Real addend) {
        return new Real(Expr.apply(Operator.FMA, expr, factor.expr, addend.expr));
    }

    Real fma(double factor, Real addend) {
        return fma(constant(factor), addend);
    }

    Real fma(Real factor, double addend) {
        return fma(factor, constant(addend));
    }

    Real fma(double factor, double addend) {
        return fma(constant(factor), constant(addend));
    }

    Real abs() {
        return apply(Operator.ABS);
    }

    Real negate() {
        return apply(Operator.NEGATE);
    }

    Real sqrt() {
        return apply(Operator.SQRT);
    }

    Real reciprocal() {
        return constant(1).over(this);
    }

    Real apply(Operator unary) {
        return new Real(Expr.apply(unary, expr));
    }

    Real cast(DataType type) {
        return new Real(expr.cast(type));
    }

    Expr below(Real other) {
        return expr.lessThan(other.expr);
    }

    Expr below(double limit) {
        return below(constant(limit));
    }

    Expr above(double limit) {
        return constant(limit).below(this);
    }

    Expr is(Real other) {
        return Expr.apply(Operator.EQUAL, expr, other.expr);
    }

    Expr is(double value) {
        return is(constant(value));
    }

    Expr isNan() {
        return Expr.apply(Operator.NOT_EQUAL, expr, expr);
    }

    /** True for minus zero too. */
    Expr hasSignBit() {
        return constant(1).timesSignOf(this).below(0);
    }

    /** This, except where the condition holds. */
    Real unless(Expr condition, Real instead) {
        return new Real(Expr.select(condition, instead.expr, expr));
    }

    Real unless(Expr condition, double instead) {
        return unless(condition, constant(instead));
    }

    /** A NaN passes. */
    Real atMost(double limit) {
        return new Real(Expr.apply(Operator.LESSER, constant(limit).expr, expr));
    }

    /** A NaN passes. */
    Real atLeast(double limit) {
        return new Real(Expr.apply(Operator.GREATER, constant(limit).expr, expr));
    }

    /** By Horner's rule, with the lowest degree first. */
    Real polynomial(double... coefficients) {
        Real sum = constant(coefficients[coefficients.length - 1]);
        for (int degree = coefficients.length - 2; degree >= 0; degree--) {
            sum = sum.fma(this, coefficients[degree]);
        }
        return sum;
    }

    /** The sum over k below the count of this^k / (first + step k)!. */
    Real factorialSeries(int first, int step, int count) {
        return polynomial(inverseFactorials(first, step, count));
    }

    static double[] inverseFactorials(int first, int step, int count) {
        double[] inverses = new double[count];
        double factorial = 1;
        int reached = 0;
        for (int k = 0; k < count; k++) {
            while (reached < first + step * k) {
                factorial *= ++reached;
            }
            inverses[k] = 1 / factorial;
        }
        return inverses;
    }

    /** Negated where the other's sign bit is set. */
    Real timesSignOf(Real other) {
        Expr sign = Expr.apply(Operator.AND, other.bits(), constant(-0.0).bits());
        return fromBits(Expr.apply(Operator.XOR, bits(), sign));
    }

    /** Unsigned, since AVX2 has no arithmetic shift of 64-bit lanes. */
    Expr bits() {
        return expr.reinterpret(isSingle() ? DataType.UINT32 : DataType.UINT64);
    }

    /** A constant of the type of {@link #bits}. */
    Expr integer(long value) {
        return Expr.integer(bits().type(), value);
    }

    Real fromBits(Expr bits) {
        return new Real(bits.reinterpret(expr.type()));
    }

    /** The power of two whose biased exponent is in the low bits of the integer. */
    Real fromExponent(Expr biased) {
        return fromBits(Expr.apply(Operator.SHIFT_LEFT, biased, integer(fractionBits())));
    }
}
