package dev.weft.graph;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Proves inequalities between formulas, from the extents of the indices and from facts known to hold. It is sound and
 * incomplete: "false" only means that no proof was found.
 */
public final class Bounds {
    /** Each minimum or maximum doubles the search; real shapes nest two or three. */
    private static final int MAXIMUM_DEPTH = 6;

    /** Enough for the padding guard of a six-dimensional read. */
    private static final int MAXIMUM_CONDITION_DEPTH = 12;

    /** Beyond the usual blocks and strides. */
    private static final long SAMPLE_SIZE = 1000;

    private final List<Formula> extents;
    private final List<Formula> facts;

    /** How many facts were given at the start. The others come from conditions. */
    private final int given;

    /** The outcomes of searches, which depend on neither extents nor facts. */
    private final Map<Formula, Boolean> searched;

    /**
     * @param extents of each index, by number
     * @param facts formulas known not to be negative
     */
    public Bounds(List<Formula> extents, List<Formula> facts) {
        this(extents, facts, new HashMap<>());
    }

    /** Layers repeat their sizes, so the bounds of one graph share their searches. */
    Bounds(List<Formula> extents, List<Formula> facts, Map<Formula, Boolean> searched) {
        this(extents, facts, facts.size(), searched);
    }

    private Bounds(List<Formula> extents, List<Formula> facts, int given, Map<Formula, Boolean> searched) {
        this.searched = searched;
        this.given = given;
        this.extents = extents;
        this.facts = facts;
    }

    /** True if {@code low <= high} whatever the symbols and indices are. */
    public static boolean isAtMost(Formula low, Formula high) {
        try {
            return isNonNegative(high.minus(low));
        } catch (ArithmeticException overflow) {
            return false;
        }
    }

    /**
     * True if {@code 0 <= subscript < extent} at every point where the facts hold. A read that depends on no size may be
     * made at load, to pack a weight. Its proof therefore uses nothing that is known of the sizes, which could be false.
     */
    public boolean isInRange(Formula subscript, Formula extent) {
        if (subscript.asAtom() instanceof Atom.Index(int number)
                && extents.get(number).equals(extent)) {
            return true;
        }
        if (subscript.isConstant()
                && extent.isConstant()
                && subscript.constant() >= 0
                && subscript.constant() < extent.constant()) {
            return true;
        }
        boolean sized = !extent.isConstant() || !isFixed(subscript, extents);
        try {
            return proves(subscript, sized) && proves(extent.minus(subscript).plus(-1), sized);
        } catch (ArithmeticException overflow) {
            return false;
        }
    }

    /** Whether it has no symbol, and only indices of constant extent. */
    public static boolean isFixed(Formula formula, List<Formula> extents) {
        for (Atom variable : formula.variables()) {
            if (!(variable instanceof Atom.Index(int number)
                    && extents.get(number).isConstant())) {
                return false;
            }
        }
        return true;
    }

    private boolean proves(Formula goal, boolean sized) {
        if (holdsEverywhere(goal, sized)) {
            return true;
        }
        for (Formula fact : facts.subList(sized ? 0 : given, facts.size())) {
            if (holdsEverywhere(goal.minus(fact), sized)) {
                return true;
            }
        }
        return false;
    }

    private boolean holdsEverywhere(Formula goal, boolean sized) {
        Formula lowest = extreme(goal, false);
        if (lowest == null) {
            return false;
        }
        if (search(lowest)) {
            return true;
        }
        // A point exists only if no range is empty.
        for (Formula extent : extents) {
            if (sized && !extent.isConstant() && search(lowest.minus(extent).plus(1))) {
                return true;
            }
        }
        return false;
    }

    private boolean search(Formula goal) {
        if (goal.isConstant() || goal.hasNoMinus()) {
            return goal.hasNoMinus();
        }
        Boolean holds = searched.get(goal);
        if (holds == null) {
            holds = isNonNegative(goal);
            searched.put(goal, holds);
        }
        return holds;
    }

    /** A bound from above or below that is free of indices, or null if none is found. */
    public @Nullable Formula extreme(Formula formula, boolean highest) {
        Formula sum = Formula.of(formula.constant());
        for (Formula.Term term : formula.terms()) {
            Formula product = Formula.of(term.coefficient());
            for (Atom factor : term.factors()) {
                Formula bound = extreme(factor, highest == term.coefficient() > 0);
                // A product grows with its factors only while none is negative.
                if (bound == null || (term.factors().size() > 1 && !isNonNegative(factor, MAXIMUM_DEPTH))) {
                    return null;
                }
                product = product.times(bound);
            }
            sum = sum.plus(product);
        }
        return sum;
    }

