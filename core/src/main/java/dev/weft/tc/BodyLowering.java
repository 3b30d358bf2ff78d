package dev.weft.tc;

import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns the right side of a statement into the body of a comprehension whose every subscript is proved or checked.
 *
 * <p>Index arithmetic becomes a formula wherever it cannot wrap, because only formulas vectorise as subscripts and
 * only comparisons of formulas prove a guarded read.
 */
final class BodyLowering {
    /** Formulas are trees, so a chain of let bindings could double one at each step. Real ones have under 10 atoms. */
    private static final int MAXIMUM_ATOMS = 80;

    /** The int64 values that a formula may take; the rest is room for the prover's own arithmetic. */
    private static final long INT64_REACH = 1L << 59;

    private final Sizes sizes;
    private final Guards guards;
    private final Map<Integer, Formula> indices;
    private final Bounds bounds;
    private final List<String> tensors = new ArrayList<>();
    private final Map<Term, Expr> lowered = new HashMap<>();

    /**
     * @param indices the value of each of the statement's indices in terms of the comprehension's
     * @param domain the extents of the comprehension's indices
     */
    BodyLowering(Term root, Sizes sizes, Map<Integer, Formula> indices, List<Formula> domain) {
        this.sizes = sizes;
        this.guards = new Guards(root);
        this.indices = indices;
        this.bounds = new Bounds(domain, List.of());
    }

    /** The tensors that the reads so far refer to, by position. */
    List<String> tensors() {
        return tensors;
    }

    Expr lower(Term term) {
        Expr result = lowered.get(term);
        if (result == null) {
            Expr constant = sizes.constant(term);
            result = constant != null ? constant : lowerVarying(term);
            lowered.put(term, result);
        }
        return result;
    }

    private Expr lowerVarying(Term term) {
        return switch (term.form()) {
            case Term.Index(int number) -> Expr.of(term.type(), Objects.requireNonNull(indices.get(number)));
            case Term.Read(String tensor) -> read(term, tensor);
            case Term.Apply(Operation operation) -> apply(term, operation);
            case Term.Extent(String tensor, int axis) -> Expr.of(term.type(), sizes.extent(tensor, axis));
            case Term.Constant _ -> throw new IllegalStateException("not folded: " + term.token());
        };
    }

    private Expr read(Term term, String tensor) {
        Bounds guarded = bounds;
        for (Guards.Guard guard : guards.of(term)) {
            guarded = guarded.assuming(lower(guard.condition()), guard.value());
        }
        List<Expr> subscripts = new ArrayList<>();
        for (int axis = 0; axis < term.arguments().size(); axis++) {
            Expr subscript = lower(term.argument(axis));
            Formula formula = subscript.asFormula();
            Formula extent = sizes.extent(tensor, axis);
            subscripts.add(
                    formula != null && guarded.isInRange(formula, extent)
                            ? Expr.of(formula)
                            : new Expr.Checked(
                                    subscript,
                                    extent,
                                    false,
                                    new Expr.Site(term.token().origin(), tensor, axis)));
        }
        if (!tensors.contains(tensor)) {
            tensors.add(tensor);
        }
        return new Expr.Read(term.type(), tensors.indexOf(tensor), subscripts);
    }

    private Expr apply(Term term, Operation operation) {
        List<Expr> arguments = new ArrayList<>();
        for (Term argument : term.arguments()) {
            arguments.add(lower(argument));
        }
        DataType type = term.type();
        Formula a = arguments.getFirst().asFormula();
        Formula b = arguments.getLast().asFormula();
        Formula formula = a == null || b == null ? null : fittingFormula(term, a, b);
        return formula != null ? Expr.of(type, formula) : Expr.apply(operation, type, arguments);
    }

    static long reach(DataType type) {
        return type == DataType.INT32 ? 1L << 31 : INT64_REACH;
    }

    private @Nullable Formula fittingFormula(Term term, Formula a, Formula b) {
        try {
            Formula formula = formula(term, a, b);
            if (formula == null) {
                return null;
            }
            Formula lowest = bounds.extreme(formula, false);
            Formula highest = bounds.extreme(formula, true);
            return lowest != null && highest != null && sizes.fit(new Interval(lowest, highest), reach(term.type()))
                    ? formula
                    : null;
        } catch (ArithmeticException wraps) {
            return null;
        }
    }

    /** The term's value if it does not wrap, given its first and last argument. Null if no formula says it. */
    static @Nullable Formula formula(Term term, Formula a, Formula b) {
        Formula formula = (term.type() == DataType.INT32 || term.type() == DataType.INT64)
                        && term.form() instanceof Term.Apply(Operator operator)
                ? formula(operator, a, b)
                : null;
        return formula != null && atoms(formula) <= MAXIMUM_ATOMS ? formula : null;
    }

    private static @Nullable Formula formula(Operator operator, Formula a, Formula b) {
        boolean divides = b.isConstant() && b.constant() > 0;
        return switch (operator) {
            case CAST -> a;
            case NEGATE -> a.times(-1);
            case ADD -> a.plus(b);
            case SUBTRACT -> a.minus(b);
            case MULTIPLY -> a.hasIndex() && b.hasIndex() ? null : a.times(b);
            case FLOOR_DIVIDE -> divides ? a.dividedBy(b) : null;
            case FLOOR_MODULO -> divides ? a.modulo(b) : null;
            case MIN -> a.min(b);
            case MAX -> a.max(b);
            default -> null;
        };
    }

    /** What is nested counts double, since the prover searches it again at each level. */
    private static int atoms(Formula formula) {
        int count = 0;
        for (Formula.Term term : formula.terms()) {
            for (Atom factor : term.factors()) {
                count += factor instanceof Atom.Binary binary
                        ? 1 + 2 * (atoms(binary.left()) + atoms(binary.right()))
                        : 1;
            }
        }
        return count;
    }
}
