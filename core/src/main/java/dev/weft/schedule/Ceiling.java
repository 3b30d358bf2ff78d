package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/**
 * A bound from above: a polynomial in a kernel's sizes with positive coefficients. Unlike a {@link Formula} it has
 * fractions, and the larger of two is again a short polynomial.
 *
 * @param terms the coefficient of each product of sizes, which are given by their sorted positions
 */
record Ceiling(Map<List<Integer>, Double> terms) {
    static final Ceiling ZERO = new Ceiling(Map.of());

    static Ceiling of(double value) {
        return value <= 0 ? ZERO : new Ceiling(Map.of(List.of(), value));
    }

    static Ceiling ofSize(int position) {
        return new Ceiling(Map.of(List.of(position), 1.0));
    }

    boolean isZero() {
        return terms.isEmpty();
    }

    boolean isConstant() {
        return terms.keySet().stream().allMatch(List::isEmpty);
    }

    Ceiling plus(Ceiling other) {
        return merged(other, Double::sum);
    }

    /** At least as large as both, at any sizes. */
    Ceiling covering(Ceiling other) {
        return merged(other, Math::max);
    }

    private Ceiling merged(Ceiling other, BinaryOperator<Double> rule) {
        Map<List<Integer>, Double> merged = new LinkedHashMap<>(terms);
        other.terms.forEach((factors, coefficient) -> merged.merge(factors, coefficient, rule));
        return new Ceiling(merged);
    }

    Ceiling times(Ceiling other) {
        Map<List<Integer>, Double> product = new LinkedHashMap<>();
        terms.forEach((mine, first) -> other.terms.forEach((theirs, second) -> {
            List<Integer> factors = new ArrayList<>(mine);
            factors.addAll(theirs);
            Collections.sort(factors);
            product.merge(factors, first * second, Double::sum);
        }));
        return new Ceiling(product);
    }

    /** Its value if every size is this one. */
    double at(double size) {
        double sum = 0;
        for (Map.Entry<List<Integer>, Double> term : terms.entrySet()) {
            sum += term.getValue() * Math.pow(size, term.getKey().size());
        }
        return sum;
    }

    /** A formula that is 0 wherever this exceeds the limit, which is below 2^31, and mostly 1 elsewhere. It never overflows. */
    Formula isWithin(long limit, List<Atom> sizes) {
        Formula sum = Formula.ZERO;
        for (Map.Entry<List<Integer>, Double> term : terms.entrySet()) {
            Formula product = Formula.of((long) Math.ceil(Math.min(term.getValue(), limit + 1.0)));
            for (int position : term.getKey()) {
                product = least(product.times(least(Formula.of(sizes.get(position)), limit + 1)), limit + 1);
            }
            sum = sum.plus(product);
        }
        return least(Formula.of(limit + 1).minus(least(sum, limit + 1)), 1);
    }

    /** Spares the prover, which could not simplify it. */
    private static Formula least(Formula formula, long limit) {
        return Formula.of(new Atom.Binary(Atom.Kind.MINIMUM, Formula.of(limit), formula));
    }
}
