package dev.weft.math;

/** The error function and its relatives. */
final class Gaussians {
    /** 4 (1 - erfc(x)^(1/4)) / x - 1 on [0, 4]. */
    private static final double[] ERF_SINGLE = {
        0.12837914f,
        0.4774672f,
        -0.061878145f,
        -0.074374095f,
        0.004608449f,
        0.008088213f,
        -0.0010254321f,
        -0.00046660623f,
        0.00013327796f,
        -1.0110841e-05f
    };

    /** (1 + 2 x) exp(x^2) erfc(x) - 1, in (x - 4) / (x + 4), for x from 0 to where erfc underflows. */
    private static final double[] ERFC_SINGLE = {
        0.23299511f,
        -0.13962017f,
        0.0153813455f,
        0.068063214f,
        -0.10109265f,
        0.09403051f,
        -0.06576473f,
        0.036496103f,
        -0.018084697f,
        0.0044647837f
    };

    private static final double[] ERFC_DOUBLE = {
        0.2329951186255525,
        -0.1396211168405629,
        0.01537965210262074,
        0.06809705425473732,
        -0.10103906603635213,
        0.09373283499679412,
        -0.06633036581152939,
        0.03716751556249286,
        -0.016197734059115006,
        0.005031969755895426,
        -0.00075777334141333,
        -0.00019925550755614952,
        0.000150622243948303,
        -2.4403169244974074e-05,
        -1.1224789135154701e-05,
        5.7178872846321855e-06,
        3.0135049944875397e-07,
        -8.351619688696847e-07,
        6.270727157198311e-08,
        1.1534943745754157e-07,
        -7.71541861441783e-09,
        -1.3670989863347383e-08,
        -1.8206098680308682e-09
    };

    private Gaussians() {}

    /**
     * Within 3 ULP, and never above 1 in size. The fourth root of erfc is tame enough for one polynomial. Each step
     * then squares that root while holding only its scaled distance from 1, which keeps the relative error small near 0.
     */
    static Real erfSingle(Real x) {
        Real size = x.abs().atMost(4);
        Real fourthRoot = size.fma(size.polynomial(ERF_SINGLE), size);
        Real squareRoot = fourthRoot.times(-0.125).fma(fourthRoot, fourthRoot);
        return squareRoot.times(-0.25).fma(squareRoot, squareRoot).timesSignOf(x);
    }

    /** Within 3 ULP. Below 1 it is Taylor's series. */
    static Real erfDouble(Real x) {
        double[] series = Real.inverseFactorials(0, 1, 19);
        for (int k = 0; k < series.length; k++) {
            series[k] *= (k % 2 == 0 ? 2 : -2) / Math.sqrt(Math.PI) / (2 * k + 1);
        }
        series[0] = 0.12837916709551256; // Less 1, which is added without rounding.
        Real size = x.abs();
        Real small = size.fma(x.times(x).polynomial(series), size);
        return x.constant(1).minus(tail(size, 1)).unless(size.below(1), small).timesSignOf(x);
    }

    /** Within 5 ULP. */
    static Real erfc(Real x) {
        Real tail = tail(x.abs(), 1);
        return tail.unless(x.below(0), x.constant(2).minus(tail));
    }

    /** Within 6 ULP. */
    static Real normcdf(Real x) {
        Real tail = tail(x.abs(), 0.5).times(0.5);
        return tail.unless(x.above(0), x.constant(1).minus(tail));
    }

    /** erfc(size sqrt(factor)). The factor is a power of two, so that the exponent can be had exactly. */
    private static Real tail(Real size, double factor) {
        Real clamped = size.atMost((size.isSingle() ? 10.25 : 28) / Math.sqrt(factor));
        Real x = factor == 1 ? clamped : clamped.times(Math.sqrt(factor));
        // Not as (x - 4) / (x + 4), whose roundings would swamp a small x.
        Real t = x.over(x.plus(4)).fma(2, -1);
        Real scaled = t.polynomial(x.isSingle() ? ERFC_SINGLE : ERFC_DOUBLE);
        Real negated = clamped.times(-factor);
        Real exponent = negated.times(clamped);
        Real gaussian = Exponentials.exp(exponent, negated.fma(clamped, exponent.negate()));
        return scaled.fma(gaussian, gaussian).over(x.fma(2, 1));
    }
}
