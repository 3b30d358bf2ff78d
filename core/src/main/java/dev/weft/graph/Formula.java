package dev.weft.graph;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * An integer expression over size symbols and loop indices. Extents, affine subscripts and addresses are all formulas.
 *
 * <p>It is kept as a sorted sum of products, so two formulas that multiply out to the same polynomial are equal.
 * Arithmetic that leaves 64 bits throws {@link ArithmeticException}.
 */
public final class Formula implements Comparable<Formula> {
    public static final Formula ZERO = new Formula(0, List.of());
    public static final Formula ONE = new Formula(1, List.of());

    /** So many indices have a {@link #bit} to themselves. */
    private static final int OWN_BITS = 31;

    /** Most formulas are one of these. Shared, they are made and hashed once, and compared by identity. */
    private static final Formula[] SMALL_NUMBERS = new Formula[256];

    private static final Formula[] LOW_INDICES = new Formula[OWN_BITS];

    static {
        for (int value = 0; value < SMALL_NUMBERS.length; value++) {
            SMALL_NUMBERS[value] = value == 0 ? ZERO : value == 1 ? ONE : new Formula(value, ZERO);
        }
        for (int number = 0; number < LOW_INDICES.length; number++) {
            LOW_INDICES[number] = new Term(1, List.of(new Atom.Index(number))).formula();
        }
    }

    /** A non-zero coefficient times one or more sorted factors. */
    public record Term(long coefficient, List<Atom> factors) {
        public Formula formula() {
            return new Formula(0, List.of(this));
        }
    }

    private final long constant;
    private final List<Term> terms;
    private final boolean isConstant;

    /** The {@link #bit} of each index that occurs, at any depth. */
    final long indices;

    /** How deep divisions and extremes lie within each other, following each term's last factor. */
    private final int nesting;

    /** Whether no coefficient is negative, nor any number inside a factor. */
    private final boolean hasOnlyPlusTerms;

    private int hash;

    /** Immutable, so that a thread may see another's without a lock. */
    private @Nullable Set<Atom> variables;

    private Formula(long constant, List<Term> terms) {
        this.constant = constant;
        this.terms = terms;
        int count = terms.size();
        long used = 0;
        int deepest = 0;
        boolean plus = true;
        for (int position = 0; position < count; position++) {
            Term term = terms.get(position);
            plus &= term.coefficient > 0;
            for (int last = term.factors.size() - 1, place = last; place >= 0; place--) {
                Atom factor = term.factors.get(place);
                used |= indices(factor);
                if (factor instanceof Atom.Binary binary) {
                    plus &= binary.left().hasNoMinus() && binary.right().hasNoMinus();
                    deepest = place == last ? Math.max(deepest, nesting(binary)) : deepest;
                }
            }
        }
        this.nesting = deepest;
        this.hasOnlyPlusTerms = plus;
        this.isConstant = count == 0;
        this.indices = used;
    }

    private Formula(long constant, Formula sameTerms) {
        this.constant = constant;
        this.terms = sameTerms.terms;
        this.isConstant = sameTerms.isConstant;
        this.indices = sameTerms.indices;
        this.nesting = sameTerms.nesting;
        this.hasOnlyPlusTerms = sameTerms.hasOnlyPlusTerms;
    }

    /** Needs no search, so it reaches the sizes behind any number of strided layers. */
    boolean hasNoMinus() {
        return constant >= 0 && hasOnlyPlusTerms;
    }

    static int nesting(Atom atom) {
        return atom instanceof Atom.Binary binary ? 1 + Math.max(binary.left().nesting, binary.right().nesting) : 0;
    }

    /** An index as a member of a set in a word. High ones share their bits, and the sign stays free. */
    static long bit(int index) {
        return 1L << (hasOwnBit(index) ? index : OWN_BITS + (index & 31));
    }

    static boolean hasOwnBit(int index) {
        return index >= 0 && index < OWN_BITS;
    }

    private static long indices(Atom atom) {
        if (atom instanceof Atom.Binary binary) {
            return binary.left().indices | binary.right().indices;
        }
        return atom instanceof Atom.Index index ? bit(index.number()) : 0;
    }

