package dev.weft.graph;

/** The error function and its relatives in double precision, each with a small relative error in its tails too. */
final class ErrorFunctions {
    private static final double TWO_OVER_ROOT_PI = 1.1283791670955126;
    private static final double ROOT_HALF = 0.7071067811865476;

    /** exp(-n^2 / 4): a Gaussian at steps of one half, as far as it matters. */
    private static final double[] GAUSSIAN = new double[14];

    /** Enough for the first guesses below, as convergence is quadratic. */
    private static final int NEWTON_STEPS = 7;

    static {
        for (int n = 0; n < GAUSSIAN.length; n++) {
            GAUSSIAN[n] = StrictMath.exp(-0.25 * n * n);
        }
    }

    private ErrorFunctions() {}

    static double erf(double x) {
        if (Math.abs(x) >= 1) {
            return Math.copySign(1 - erfc(Math.abs(x)), x);
        }
        double series = 0;
        for (int n = 19; n >= 0; n--) {
            series = 1.0 / (2 * n + 1) - x * x / (n + 1) * series;
        }
        return x * (TWO_OVER_ROOT_PI * series);
    }

    static double erfc(double x) {
        return x >= 0.5 ? erfcx(x) * gaussian(x, -1) : 1 - erf(x);
    }

    /**
     * From one half up, this is the trapezoidal rule on the integral of exp(-t^2) x / (t^2 + x^2) / pi, with the
     * correction for its poles. A step of one half leaves an error of exp(-4 pi^2), or 7e-18.
     */
    static double erfcx(double x) {
        if (x < 0.5) {
            return erfc(x) * gaussian(x, 1);
        }
        if (x > 0x1p30) {
            return TWO_OVER_ROOT_PI / 2 / x;
        }
        double sum = 0;
        for (int n = GAUSSIAN.length - 1; n > 0; n--) {
            sum += GAUSSIAN[n] / (0.25 * n * n + x * x);
        }
        double poles = x < 2 * Math.PI ? 2 * StrictMath.exp(x * x) / StrictMath.expm1(4 * Math.PI * x) : 0;
        return (x * sum + 0.5 / x) / Math.PI - poles;
    }

    static double normcdf(double x) {
        // The exponent comes from x itself, since rounding x / sqrt 2 would cost hundreds of ULP in the tail.
        return x < -1 ? 0.5 * erfcx(-x * ROOT_HALF) * gaussian(x, -0.5) : 0.5 * erfc(-x * ROOT_HALF);
    }

    /** exp(factor x^2) without the error of rounding the square. The factor is a power of two or its negative. */
    private static double gaussian(double x, double factor) {
        double square = x * x;
        double value = StrictMath.exp(factor * square);
        return value == 0 || Double.isInfinite(value) ? value : value + value * (factor * Math.fma(x, x, -square));
    }

    static double erfinv(double y) {
        if (Math.abs(y) > 0.5) {
            return Math.copySign(erfcinv(1 - Math.abs(y)), y);
        }
        double x = y / TWO_OVER_ROOT_PI;
        for (int step = 0; step < NEWTON_STEPS; step++) {
            x -= (erf(x) - y) * StrictMath.exp(x * x) / TWO_OVER_ROOT_PI;
        }
        return x;
    }

    static double erfcinv(double y) {
        if (y >= 0.5) {
            return y > 1.5 ? -erfcinv(2 - y) : erfinv(1 - y);
        }
        if (y == 0) {
            return Double.POSITIVE_INFINITY;
        }
        // Newton's method on log erfc, which is concave and never underflows.
        double logarithm = StrictMath.log(y);
        double x = Math.sqrt(-logarithm);
        for (int step = 0; step < NEWTON_STEPS; step++) {
            double scaled = erfcx(x);
            x += (StrictMath.log(scaled) - Math.fma(x, x, logarithm)) * scaled / TWO_OVER_ROOT_PI;
        }
        return x;
    }
}
