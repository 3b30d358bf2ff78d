package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;

/** The circular functions and their inverses. */
final class Trigonometry {
    /**
     * 2 / pi as a sum of two doubles, for arguments from 0, 2^45, 2^65, 2^85 and 2^105 on. Each row leaves out the leading
     * bits that would only add whole turns to so large a float32.
     */
    private static final double[][] TWO_OVER_PI = {
        {0.6366197723675814, -3.935735335036497e-17},
        {2.0449648759307553e-07, 6.074026489649846e-24},
        {2.418782397124712e-13, 2.471138875912043e-29},
        {5.412865971015893e-19, -2.57643177526412e-35},
        {2.8376220177865265e-25, -7.058761003808782e-42}
    };

    /** (atan(t) / t - 1) / t^2, in t^2 on [0, 1]. */
    private static final double[] ATAN_SINGLE = {
        -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f, -0.075519934f, 0.043209426f, -0.01636652f, 0.0029203598f
    };

    private static final double[] ATAN_DOUBLE = {
        -0.3333333333333333,
        0.19999999999999554,
        -0.14285714285648404,
        0.11111111107234799,
        -0.09090908969557403,
        0.07692305354678655,
        -0.06666636435777692,
        0.05882074956371294,
        -0.05261265735709454,
        0.04752086773576656,
        -0.04308119655330471,
        0.03872640214042632,
        -0.033750132001619734,
        0.027567942297344678,
        -0.020238706986393514,
        0.012756172907694298,
        -0.006575683344151699,
        0.002622977891906089,
        -0.0007518472526973822,
        0.0001368724853148122,
        -1.1832505417555692e-05
    };

    private Trigonometry() {}

    /**
     * Whole quarter turns and a rest of little more than pi / 4 radians at most.
     *
     * @param quarters holds their number in its low bits
     * @param single whether float32's precision is enough
     */
    private record Angle(Real quarters, Real rest, boolean single) {
        /** Of any float32, in float64. The rest is right to 2^-58, and no float32 but 0 leaves less than 2^-30. */
        static Angle ofRadians(Real radians) {
            Real x = radians.cast(DataType.FLOAT64);
            Real high = x.constant(TWO_OVER_PI[0][0]);
            Real low = x.constant(TWO_OVER_PI[0][1]);
            for (int row = 1; row < TWO_OVER_PI.length; row++) {
                Expr reached = x.above(Math.scalb(1.0, 25 + 20 * row));
                high = high.unless(reached, TWO_OVER_PI[row][0]);
                low = low.unless(reached, TWO_OVER_PI[row][1]);
            }
            Real quarters = x.fma(high, x.rounder());
            Real fraction = x.fma(low, x.fma(high, x.constant(x.rounder()).minus(quarters)));
            return new Angle(quarters, fraction.times(Math.PI / 2), true);
        }

        /** The reduction is exact. */
        static Angle ofHalfTurns(Real x) {
            Real turn = x.times(0.5).apply(Operator.ROUND_EVEN).fma(-2, x);
            Real quarters = turn.fma(2, x.rounder());
            return new Angle(
                    quarters, quarters.plus(-x.rounder()).fma(-0.5, turn).times(Math.PI), x.isSingle());
        }

        Real sine() {
            Real minusSquare = rest.times(rest).negate();
            Real sine = minusSquare
                    .times(minusSquare.factorialSeries(3, 2, single ? 4 : 8))
                    .fma(rest, rest);
            Real cosine = minusSquare.factorialSeries(0, 2, single ? 6 : 9);
            return sine.unless(bitAsSign(0).hasSignBit(), cosine).timesSignOf(bitAsSign(1));
        }

        Real cosine() {
            return new Angle(quarters.plus(1), rest, single).sine();
        }

        private Real bitAsSign(int bit) {
            int signBit = rest.isSingle() ? 31 : 63;
            return rest.fromBits(Expr.apply(Operator.SHIFT_LEFT, quarters.bits(), rest.integer(signBit - bit)));
        }
    }

    /** Within 0.7 ULP, as are the next two. */
    static Real sinSingle(Real x) {
        return Angle.ofRadians(x.abs()).sine().cast(DataType.FLOAT32).timesSignOf(x);
    }

    static Real cosSingle(Real x) {
        return Angle.ofRadians(x.abs()).cosine().cast(DataType.FLOAT32);
    }

    static Real tanSingle(Real x) {
        Angle angle = Angle.ofRadians(x.abs());
        return angle.sine().over(angle.cosine()).cast(DataType.FLOAT32).timesSignOf(x);
    }

    /** Within 2 ULP, as is the next. Adding zero gives their roots the sign that C asks for. */
    static Real sinpi(Real x) {
        return Angle.ofHalfTurns(x.abs()).sine().plus(0).timesSignOf(x);
    }

    static Real cospi(Real x) {
        return Angle.ofHalfTurns(x.abs()).cosine().plus(0);
    }

    /** Within 2.5 ULP. */
    static Real atan2(Real y, Real x) {
        Real rise = y.abs();
        Real run = x.abs();
        Expr steep = run.below(rise);
        // Two zeros or two infinities have no quotient.
        Real slope = rise.unless(steep, run)
                .over(run.unless(steep, rise))
                .unless(rise.is(run), x.constant(1).unless(rise.is(0), 0));
        Real square = slope.times(slope);
        Real angle = square.times(square.polynomial(x.isSingle() ? ATAN_SINGLE : ATAN_DOUBLE))
                .fma(slope, slope);
        angle = angle.unless(steep, x.constant(Math.PI / 2).minus(angle));
        return angle.unless(x.hasSignBit(), x.constant(Math.PI).minus(angle)).timesSignOf(y);
    }

    /** Within 3 ULP, as is the next. */
    static Real asin(Real x) {
        return atan2(x, otherLeg(x));
    }

    static Real acos(Real x) {
        return atan2(otherLeg(x), x);
    }

    private static Real otherLeg(Real x) {
        return x.negate().fma(x, 1).sqrt();
    }
}
