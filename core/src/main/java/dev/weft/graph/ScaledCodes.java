package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A float32 expression seen as {@code (code - zero) * scale}, where the code is an integer that provably fits a byte or
 * less. That is what any weight-only quantisation comes to, whichever operators spelled it.
 *
 * @param code an int32 from {@code lowest} up to, but without, {@code lowest + 2^bits}
 * @param bits 2, 4 or 8
 */
public record ScaledCodes(Expr code, long lowest, int bits, Expr zero, Expr scale) {
    /** Unpacking nests no deeper in practice, and shared parts would make a deeper search exponential. */
    private static final int SEARCH_DEPTH = 8;

    private record Span(long low, long high) {
        boolean contains(Span other) {
            return low <= other.low && other.high <= high;
        }
    }

    /** Null if the expression has another form. */
    public static @Nullable ScaledCodes of(Expr expr) {
        if (expr.type() != DataType.FLOAT32) {
            return null;
        }
        List<Expr> factors = new ArrayList<>();
        collectFactors(expr, SEARCH_DEPTH, factors);
        for (Expr factor : factors) {
            ScaledCodes codes = unscaled(factor);
            if (codes != null) {
                factors.remove(factor);
                Expr scale = factors.stream().reduce(Expr::times).orElse(codes.scale);
                return new ScaledCodes(codes.code, codes.lowest, codes.bits, codes.zero, scale);
            }
        }
        return null;
    }

    private static void collectFactors(Expr expr, int depth, List<Expr> factors) {
        if (depth > 0 && expr instanceof Expr.Apply apply && apply.operation() == Operator.MULTIPLY) {
            collectFactors(apply.argument(0), depth - 1, factors);
            collectFactors(apply.argument(1), depth - 1, factors);
        } else {
            factors.add(expr);
        }
    }

    private static @Nullable ScaledCodes unscaled(Expr factor) {
        Expr zero = Expr.number(DataType.FLOAT32, 0);
        Expr converted = factor;
        if (factor instanceof Expr.Apply apply && apply.operation() == Operator.SUBTRACT) {
            converted = apply.argument(0);
            zero = apply.argument(1);
        }
        if (!(converted instanceof Expr.Apply cast && cast.operation() == Operator.CAST)) {
            return null;
        }
        Expr code = cast.argument(0);
        // The zero may have been subtracted from the integer, which is the same unless that wraps or rounds.
        if (code instanceof Expr.Apply difference
                && difference.operation() == Operator.SUBTRACT
                && code.type() == DataType.INT32
                && bitsOf(span(difference.argument(1), SEARCH_DEPTH)) > 0) {
            code = difference.argument(0);
            zero = zero.plus(difference.argument(1).cast(DataType.FLOAT32));
        }
        Span span = span(code, SEARCH_DEPTH);
        int bits = bitsOf(span);
        return span == null || bits == 0
                ? null
                : new ScaledCodes(code.cast(DataType.INT32), span.low, bits, zero, Expr.number(DataType.FLOAT32, 1));
    }

    /** 0 for what is no code. */
    private static int bitsOf(@Nullable Span span) {
        if (span == null || !new Span(-255, 255).contains(span)) {
            return 0;
        }
        long steps = span.high - span.low;
        return steps < 4 ? 2 : steps < 16 ? 4 : steps < 256 ? 8 : 0;
    }

    /** Bounds on an integer of at most four bytes; null for other types. */
    private static @Nullable Span span(Expr expr, int depth) {
        DataType type = expr.type();
        if (!type.isInteger() || type.bytes() > 4) {
            return null;
        }
        long count = 1L << type.bits();
        Span whole = type.isSigned() ? new Span(-count / 2, count / 2 - 1) : new Span(0, count - 1);
        Span found = null;
        if (expr instanceof Expr.Literal literal) {
            found = new Span(literal.bits(), literal.bits());
        } else if (depth > 0 && expr instanceof Expr.Apply select && select.operation() == Operator.SELECT) {
            Span either = Objects.requireNonNull(span(select.argument(1), depth - 1));
            Span other = Objects.requireNonNull(span(select.argument(2), depth - 1));
            found = new Span(Math.min(either.low, other.low), Math.max(either.high, other.high));
        } else if (depth > 0 && expr instanceof Expr.Apply apply) {
            found = span(apply, span(apply.argument(0), depth - 1));
        }
        return found != null && whole.contains(found) ? found : whole;
    }

    private static @Nullable Span span(Expr.Apply apply, @Nullable Span first) {
        if (first == null || apply.operation() == Operator.CAST) {
            return first;
        }
        if (!(apply.arguments().getLast() instanceof Expr.Literal(DataType type, long literal)) || literal < 0) {
            return null;
        }
        if (apply.operation() == Operator.SHIFT_RIGHT && literal < type.bits()) {
            return new Span(first.low >> literal, first.high >> literal);
        }
        return apply.operation() == Operator.AND ? new Span(0, literal) : null;
    }
}
