package dev.weft.math;

import static dev.weft.math.Exponentials.LN_10;
import static dev.weft.math.Exponentials.LN_2;
import static dev.weft.math.Exponentials.LN_2_LOW;
import static dev.weft.math.Exponentials.LOG10_2;
import static dev.weft.math.Exponentials.LOG10_2_LOW;
import static dev.weft.math.Exponentials.LOG2_E;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;

/** Logarithms and the inverse hyperbolic functions. */
final class Logarithms {
    /** From here on, x^2 + 1 and x^2 - 1 round to x^2. */
    private static final double LARGE = 0x1p30;

    private Logarithms() {}

    /** A positive finite number as a mantissa times two to the exponent. */
    private record Split(Real exponent, Real mantissa) {
        /** The mantissa is at least {@code lowest}, which is from one half to 1, and below twice that. */
        static Split of(Real x, double lowest) {
            int fractionBits = x.fractionBits();
            Expr subnormal = x.below(Math.scalb(1.0, 1 - x.exponentBias()));
            Real normal = x.times(x.constant(1).unless(subnormal, 0x1p60));
            Expr shifted = normal.bits()
                    .plus(x.constant(1).bits().minus(x.constant(lowest).bits()));
            Expr biased = Expr.apply(Operator.SHIFT_RIGHT, shifted, x.integer(fractionBits));
            Expr fraction = Expr.apply(Operator.AND, shifted, x.integer((1L << fractionBits) - 1));
            // The rounder in reverse, since AVX2 cannot convert 64-bit integers.
            Real offset = x.constant(x.rounder() + x.exponentBias());
            Real exponent = x.fromBits(biased.plus(x.constant(x.rounder()).bits()))
                    .minus(offset.unless(subnormal, offset.plus(60)));
            return new Split(
                    exponent, x.fromBits(fraction.plus(x.constant(lowest).bits())));
        }

        static Split aroundOne(Real x) {
            return of(x, Math.sqrt(0.5));
        }

        /** log(1 + f) is 2 atanh(s) with s = f / (2 + f). Written as f less a correction, it hardly feels s's error. */
        Real logOfMantissa() {
            double[] series = new double[mantissa.isSingle() ? 4 : 10];
            for (int k = 0; k < series.length; k++) {
                series[k] = 2.0 / (2 * k + 3);
            }
            Real f = mantissa.plus(-1);
            Real s = f.over(mantissa.plus(1));
            Real square = s.times(s);
            return s.fma(square.fma(square.polynomial(series), f.negate()), f);
        }

        /** The exponent times a constant that is given in two parts, plus the rest. */
        Real combine(double high, double low, Real rest) {
            return exponent.fma(high, exponent.fma(rest.remainderOf(high, low), rest));
        }
    }

    /** The result where the argument is positive and finite, and the logarithm's special values elsewhere. */
    private static Real withSpecialCases(Real x, Real result) {
        return x.unless(x.below(Double.POSITIVE_INFINITY), result)
                .unless(x.is(0), Double.NEGATIVE_INFINITY)
                .unless(x.below(0), Double.NaN);
    }

    /** Within 1.5 ULP. */
    static Real log(Real x) {
        Split split = Split.aroundOne(x);
        return withSpecialCases(x, split.combine(LN_2, LN_2_LOW, split.logOfMantissa()));
    }

    /** Within 2.5 ULP, and exact for powers of two. */
    static Real log2(Real x) {
        Split split = Split.aroundOne(x);
        return withSpecialCases(x, split.logOfMantissa().fma(LOG2_E, split.exponent));
    }

    /** Within 3 ULP. */
    static Real log10(Real x) {
        Split split = Split.aroundOne(x);
        return withSpecialCases(
                x, split.combine(LOG10_2, LOG10_2_LOW, split.logOfMantissa().times(1 / LN_10)));
    }

    /** Within 2 ULP. What rounding takes from 1 + x is put back to first order. */
    static Real log1p(Real x) {
        Real sum = x.plus(1);
        Split split = Split.aroundOne(sum);
        Real rest = split.logOfMantissa().plus(x.minus(sum.plus(-1)).over(sum));
        return withSpecialCases(sum, split.combine(LN_2, LN_2_LOW, rest)).unless(x.is(0), x);
    }

    /** Exact. */
    static Real logb(Real x) {
        return withSpecialCases(x.abs(), Split.of(x.abs(), 1).exponent);
    }

    /** Within 3 ULP. */
    static Real asinh(Real x) {
        Real size = x.abs();
        return inverseHyperbolic(
                        size, size.plus(x.times(x).over(x.fma(x, 1).sqrt().plus(1))))
                .timesSignOf(x);
    }

    /** Within 3 ULP. */
    static Real acosh(Real x) {
        return inverseHyperbolic(x, x.plus(-1).plus(x.fma(x, -1).sqrt())).unless(x.below(1), Double.NaN);
    }

    /** log1p of the excess, or log(2 x) where x is so large that the excess may have overflowed. */
    private static Real inverseHyperbolic(Real x, Real excess) {
        Expr large = x.above(LARGE);
        return log1p(excess.unless(large, x.plus(-1))).plus(x.constant(0).unless(large, LN_2));
    }

    /** Within 3 ULP. */
    static Real atanh(Real x) {
        Real size = x.abs();
        return log1p(size.times(2).over(x.constant(1).minus(size))).times(0.5).timesSignOf(x);
    }
}
