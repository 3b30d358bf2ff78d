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
 * Makes a long reduction with few results two: over blocks of its longest axis, and then over the blocks. Threads can
 * share the first, an interrupt can end it, and a sum of floats keeps its small terms. The blocks follow from the sizes
 * alone. This changes the order of the terms, and so the rounding.
 */
final class SplitLongReductions implements Rule {
    /** With more results than this there are tiles enough already. */
    private static final long FEW_RESULTS = 64;

    /** A few microseconds of work, and a float32 sum of equal terms loses under three digits. */
    private static final long BLOCK_TERMS = 1 << 14;

    /** Bounds the partial results, and keeps the second reduction too short to be split again. */
    private static final long MOST_BLOCKS = 1 << 14;

    @Override
    public String name() {
        return "SPLIT_LONG_REDUCTIONS";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        if (!(node.op() instanceof Op.Comprehension(List<Formula> reduced, Reducer reducer, Expr body))
                || reducer == null
                || !Formula.allConstant(node.domain())
                || node.type().elementCount().constant() > FEW_RESULTS) {
            return node;
        }
        long terms = Formula.product(reduced).constant();
        if (terms < 4 * BLOCK_TERMS) {
            return node;
        }
        int axis = 0;
        for (int other = 1; other < reduced.size(); other++) {
            axis = reduced.get(other).constant() > reduced.get(axis).constant() ? other : axis;
        }
        long extent = reduced.get(axis).constant();
        long size = Math.max(Math.ceilDiv(BLOCK_TERMS, terms / extent), Math.ceilDiv(extent, MOST_BLOCKS));
        Node blocks = part(builder, node, axis, 0, extent / size, size);
        Node rest = part(builder, node, axis, extent / size * size, 1, extent % size);

        int rank = node.type().rank();
        List<Formula> results = Formula.indices(rank);
        Expr term = Expr.read(body.type(), 0, prepend(Formula.index(rank), results));
        Node total = builder.reduce(List.of(blocks), node.shape(), reducer, Formula.listOf(extent / size), term);
        if (extent % size == 0) {
            return total;
        }
        Expr last = Expr.read(body.type(), 1, prepend(Formula.ZERO, results));
        Expr both = Expr.apply(reducer.operator(), Expr.read(body.type(), 0, results), last);
        return builder.map(List.of(total, rest), node.shape(), both);
    }

    /** The reduction of each of {@code count} blocks, from {@code start} on, along a new outermost axis. */
    private static Node part(GraphBuilder builder, Node node, int axis, long start, long count, long size) {
        Op.Comprehension op = (Op.Comprehension) node.op();
        int split = node.type().rank() + axis;
        List<Formula> indices = new ArrayList<>(Formula.indices(node.domain().size() + 1));
        Formula block = indices.removeFirst();
        indices.set(
                split,
                indices.get(split).plus(block.times(count == 1 ? 0 : size)).plus(start));
        List<Formula> reduced = new ArrayList<>(op.reduced());
        reduced.set(axis, Formula.of(size));
        Op.Comprehension blocked =
                new Op.Comprehension(reduced, op.reducer(), Expressions.withIndices(op.body(), indices));
        return builder.trusted(node.operands(), prepend(Formula.of(count), node.shape()), blocked);
    }

    private static List<Formula> prepend(Formula first, List<Formula> others) {
        List<Formula> all = new ArrayList<>(others);
        all.addFirst(first);
        return all;
    }
}
