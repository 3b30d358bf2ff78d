package dev.weft.graph;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;

/** Walks over expressions that visit each shared part once. */
public final class Expressions {
    private static final long READS = Long.MIN_VALUE;
    private static final long INDICES = ~READS;

    /** Leaves out no part, not even a literal. */
    private static final long EVERYTHING = 0;

    private Expressions() {}

    /** The {@linkplain Formula#bit bits} of the indices in it, and {@link #READS}. Walks skip what lacks their quarry. */
    static long contents(Expr expr) {
        if (expr instanceof Expr.Apply apply) {
            return apply.contents;
        }
        if (expr instanceof Expr.Indexed indexed) {
            return indexed.formula().indices;
        }
        if (expr instanceof Expr.Read read) {
            long contents = READS;
            for (int axis = read.subscripts().size() - 1; axis >= 0; axis--) {
                contents |= contents(read.subscripts().get(axis));
            }
            return contents;
        }
        return expr instanceof Expr.Checked checked ? contents(checked.subscript()) : 0;
    }

    private static boolean lacks(Expr expr, long wanted) {
        if (wanted == READS && expr instanceof Expr.Read) {
            return false;
        }
        return wanted != EVERYTHING && (contents(expr) & wanted) == 0;
    }

    public static List<Expr> children(Expr expr) {
        if (expr instanceof Expr.Apply apply) {
            return apply.arguments();
        }
        if (expr instanceof Expr.Read read) {
            return read.subscripts();
        }
        return expr instanceof Expr.Checked checked ? List.of(checked.subscript()) : List.of();
    }

    /** The same operation on other children; the same object if they are the ones it has. */
    @SuppressWarnings("ReferenceEquality")
    public static Expr withChildren(Expr expr, List<Expr> children) {
        List<Expr> old = children(expr);
        boolean changed = false;
        for (int position = 0; position < old.size(); position++) {
            changed |= old.get(position) != children.get(position);
        }
        if (!changed) {
            return expr;
        }
        if (expr instanceof Expr.Apply apply) {
            return Expr.apply(apply.operation(), apply.type(), children);
        }
        if (expr instanceof Expr.Checked checked) {
            return new Expr.Checked(children.getFirst(), checked.extent(), checked.fromEnd(), checked.site());
        }
        return new Expr.Read(expr.type(), ((Expr.Read) expr).operand(), children);
    }

    /** Every distinct part, each after its children. */
    public static List<Expr> parts(Expr root) {
        return parts(root, EVERYTHING);
    }

    private static List<Expr> parts(Expr root, long wanted) {
        List<Expr> parts = new ArrayList<>();
        collect(root, wanted, new HashSet<>(), parts);
        return parts;
    }

    private static void collect(Expr expr, long wanted, Set<Expr> seen, List<Expr> parts) {
        if (!lacks(expr, wanted) && seen.add(expr)) {
            List<Expr> children = children(expr);
            for (int position = 0, count = children.size(); position < count; position++) {
                collect(children.get(position), wanted, seen, parts);
            }
            parts.add(expr);
        }
    }

    /** The parts that are evaluated whichever arms the selects choose. */
    public static Set<Expr> unconditionalParts(Expr root) {
        Set<Expr> found = new HashSet<>();
        List<Expr> pending = new ArrayList<>(List.of(root));
        while (!pending.isEmpty()) {
            Expr part = pending.removeLast();
            if (found.add(part)) {
                boolean selects = part instanceof Expr.Apply apply && apply.operation() == Operator.SELECT;
                pending.addAll(selects ? children(part).subList(0, 1) : children(part));
            }
        }
        return found;
    }

    /** Every distinct read, those inside subscripts included. */
    public static List<Expr.Read> reads(Expr root) {
        List<Expr.Read> known = root instanceof Expr.Apply apply ? apply.reads : null;
        if (known != null) {
            return new ArrayList<>(known);
        }
        List<Expr.Read> reads = new ArrayList<>();
        if (root instanceof Expr.Read read && !gathers(read)) {
            reads.add(read);
        } else if (!lacks(root, READS)) {
            for (Expr part : parts(root, READS)) {
                if (part instanceof Expr.Read read) {
                    reads.add(read);
                }
            }
        }
        if (root instanceof Expr.Apply apply) {
            apply.reads = List.copyOf(reads);
        }
        return reads;
    }

    private static boolean gathers(Expr.Read read) {
        for (int axis = read.subscripts().size() - 1; axis >= 0; axis--) {
            if (!lacks(read.subscripts().get(axis), READS)) {
                return true;
            }
        }
        return false;
    }

    /** Rebuilds from the leaves up. The rule sees each part with its children rewritten, and not its own result. */
    public static Expr rewrite(Expr root, UnaryOperator<Expr> rule) {
        return rewrite(root, EVERYTHING, rule, new HashMap<>());
    }

