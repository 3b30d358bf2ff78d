package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.Locale;

/**
 * Library functions of floats, with the names and meanings that C and CUDA give them. Those that are one instruction
 * (sqrt, floor, fma and the like) are {@link Operator}s instead.
 */
public enum MathFunction implements Operation {
    ACOS(1),
    ACOSH(1),
    ASIN(1),
    ASINH(1),
    ATAN(1),
    ATANH(1),
    CBRT(1),
    COS(1),
    COSH(1),
    COSPI(1),
    CYL_BESSEL_I0(1),
    CYL_BESSEL_I1(1),
    ERF(1),
    ERFC(1),
    ERFCINV(1),
    ERFCX(1),
    ERFINV(1),
    EXP(1),
    EXP10(1),
    EXP2(1),
    EXPM1(1),
    J0(1),
    J1(1),
    LGAMMA(1),
    LOG(1),
    LOG10(1),
    LOG1P(1),
    LOG2(1),
    LOGB(1),
    NORMCDF(1),
    NORMCDFINV(1),
    RCBRT(1),
    ROUND(1),
    RSQRT(1),
    SIN(1),
    SINH(1),
    SINPI(1),
    TAN(1),
    TANH(1),
    TGAMMA(1),
    Y0(1),
    Y1(1),
    ATAN2(2),
    COPYSIGN(2),
    FDIM(2),
    FMAX(2),
    FMIN(2),
    FMOD(2),
    HYPOT(2),
    NEXTAFTER(2),
    POW(2),
    REMAINDER(2),
    RHYPOT(2),
    NORM3D(3),
    RNORM3D(3),
    NORM4D(4),
    RNORM4D(4);

    private final int arity;

    MathFunction(int arity) {
        this.arity = arity;
    }

    @Override
    public boolean accepts(DataType type) {
        return type.isFloat();
    }

    @Override
    public int arity() {
        return arity;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
