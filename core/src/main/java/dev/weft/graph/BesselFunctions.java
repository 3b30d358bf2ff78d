package dev.weft.graph;

/**
 * Bessel functions of orders 0 and 1 in double precision. The error of the oscillating ones is small beside their
 * amplitude, so it is not small in relative terms at their zeros.
 */
final class BesselFunctions {
    /** From here on, the terms of Hankel's asymptotic series fall below 1e-18 before they start to grow. */
    private static final double LARGE = 22;

    /** Below this the leading terms are exact. */
    private static final double SMALL = 1e-9;

    private BesselFunctions() {}

    /** I, for an argument that is not negative. */
    static double modified(int order, double x) {
        if (x < LARGE) {
            double sum = 1;
            for (int k = 45; k > 0; k--) {
                sum = 1 + sum * (x / (2 * k)) * (x / (2 * (k + order)));
            }
            return order == 0 ? sum : sum * x / 2;
        }
        double sum = 1;
        for (int k = 40; k > 0; k--) {
            sum = 1 - sum * hankelRatio(order, k, x);
        }
        // In two factors, since exp(x) overflows before the result does.
        double root = StrictMath.exp(x / 2);
        return Double.isInfinite(root) ? root : root * (sum / Math.sqrt(2 * Math.PI * x)) * root;
    }

    /** J, for an argument that is not negative. */
    static double firstKind(int order, double x) {
        if (x < SMALL) {
            return order == 0 ? 1 : x / 2;
        }
        return x < LARGE ? allOrders(x)[order] : asymptotic(order, order, x);
    }

    /** Y, by Neumann's series in J and its derivative. */
    static double secondKind(int order, double x) {
        if (x <= 0) {
            return x == 0 ? Double.NEGATIVE_INFINITY : Double.NaN;
        }
        double logarithm = StrictMath.log(x) - StrictMath.log(2) + GammaFunctions.EULER;
        if (x < SMALL) {
            return order == 0 ? 2 / Math.PI * logarithm : -2 / Math.PI / x;
        }
        if (x < LARGE) {
            double[] j = allOrders(x);
            double sum = 0;
            for (int k = j.length / 2 - 1; k > 0; k--) {
                double term = order == 0 ? -2 * j[2 * k] : j[2 * k - 1] - j[2 * k + 1];
                sum += (k % 2 == 0 ? term : -term) / k;
            }
            return 2 / Math.PI * (logarithm * j[order] - order * j[0] / x + sum);
        }
        return asymptotic(order, order + 1, x);
    }

    /** J of every order that matters, by Miller's downward recurrence. */
    private static double[] allOrders(double x) {
        int top = 2 * (int) (0.9 * x + 12);
        double[] j = new double[top + 2];
        j[top] = 1e-100;
        double evenSum = 0;
        for (int n = top; n > 0; n--) {
            j[n - 1] = 2 * n * j[n] / x - j[n + 1];
            evenSum += n % 2 == 0 ? j[n] : 0;
        }
        double total = j[0] + 2 * evenSum;
        for (int n = 0; n <= top; n++) {
            j[n] /= total;
        }
        return j;
    }

    /** Hankel's expansion, with the phase x - pi / 4 less this many quarter turns. */
    private static double asymptotic(int order, int quarterTurns, double x) {
        if (Double.isInfinite(x)) {
            return 0;
        }
        double p = 1;
        double q = 0;
        for (int k = 40; k > 0; k--) {
            double ratio = hankelRatio(order, k, x);
            double next = 1 - ratio * q;
            q = ratio * p;
            p = next;
        }
        // Subtracting from x itself would lose the phase of a large argument.
        double cosine = StrictMath.cos(x) + StrictMath.sin(x);
        double sine = StrictMath.sin(x) - StrictMath.cos(x);
        double wave = quarterTurns == 1 ? p * sine + q * cosine : (1 - quarterTurns) * (p * cosine - q * sine);
        return wave / Math.sqrt(Math.PI) / Math.sqrt(x);
    }

    /** Term k of Hankel's series over the one before. */
    private static double hankelRatio(int order, int k, double x) {
        return (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
    }
}
