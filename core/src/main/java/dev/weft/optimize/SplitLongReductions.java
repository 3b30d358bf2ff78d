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
import org.jspecify.annotations.Nullable;

/**
 * Makes a long reduction with few results two: over blocks of its longest axis, and then over the blocks. Threads can
 * share the first, and a sum of floats keeps its small terms. The blocks follow from the sizes
 * alone. This changes the order of the terms, and so the rounding.
 *
 * <p>A sum over the pixels of a batch, as in batch normalisation or a filter's gradient, is cut between images instead.
 * Each thread then reads the images that it wrote, and they stay in its cache.
 */
final class SplitLongReductions implements Rule {
    /** With more results than this there are tiles enough already. */
    private static final long FEW_RESULTS = 64;

    /** A few microseconds of work, and a float32 sum of equal terms loses under three digits. */
    private static final long BLOCK_TERMS = 1 << 14;

    /** Bounds the partial results, and keeps the second reduction too short to be split again. */
    private static final long MOST_BLOCKS = 1 << 14;

    /** Fewer pixels than this are summed at once. */
    private static final long FEWEST_PIXELS = 4096;

    /** Mostly one image, so that the sum can run in the kernel that makes that image. */
    private static final long STATISTIC_PIXELS = 32;

    /** Enough terms that storing and adding up the sums of each block costs little. */
    private static final long PRODUCT_PIXELS = 512;

    private static final long MOST_PARTIAL_RESULTS = 1 << 20;

    @Override
    public String name() {
        return "SPLIT_LONG_REDUCTIONS";
    }

    /** Blocks of so many steps of one reduced axis. */
    private record Cut(int axis, long size) {}

    static boolean splits(Node node) {
        return cutOf(node) != null;
    }

    private static @Nullable Cut cutOf(Node node) {
        if (!(node.op() instanceof Op.Comprehension op)
                || op.reducer() == null
                || !Formula.allConstant(node.domain())) {
            return null;
        }
        List<Formula> reduced = op.reduced();
        long results = node.type().elementCount().constant();
        long terms = Formula.product(reduced).constant();
        if (terms >= FEWEST_PIXELS && results > 0 && AxisGroup.looped(reduced).size() > 1) {
            int outermost = AxisGroup.looped(reduced).getFirst();
            long extent = reduced.get(outermost).constant();
            long pixels =
                    FilterGradients.isOne(node) ? PRODUCT_PIXELS : isStatistic(node, op) ? STATISTIC_PIXELS : terms;
            long blocks = Math.min(MOST_BLOCKS, MOST_PARTIAL_RESULTS / results);
            long size = Math.max(Math.ceilDiv(pixels, terms / extent), Math.ceilDiv(extent, Math.max(blocks, 1)));
            if (2 * size <= extent) {
                return new Cut(outermost, evened(size, extent));
            }
        }
        if (results > FEW_RESULTS || terms < 4 * BLOCK_TERMS) {
            return null;
        }
        int axis = 0;
        for (int other = 1; other < reduced.size(); other++) {
            axis = reduced.get(other).constant() > reduced.get(axis).constant() ? other : axis;
        }
        long extent = reduced.get(axis).constant();
        return new Cut(axis, Math.max(Math.ceilDiv(BLOCK_TERMS, terms / extent), Math.ceilDiv(extent, MOST_BLOCKS)));
    }

    /** Whether it has one result for each channel of images, and no other. */
    private static boolean isStatistic(Node node, Op.Comprehension op) {
        List<Integer> looped = AxisGroup.looped(node.shape());
        if (looped.size() != 1 || op.reduced().size() < 3) {
            return false;
        }
        int outermost = node.type().rank() + AxisGroup.looped(op.reduced()).getFirst();
        return Expressions.reads(op.body()).stream()
                .filter(read -> Expressions.uses(read, outermost))
                .allMatch(read -> Expressions.uses(read.subscripts().getLast(), looped.getFirst()));
    }

    /** A slightly larger size if that leaves no remainder, which would take kernels of its own. */
    private static long evened(long size, long extent) {
        for (long other = size; other < 2 * size && 2 * other <= extent; other++) {
            if (extent % other == 0) {
                return other;
            }
        }
        return size;
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Cut cut = cutOf(node);
        if (cut == null
                || !(node.op() instanceof Op.Comprehension(List<Formula> reduced, Reducer reducer, Expr body))) {
            return node;
        }
        int axis = cut.axis;
        long size = cut.size;
        long extent = reduced.get(axis).constant();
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
                (size == 1 ? Formula.ZERO : indices.get(split))
                        .plus(block.times(count == 1 ? 0 : size))
                        .plus(start));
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
