package dev.weft.graph;

/**
 * The reference value of each {@link MathFunction}, in double precision and with C's special cases. It stands on
 * {@link StrictMath}, so folded constants are the same on every platform.
 */
public final class MathLibrary {
    private static final double LN_2 = 0.6931471805599453;
    private static final double LOG2_E = 1.4426950408889634;

    private MathLibrary() {}

    /** Arguments past the function's arity are ignored. For float32 the result is rounded afterwards. */
    public static double evaluate(MathFunction function, boolean single, double a, double b, double c, double d) {
        return switch (function) {
            case ACOS -> StrictMath.acos(a);
            case ACOSH -> acosh(a);
            case ASIN -> StrictMath.asin(a);
            case ASINH -> Math.copySign(asinh(Math.abs(a)), a);
            case ATAN -> StrictMath.atan(a);
            case ATANH -> Math.copySign(0.5 * StrictMath.log1p(2 * Math.abs(a) / (1 - Math.abs(a))), a);
            case CBRT -> StrictMath.cbrt(a);
            case COS -> StrictMath.cos(a);
            case COSH -> StrictMath.cosh(a);
            case COSPI -> cospi(a);
            case CYL_BESSEL_I0 -> BesselFunctions.modified(0, Math.abs(a));
            case CYL_BESSEL_I1 -> Math.copySign(BesselFunctions.modified(1, Math.abs(a)), a);
            case ERF -> ErrorFunctions.erf(a);
            case ERFC -> ErrorFunctions.erfc(a);
            case ERFCINV -> ErrorFunctions.erfcinv(a);
            case ERFCX -> ErrorFunctions.erfcx(a);
            case ERFINV -> ErrorFunctions.erfinv(a);
            case EXP -> StrictMath.exp(a);
            case EXP10 -> StrictMath.pow(10, a);
            case EXP2 -> StrictMath.pow(2, a);
            case EXPM1 -> StrictMath.expm1(a);
            case J0 -> BesselFunctions.firstKind(0, Math.abs(a));
            case J1 -> Math.copySign(1, a) * BesselFunctions.firstKind(1, Math.abs(a));
            case LGAMMA -> GammaFunctions.logGamma(a);
            case LOG -> StrictMath.log(a);
            case LOG10 -> StrictMath.log10(a);
            case LOG1P -> StrictMath.log1p(a);
            case LOG2 -> log2(a);
            case LOGB -> logb(a);
            case NORMCDF -> ErrorFunctions.normcdf(a);
            case NORMCDFINV -> 0.0 - Math.sqrt(2) * ErrorFunctions.erfcinv(2 * a);
            case RCBRT -> 1 / StrictMath.cbrt(a);
            case ROUND -> Math.abs(a % 1) == 0.5 ? a + Math.copySign(0.5, a) : Math.rint(a);
            case RSQRT -> 1 / Math.sqrt(a);
            case SIN -> StrictMath.sin(a);
            case SINH -> StrictMath.sinh(a);
            case SINPI -> sinpi(a);
            case TAN -> StrictMath.tan(a);
            case TANH -> StrictMath.tanh(a);
            case TGAMMA -> GammaFunctions.gamma(a);
            case Y0 -> BesselFunctions.secondKind(0, a);
            case Y1 -> BesselFunctions.secondKind(1, a);
            case ATAN2 -> StrictMath.atan2(a, b);
            case COPYSIGN -> Math.copySign(a, b);
            case FDIM -> a <= b ? 0 : a - b;
            case FMAX -> Double.isNaN(a) ? b : Double.isNaN(b) ? a : Math.max(a, b);
            case FMIN -> Double.isNaN(a) ? b : Double.isNaN(b) ? a : Math.min(a, b);
            case FMOD -> a % b;
            case HYPOT -> StrictMath.hypot(a, b);
            case NEXTAFTER -> single ? Math.nextAfter((float) a, b) : Math.nextAfter(a, b);
            // C defines these two as 1, and Java as NaN.
            case POW -> a == 1 || (a == -1 && Double.isInfinite(b)) ? 1 : StrictMath.pow(a, b);
            case REMAINDER -> StrictMath.IEEEremainder(a, b);
            case RHYPOT -> norm(true, a, b, 0, 0);
            case NORM3D -> norm(false, a, b, c, 0);
            case RNORM3D -> norm(true, a, b, c, 0);
            case NORM4D -> norm(false, a, b, c, d);
            case RNORM4D -> norm(true, a, b, c, d);
        };
    }

    private static double acosh(double x) {
        if (x > 0x1p28) {
            return StrictMath.log(x) + LN_2;
        }
        double excess = x - 1;
        return x < 1 ? Double.NaN : StrictMath.log1p(excess + Math.sqrt(excess * (x + 1)));
    }

    private static double asinh(double x) {
        return x > 0x1p28 ? StrictMath.log(x) + LN_2 : StrictMath.log1p(x + x * x / (1 + Math.sqrt(1 + x * x)));
    }

    static double sinpi(double x) {
        // Both reductions are exact.
        double turn = StrictMath.IEEEremainder(x, 2);
        double folded = Math.abs(turn) > 0.5 ? Math.copySign(1, turn) - turn : turn;
        return folded == 0 ? Math.copySign(0, x) : StrictMath.sin(Math.PI * folded);
    }

    private static double cospi(double x) {
        double turn = Math.abs(StrictMath.IEEEremainder(x, 2));
        return turn < 0.25 ? StrictMath.cos(Math.PI * turn) : StrictMath.sin(Math.PI * (0.5 - turn));
    }

    /** The exponent is taken out first so that powers of two are exact. */
    private static double log2(double x) {
        int exponent = x > 0 && Double.isFinite(x) ? (int) Math.rint(StrictMath.log(x) * LOG2_E) : 0;
        return exponent + StrictMath.log(Math.scalb(x, -exponent)) * LOG2_E;
    }

    private static double logb(double x) {
        if (x == 0 || !Double.isFinite(x)) {
            return x == 0 ? Double.NEGATIVE_INFINITY : Math.abs(x);
        }
        return Math.abs(x) < Double.MIN_NORMAL ? Math.getExponent(x * 0x1p54) - 54 : Math.getExponent(x);
    }

    /** Scaled, since a length may overflow or be subnormal where its reciprocal is an ordinary number. */
    private static double norm(boolean reciprocal, double a, double b, double c, double d) {
        double size = Math.abs(a) + Math.abs(b) + Math.abs(c) + Math.abs(d);
        double scale = size > 0x1p1000 ? 0x1p-60 : size < 0x1p-1000 ? 0x1p60 : 1;
        double length =
                StrictMath.hypot(StrictMath.hypot(a * scale, b * scale), StrictMath.hypot(c * scale, d * scale));
        return reciprocal ? scale / length : length / scale;
    }
}
