package dev.weft.autodiff;

import static dev.weft.autodiff.Derivatives.equal;
import static dev.weft.autodiff.Derivatives.like;
import static dev.weft.autodiff.Derivatives.negated;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Reverse mode within one scalar body: from the gradient of its value to those of its reads. */
final class ChainRule {
    private static final Set<Operation> STEPS = Set.of(
            Operator.FLOOR,
            Operator.CEIL,
            Operator.TRUNCATE,
            Operator.ROUND_EVEN,
            MathFunction.ROUND,
            MathFunction.LOGB);

    private final Expr body;
    private final List<Expr> parts;
    private final Set<Expr> active = new HashSet<>();
    private final Map<Expr, Term> gradients = new HashMap<>();

    /** @param isActive whether an operand varies with what the gradient is taken for */
    ChainRule(Expr body, IntPredicate isActive) {
        this.body = body;
        this.parts = Expressions.parts(body);
        for (Expr part : parts) {
            boolean varies = part instanceof Expr.Read read && isActive.test(read.operand());
            if (part instanceof Expr.Apply apply) {
                varies = smoothArguments(apply).stream().anyMatch(active::contains);
            }
            if (varies && part.type().isFloat()) {
                active.add(part);
            }
        }
    }

    boolean isActive() {
        return active.contains(body);
    }

    /** The first arguments, or what stands for them, up to the last whose derivative is not always zero. */
    private static List<Expr> smoothArguments(Expr.Apply apply) {
        Operation operation = apply.operation();
        if (operation == Operator.REINTERPRET) {
            Expr rounded = roundedValue(apply);
            return rounded == null ? List.of() : List.of(rounded);
        }
        if (operation == MathFunction.COPYSIGN || operation == MathFunction.NEXTAFTER) {
            return apply.arguments().subList(0, 1);
        }
        return STEPS.contains(operation) ? List.of() : apply.arguments();
    }

    /** A cast to a narrow float is written in bits, as a rounded magnitude that gets the value's sign. It passes the gradient. */
    private static @Nullable Expr roundedValue(Expr.Apply reinterpret) {
        Expr.Apply joined = as(Operator.OR, reinterpret.argument(0));
        Expr.Apply sign = joined == null ? null : as(Operator.AND, joined.argument(1));
        Expr.Apply bits = sign == null ? null : as(Operator.REINTERPRET, sign.argument(0));
        return sign != null
                        && bits != null
                        && sign.argument(1)
                                .equals(Expr.integer(
                                        sign.type(), 1L << (sign.type().bits() - 1)))
                ? bits.argument(0)
                : null;
    }

    static Expr.@Nullable Apply as(Operation operation, Expr expr) {
        return expr instanceof Expr.Apply apply && apply.operation() == operation ? apply : null;
    }

    /**
     * Called once.
     *
     * @param result the value of the body: a read of the node if that holds it
     */
    Map<Expr.Read, Term> backward(Term seed, Expr result) {
        Map<Expr.Read, Term> reads = new LinkedHashMap<>();
        gradients.put(body, seed);
        for (Expr part : parts.reversed()) {
            Term gradient = gradients.remove(part);
            if (gradient != null && part instanceof Expr.Read read) {
                reads.put(read, gradient);
            } else if (gradient != null && part instanceof Expr.Apply apply) {
                pass(apply, part.equals(body) ? result : part, gradient);
            }
        }
        return reads;
    }

    private void pass(Expr.Apply apply, Expr y, Term gradient) {
        if (passLogistic(apply, y, gradient)) {
            return;
        }
        List<Expr> arguments = smoothArguments(apply);
        for (int position = 0; position < arguments.size(); position++) {
            if (active.contains(arguments.get(position))) {
                gradients.merge(arguments.get(position), ofArgument(apply, position, y, gradient), Term::plus);
            }
        }
    }

    /** Step by step, {@code a / (exp(u) + 1)} would multiply zero by infinity once the exponential overflows. */
    private boolean passLogistic(Expr.Apply apply, Expr y, Term gradient) {
        Expr.Apply sum = apply.operation() == Operator.DIVIDE ? as(Operator.ADD, apply.argument(1)) : null;
        for (int side = 0; sum != null && side < 2; side++) {
            Expr.Apply exponential = as(MathFunction.EXP, sum.argument(side));
            Expr one = like(y, 1);
            if (exponential != null
                    && active.contains(exponential)
                    && sum.argument(1 - side).equals(one)) {
                Expr share = apply.argument(0).equals(one) ? y : one.over(sum);
                gradients.merge(exponential.argument(0), gradient.times(y.times(share.minus(one))), Term::plus);
                if (active.contains(apply.argument(0))) {
                    gradients.merge(apply.argument(0), gradient.times(share), Term::plus);
                }
                return true;
            }
        }
        return false;
    }

    private Term ofArgument(Expr.Apply apply, int position, Expr y, Term gradient) {
        if (apply.operation() instanceof MathFunction function) {
            return function == MathFunction.FMAX || function == MathFunction.FMIN
                    ? ofExtreme(apply, position, y, gradient, function == MathFunction.FMAX)
                    : Derivatives.of(function, apply, position, y, gradient);
        }
        Expr g = gradient.value();
        Expr x = apply.argument(position);
        return switch ((Operator) apply.operation()) {
            case ADD, REINTERPRET -> gradient;
            case SUBTRACT -> position == 0 ? gradient : gradient.with(negated(g));
            case NEGATE -> gradient.with(negated(g));
            case MULTIPLY, FMA -> position == 2 ? gradient : gradient.times(apply.argument(1 - position));
            case DIVIDE -> {
                Expr divisor = apply.argument(1);
                yield gradient.with((position == 0 ? g : negated(Term.product(g, y))).over(divisor));
            }
            case SQRT -> gradient.with(Derivatives.times(g, 0.5).over(y));
            case ABS -> gradient.where(Derivatives.nonZero(x)).with(Expr.select(x.lessThan(like(x, 0)), negated(g), g));
            case MAX, GREATER -> ofExtreme(apply, position, y, gradient, true);
            case MIN, LESSER -> ofExtreme(apply, position, y, gradient, false);
            case SELECT -> gradient.where(Guards.of(apply.argument(0), position == 1));
            case CAST -> gradient.with(g.cast(x.type()));
            default -> throw new IllegalStateException(apply.operation() + " is not smooth");
        };
    }

    /** At a tie, a literal takes all, so that a ReLU has no gradient at zero. Any other pair shares equally. */
    private static Term ofExtreme(Expr.Apply apply, int position, Expr y, Term gradient, boolean highest) {
        Expr x = apply.argument(position);
        Expr other = apply.argument(1 - position);
        if (other instanceof Expr.Literal) {
            return gradient.where(highest ? other.lessThan(y) : y.lessThan(other));
        }
        return gradient.where(equal(x, y)).times(Expr.select(equal(x, other), like(x, 0.5), like(x, 1)));
    }
}