    public static Formula of(long value) {
        return value >= 0 && value < SMALL_NUMBERS.length ? SMALL_NUMBERS[(int) value] : new Formula(value, ZERO);
    }

    public static Formula of(Atom atom) {
        return atom instanceof Atom.Index(int number) && hasOwnBit(number)
                ? LOW_INDICES[number]
                : new Term(1, List.of(atom)).formula();
    }

    public static Formula symbol(String name) {
        return of(new Atom.Symbol(name));
    }

    public static Formula index(int number) {
        return hasOwnBit(number) ? LOW_INDICES[number] : of(new Atom.Index(number));
    }

    public static List<Formula> listOf(long... values) {
        List<Formula> formulas = new ArrayList<>(values.length);
        for (long value : values) {
            formulas.add(of(value));
        }
        return List.copyOf(formulas);
    }

    /** The indices from 0 up to {@code count}. */
    public static List<Formula> indices(int count) {
        List<Formula> formulas = new ArrayList<>(count);
        for (int number = 0; number < count; number++) {
            formulas.add(index(number));
        }
        return List.copyOf(formulas);
    }

    public static Formula product(Collection<Formula> factors) {
        Formula product = ONE;
        for (Formula factor : factors) {
            product = product.times(factor);
        }
        return product;
    }

    /** Not the same as their product being constant, which a single 0 makes it. */
    public static boolean allConstant(Collection<Formula> formulas) {
        for (Formula formula : formulas) {
            if (!formula.isConstant()) {
                return false;
            }
        }
        return true;
    }

    /** The part that has no factor. */
    public long constant() {
        return constant;
    }

    public List<Term> terms() {
        return terms;
    }

    public boolean isConstant() {
        return isConstant;
    }

    public boolean is(long value) {
        return isConstant && constant == value;
    }

    /** The atom, if this formula is nothing else. */
    public @Nullable Atom asAtom() {
        if (constant != 0 || terms.size() != 1) {
            return null;
        }
        Term term = terms.getFirst();
        return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.getFirst() : null;
    }

    public Formula plus(long value) {
        long sum = Math.addExact(constant, value);
        return value == 0 ? this : isConstant ? of(sum) : new Formula(sum, this);
    }

    public Formula plus(Formula other) {
        return plusMultiple(other, 1);
    }

    public Formula minus(Formula other) {
        return plusMultiple(other, -1);
    }

    private Formula plusMultiple(Formula other, long factor) {
        if (other.isConstant || factor == 0) {
            return plus(Math.multiplyExact(other.constant, factor));
        }
        if (isConstant) {
            return other.times(factor).plus(constant);
        }
        int myCount = terms.size();
        int theirCount = other.terms.size();
        Term[] sum = new Term[myCount + theirCount];
        int count = 0;
        int mine = 0;
        int theirs = 0;
        while (mine < myCount || theirs < theirCount) {
            Term a = terms.get(mine < myCount ? mine : 0);
            Term b = other.terms.get(theirs < theirCount ? theirs : 0);
            int order = mine == myCount ? 1 : theirs == theirCount ? -1 : compare(a.factors, b.factors);
            mine += order <= 0 ? 1 : 0;
            theirs += order >= 0 ? 1 : 0;
            if (order < 0 || (order > 0 && factor == 1)) {
                sum[count++] = order < 0 ? a : b;
                continue;
            }
            long coefficient = Math.addExact(order == 0 ? a.coefficient : 0, Math.multiplyExact(b.coefficient, factor));
            if (coefficient != 0) {
                sum[count++] = new Term(coefficient, b.factors);
            }
        }
        return of(Math.addExact(constant, Math.multiplyExact(other.constant, factor)), sum, count);
    }

    /** Of the first so many terms, which are in order. */
    private static Formula of(long constant, Term[] terms, int count) {
        if (count <= 2) {
            return count == 0
                    ? of(constant)
                    : new Formula(constant, count == 1 ? List.of(terms[0]) : List.of(terms[0], terms[1]));
        }
        return new Formula(constant, List.of(count == terms.length ? terms : Arrays.copyOf(terms, count)));
    }

