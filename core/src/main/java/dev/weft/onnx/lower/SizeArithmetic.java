package dev.weft.onnx.lower;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the formula of an integer that a model computes from sizes by way of floats, comparisons or signed division.
 * It is exact wherever the assumptions that it makes hold. Null, from any method, says that there is no formula.
 */
final class SizeArithmetic {
    private static final int MAXIMUM_DEPTH = 200;

    /** Scales are halves and quarters. A factor such as 0.1 has no short fraction, and its products round. */
    private static final int MOST_HALVINGS = 10;

    /**
     * With numerators kept two bits short of the mantissa, a rounding moves a fraction by at most a quarter of its
     * distance from the nearest integer, so this many leave its floor and ceiling alone.
     */
    private static final int MOST_ROUNDINGS = 3;

    /**
     * A number; a truth is 0 or 1. The bottom is positive.
     *
     * @param roundings how often the float that stands for it has been rounded; it is exact if the fraction is whole
     */
    private record Fraction(Formula top, Formula bottom, int roundings) {
        boolean isWhole() {
            return bottom.is(1);
        }

        Fraction negated() {
            return new Fraction(top.times(-1), bottom, roundings);
        }
    }

    private final Sizes sizes;
    private final IdentityHashMap<Expr, Fraction> done = new IdentityHashMap<>();

    SizeArithmetic(Sizes sizes) {
        this.sizes = sizes;
    }

    /** The expression as a literal, or as a formula if it is an integer. It reads no tensor. */
    @Nullable
    Expr simplify(Expr expr) {
        if (expr instanceof Expr.Literal) {
            return expr;
        }
        try {
            Fraction value = expr.type().isFloat() ? null : evaluate(expr, MAXIMUM_DEPTH);
            return value == null || !(expr.type().isInteger() || value.top.isConstant())
                    ? null
                    : Expr.of(expr.type(), value.top);
        } catch (ArithmeticException overflow) {
            return null;
        }
    }

    private @Nullable Fraction evaluate(Expr expr, int depth) {
        if (expr instanceof Expr.Literal(DataType type, long bits) && !type.isInteger()) {
            return type.isFloat() ? fractionOf(Scalars.toDouble(type, bits)) : whole(Formula.of(bits));
        }
        if (!(expr instanceof Expr.Apply apply && apply.operation() instanceof Operator operator) || depth == 0) {
            return whole(expr.asFormula());
        }
        Fraction result = done.get(expr);
        if (result == null) {
            List<Fraction> arguments = new ArrayList<>();
            for (Expr argument : apply.arguments()) {
                Fraction value = evaluate(argument, depth - 1);
                if (value == null) {
                    return null;
                }
                arguments.add(value);
            }
            result = apply(operator, apply.type(), arguments);
            if (result == null || !fits(result, apply.type())) {
                return null;
            }
            done.put(expr, result);
        }
        return result;
    }

