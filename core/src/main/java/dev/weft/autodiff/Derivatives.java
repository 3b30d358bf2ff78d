package dev.weft.autodiff;

import static dev.weft.graph.MathFunction.COS;
import static dev.weft.graph.MathFunction.COSH;
import static dev.weft.graph.MathFunction.COSPI;
import static dev.weft.graph.MathFunction.CYL_BESSEL_I0;
import static dev.weft.graph.MathFunction.CYL_BESSEL_I1;
import static dev.weft.graph.MathFunction.EXP;
import static dev.weft.graph.MathFunction.HYPOT;
import static dev.weft.graph.MathFunction.J0;
import static dev.weft.graph.MathFunction.J1;
import static dev.weft.graph.MathFunction.LOG;
import static dev.weft.graph.MathFunction.POW;
import static dev.weft.graph.MathFunction.SIN;
import static dev.weft.graph.MathFunction.SINH;
import static dev.weft.graph.MathFunction.SINPI;
import static dev.weft.graph.MathFunction.Y0;
import static dev.weft.graph.MathFunction.Y1;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;

/** The derivative of each library function. Where the function's own value serves, it is used, since it is at hand. */
final class Derivatives {
    private static final double TWO_OVER_ROOT_PI = 2 / Math.sqrt(Math.PI);
    private static final double ROOT_TWO_PI = Math.sqrt(2 * Math.PI);

    /** From here on, the series of the digamma function is good to 1e-13. */
    private static final int DIGAMMA_SHIFT = 10;

    /** Of its powers of 1/x², the highest first. */
    private static final double[] DIGAMMA_SERIES = {1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};

    private Derivatives() {}

    /** The gradient of one argument, from that of the result {@code y}. */
    static Term of(MathFunction function, Expr.Apply call, int position, Expr y, Term gradient) {
        Expr x = call.argument(position);
        Expr first = call.argument(0);
        Expr last = call.arguments().getLast();
        Expr one = like(x, 1);
        Expr g = gradient.value();
        return switch (function) {
            case ASIN -> gradient.with(g.over(root(one.minus(x).times(one.plus(x)))));
            case ACOS -> gradient.with(negated(g).over(root(one.minus(x).times(one.plus(x)))));
            case ASINH -> gradient.with(g.over(root(x.times(x).plus(one))));
            case ACOSH -> gradient.with(g.over(root(x.minus(one).times(x.plus(one)))));
            case ATAN -> gradient.with(g.over(x.times(x).plus(one)));
            case ATANH -> gradient.with(g.over(one.minus(x).times(one.plus(x))));
            case CBRT -> gradient.with(g.over(times(y.times(y), 3)));
            case RCBRT -> gradient.times(times(y.over(x), -1.0 / 3));
            case RSQRT -> gradient.times(times(y.times(y).times(y), -0.5));
            case SIN -> gradient.times(apply(COS, x));
            case COS -> gradient.times(negated(apply(SIN, x)));
            case TAN -> gradient.times(y.times(y).plus(one));
            case SINH -> gradient.times(apply(COSH, x));
            case COSH -> gradient.times(apply(SINH, x));
            case TANH -> gradient.times(one.minus(y.times(y)));
            case SINPI -> gradient.times(times(apply(COSPI, x), Math.PI));
            case COSPI -> gradient.times(times(apply(SINPI, x), -Math.PI));
            case EXP -> gradient.times(y);
            case EXP2 -> gradient.times(times(y, Math.log(2)));
            case EXP10 -> gradient.times(times(y, Math.log(10)));
            case EXPM1 -> gradient.times(apply(EXP, x));
            case LOG -> gradient.with(g.over(x));
            case LOG2 -> gradient.with(g.over(times(x, Math.log(2))));
            case LOG10 -> gradient.with(g.over(times(x, Math.log(10))));
            case LOG1P -> gradient.with(g.over(x.plus(one)));
            case ERF -> gradient.times(gaussian(x, -1, TWO_OVER_ROOT_PI));
            case ERFC -> gradient.times(gaussian(x, -1, -TWO_OVER_ROOT_PI));
            case ERFINV -> gradient.times(gaussian(y, 1, 1 / TWO_OVER_ROOT_PI));
            case ERFCINV -> gradient.times(gaussian(y, 1, -1 / TWO_OVER_ROOT_PI));
            case ERFCX -> gradient.times(times(x.times(y), 2).minus(like(x, TWO_OVER_ROOT_PI)));
            case NORMCDF -> gradient.times(gaussian(x, -0.5, 1 / ROOT_TWO_PI));
            case NORMCDFINV -> gradient.times(gaussian(y, 0.5, ROOT_TWO_PI));
            case CYL_BESSEL_I0 -> gradient.times(apply(CYL_BESSEL_I1, x));
            case CYL_BESSEL_I1 -> gradient.times(firstOrder(CYL_BESSEL_I0, x, y));
            case J0 -> gradient.times(negated(apply(J1, x)));
            case J1 -> gradient.times(firstOrder(J0, x, y));
            case Y0 -> gradient.times(negated(apply(Y1, x)));
            case Y1 -> gradient.times(apply(Y0, x).minus(y.over(x)));
            case LGAMMA -> gradient.times(digamma(x));
            case TGAMMA -> gradient.times(y.times(digamma(x)));
            case ATAN2 -> {
                Expr length = Expr.apply(HYPOT, first, last);
                Expr side = position == 0 ? last : negated(first);
                yield gradient.where(nonZero(length)).times(side.over(length).over(length));
            }
            case COPYSIGN -> gradient.where(nonZero(x)).times(y.over(x));
            case FDIM -> gradient.where(last.lessThan(first)).with(position == 0 ? g : negated(g));
            case FMOD, REMAINDER ->
                position == 0
                        ? gradient
                        : gradient.times(
                                apply(Operator.ROUND_EVEN, y.minus(first).over(last)));
            case NEXTAFTER -> gradient;
            case POW -> position == 0 ? ofBase(first, last, gradient) : ofExponent(first, y, gradient);
            case HYPOT, NORM3D, NORM4D -> gradient.where(nonZero(y)).times(x.over(y));
            case RHYPOT, RNORM3D, RNORM4D ->
                gradient.times(negated(x.times(y).times(y).times(y)));
            case FMAX, FMIN, LOGB, ROUND -> throw new IllegalStateException(function + " has no factor");
        };
    }