    private @Nullable Formula extreme(Atom atom, boolean highest) {
        if (atom instanceof Atom.Index(int number)) {
            return highest ? extents.get(number).plus(-1) : Formula.ZERO;
        }
        if (!(atom instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right))
                || !(left.hasIndex() || right.hasIndex())) {
            return Formula.of(atom);
        }
        if (right.hasIndex() && (kind == Atom.Kind.QUOTIENT || kind == Atom.Kind.REMAINDER)) {
            return null;
        }
        if (kind == Atom.Kind.REMAINDER) {
            return highest ? right.max(Formula.ONE).plus(-1) : Formula.ZERO;
        }
        Formula leftBound = extreme(left, highest);
        Formula rightBound = extreme(right, highest);
        return leftBound == null || rightBound == null ? null : Formula.combine(kind, leftBound, rightBound);
    }

    /** Most goals are false, and a search takes longest to fail. So it first looks for a point where the goal is negative. */
    private static boolean isNonNegative(Formula goal) {
        if (goal.hasNoMinus() || goal.isConstant()) {
            return goal.hasNoMinus();
        }
        return !isRefuted(goal) && isNonNegative(goal, MAXIMUM_DEPTH);
    }

    private static boolean isRefuted(Formula goal) {
        try {
            return goal.evaluate(_ -> 0) < 0 || goal.evaluate(variable -> SAMPLE_SIZE + (variable.hashCode() & 63)) < 0;
        } catch (ArithmeticException overflow) {
            return false;
        }
    }

    private static boolean isNonNegative(Atom atom, int depth) {
        if (!(atom instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right))) {
            return true;
        }
        return switch (kind) {
            case QUOTIENT -> isNonNegative(left, depth - 1);
            case REMAINDER -> true;
            case MINIMUM -> isNonNegative(left, depth - 1) && isNonNegative(right, depth - 1);
            case MAXIMUM -> isNonNegative(left, depth - 1) || isNonNegative(right, depth - 1);
        };
    }

    private static boolean isNonNegative(Formula formula, int depth) {
        if (formula.hasNoMinus()) {
            return true;
        }
        if (formula.isConstant() || depth <= 0) {
            return false;
        }
        boolean evident = formula.constant() >= 0;
        Formula.Term opaque = null;
        int deepest = 0;
        for (Formula.Term term : formula.terms()) {
            evident &= term.coefficient() > 0;
            for (Atom factor : term.factors()) {
                evident = evident && isNonNegative(factor, depth);
            }
            // The outermost goes first, since what it holds may then cancel against the other terms.
            int nesting = Formula.nesting(term.factors().getLast());
            if (nesting > deepest) {
                opaque = term;
                deepest = nesting;
            }
        }
        return evident || (opaque != null && isNonNegativeByCases(formula, opaque, depth - 1));
    }

    /** Replaces the last factor of one term by what is known of it. */
    private static boolean isNonNegativeByCases(Formula formula, Formula.Term term, int depth) {
        List<Atom> others = new ArrayList<>(term.factors());
        Atom.Binary atom = (Atom.Binary) others.removeLast();
        Formula scale = Formula.of(term.coefficient());
        for (Atom other : others) {
            if (!isNonNegative(other, depth)) {
                return false;
            }
            scale = scale.times(Formula.of(other));
        }
        boolean rising = term.coefficient() > 0;
        Formula rest = formula.minus(term.formula());
        boolean fixedDivisor = atom.right().isConstant() && atom.right().constant() > 0;
        long divisor = atom.right().constant();
        return switch (atom.kind()) {
            case MINIMUM, MAXIMUM -> {
                boolean left = isNonNegative(rest.plus(scale.times(atom.left())), depth);
                boolean eitherSuffices = rising == (atom.kind() == Atom.Kind.MAXIMUM);
                yield left == eitherSuffices ? left : isNonNegative(rest.plus(scale.times(atom.right())), depth);
            }
            case REMAINDER ->
                (rising || fixedDivisor) && isNonNegative(rising ? rest : rest.plus(scale.times(divisor - 1)), depth);
            // c * floor(a / c) lies in [a - c + 1, a], and an integer f is non-negative when c * f > -c.
            case QUOTIENT ->
                fixedDivisor
                        && isNonNegative(
                                rest.times(divisor)
                                        .plus(scale.times(atom.left().plus(rising ? 1 - divisor : 0)))
                                        .plus(divisor - 1),
                                depth);
        };
    }

    /** These bounds inside the arm that is taken when the condition has the given value; this if that adds nothing. */
    public Bounds assuming(Expr condition, boolean value) {
        List<Formula> more = new ArrayList<>(facts);
        collect(condition, value, more, MAXIMUM_CONDITION_DEPTH);
        return more.size() == facts.size() ? this : new Bounds(extents, more, given, searched);
    }

    /** Leaves room to subtract. A comparison with a larger literal tells nothing about a subscript. */
    private static boolean isModest(Formula formula) {
        return formula.constant() > -(1L << 60) && formula.constant() < 1L << 60;
    }

    private static void collect(Expr condition, boolean value, List<Formula> facts, int depth) {
        if (depth == 0 || !(condition instanceof Expr.Apply apply && apply.operation() instanceof Operator operator)) {
            return;
        }
        if (operator == Operator.NOT) {
            collect(apply.argument(0), !value, facts, depth - 1);
        } else if (operator == (value ? Operator.AND : Operator.OR)) {
            collect(apply.argument(0), value, facts, depth - 1);
            collect(apply.argument(1), value, facts, depth - 1);
        } else if (operator == Operator.SELECT) {
            // The short-circuit forms: an arm that is the opposite literal cannot have been taken.
            for (int arm = 1; arm <= 2; arm++) {
                if (apply.argument(arm).equals(Expr.bool(!value))) {
                    collect(apply.argument(0), arm == 2, facts, depth - 1);
                    collect(apply.argument(3 - arm), value, facts, depth - 1);
                }
            }
        } else if (operator == Operator.LESS || operator == Operator.LESS_EQUAL) {
            Formula left = apply.argument(0).asFormula();
            Formula right = apply.argument(1).asFormula();
            if (left != null && right != null && isModest(left) && isModest(right)) {
                Formula gap = right.minus(left).plus(operator == Operator.LESS ? -1 : 0);
                facts.add(value ? gap : gap.times(-1).plus(-1));
            }
        }
    }
}