    public Formula times(long factor) {
        if (factor == 0 || factor == 1) {
            return factor == 0 ? ZERO : this;
        }
        if (isConstant) {
            return of(Math.multiplyExact(constant, factor));
        }
        Term[] scaled = new Term[terms.size()];
        for (int position = 0; position < scaled.length; position++) {
            Term term = terms.get(position);
            scaled[position] = new Term(Math.multiplyExact(term.coefficient, factor), term.factors);
        }
        return of(Math.multiplyExact(constant, factor), scaled, scaled.length);
    }

    public Formula times(Formula other) {
        if (isConstant()) {
            return other.times(constant);
        }
        Formula product = times(other.constant);
        if (other.isConstant) {
            return product;
        }
        product = constant == 0 ? product : product.plusMultiple(new Formula(0, other), constant);
        for (Term b : other.terms) {
            for (Term a : terms) {
                List<Atom> factors = new ArrayList<>(a.factors);
                factors.addAll(b.factors);
                factors.sort(null);
                Term term = new Term(Math.multiplyExact(a.coefficient, b.coefficient), List.copyOf(factors));
                product = product.plus(term.formula());
            }
        }
        return product;
    }

    /** Rounds down. The divisor must not be negative. */
    public Formula dividedBy(Formula divisor) {
        Formula whole = wholeMultiples(divisor);
        return whole.plus(binary(Atom.Kind.QUOTIENT, minus(whole.times(divisor)), divisor));
    }

    public Formula dividedBy(long divisor) {
        return dividedBy(of(divisor));
    }

    /** Rounds up. The divisor must not be negative. */
    public Formula dividedUp(Formula divisor) {
        return plus(-1).dividedBy(divisor).plus(1);
    }

    public Formula dividedUp(long divisor) {
        return plus(divisor - 1).dividedBy(divisor);
    }

    /** Never negative. The divisor must not be negative. */
    public Formula modulo(Formula divisor) {
        return binary(Atom.Kind.REMAINDER, minus(wholeMultiples(divisor).times(divisor)), divisor);
    }

    public Formula min(Formula other) {
        return extreme(Atom.Kind.MINIMUM, other);
    }

    public Formula max(Formula other) {
        return extreme(Atom.Kind.MAXIMUM, other);
    }

    private Formula extreme(Atom.Kind kind, Formula other) {
        if (isConstant() && other.isConstant()) {
            return of(kind.apply(constant, other.constant));
        }
        if (Bounds.isAtMost(this, other)) {
            return kind == Atom.Kind.MINIMUM ? this : other;
        }
        if (Bounds.isAtMost(other, this)) {
            return kind == Atom.Kind.MINIMUM ? other : this;
        }
        return of(compareTo(other) < 0 ? new Atom.Binary(kind, this, other) : new Atom.Binary(kind, other, this));
    }

    private static Formula binary(Atom.Kind kind, Formula left, Formula right) {
        if (left.isConstant() && right.isConstant()) {
            return of(kind.apply(left.constant, right.constant));
        }
        return left.is(0) ? ZERO : of(new Atom.Binary(kind, left, right));
    }

    /** The quotient of just those terms that the divisor goes into exactly. */
    private Formula wholeMultiples(Formula divisor) {
        if (equals(divisor) && !is(0)) {
            return ONE;
        }
        boolean oneTerm = divisor.constant == 0 && divisor.terms.size() == 1;
        long scale = oneTerm ? divisor.terms.getFirst().coefficient : divisor.constant;
        if (scale <= 0 || !(oneTerm || divisor.isConstant())) {
            return ZERO;
        }
        Formula whole = oneTerm ? ZERO : of(Math.floorDiv(constant, scale));
        for (int position = 0; position < terms.size(); position++) {
            Term term = terms.get(position);
            boolean divides = term.coefficient % scale == 0;
            List<Atom> rest = term.factors;
            if (divides && oneTerm) {
                rest = new ArrayList<>(rest);
                for (Atom factor : divisor.terms.getFirst().factors) {
                    divides &= rest.remove(factor);
                }
            }
            if (divides) {
                whole = whole.plus(monomial(term.coefficient / scale, rest));
            }
        }
        return whole;
    }