    private static Term ofBase(Expr base, Expr exponent, Term gradient) {
        if (exponent instanceof Expr.Literal(DataType type, long bits) && Scalars.toDouble(type, bits) == 2) {
            return gradient.times(times(base, 2));
        }
        // Exporters write a square with its exponent in a tensor, which becomes a literal only later.
        Expr lower = Expr.apply(POW, base, exponent.minus(like(base, 1)));
        return gradient.where(nonZero(exponent)).times(exponent.times(lower));
    }

    /** Zero to any positive power is zero. */
    private static Term ofExponent(Expr base, Expr power, Term gradient) {
        return gradient.where(nonZero(base)).times(power.times(apply(LOG, base)));
    }

    /** Of a Bessel function of order 1, from that of order 0. */
    private static Expr firstOrder(MathFunction zeroth, Expr x, Expr y) {
        return Expr.select(nonZero(x), apply(zeroth, x).minus(y.over(x)), like(x, 0.5));
    }

    /** Reflected to the right of one half, then shifted up to where the series holds. It cancels, so it is in float64. */
    private static Expr digamma(Expr argument) {
        Expr x = argument.cast(DataType.FLOAT64);
        Expr one = like(x, 1);
        Expr reflected = x.lessThan(like(x, 0.5));
        Expr right = Expr.select(reflected, one.minus(x), x);
        Expr far = right.plus(like(x, DIGAMMA_SHIFT));
        Expr series = like(x, 0);
        for (double coefficient : DIGAMMA_SERIES) {
            series = series.plus(like(x, coefficient)).over(far.times(far));
        }
        Expr sum = apply(LOG, far).minus(like(x, 0.5).over(far)).minus(series);
        for (int step = 0; step < DIGAMMA_SHIFT; step++) {
            sum = sum.minus(one.over(right.plus(like(x, step))));
        }
        Expr cotangent = times(apply(COSPI, x).over(apply(SINPI, x)), Math.PI);
        return Expr.select(reflected, sum.minus(cotangent), sum).cast(argument.type());
    }

    private static Expr gaussian(Expr x, double spread, double height) {
        return times(apply(EXP, times(x.times(x), spread)), height);
    }

    private static Expr apply(Operation operation, Expr x) {
        return Expr.apply(operation, x);
    }

    private static Expr root(Expr x) {
        return apply(Operator.SQRT, x);
    }

    static Expr times(Expr x, double factor) {
        return Term.product(x, like(x, factor));
    }

    static Expr like(Expr x, double value) {
        return Expr.number(x.type(), value);
    }

    static Expr negated(Expr x) {
        return x instanceof Expr.Apply apply && apply.operation() == Operator.NEGATE
                ? apply.argument(0)
                : apply(Operator.NEGATE, x);
    }

    static Expr nonZero(Expr x) {
        return Expr.apply(Operator.NOT_EQUAL, x, like(x, 0));
    }

    static Expr equal(Expr a, Expr b) {
        return Expr.apply(Operator.EQUAL, a, b);
    }

    static Expr isNaN(Expr x) {
        return Expr.apply(Operator.NOT_EQUAL, x, x);
    }
}
