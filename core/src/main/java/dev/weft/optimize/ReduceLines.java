package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;

/**
 * Reduces a large image whose channels lie innermost line by line, and then reduces the lines. Each thread then reads the
 * lines that it wrote, and reads them once. This changes the order of the terms, and so the rounding.
 */
final class ReduceLines implements Rule {
    /** A smaller image stays in L2, and is not worth another launch. */
    private static final long FEWEST_ELEMENTS = 1 << 16;

    @Override
    public String name() {
        return "REDUCE_LINES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        int rank = node.type().rank();
        List<Integer> looped = AxisGroup.looped(node.shape());
        if (!(node.op() instanceof Op.Comprehension(List<Formula> reduced, Reducer reducer, Expr body))
                || reducer == null
                || looped.isEmpty()
                || reduced.size() != 2
                || AxisGroup.looped(reduced).size() != 2
                || Expressions.reads(body).stream()
                                .filter(read -> Expressions.uses(read, rank))
                                .count()
                        != 1
                || Expressions.slides(body, rank)) {
            return node;
        }
        Formula elements = Formula.product(reduced).times(node.shape().get(looped.getLast()));
        boolean channelsLast = Expressions.reads(body).stream()
                .anyMatch(read -> Expressions.uses(read, rank)
                        && Expressions.uses(read.subscripts().getLast(), looped.getLast()));
        if (!channelsLast || (elements.isConstant() && elements.constant() < FEWEST_ELEMENTS)) {
            return node;
        }
        // With the lines outermost, the two reductions do not form a chain.
        List<Formula> shape = new ArrayList<>(node.shape());
        shape.addFirst(reduced.getFirst());
        List<Formula> indices = new ArrayList<>(Formula.indices(rank + 2));
        indices.add(rank, indices.removeFirst());
        Node lines = builder.trusted(
                node.operands(),
                shape,
                new Op.Comprehension(List.of(reduced.getLast()), reducer, Expressions.withIndices(body, indices)));
        List<Formula> subscripts = new ArrayList<>(Formula.indices(rank));
        subscripts.addFirst(Formula.index(rank));
        return builder.reduce(
                List.of(lines),
                node.shape(),
                reducer,
                List.of(reduced.getFirst()),
                Expr.read(body.type(), 0, subscripts));
    }
}
