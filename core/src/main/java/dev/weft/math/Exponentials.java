package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;

/** Exponentials and hyperbolic functions. All write their argument as n ln 2 + r, with r at most ln 2 / 2 in size. */
final class Exponentials {
    static final double LN_2 = 0.6931471805599453;
    static final double LN_2_LOW = 2.3190468138462996e-17;
    static final double LOG2_E = 1.4426950408889634;
    static final double LOG10_2 = 0.3010299956639812;
    static final double LOG10_2_LOW = -2.8037281277851704e-18;
    static final double LN_10 = 2.302585092994046;

    /** (exp(r) - 1 - r) / r^2: a minimax fit for float32, and Taylor's series for float64. */
    private static final double[] EXP_SINGLE = {0.49999997f, 0.16666546f, 0.041667435f, 0.008366259f, 0.0013870646f};

    /** (exp(r) - 1) / r, with one degree less. */
    private static final double[] EXP_SHORT = {0.9999997f, 0.49999148f, 0.16667649f, 0.041898157f, 0.00828962f};

    private static final double[] EXP_DOUBLE = Real.inverseFactorials(2, 1, 12);

    private Exponentials() {}

    private static double[] series(Real like) {
        return like.isSingle() ? EXP_SINGLE : EXP_DOUBLE;
    }

    /**
     * An argument as n steps and a rest.
     *
     * @param rounded holds n plus twice the exponent's bias in its low bits
     */
    private record Reduced(Real rounded, Real rest) {
        /** The step is the logarithm of 2, given in two parts. */
        static Reduced of(Real x, double step, double stepLow) {
            double offset = x.rounder() + 2 * x.exponentBias();
            double limit = 2 * x.exponentBias() * step;
            Real clamped = x.atLeast(-limit).atMost(limit);
            Real rounded = clamped.fma(1 / step, offset);
            Real n = rounded.plus(-offset);
            return new Reduced(rounded, n.fma(-x.remainderOf(step, stepLow), n.fma(-step, clamped)));
        }

        /**
         * 2^n exp(r). It scales in two halves, so that the result overflows and underflows as it should. At the lowest n
         * both halves are zero, so a masked softmax meets no subnormal number.
         */
        Real timesExp(Real r) {
            Expr half = Expr.apply(Operator.SHIFT_RIGHT, rounded.bits(), r.integer(1));
            Real value = r.polynomial(series(r)).fma(r, 1).fma(r, 1);
            return value.times(r.fromExponent(half))
                    .times(r.fromExponent(rounded.bits().minus(half)));
        }
    }

    /** Within 1 ULP, subnormal results included. */
    static Real exp(Real x) {
        Reduced reduced = Reduced.of(x, LN_2, LN_2_LOW);
        return reduced.timesExp(reduced.rest);
    }

    /**
     * Within 3 ULP down to -20, 6 ULP down to -87, and 0 from -88 on. One part of ln 2 is enough, since an argument that is a
     * difference has lost ten times more to its own rounding.
     */
    static Real expOfNonPositiveSingle(Real x) {
        double offset = x.rounder() + x.exponentBias();
        Real clamped = x.atLeast(-88);
        Real rounded = clamped.fma(LOG2_E, offset);
        Real r = rounded.plus(-offset).fma(-LN_2, clamped);
        return r.polynomial(EXP_SHORT).fma(r, 1).times(x.fromExponent(rounded.bits()));
    }

    /** exp(x + low), where the second part is what rounding the first has lost. */
    static Real exp(Real x, Real low) {
        Reduced reduced = Reduced.of(x, LN_2, LN_2_LOW);
        return reduced.timesExp(reduced.rest.plus(low));
    }

    /**
     * 1 / (1 + exp(-x)), within 3 ULP where that is a normal number. The sum hides an underflow, and the power overflows
     * only where the result is subnormal, so it scales in one step.
     */
    static Real logistic(Real x) {
        double offset = x.rounder() + x.exponentBias();
        Real clamped = x.atLeast(-(x.exponentBias() + 1) * LN_2).atMost(40);
        Real rounded = clamped.fma(-LOG2_E, offset);
        Real n = rounded.plus(-offset);
        Real r = n.fma(x.remainderOf(LN_2, LN_2_LOW), n.fma(LN_2, clamped));
        double[] mirrored = series(x).clone();
        for (int degree = 1; degree < mirrored.length; degree += 2) {
            mirrored[degree] = -mirrored[degree];
        }
        Real value = r.polynomial(mirrored).fma(r, -1).fma(r, 1);
        return value.fma(x.fromExponent(rounded.bits()), 1).reciprocal();
    }

    /** Within 1.5 ULP, and exact for integers. */
    static Real exp2(Real x) {
        Reduced reduced = Reduced.of(x, 1, 0);
        return reduced.timesExp(reduced.rest.times(LN_2));
    }

    /** Within 1.5 ULP. */
    static Real exp10(Real x) {
        Reduced reduced = Reduced.of(x, LOG10_2, LOG10_2_LOW);
        return reduced.timesExp(reduced.rest.times(LN_10));
    }

    /** Within 2 ULP. It works on half the result, since 2^n alone may overflow where the result does not. */
    static Real expm1(Real x) {
        Reduced reduced = Reduced.of(x.atLeast(-40).atMost((x.exponentBias() + 1.25) * LN_2), LN_2, LN_2_LOW);
        Real r = reduced.rest;
        Real half = x.fromExponent(reduced.rounded.plus(-x.exponentBias() - 1).bits());
        Real result = r.times(r).fma(r.polynomial(series(x)), r).fma(half, half.plus(-0.5));
        return result.times(2).unless(x.abs().below(0x1p-60), x);
    }

    /** Within 2 ULP. */
    static Real cosh(Real x) {
        Real half = halfExp(x.abs());
        return half.plus(x.constant(0.25).over(half));
    }

    /** Within 2 ULP. Below 1 the difference would cancel, and Taylor's series takes over. */
    static Real sinh(Real x) {
        Real size = x.abs();
        Real square = x.times(x);
        Real series =
                square.times(square.factorialSeries(3, 2, x.isSingle() ? 5 : 9)).fma(size, size);
        Real half = halfExp(size);
        return half.minus(x.constant(0.25).over(half))
                .unless(size.below(1), series)
                .timesSignOf(x);
    }

    private static Real halfExp(Real size) {
        Reduced reduced = Reduced.of(size, LN_2, LN_2_LOW);
        return new Reduced(reduced.rounded.plus(-1), reduced.rest).timesExp(reduced.rest);
    }

    /** Within 3 ULP, and never above 1 in size. It is h / (h + 1), where h is half of expm1(2 |x|). */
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
