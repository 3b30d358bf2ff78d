package dev.weft.autodiff;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns the gradient of a read, which has a value at each point of a domain, into one of the tensor that is read. */
final class Reads {
    private final Scope scope;
    private final List<Formula> domain;
    private final Origin origin;

    Reads(Scope scope, List<Formula> domain, Origin origin) {
        this.scope = scope;
        this.domain = domain;
        this.origin = origin;
    }

    /** @param conditional whether the subscripts mean something only where the term's guards hold */
    Node transpose(Expr.Read read, Term term, boolean conditional) {
        List<Formula> target = scope.operand(read.operand()).shape();
        // The forward node has made its checks.
        List<Expr> subscripts = read.subscripts().stream()
                .map(subscript -> subscript instanceof Expr.Checked checked
                                && !checked.fromEnd()
                                && checked.subscript().asFormula() != null
                        ? checked.subscript().cast(DataType.INT64)
                        : subscript)
                .toList();
        Node gradient = new Inversion(scope, term, subscripts, domain, target, false).solve();
        if (gradient == null && subscripts.stream().allMatch(subscript -> subscript.asFormula() != null)) {
            gradient = inTwoSteps(term, subscripts, target);
        }
        return gradient != null ? gradient : scatter(term, subscripts, target, conditional);
    }

    /** The indices that no subscript has are summed first. Most of the work is then a plain contraction still. */
    private @Nullable Node inTwoSteps(Term term, List<Expr> subscripts, List<Formula> target) {
        List<Integer> kept = indicesOf(subscripts);
        Node partial = Summation.of(scope, term, domain, kept, others(kept), List.of());
        List<Formula> rest = new ArrayList<>(Collections.nCopies(domain.size(), Formula.ONE));
        kept.forEach(index -> rest.set(index, domain.get(index)));
        Expr value = scope.read(partial, kept.stream().map(Formula::index).toList());
        return new Inversion(scope, Term.of(value), subscripts, rest, target, true).solve();
    }

    /** Last axes that are read whole become the rows, so that an embedding's gradient moves rows and not elements. */
    private Node scatter(Term term, List<Expr> subscripts, List<Formula> target, boolean conditional) {
        List<Expr> guards = conditional ? term.guards() : List.of();
        List<Integer> columns = new ArrayList<>();
        int rank = target.size();
        while (rank > 0
                && subscripts.get(rank - 1) instanceof Expr.Indexed last
                && last.formula().asAtom() instanceof Atom.Index(int index)
                && domain.get(index).equals(target.get(rank - 1))
                && !indicesOf(subscripts.subList(0, rank - 1)).contains(index)
                && !indicesOf(guards).contains(index)) {
            columns.addFirst(index);
            rank--;
        }
        Expr row = Expr.of(Formula.ZERO);
        for (int axis = 0; axis < rank; axis++) {
            Expr subscript = subscripts.get(axis).cast(DataType.INT64);
            row = axis == 0 ? subscript : row.times(Expr.of(target.get(axis))).plus(subscript);
        }
        Formula rows = Formula.product(target.subList(0, rank));
        Formula width = Formula.product(target.subList(rank, target.size()));
        // Points that read nothing go to a spare row.
        Expr position = Guards.choose(guards, row, Expr.of(rows));
        List<Integer> kept = new ArrayList<>(indicesOf(List.of(position)));
        Node positions = Summation.of(scope, Term.of(position), domain, kept, List.of(), List.of());
        Formula count = positions.type().elementCount();
        kept.addAll(columns);
        Node updates = Summation.of(scope, term, domain, kept, others(kept), List.of());
        Node zeros = scope.map(List.of(rows.plus(conditional ? 1 : 0), width), Derivatives.like(term.value(), 0));
        Node sums = scope.builder.primitive(
                new Primitive.Scatter(Reducer.SUM, origin),
                List.of(
                        zeros,
                        scope.builder.reshape(positions, List.of(count)),
                        scope.builder.reshape(updates, List.of(count, width))),
                zeros.type());
        return scope.builder.reshape(scope.map(List.of(rows, width), scope.read(sums)), target);
    }

    private List<Integer> indicesOf(List<Expr> expressions) {
        return IntStream.range(0, domain.size())
                .filter(index -> expressions.stream().anyMatch(expr -> Expressions.uses(expr, index)))
                .boxed()
                .toList();
    }

    private List<Integer> others(List<Integer> indices) {
        return IntStream.range(0, domain.size())
                .filter(index -> !indices.contains(index))
                .boxed()
                .toList();
    }
}
