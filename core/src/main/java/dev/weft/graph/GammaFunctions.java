package dev.weft.graph;

/** The gamma function and its logarithm in double precision. */
final class GammaFunctions {
    static final double EULER = 0.5772156649015329;

    /** The Taylor series of log gamma about 2, whose kth coefficient is (-1)^k (zeta(k) - 1) / k from the second on. */
    private static final double[] SERIES = new double[30];

    static {
        SERIES[1] = 0.42278433509846713;
        int cut = 400;
        for (int k = 2; k < SERIES.length; k++) {
            // Euler and Maclaurin's formula for the terms from the cut on, then the others, smallest first.
            double corrections = k / (12.0 * cut) - k * (k + 1) * (k + 2) / (720.0 * cut * cut * cut);
            double sum = StrictMath.pow(cut, -k) * (cut / (k - 1.0) + 0.5 + corrections);
            for (int n = cut - 1; n > 1; n--) {
                sum += StrictMath.pow(n, -k);
            }
            SERIES[k] = (k % 2 == 0 ? sum : -sum) / k;
        }
    }

    private GammaFunctions() {}

    /** By recurrence from near 2, which makes factorials exact as far as a double holds them. */
    static double gamma(double x) {
        double whole = Math.rint(x);
        if (x == 0 || x > 172 || Double.isNaN(x)) {
            return x == 0 ? 1 / x : x * Double.POSITIVE_INFINITY;
        }
        if (x < 0 && x == whole) {
            return Double.NaN;
        }
        if (x < -200) {
            return Math.copySign(0, MathLibrary.sinpi(x));
        }
        double fraction = x - whole;
        double value = StrictMath.exp(logGammaOfTwoPlus(fraction));
        for (int k = 2; k < whole; k++) {
            value *= fraction + k;
        }
        for (int k = 1; k >= whole; k--) {
            value /= fraction + k;
        }
        return value;
    }

    /** Of the magnitude. Near its zeros below -2 the error is small only in absolute terms. */
    static double logGamma(double x) {
        if (Double.isInfinite(x) || (x <= 0 && x == Math.rint(x))) {
            return Double.POSITIVE_INFINITY;
        }
        if (Math.abs(x) < 0x1p-60) {
            return -StrictMath.log(Math.abs(x));
        }
        if (x >= 0.5 && x <= 2.5) {
            return x >= 1.5 ? logGammaOfTwoPlus(x - 2) : logGammaOfTwoPlus(x - 1) - StrictMath.log(x);
        }
        if (x < -100) {
            return StrictMath.log(Math.PI / Math.abs(x * MathLibrary.sinpi(x))) - logGamma(-x);
        }
        if (x > 100) {
            double inverseSquare = 1 / (x * x);
            double stirling = (1.0 / 12 - inverseSquare * (1.0 / 360 - inverseSquare / 1260)) / x;
            return (x - 0.5) * (StrictMath.log(x) - 1) + (0.5 * StrictMath.log(2 * Math.PI) - 0.5 + stirling);
        }
        return StrictMath.log(Math.abs(gamma(x)));
    }

    /** For a fraction of at most one half in magnitude. */
    private static double logGammaOfTwoPlus(double fraction) {
        double sum = 0;
        for (int k = SERIES.length - 1; k >= 0; k--) {
            sum = sum * fraction + SERIES[k];
        }
        return sum;
    }
}