    private static Formula monomial(long coefficient, List<Atom> factors) {
        return factors.isEmpty() ? of(coefficient) : new Term(coefficient, List.copyOf(factors)).formula();
    }

    static Formula combine(Atom.Kind kind, Formula left, Formula right) {
        return switch (kind) {
            case QUOTIENT -> left.dividedBy(right);
            case REMAINDER -> left.modulo(right);
            case MINIMUM -> left.min(right);
            case MAXIMUM -> left.max(right);
        };
    }

    /** How much this grows when the index grows by 1, or null where that differs from step to step. */
    public @Nullable Formula stride(int index) {
        Formula stride = ZERO;
        if (!uses(index)) {
            return stride;
        }
        for (int position = 0; position < terms.size(); position++) {
            Term term = terms.get(position);
            if (term.factors.size() == 1) {
                Atom factor = term.factors.getFirst();
                boolean moves = uses(factor, index);
                if (moves && factor instanceof Atom.Binary) {
                    return null;
                }
                stride = moves ? stride.plus(term.coefficient) : stride;
                continue;
            }
            List<Atom> rest = new ArrayList<>(term.factors);
            boolean direct = rest.remove(new Atom.Index(index));
            for (Atom factor : rest) {
                if (uses(factor, index)) {
                    return null;
                }
            }
            if (direct) {
                stride = stride.plus(monomial(term.coefficient, rest));
            }
        }
        return stride;
    }

