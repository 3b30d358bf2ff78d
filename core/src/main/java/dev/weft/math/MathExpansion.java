package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes library functions in primitive operators. */
public final class MathExpansion {
    private MathExpansion() {}

    /** A shorter form of {@code 1 / (exp(-x) + 1)} than its parts have. Any other expression stays as it is. */
    public static Expr expandLogistic(Expr expr) {
        if (!(expr instanceof Expr.Apply quotient && quotient.operation() == Operator.DIVIDE)
                || !(quotient.argument(1) instanceof Expr.Apply sum && sum.operation() == Operator.ADD)) {
            return expr;
        }
        Expr one = Expr.number(expr.type(), 1);
        int place = sum.arguments().indexOf(one);
        return place >= 0
                        && quotient.argument(0).equals(one)
                        && sum.argument(1 - place) instanceof Expr.Apply power
                        && power.operation() == MathFunction.EXP
                        && power.argument(0) instanceof Expr.Apply negation
                        && negation.operation() == Operator.NEGATE
                ? Exponentials.logistic(new Real(negation.argument(0))).expr()
                : expr;
    }

    /** The exponential of a softmax, which is cheaper for having no positive argument and no need of tiny results. */
    public static Expr expOfNonPositive(Expr argument) {
        Real x = new Real(argument);
        return (x.isSingle() ? Exponentials.expOfNonPositiveSingle(x) : Exponentials.exp(x)).expr();
    }

    /** The function of these arguments, or null if it has no expansion for their type and has to be called. */
    public static @Nullable Expr expand(MathFunction function, List<Expr> arguments) {
        Real x = new Real(arguments.getFirst());
        Real y = new Real(arguments.getLast());
        Real result = switch (function) {
            case EXP -> Exponentials.exp(x);
            case EXP2 -> Exponentials.exp2(x);
            case EXP10 -> Exponentials.exp10(x);
            case EXPM1 -> Exponentials.expm1(x);
            case SINH -> Exponentials.sinh(x);
            case COSH -> Exponentials.cosh(x);
            case TANH -> Exponentials.tanh(x);
            case LOG -> Logarithms.log(x);
            case LOG2 -> Logarithms.log2(x);
            case LOG10 -> Logarithms.log10(x);
            case LOG1P -> Logarithms.log1p(x);
            case LOGB -> Logarithms.logb(x);
            case ASINH -> Logarithms.asinh(x);
            case ACOSH -> Logarithms.acosh(x);
            case ATANH -> Logarithms.atanh(x);
            case POW -> x.isSingle() ? Powers.powSingle(x, y) : null;
            case CBRT -> Powers.cbrt(x);
            case RCBRT -> Powers.cbrt(x).reciprocal();
            case RSQRT -> x.sqrt().reciprocal();
            case HYPOT, NORM3D, NORM4D -> Powers.norm(arguments, false);
            case RHYPOT, RNORM3D, RNORM4D -> Powers.norm(arguments, true);
            case SIN -> x.isSingle() ? Trigonometry.sinSingle(x) : null;
            case COS -> x.isSingle() ? Trigonometry.cosSingle(x) : null;
            case TAN -> x.isSingle() ? Trigonometry.tanSingle(x) : null;
            case SINPI -> Trigonometry.sinpi(x);
            case COSPI -> Trigonometry.cospi(x);
            case ASIN -> Trigonometry.asin(x);
            case ACOS -> Trigonometry.acos(x);
            case ATAN -> Trigonometry.atan2(x, x.constant(1));
            case ATAN2 -> Trigonometry.atan2(x, y);
            case ERF -> x.isSingle() ? Gaussians.erfSingle(x) : Gaussians.erfDouble(x);
            case ERFC -> Gaussians.erfc(x);
            case NORMCDF -> Gaussians.normcdf(x);
            case ROUND -> ExactFunctions.round(x);
            case COPYSIGN -> x.abs().timesSignOf(y);
            case FDIM -> ExactFunctions.fdim(x, y);
            case FMAX -> ExactFunctions.ignoringNan(Operator.MAX, x, y);
            case FMIN -> ExactFunctions.ignoringNan(Operator.MIN, x, y);
            case NEXTAFTER -> ExactFunctions.nextafter(x, y);
            // An exact remainder takes a loop.
            case FMOD, REMAINDER -> null;
            case CYL_BESSEL_I0, CYL_BESSEL_I1, J0, J1, Y0, Y1, ERFCX, ERFINV, ERFCINV, NORMCDFINV, LGAMMA, TGAMMA ->
                null;
        };
        return result == null ? null : result.expr();
    }
}