    /** Equal parts get one result, not just identical ones: two copies of it would double at every later rewrite. */
    @SuppressWarnings("ReferenceEquality")
    private static Expr rewrite(Expr expr, long wanted, UnaryOperator<Expr> rule, Map<Expr, Expr> done) {
        if (lacks(expr, wanted)) {
            return expr;
        }
        if (wanted != EVERYTHING && expr instanceof Expr.Indexed) {
            // Substituting again costs less than remembering.
            return rule.apply(expr);
        }
        Expr result = done.get(expr);
        if (result == null) {
            List<Expr> children = children(expr);
            Expr[] changed = null;
            for (int position = 0, count = children.size(); position < count; position++) {
                Expr child = children.get(position);
                Expr rewritten = rewrite(child, wanted, rule, done);
                if (rewritten != child) {
                    changed = changed == null ? children.toArray(new Expr[count]) : changed;
                    changed[position] = rewritten;
                }
            }
            result = rule.apply(changed == null ? expr : withChildren(expr, List.of(changed)));
            done.put(expr, result);
        }
        return result;
    }

    /** Replaces index n by the list's nth formula. */
    public static Expr withIndices(Expr root, List<Formula> replacements) {
        return rewrite(
                root,
                INDICES,
                part -> part instanceof Expr.Indexed indexed
                        ? withFormula(indexed, indexed.formula().withIndices(replacements))
                        : part,
                new HashMap<>());
    }

    /** Replaces one index. */
    public static Expr withIndex(Expr root, int index, Formula replacement) {
        return rewrite(
                root,
                Formula.bit(index),
                part -> part instanceof Expr.Indexed indexed
                        ? withFormula(indexed, indexed.formula().withIndex(index, replacement))
                        : part,
                new HashMap<>());
    }

    private static Expr withFormula(Expr.Indexed indexed, Formula formula) {
        return formula.equals(indexed.formula()) ? indexed : Expr.of(indexed.type(), formula);
    }

    /** Whether a subscript moves both with one of the first {@code rank} indices and with a later one, as a window's does. */
    public static boolean slides(Expr root, int rank) {
        for (Expr.Read read : reads(root)) {
            for (Formula subscript : Objects.requireNonNullElse(read.formulas(), List.<Formula>of())) {
                boolean own = false;
                boolean later = false;
                for (Atom variable : subscript.variables()) {
                    if (variable instanceof Atom.Index(int number)) {
                        own |= number < rank;
                        later |= number >= rank;
                    }
                }
                if (own && later) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Whether it slides so that neighbouring windows share elements, unlike the pieces of an axis that is merely split. */
    public static boolean overlaps(Expr root, int rank, List<Formula> domain) {
        for (Expr.Read read : domain.size() > rank ? reads(root) : List.<Expr.Read>of()) {
            for (Formula subscript : Objects.requireNonNullElse(read.formulas(), List.<Formula>of())) {
                long span = 0;
                long step = Long.MAX_VALUE;
                for (int index = 0; index < domain.size(); index++) {
                    Formula stride = subscript.stride(index);
                    if (stride != null
                            && stride.isConstant()
                            && !stride.is(0)
                            && !domain.get(index).is(1)) {
                        long length = Math.abs(stride.constant());
                        step = index < rank ? Math.min(step, length) : step;
                        span += index < rank ? 0 : length * (domain.get(index).constant() - 1);
                    }
                }
                if (span >= step) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Gives each read's operand another number. */
    public static Expr withOperands(Expr root, IntUnaryOperator numbers) {
        return rewrite(
                root,
                READS,
                part -> part instanceof Expr.Read read ? withOperand(read, numbers.applyAsInt(read.operand())) : part,
                new HashMap<>());
    }

    private static Expr withOperand(Expr.Read read, int operand) {
        return operand == read.operand() ? read : new Expr.Read(read.type(), operand, read.subscripts());
    }

    /** The size symbols that occur, in their fixed order. */
    public static Set<Atom> symbols(Expr root) {
        Set<Atom> symbols = new TreeSet<>();
        for (Expr part : parts(root)) {
            Formula formula = part instanceof Expr.Checked checked ? checked.extent() : part.asFormula();
            for (Atom variable : formula == null ? Set.<Atom>of() : formula.variables()) {
                if (variable instanceof Atom.Symbol) {
                    symbols.add(variable);
                }
            }
        }
        return symbols;
    }

    /** True for an integer division whose divisor is not a non-zero literal. */
    public static boolean isUnsafeDivision(Expr expr) {
        return expr instanceof Expr.Apply apply
                && apply.operation() instanceof Operator operator
                && operator.isIntegerDivision()
                && !(apply.argument(1) instanceof Expr.Literal divisor && divisor.bits() != 0);
    }

    public static boolean mayDivideByZero(Expr root) {
        if (root instanceof Expr.Apply apply) {
            return apply.mayDivideByZero;
        }
        List<Expr> children = children(root);
        for (int position = children.size() - 1; position >= 0; position--) {
            if (mayDivideByZero(children.get(position))) {
                return true;
            }
        }
        return false;
    }

    public static boolean uses(Expr root, int index) {
        if (Formula.hasOwnBit(index)) {
            return !lacks(root, Formula.bit(index));
        }
        for (Expr part : parts(root, Formula.bit(index))) {
            if (part instanceof Expr.Indexed indexed && indexed.formula().uses(index)) {
                return true;
            }
        }
        return false;
    }
}
