package dev.weft.autodiff;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.SubscriptChecks;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes the sum of a term in the form that the schedules know: a product of two reads, each perhaps padded. */
final class Summation {
    /** Products nest no deeper in practice, and one that shares its factors would be exponential to take apart. */
    private static final int FACTOR_DEPTH = 6;

    private static final Expr.Site NOWHERE = new Expr.Site(new Origin.Source("", 1, 1, ""), "", 0);

    private final Scope scope;
    private final List<Formula> shape;
    private final List<Formula> reduced;
    private final List<Formula> domain;

    private Summation(Scope scope, List<Formula> domain, int rank) {
        this.scope = scope;
        this.domain = domain;
        this.shape = domain.subList(0, rank);
        this.reduced = domain.subList(rank, domain.size());
    }

    /**
     * @param kept the indices that become the axes, in order
     * @param summed all others that the term uses
     * @param facts guards outside which nobody reads the result
     */
    static Node of(
            Scope scope, Term term, List<Formula> extents, List<Integer> kept, List<Integer> summed, List<Expr> facts) {
        List<Formula> domain = new ArrayList<>();
        List<Formula> numbers = new ArrayList<>(Collections.nCopies(extents.size(), Formula.ZERO));
        for (List<Integer> indices : List.of(kept, summed)) {
            for (int index : indices) {
                Formula extent = extents.get(index);
                if (!extent.is(1)) {
                    numbers.set(index, Formula.index(domain.size()));
                }
                if (!extent.is(1) || domain.size() < kept.size()) {
                    domain.add(extent);
                }
            }
        }
        return new Summation(scope, domain, kept.size())
                .sum(
                        term.rewritten(part -> Expressions.withIndices(part, numbers)),
                        facts.stream()
                                .map(fact -> Expressions.withIndices(fact, numbers))
                                .toList());
    }

    private Node sum(Term given, List<Expr> facts) {
        Term term = without(given, List.of());
        Term lean = without(term, facts);
        Expr padded = reduced.isEmpty() ? null : padded(lean);
        if (padded != null && isProved(padded)) {
            return sum(padded);
        }
        return sum((!lean.equals(term) && isProved(lean.orZero()) ? lean : term).orZero());
    }

    private Term without(Term term, List<Expr> facts) {
        return Term.of(term.value())
                .where(term.guards().stream()
                        .filter(guard -> !Guards.follows(guard, facts, domain))
                        .toList());
    }

    /** The product of two reads with each guard round one of them, if it is that. */
    private @Nullable Expr padded(Term term) {
        Expr.Apply product = ChainRule.as(Operator.MULTIPLY, term.value());
        if (product == null || !isProductOfReads(product)) {
            return null;
        }
        List<Term> sides = new ArrayList<>(List.of(Term.of(product.argument(0)), Term.of(product.argument(1))));
        for (Expr guard : term.guards()) {
            int side = covers(product.argument(0), guard) ? 0 : 1;
            if (!Guards.isPositional(guard) || !covers(product.argument(side), guard)) {
                return null;
            }
            sides.set(side, sides.get(side).where(List.of(guard)));
        }
        // The side that is padded comes first, as in a convolution.
        boolean swap = ChainRule.as(Operator.SELECT, sides.getFirst().orZero()) == null
                && ChainRule.as(Operator.SELECT, sides.getLast().orZero()) != null;
        return sides.get(swap ? 1 : 0).orZero().times(sides.get(swap ? 0 : 1).orZero());
    }

    /** Whether it multiplies two elements, each read directly or with padding. */
    static boolean isProductOfReads(Expr value) {
        Expr.Apply product = ChainRule.as(Operator.MULTIPLY, value);
        return product != null && isElement(product.argument(0)) && isElement(product.argument(1));
    }

    private static boolean isElement(Expr factor) {
        Expr.Apply select = ChainRule.as(Operator.SELECT, factor);
        boolean pads =
                select != null && Guards.isPositional(select.argument(0)) && select.argument(2) instanceof Expr.Literal;
        return (select != null && pads ? select.argument(1) : factor) instanceof Expr.Read read
                && read.formulas() != null;
    }

    private boolean covers(Expr factor, Expr guard) {
        return IntStream.range(0, domain.size())
                .allMatch(index -> Expressions.uses(factor, index) || !Expressions.uses(guard, index));
    }

    /** Whether nothing in it can fail. */
    private boolean isProved(Expr body) {
        SubscriptChecks checks = new SubscriptChecks() {
            @Override
            protected Formula extent(int operand, int axis) {
                return scope.operand(operand).type().extent(axis);
            }

            @Override
            protected Expr.Site site(int operand, int axis) {
                return NOWHERE;
            }
        };
        return !Expressions.mayDivideByZero(body)
                && Expressions.parts(checks.check(body, new Bounds(domain, List.of()))).stream()
                        .noneMatch(Expr.Checked.class::isInstance);
    }

    /**
     * Factors that are the same in all terms go outside. That saves work, and lets gradients share a sum: those of a
     * normalisation's bias and of its mean are multiples of one.
     */
    private Node sum(Expr body) {
        // Without any term, a factor might be neither finite nor safe to read.
        if (reduced.isEmpty() || !reduced.stream().allMatch(extent -> Bounds.isAtMost(Formula.ONE, extent))) {
            return scope.reduce(shape, Reducer.SUM, reduced, body);
        }
        Parted parted = part(body, FACTOR_DEPTH);
        Expr total = Cancellation.sumsToZero(scope, parted.inside(), domain, shape.size())
                ? Derivatives.like(body, 0)
                : Term.product(scope.read(total(parted.inside())), parted.outside());
        return scope.map(shape, total);
    }

    /** Equal sums must be equal nodes, whichever axes of extent 1 their results have. */
    private Node total(Expr term) {
        if (!shape.contains(Formula.ONE) || !(term instanceof Expr.Read)) {
            return scope.reduce(shape, Reducer.SUM, reduced, term);
        }
        List<Formula> squeezed = new ArrayList<>();
        List<Formula> numbers = new ArrayList<>();
        for (Formula extent : domain) {
            numbers.add(Formula.index(squeezed.size()));
            if (!extent.is(1)) {
                squeezed.add(extent);
            }
        }
        List<Formula> axes = squeezed.subList(0, squeezed.size() - reduced.size());
        return scope.builder.reshape(
                scope.reduce(axes, Reducer.SUM, reduced, Expressions.withIndices(term, numbers)), shape);
    }

    private record Parted(Expr inside, Expr outside) {}

    private Parted part(Expr factor, int depth) {
        Expr one = Derivatives.like(factor, 1);
        if (!varies(factor)) {
            return new Parted(one, factor);
        }
        if (depth > 0 && factor instanceof Expr.Apply apply) {
            boolean divides = apply.operation() == Operator.DIVIDE && !varies(apply.argument(1));
            if (divides || apply.operation() == Operator.NEGATE) {
                Parted first = part(apply.argument(0), depth - 1);
                return new Parted(
                        first.inside(),
                        divides ? first.outside().over(apply.argument(1)) : Derivatives.negated(first.outside()));
            }
            if (apply.operation() == Operator.MULTIPLY) {
                Parted left = part(apply.argument(0), depth - 1);
                Parted right = part(apply.argument(1), depth - 1);
                return new Parted(
                        Term.product(left.inside(), right.inside()), Term.product(left.outside(), right.outside()));
            }
        }
        return new Parted(factor, one);
    }

    private boolean varies(Expr factor) {
        return IntStream.range(shape.size(), domain.size()).anyMatch(index -> Expressions.uses(factor, index));
    }
}
