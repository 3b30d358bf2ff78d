package dev.weft.tc;

import dev.weft.graph.Formula;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The algebra of range inference: takes integer terms apart into sums, bounds them, and solves them for an index. It
 * works in the mathematical integers. Safety does not rest on it, since lowering proves or checks each read anew.
 */
final class Subscripts {
    /** A constant plus multiples of atoms. An atom is an index, or a term that is no sum, such as {@code p % 3}. */
    private record Sum(Formula constant, Map<Term, Long> atoms) {
        static Sum of(long constant) {
            return new Sum(Formula.of(constant), Map.of());
        }

        Sum plus(Sum other, long factor) {
            Map<Term, Long> merged = new LinkedHashMap<>(atoms);
            for (Map.Entry<Term, Long> atom : other.atoms.entrySet()) {
                long added = Math.multiplyExact(atom.getValue(), factor);
                merged.put(atom.getKey(), Math.addExact(merged.getOrDefault(atom.getKey(), 0L), added));
                merged.remove(atom.getKey(), 0L);
            }
            return new Sum(constant.plus(other.constant.times(factor)), merged);
        }
    }

    /** The values of an index for which a subscript stays in bounds. */
    record Solution(int index, Interval range) {}

    private final Sizes sizes;
    private final List<Interval> ranges;
    private final Map<Integer, Term> indexAtoms = new HashMap<>();
    private final Map<Term, Sum> sums = new HashMap<>();
    private final Map<Term, Interval> atomSpans = new HashMap<>();

    /** @param ranges by index; only those of resolved indices are looked at, and they never change again */
    Subscripts(Sizes sizes, List<Interval> ranges) {
        this.sizes = sizes;
        this.ranges = ranges;
    }

    boolean isAffine(Term term) {
        for (Term atom : sum(term).atoms.keySet()) {
            if (!(atom.form() instanceof Term.Index)) {
                return false;
            }
        }
        return true;
    }

    boolean readsData(Term term) {
        for (Term part : term.parts()) {
            if (part.form() instanceof Term.Read && sizes.constant(part) == null) {
                return true;
            }
        }
        return false;
    }

    /** Null unless the term is {@code a * x + r}, where x is one unresolved index or a quotient of such a term. */
    @Nullable
    Solution solve(Term term, Interval allowed, long unresolved) {
        Sum sum = sum(term);
        Term unknown = null;
        long factor = 0;
        for (Map.Entry<Term, Long> atom : sum.atoms.entrySet()) {
            if ((atom.getKey().indices() & unresolved) != 0) {
                if (unknown != null) {
                    return null;
                }
                unknown = atom.getKey();
                factor = atom.getValue();
            }
        }
        if (unknown == null) {
            return null;
        }
        Interval rest = span(sum.plus(new Sum(Formula.ZERO, Map.of(unknown, 1L)), -factor));
        Interval scaled = new Interval(
                        allowed.first().minus(rest.first()), allowed.last().minus(rest.last()))
                .times(Long.signum(factor));
        long step = Math.absExact(factor);
        Interval range =
                new Interval(scaled.first().dividedUp(step), scaled.last().dividedBy(step));
        if (unknown.form() instanceof Term.Index(int index)) {
            return new Solution(index, range);
        }
        Sum divisor = unknown.is(Operator.FLOOR_DIVIDE) ? sum(unknown.argument(1)) : Sum.of(0);
        long by = divisor.atoms.isEmpty() ? Sizes.number(divisor.constant) : 0;
        if (by <= 0) {
            return null;
        }
        Interval dividends = range.times(by).plus(new Interval(0, by - 1));
        return solve(unknown.argument(0), dividends, unresolved);
    }

    /** Exact for an affine term, and otherwise wide enough. */
    Interval span(Term term) {
        return span(sum(term));
    }

    private Interval span(Sum sum) {
        Interval span = new Interval(sum.constant, sum.constant);
        for (Map.Entry<Term, Long> atom : sum.atoms.entrySet()) {
            span = span.plus(atomSpan(atom.getKey()).times(atom.getValue()));
        }
        return span;
    }

