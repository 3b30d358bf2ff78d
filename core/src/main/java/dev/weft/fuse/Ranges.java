package dev.weft.fuse;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.function.ToLongFunction;

/** Interval arithmetic on formulas once the sizes are known. It throws {@link ArithmeticException} beyond 64 bits. */
final class Ranges {
    /** Scheduling regroups the terms that vary and adds to their indices, which this leaves room for. */
    private static final long LARGEST_TERM = 1L << 56;

    private record Range(long low, long high) {
        static Range spanning(long a, long b, long c, long d) {
            return new Range(Math.min(Math.min(a, b), Math.min(c, d)), Math.max(Math.max(a, b), Math.max(c, d)));
        }
    }

    private final List<Formula> domain;
    private final ToLongFunction<Atom> sizes;

    private Ranges(List<Formula> domain, ToLongFunction<Atom> sizes) {
        this.domain = domain;
        this.sizes = sizes;
    }

    /** Refuses a formula that a kernel, whose arithmetic wraps, might not compute as the prover did. */
    static void requireExact(Expr.Indexed indexed, List<Formula> domain, ToLongFunction<Atom> sizes) {
        for (Atom variable : indexed.formula().variables()) {
            if (variable instanceof Atom.Index(int number) && domain.get(number).evaluate(sizes) == 0) {
                return;
            }
        }
        DataType type = indexed.type();
        Range range = new Ranges(domain, sizes).of(indexed.formula());
        if (range.low < Scalars.lowest(type) || (type.bytes() < Long.BYTES && range.high > Scalars.highest(type))) {
            throw new WeftException("the index " + indexed.formula() + " does not fit " + type);
        }
    }

    private Range of(Formula formula) {
        long low = formula.constant();
        long high = low;
        for (Formula.Term term : formula.terms()) {
            Range product = new Range(term.coefficient(), term.coefficient());
            for (Atom factor : term.factors()) {
                Range next = of(factor);
                product = Range.spanning(
                        Math.multiplyExact(product.low, next.low),
                        Math.multiplyExact(product.low, next.high),
                        Math.multiplyExact(product.high, next.low),
                        Math.multiplyExact(product.high, next.high));
            }
            if (product.low != product.high && (product.low < -LARGEST_TERM || product.high > LARGEST_TERM)) {
                throw new WeftException("the index " + formula + " is too large");
            }
            low = Math.addExact(low, product.low);
            high = Math.addExact(high, product.high);
        }
        return new Range(low, high);
    }

    private Range of(Atom atom) {
        if (atom instanceof Atom.Index(int number)) {
            return new Range(0, domain.get(number).evaluate(sizes) - 1);
        }
        if (!(atom instanceof Atom.Binary binary) || !Formula.of(atom).hasIndex()) {
            long value = Formula.of(atom).evaluate(sizes);
            return new Range(value, value);
        }
        Range left = of(binary.left());
        Range right = of(binary.right());
        if (right.low < 1 && (binary.kind() == Atom.Kind.QUOTIENT || binary.kind() == Atom.Kind.REMAINDER)) {
            throw new WeftException("the divisor of " + binary + " is not positive");
        }
        return switch (binary.kind()) {
            case MINIMUM -> new Range(Math.min(left.low, right.low), Math.min(left.high, right.high));
            case MAXIMUM -> new Range(Math.max(left.low, right.low), Math.max(left.high, right.high));
            case REMAINDER -> new Range(0, right.high - 1);
            case QUOTIENT ->
                Range.spanning(
                        Math.floorDiv(left.low, right.low),
                        Math.floorDiv(left.low, right.high),
                        Math.floorDiv(left.high, right.low),
                        Math.floorDiv(left.high, right.high));
        };
    }
}
