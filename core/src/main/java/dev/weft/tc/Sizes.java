package dev.weft.tc;

import dev.weft.graph.Assumption;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The shapes and pinned values of one specialization, and the terms that they make constant. An extent may be a formula.
 * A question about formulas gets the usual answer, which is then an assumption, so that wherever the assumptions hold
 * the result is what the numbers would have given.
 */
final class Sizes {
    /** What the def asks has no answer in formulas. */
    static final class NeedsNumbers extends RuntimeException {
        private static final long serialVersionUID = 1L;

        NeedsNumbers() {
            super(null, null, false, false);
        }
    }

    /** Arithmetic that overflows on sizes such as this is meant to wrap, as a hash does. */
    private static final long USUAL_SIZE = 256;

    private final Origin origin;
    private final Map<String, TensorType> tensors = new HashMap<>();
    private final Map<String, Long> scalars = new HashMap<>();
    private final Map<Term, Expr.@Nullable Literal> constants = new HashMap<>();
    private final Map<Term, @Nullable Formula> formulas = new HashMap<>();
    private final Set<Assumption> assumptions = new LinkedHashSet<>();
    private boolean symbolic;

    Sizes(Origin origin) {
        this.origin = origin;
    }

    static long number(Formula formula) {
        if (!formula.isConstant()) {
            throw new NeedsNumbers();
        }
        return formula.constant();
    }

    void define(String tensor, TensorType type) {
        symbolic |= !Formula.allConstant(type.shape());
        tensors.put(tensor, type);
    }

    void pin(String scalar, long value) {
        scalars.put(scalar, value);
    }

    TensorType type(String tensor) {
        return Objects.requireNonNull(tensors.get(tensor), tensor);
    }

    Formula extent(String tensor, int axis) {
        return type(tensor).extent(axis);
    }

    Set<Assumption> assumptions() {
        return assumptions;
    }

    /** False only if they plainly differ. */
    boolean assumeEqual(Formula left, Formula right) {
        if (left.minus(right).isConstant()) {
            return left.equals(right);
        }
        assumptions.add(new Assumption(left, right, origin));
        return true;
    }

    /** False only if it is plainly not so. */
    boolean assumeAtMost(Formula low, Formula high) {
        return (low.isConstant() && high.isConstant())
                ? low.constant() <= high.constant()
                : assumeEqual(low.min(high), low);
    }

    boolean contains(Interval outer, Interval inner) {
        return assumeAtMost(outer.first(), inner.first()) && assumeAtMost(inner.last(), outer.last());
    }

    /** Whether the values lie in {@code [-reach, reach)}, which is assumed if that is so for usual sizes. */
    boolean fit(Interval values, long reach) {
        Interval allowed = new Interval(-reach, reach - 1);
        long lowest = values.first().evaluate(_ -> USUAL_SIZE);
        long highest = values.last().evaluate(_ -> USUAL_SIZE);
        return allowed.contains(new Interval(lowest, highest)) && contains(allowed, values);
    }

    /** The value of an integer term. Null if it depends on an index or on data, or divides by zero. */
    @Nullable
    Formula formula(Term term) {
        Expr.Literal literal = constant(term);
        if (literal != null || !symbolic || term.indices() != 0) {
            return literal == null ? null : Formula.of(literal.bits());
        }
        if (!formulas.containsKey(term)) {
            formulas.put(term, derive(term));
        }
        return formulas.get(term);
    }

    private @Nullable Formula derive(Term term) {
        if (term.form() instanceof Term.Extent(String tensor, int axis)) {
            return extent(tensor, axis);
        }
        if (term.form() instanceof Term.Read) {
            return null;
        }
        Formula a = formula(term.arguments().getFirst());
        Formula b = formula(term.arguments().getLast());
        Formula result =
                a == null || b == null || term.argument(0).type().isFloat() ? null : BodyLowering.formula(term, a, b);
        if (result == null || !fit(new Interval(result, result), BodyLowering.reach(term.type()))) {
            throw new NeedsNumbers();
        }
        return result;
    }

    /** Null if the term depends on an index, a symbol or data, or divides by zero. */
    Expr.@Nullable Literal constant(Term term) {
        if (term.indices() != 0) {
            return null;
        }
        if (!constants.containsKey(term)) {
            constants.put(term, evaluate(term));
        }
        return constants.get(term);
    }

    private Expr.@Nullable Literal evaluate(Term term) {
        return switch (term.form()) {
            case Term.Constant constant -> new Expr.Literal(term.type(), constant.bits());
            case Term.Index _ -> null;
            case Term.Extent(String tensor, int axis) -> {
                Formula extent = extent(tensor, axis);
                if (!assumeAtMost(extent, Formula.of(Integer.MAX_VALUE))) {
                    throw term.token().error("the extent " + extent + " of " + tensor + " is too large for int32");
                }
                yield extent.isConstant() ? new Expr.Literal(term.type(), extent.constant()) : null;
            }
            case Term.Read(String tensor) -> {
                Long value = scalars.get(tensor);
                yield value == null ? null : new Expr.Literal(term.type(), value);
            }
            case Term.Apply(Operation operation) -> fold(operation, term);
        };
    }

    private Expr.@Nullable Literal fold(Operation operation, Term term) {
        List<Expr> arguments = new ArrayList<>();
        for (Term argument : term.arguments()) {
            Expr.Literal value = constant(argument);
            if (value == null) {
                return null;
            }
            if (operation == Operator.SELECT) {
                return constant(term.argument(value.bits() != 0 ? 1 : 2));
            }
            arguments.add(value);
        }
        return Expr.apply(operation, term.type(), arguments) instanceof Expr.Literal literal ? literal : null;
    }
}