    private Interval atomSpan(Term atom) {
        if (atom.form() instanceof Term.Index(int index)) {
            return ranges.get(index);
        }
        Interval span = atomSpans.get(atom);
        if (span == null) {
            Interval any = Interval.of(atom.type());
            try {
                span = atom.form() instanceof Term.Apply(Operator operator) ? spanOf(operator, atom) : any;
            } catch (ArithmeticException wraps) {
                span = any;
            }
            span = any.contains(span) ? span : any;
            atomSpans.put(atom, span);
        }
        return span;
    }

    private Interval spanOf(Operator operator, Term atom) {
        if (atom.type() == DataType.BOOL || atom.arguments().getLast().type().isFloat()) {
            return Interval.of(atom.type());
        }
        Interval a = span(atom.argument(operator == Operator.SELECT ? 1 : 0));
        Interval b = span(atom.arguments().getLast());
        return switch (operator) {
            case CAST -> a;
            case SELECT -> a.hull(b);
            case MIN -> new Interval(Math.min(a.low(), b.low()), Math.min(a.high(), b.high()));
            case MAX -> new Interval(Math.max(a.low(), b.low()), Math.max(a.high(), b.high()));
            case MULTIPLY -> {
                Interval product = a.times(b.low()).hull(a.times(b.high()));
                boolean square = sum(atom.argument(0)).equals(sum(atom.argument(1)));
                yield square && a.contains(Interval.of(0)) ? new Interval(0, product.high()) : product;
            }
            case FLOOR_DIVIDE ->
                b.contains(Interval.of(0))
                        ? a.hull(a.times(-1))
                        : quotients(a, b.low()).hull(quotients(a, b.high()));
            case FLOOR_MODULO -> {
                Interval quotients = b.low() == b.high() && b.low() != 0 ? quotients(a, b.low()) : null;
                yield quotients != null && quotients.low() == quotients.high()
                        ? a.plus(quotients.times(b.low()).times(-1))
                        : new Interval(Math.min(b.low() + 1, 0), Math.max(b.high() - 1, 0));
            }
            default -> Interval.of(atom.type());
        };
    }

    private static Interval quotients(Interval dividends, long divisor) {
        return Interval.of(Math.floorDiv(dividends.low(), divisor))
                .hull(Interval.of(Math.floorDiv(dividends.high(), divisor)));
    }

    private Sum sum(Term term) {
        Sum sum = sums.get(term);
        if (sum == null) {
            try {
                sum = expand(term);
            } catch (ArithmeticException wraps) {
                sum = null;
            }
            sum = sum != null ? sum : new Sum(Formula.ZERO, Map.of(term, 1L));
            sums.put(term, sum);
        }
        return sum;
    }

    /** Null for an atom. Arithmetic in the narrow types is one, since it wraps within the reach of a subscript. */
    private @Nullable Sum expand(Term term) {
        Formula constant = sizes.formula(term);
        if (constant != null) {
            return new Sum(constant, Map.of());
        }
        if (term.form() instanceof Term.Index(int index)) {
            indexAtoms.putIfAbsent(index, term);
            return new Sum(Formula.ZERO, Map.of(indexAtoms.getOrDefault(index, term), 1L));
        }
        if (!(term.form() instanceof Term.Apply(Operation operation) && operation instanceof Operator operator)
                || term.type().bytes() < Integer.BYTES
                || term.argument(0).type().isFloat()) {
            return null;
        }
        Sum a = sum(term.argument(0));
        return switch (operator) {
            case CAST -> a;
            case NEGATE -> Sum.of(0).plus(a, -1);
            case ADD -> a.plus(sum(term.argument(1)), 1);
            case SUBTRACT -> a.plus(sum(term.argument(1)), -1);
            case MULTIPLY -> {
                Sum b = sum(term.argument(1));
                if (a.atoms.isEmpty()) {
                    yield Sum.of(0).plus(b, Sizes.number(a.constant));
                }
                yield b.atoms.isEmpty() ? Sum.of(0).plus(a, Sizes.number(b.constant)) : null;
            }
            default -> null;
        };
    }
}