    public boolean uses(int index) {
        boolean possible = (indices & bit(index)) != 0;
        if (!possible || hasOwnBit(index)) {
            return possible;
        }
        for (Term term : terms) {
            for (Atom factor : term.factors) {
                if (uses(factor, index)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean uses(Atom atom, int index) {
        return atom instanceof Atom.Binary binary
                ? binary.left().uses(index) || binary.right().uses(index)
                : atom instanceof Atom.Index(int number) && number == index;
    }

    public boolean hasIndex() {
        return indices != 0;
    }

    /** The symbols and indices that occur anywhere, in their fixed order. Unmodifiable. */
    public Set<Atom> variables() {
        Set<Atom> known = isConstant ? Set.of() : variables;
        if (known != null) {
            return known;
        }
        Set<Atom> found = new TreeSet<>();
        for (Term term : terms) {
            for (Atom factor : term.factors) {
                if (factor instanceof Atom.Binary binary) {
                    found.addAll(binary.left().variables());
                    found.addAll(binary.right().variables());
                } else {
                    found.add(factor);
                }
            }
        }
        known = Collections.unmodifiableSet(found);
        variables = known;
        return known;
    }

    /** Replaces all symbols and indices at once. Those for which the function gives null stay. */
    public Formula substitute(Function<Atom, @Nullable Formula> replacements) {
        return substitute(replacements, 0);
    }

    /** Looks only at factors that have one of these indices, or at all factors if none is given. */
    private Formula substitute(Function<Atom, @Nullable Formula> replacements, long among) {
        if (isConstant || (among != 0 && (indices & among) == 0)) {
            return this;
        }
        // Terms that stay are in order already, which spares adding them up one by one.
        Term[] kept = new Term[terms.size()];
        int keptCount = 0;
        Formula sum = ZERO;
        for (int position = 0; position < kept.length; position++) {
            Term term = terms.get(position);
            Formula product = substitute(term.factors, replacements, among);
            if (product == null) {
                kept[keptCount++] = term;
            } else {
                sum = sum.plusMultiple(product, term.coefficient);
            }
        }
        return keptCount == kept.length ? this : of(constant, kept, keptCount).plus(sum);
    }

    /** The product of the factors with their replacements, or null if none has one. */
    private static @Nullable Formula substitute(
            List<Atom> factors, Function<Atom, @Nullable Formula> replacements, long among) {
        Formula product = null;
        for (int place = 0; place < factors.size(); place++) {
            Atom factor = factors.get(place);
            Formula replaced = null;
            if (among == 0 || (indices(factor) & among) != 0) {
                replaced = factor instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right)
                        ? combine(kind, left.substitute(replacements, among), right.substitute(replacements, among))
                        : replacements.apply(factor);
            }
            if (product != null) {
                product = product.times(replaced == null ? of(factor) : replaced);
            } else if (replaced != null) {
                product = place == 0
                        ? replaced
                        : monomial(1, factors.subList(0, place)).times(replaced);
            }
        }
        return product;
    }

    /** Replaces index n by the list's nth formula. */
    public Formula withIndices(List<Formula> replacements) {
        if (asAtom() instanceof Atom.Index(int number)) {
            return replacements.get(number);
        }
        return hasIndex()
                ? substitute(atom -> atom instanceof Atom.Index(int number) ? replacements.get(number) : null, -1)
                : this;
    }

    public Formula withIndex(int index, Formula replacement) {
        return uses(index)
                ? substitute(
                        atom -> atom instanceof Atom.Index(int number) && number == index ? replacement : null,
                        bit(index))
                : this;
    }

    /** The value, given that of every symbol and index. */
    public long evaluate(ToLongFunction<Atom> variables) {
        long sum = constant;
        for (int position = 0; position < terms.size(); position++) {
            Term term = terms.get(position);
            long product = term.coefficient;
            for (int place = 0; place < term.factors.size(); place++) {
                Atom factor = term.factors.get(place);
                long value = factor instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right)
                        ? kind.apply(left.evaluate(variables), right.evaluate(variables))
                        : variables.applyAsLong(factor);
                product = Math.multiplyExact(product, value);
            }
            sum = Math.addExact(sum, product);
        }
        return sum;
    }

    private static int compare(List<Atom> a, List<Atom> b) {
        for (int position = 0, count = Math.min(a.size(), b.size()); position < count; position++) {
            int order = a.get(position).compareTo(b.get(position));
            if (order != 0) {
                return order;
            }
        }
        return Integer.compare(a.size(), b.size());
    }

    /** An arbitrary but fixed order that has nothing to do with magnitude. */
    @Override
    @SuppressWarnings("ReferenceEquality")
    public int compareTo(Formula other) {
        int count = terms == other.terms ? 0 : terms.size();
        int order = terms == other.terms ? 0 : Integer.compare(count, other.terms.size());
        for (int position = 0; order == 0 && position < count; position++) {
            Term a = terms.get(position);
            Term b = other.terms.get(position);
            order = compare(a.factors, b.factors);
            order = order != 0 ? order : Long.compare(a.coefficient, b.coefficient);
        }
        return order != 0 ? order : Long.compare(constant, other.constant);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return this == other
                || (other instanceof Formula formula
                        && constant == formula.constant
                        && indices == formula.indices
                        && (isConstant ? formula.isConstant : compareTo(formula) == 0));
    }

    @Override
    public int hashCode() {
        if (hash == 0) {
            int sum = Long.hashCode(constant);
            for (int position = 0; !isConstant && position < terms.size(); position++) {
                Term term = terms.get(position);
                sum = (sum + Long.hashCode(term.coefficient)) * 0x9E3779B1 + term.factors.hashCode();
            }
            hash = sum;
        }
        return hash;
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        for (Term term : terms) {
            appendSign(text, term.coefficient);
            String separator = Math.abs(term.coefficient) == 1 ? "" : magnitude(term.coefficient) + "*";
            for (Atom factor : term.factors) {
                text.append(separator).append(factor);
                separator = "*";
            }
        }
        if (constant != 0 || terms.isEmpty()) {
            appendSign(text, constant);
            text.append(magnitude(constant));
        }
        return text.toString();
    }

    private static String magnitude(long value) {
        return Long.toUnsignedString(Math.abs(value));
    }

    private static void appendSign(StringBuilder text, long value) {
        text.append(text.isEmpty() ? (value < 0 ? "-" : "") : (value < 0 ? " - " : " + "));
    }
}
