package dev.weft.onnx.lower;

import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Decides questions about symbolic sizes. Where the answer depends on the run, it picks the usual case and makes the
 * graph assume it; a call that breaks the assumption gets a graph of its own.
 */
public final class Sizes {
    private final GraphBuilder builder;
    private final Map<Atom, Formula> aliases;

    /** For a sum of terms, the least constant that has been assumed to bring it up to 0. */
    private final Map<Formula, Long> leastConstants = new HashMap<>();

    private boolean guessed;

    /** @param aliases gains each symbol that is found to equal another symbol or a number */
    Sizes(GraphBuilder builder, Map<Atom, Formula> aliases) {
        this.builder = builder;
        this.aliases = aliases;
        this.guessed = !aliases.isEmpty();
    }

    /**
     * Whether a fault in the model may only be a wrong guess: one of two merged sizes may be a 1 that is broadcast, and
     * a size that decided a rank may be 1 after all.
     */
    public boolean hasGuessed() {
        return guessed;
    }

    /** Assumes that a symbolic size is more than 1, where a rank depends on it. */
    public void guessPlural(Formula size) {
        guessed = true;
        assumeAtMost(Formula.of(2), size);
    }

    /** The simpler of two sizes that are from now on assumed equal, or null for two different numbers. */
    @Nullable
    Formula equate(Formula left, Formula right) {
        if (left.equals(right)) {
            return left;
        }
        if (left.isConstant() && right.isConstant()) {
            return null;
        }
        builder.assumeEqual(left, right);
        Formula a = resolve(left, aliases);
        Formula b = resolve(right, aliases);
        Formula kept = isSimpler(a, b) ? a : b;
        Formula dropped = isSimpler(a, b) ? b : a;
        boolean plain = kept.isConstant() ? kept.constant() >= 0 : kept.asAtom() instanceof Atom.Symbol;
        if (plain && dropped.asAtom() instanceof Atom.Symbol symbol && !kept.equals(dropped)) {
            aliases.put(symbol, kept);
        }
        return isSimpler(left, right) ? left : right;
    }

    /** The spelling that a symbol has ended up with. */
    public static Formula resolve(Formula size, Map<Atom, Formula> aliases) {
        Formula resolved = size;
        while (!aliases.isEmpty() && resolved.asAtom() instanceof Atom.Symbol symbol && aliases.containsKey(symbol)) {
            resolved = aliases.get(symbol);
        }
        return resolved;
    }

    private static boolean isSimpler(Formula a, Formula b) {
        int order = Integer.compare(complexity(a), complexity(b));
        return (order != 0 ? order : a.compareTo(b)) <= 0;
    }

    /** How many factors a formula has, at any depth, and a little more if it is no bare atom. */
    static int complexity(Formula formula) {
        int total = formula.isConstant() || formula.asAtom() != null ? 0 : 1;
        for (Formula.Term term : formula.terms()) {
            for (Atom factor : term.factors()) {
                total += factor instanceof Atom.Binary binary
                        ? 1 + complexity(binary.left()) + complexity(binary.right())
                        : 1;
            }
        }
        return total;
    }

    /** True if {@code low <= high} always, by an earlier assumption, or as long as no input is empty, then assumed. */
    public boolean isAtMost(Formula low, Formula high) {
        if (low.isConstant() && high.isConstant()) {
            return low.constant() <= high.constant();
        }
        if (Bounds.isAtMost(low, high) || wasAssumed(low, high)) {
            return true;
        }
        Set<Atom> symbols = new TreeSet<>(low.variables());
        symbols.addAll(high.variables());
        if (!isAtMostWhilePositive(low, high, symbols)) {
            return false;
        }
        // Only the sizes that the proof cannot do without, since some are often 0, such as the length of a cache.
        Set<Atom> needed = new TreeSet<>();
        for (Atom symbol : symbols) {
            Set<Atom> others = new TreeSet<>(symbols);
            others.remove(symbol);
            if (others.isEmpty() || !isAtMostWhilePositive(low, high, others)) {
                needed.add(symbol);
            }
        }
        if (needed.size() == symbols.size() || isAtMostWhilePositive(low, high, needed)) {
            for (Atom symbol : needed) {
                assume(Formula.ONE, Formula.of(symbol));
            }
        } else {
            assume(low, high);
        }
        return true;
    }

    private static boolean isAtMostWhilePositive(Formula low, Formula high, Set<Atom> symbols) {
        Map<Atom, Formula> positive = new HashMap<>();
        for (Atom symbol : symbols) {
            positive.put(symbol, Formula.of(symbol).plus(1));
        }
        return Bounds.isAtMost(low.substitute(positive::get), high.substitute(positive::get));
    }

    /** Assumes {@code low <= high}. False, with nothing assumed, if both are numbers and it is not so. */
    public boolean assumeAtMost(Formula low, Formula high) {
        if (isAtMost(low, high)) {
            return true;
        }
        if (low.isConstant() && high.isConstant()) {
            return false;
        }
        assume(low, high);
        return true;
    }

    private void assume(Formula low, Formula high) {
        builder.assumeEqual(low.min(high), low);
        Formula gap = gap(low, high);
        if (gap != null && !wasAssumed(low, high)) {
            leastConstants.put(gap.plus(-gap.constant()), gap.constant());
        }
    }

    private boolean wasAssumed(Formula low, Formula high) {
        Formula gap = leastConstants.isEmpty() ? null : gap(low, high);
        Long least = gap == null ? null : leastConstants.get(gap.plus(-gap.constant()));
        return gap != null && least != null && gap.constant() >= least;
    }

    /** Null if it is too large to work with. */
    private static @Nullable Formula gap(Formula low, Formula high) {
        try {
            Formula gap = high.minus(low);
            return gap.constant() == Long.MIN_VALUE ? null : gap;
        } catch (ArithmeticException overflow) {
            return null;
        }
    }

    public Formula min(Formula a, Formula b) {
        return isAtMost(a, b) ? a : isAtMost(b, a) ? b : a.min(b);
    }

    public Formula max(Formula a, Formula b) {
        return isAtMost(b, a) ? a : isAtMost(a, b) ? b : a.max(b);
    }
}
