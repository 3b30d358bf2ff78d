package dev.weft.tc;

import dev.weft.graph.Expr;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.tensor.TensorInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The actual shapes and pinned values of one specialization, and the terms that they make constant. */
final class Sizes {
    private final Map<String, TensorInfo> tensors = new HashMap<>();
    private final Map<String, Long> scalars = new HashMap<>();
    private final Map<Term, Expr.@Nullable Literal> constants = new HashMap<>();

    void define(String tensor, TensorInfo info) {
        tensors.put(tensor, info);
    }

    void pin(String scalar, long value) {
        scalars.put(scalar, value);
    }

    TensorInfo info(String tensor) {
        return Objects.requireNonNull(tensors.get(tensor), tensor);
    }

    long extent(String tensor, int axis) {
        return info(tensor).shape().get(axis);
    }

    /** Null if the term depends on an index or on data, or divides by zero. */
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
                long extent = extent(tensor, axis);
                if (extent > Integer.MAX_VALUE) {
                    throw term.token().error("the extent " + extent + " of " + tensor + " is too large for int32");
                }
                yield new Expr.Literal(term.type(), extent);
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