    private static @Nullable Fraction fractionOf(double value) {
        for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
            double top = Math.scalb(value, halvings);
            if (top == Math.rint(top) && Math.abs(top) < 0x1p50) {
                return new Fraction(Formula.of((long) top), Formula.of(1L << halvings), 0);
            }
        }
        return null;
    }

    private static @Nullable Fraction whole(@Nullable Formula formula) {
        return formula == null ? null : new Fraction(formula, Formula.ONE, 0);
    }

    private boolean fits(Fraction value, DataType type) {
        if (Sizes.complexity(value.top) > Folder.MAXIMUM_COMPLEXITY || value.roundings > MOST_ROUNDINGS) {
            return false;
        }
        if (type == DataType.INT64 || type == DataType.BOOL) {
            return true;
        }
        long limit = type == DataType.FLOAT32 ? 1L << 22 : type == DataType.FLOAT64 ? 1L << 51 : Integer.MAX_VALUE;
        return (type.isFloat() || type == DataType.INT32)
                && sizes.assumeAtMost(value.top, Formula.of(limit))
                && sizes.assumeAtMost(Formula.of(-limit), value.top)
                && sizes.assumeAtMost(value.bottom, Formula.of(limit));
    }

    private @Nullable Fraction apply(Operator operator, DataType type, List<Fraction> arguments) {
        Fraction a = arguments.getFirst();
        Fraction b = arguments.getLast();
        boolean exact = a.roundings + b.roundings == 0;
        return switch (operator) {
            case CAST -> type.isFloat() ? a : whole(type == DataType.BOOL ? isNonZero(a.top) : truncate(a));
            case NEGATE -> a.negated();
            case ADD -> add(a, b);
            case SUBTRACT -> add(a, b.negated());
            case MULTIPLY -> exact ? new Fraction(a.top.times(b.top), a.bottom.times(b.bottom), 0) : null;
            case DIVIDE -> exact ? divide(a, b) : null;
            case FLOOR -> whole(floor(a));
            case CEIL -> whole(ceiling(a));
            case TRUNCATE -> whole(truncate(a));
            case LESS, LESS_EQUAL, EQUAL, NOT_EQUAL -> {
                Fraction gap = add(b, a.negated());
                yield gap == null ? null : whole(compare(operator, gap.top));
            }
            case SELECT -> select(a.top, arguments.get(1), b);
            case FLOOR_DIVIDE, FLOOR_MODULO, TRUNCATE_DIVIDE, TRUNCATE_REMAINDER -> whole(divideWhole(operator, a, b));
            case ABS -> new Fraction(sizes.max(a.top, a.top.times(-1)), a.bottom, a.roundings);
            case MIN -> a.isWhole() && b.isWhole() ? whole(sizes.min(a.top, b.top)) : null;
            case MAX -> a.isWhole() && b.isWhole() ? whole(sizes.max(a.top, b.top)) : null;
            default -> type == DataType.BOOL ? whole(combineTruths(operator, a.top, b.top)) : null;
        };
    }

    private static @Nullable Fraction add(Fraction a, Fraction b) {
        int roundings = a.roundings + b.roundings;
        if (roundings > 0 && !a.isWhole() && !b.isWhole()) {
            return null;
        }
        Formula top = a.top.times(b.bottom).plus(b.top.times(a.bottom));
        return new Fraction(top, a.bottom.times(b.bottom), roundings == 0 ? 0 : roundings + 1);
    }

    private @Nullable Fraction divide(Fraction a, Fraction b) {
        long sign = sizes.isAtMost(b.top, Formula.ZERO) ? -1 : 1;
        if (!sizes.assumeAtMost(Formula.ONE, b.top.times(sign))) {
            return null;
        }
        Formula bottom = a.bottom.times(b.top).times(sign);
        boolean exact = bottom.isConstant() && Long.bitCount(bottom.constant()) == 1;
        return new Fraction(a.top.times(b.bottom).times(sign), bottom, exact ? 0 : 1);
    }

    private @Nullable Formula divideWhole(Operator operator, Fraction a, Fraction b) {
        Fraction exact = divide(a, b);
        if (exact == null) {
            return null;
        }
        boolean floors = operator == Operator.FLOOR_DIVIDE || operator == Operator.FLOOR_MODULO;
        if (operator == Operator.FLOOR_MODULO || operator == Operator.TRUNCATE_REMAINDER) {
            Formula remainder = floors
                    ? exact.top.modulo(exact.bottom)
                    : positivePart(exact.top)
                            .modulo(exact.bottom)
                            .minus(sizes.max(exact.top.times(-1), Formula.ZERO).modulo(exact.bottom));
            return exact.bottom.equals(b.top) ? remainder : remainder.times(-1);
        }
        return floors ? floor(exact) : truncate(exact);
    }

    private static Formula floor(Fraction value) {
        return value.top.dividedBy(value.bottom);
    }

    private static Formula ceiling(Fraction value) {
        return value.top.dividedUp(value.bottom);
    }

    private Formula truncate(Fraction value) {
        if (value.isWhole()) {
            return value.top;
        }
        Formula above = positivePart(value.top).dividedBy(value.bottom);
        return above.minus(sizes.max(value.top.times(-1), Formula.ZERO).dividedBy(value.bottom));
    }

    /** What only grows with the sizes, such as an extent less a window, is assumed not to be negative. */
    private Formula positivePart(Formula value) {
        if (!value.isConstant() && sizes.isAtMost(Formula.of(value.constant()), value)) {
            sizes.assumeAtMost(Formula.ZERO, value);
        }
        return sizes.max(value, Formula.ZERO);
    }

    private Formula compare(Operator operator, Formula gap) {
        return switch (operator) {
            case LESS -> isPositive(gap);
            case LESS_EQUAL -> isPositive(gap.plus(1));
            case NOT_EQUAL -> isNonZero(gap);
            default -> Formula.ONE.minus(isNonZero(gap));
        };
    }

    private Formula isPositive(Formula value) {
        return sizes.isAtMost(Formula.ONE, value)
                ? Formula.ONE
                : sizes.min(sizes.max(value, Formula.ZERO), Formula.ONE);
    }

    private Formula isNonZero(Formula value) {
        return isPositive(value).plus(isPositive(value.times(-1)));
    }

    private static @Nullable Formula combineTruths(Operator operator, Formula a, Formula b) {
        return switch (operator) {
            case NOT -> Formula.ONE.minus(a);
            case AND -> a.min(b);
            case OR -> a.max(b);
            case XOR -> a.plus(b).modulo(Formula.of(2));
            default -> null;
        };
    }

    private static @Nullable Fraction select(Formula condition, Fraction whenTrue, Fraction whenFalse) {
        if (condition.isConstant()) {
            return condition.is(0) ? whenFalse : whenTrue;
        }
        return whenTrue.isWhole() && whenFalse.isWhole()
                ? whole(whenFalse.top.plus(condition.times(whenTrue.top.minus(whenFalse.top))))
                : null;
    }
}
