package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;

/** Exponentials and hyperbolic functions. All write their argument as n ln 2 + r, with r at most ln 2 / 2 in size. */
final class Exponentials {
    static final double LN_2 = 0.6931471805599453;
    static final double LN_2_LOW = 2.3190468138462996e-17;
    static final double LOG2_E = 1.4426950408889634;

    /** (exp(r) - 1 - r) / r^2: a minimax fit for float32, and Taylor's series for float64. */
    private static final double[] EXP_SINGLE = { 0.49999997f, 0.16666546f, 0.041667435f, 0.008366259f, 0.0013870646f};

    private static final double[] EXP_DOUBLE = new double[12];

    static {
        double factorial = 1;
        for (int degree = 0; degree < EXP_DOUBLE.length; degree++) {
            factorial *= degree + 2;
            EXP_DOUBLE[degree] = 1 / factorial;
        }
    }

    private Exponentials() {}

    private static double[] series(Real like) {
        return like.isSingle() ? EXP_SINGLE : EXP_DOUBLE;
    }

    /** Within 1.1 ULP, subnormal results included. */
    static Real exp(Real x) {
        double offset = x.rounder() + 2 * x.exponentBias();
        Real clamped = x.atLeast(-2 * x.exponentBias() * LN_2).atMost(2 * x.exponentBias() * LN_2);
        Real rounded = clamped.fma(LOG2_E, offset);
        Real n = rounded.plus(-offset);
        Real r = n.fma(-x.remainderOf(LN_2, LN_2_LOW), n.fma(-LN_2, clamped));
        return scaled(r.polynomial(series(x)).fma(r, 1).fma(r, 1), rounded);
    }

    /**
     * Multiplies by 2^n in two halves, so that the result overflows and underflows as it should. At the lowest n both
     * halves are zero, so a masked softmax meets no subnormal number.
     *
     * @param rounded holds n plus twice the exponent's bias in its low bits
     */
    private static Real scaled(Real value, Real rounded) {
        Expr half = Expr.apply(Operator.SHIFT_RIGHT, rounded.bits(), value.integer(1));
        return value.times(value.fromExponent(half)).times(value.fromExponent(rounded.bits().minus(half)));
    }

    /** Within 2.6 ULP, and never above 1 in size. It is h / (h + 1), where h is half of expm1(2 |x|). */
    static Real tanh(Real x) {
        double offset = x.rounder() + x.exponentBias();
        Real size = x.abs().atMost(x.isSingle() ? 10 : 20);
        Real rounded = size.fma(2 * LOG2_E, offset);
        // One part of ln 2 is enough: the error grows with n, but the slope of tanh falls far faster.
        Real r = rounded.plus(-offset).fma(-LN_2 / 2, size);
        double[] doubled = series(x).clone();
        for (int degree = 0; degree < doubled.length; degree++) {
            doubled[degree] *= 2 << degree;
        }
        Real power = x.fromExponent(rounded.bits());
        Real h = r.times(r).fma(r.polynomial(doubled), r).fma(power, power.fma(0.5, -0.5));
        return h.over(h.plus(1)).timesSignOf(x);
    }
}
