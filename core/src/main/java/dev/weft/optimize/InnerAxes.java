package dev.weft.optimize;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.optimize.Factors.Padded;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Chooses for each tensor the axes that move to the end of its shape in memory: in an image, the channels. A product
 * with weights wants the axes of its weights there, and whatever reads it follows.
 */
final class InnerAxes {
    /** The floats in the narrowest vector that is worth filling. */
    private static final long VECTOR_LANES = 8;

    private static final long FEW_FILTERS = 32;

    private final Map<Node, List<Integer>> chosen = new HashMap<>();
    private final Set<Node> varying = new HashSet<>();
    private final Map<Node, Integer> filterReaders = new HashMap<>();

    /** The groups of a reshape that lies ahead of the node, beyond any maps that keep its shape. */
    private final Map<Node, List<AxisGroup>> reshaped = new HashMap<>();

    InnerAxes(Graph graph) {
        for (Node node : graph.nodes().reversed()) {
            List<AxisGroup> groups = reshaped.get(node);
            for (Node operand : node.operands()) {
                if (node.op() instanceof Op.Reshape) {
                    reshaped.put(operand, AxisGroup.of(operand.shape(), node.shape()));
                } else if (groups != null && operand.shape().equals(node.domain())) {
                    reshaped.put(operand, groups);
                }
            }
        }
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Input || !Collections.disjoint(varying, node.operands())) {
                varying.add(node);
                chosen.put(node, choose(node));
                Expr.Read filters = runTimeFilters(node);
                if (filters != null) {
                    filterReaders.merge(node.operands().get(filters.operand()), 1, Integer::sum);
                }
            }
        }
    }

    static boolean fillsVector(Formula extent) {
        return extent.isConstant() && extent.constant() >= VECTOR_LANES;
    }

    /** Whether the node works on an image. Without one that does, a graph keeps the layout that it has. */
    static boolean isOnImage(Node node) {
        if (isConvolution(node)) {
            return true;
        }
        // Windows of one pixel leave no trace in the subscripts, only reduced axes of extent 1.
        int rank = node.type().rank();
        List<Formula> domain = node.domain();
        return node.op() instanceof Op.Comprehension op
                && (Expressions.overlaps(op.body(), rank, domain)
                        || (rank > 2
                                && !factors(node).isEmpty()
                                && op.reduced().size() > 1
                                && op.reduced().getFirst().is(1)));
    }

    /**
     * The read of overlapping windows whose many channels come right after the batch, if there is one. Each element is
     * read several times, which repays copying them with the channels last.
     */
    Expr.@Nullable Read planarWindows(Node node) {
        List<Expr> factors = factors(node);
        for (Expr.Read read :
                node.op() instanceof Op.Comprehension op ? Expressions.reads(op.body()) : List.<Expr.Read>of()) {
            Node operand = node.operands().get(read.operand());
            if (varying.contains(operand)
                    && of(operand).isEmpty()
                    && operand.type().rank() > 2
                    && fillsVector(operand.shape().get(1))
                    && Expressions.overlaps(read, node.type().rank(), node.domain())
                    && !slides(node, read, 1)
                    && (slides(node, read, 2)
                            || slides(node, read, operand.type().rank() - 1))
                    && (factors.isEmpty() || wantsChannelsLast(node, read, factors.getFirst(), factors.getLast()))) {
                return read;
            }
        }
        return null;
    }

    /** Run-time filters do if they sum over the channels and are many. A filter's gradient reads planes as they are. */
    private boolean wantsChannelsLast(Node node, Expr.Read windows, Expr first, Expr second) {
        if (!varies(node, first) || !varies(node, second)) {
            return true;
        }
        boolean summed = false;
        for (int index = node.type().rank(); index < node.domain().size(); index++) {
            summed |= Expressions.uses(windows.subscripts().get(1), index);
        }
        return summed && !isBestInPlanes(node, first, second) && !isBestInPlanes(node, second, first);
    }

    private static boolean slides(Node node, Expr.Read read, int axis) {
        Expr.Read alone = new Expr.Read(
                read.type(), read.operand(), List.of(read.subscripts().get(axis)));
        return Expressions.overlaps(alone, node.type().rank(), node.domain());
    }

    /** Whether the node sums the products of a sliding window. */
    static boolean isConvolution(Node node) {
        return factors(node).stream()
                .anyMatch(factor -> Expressions.slides(factor, node.type().rank()));
    }

    /** The node's axes in the order in which they lie in memory. */
    List<Integer> order(Node node) {
        List<Integer> order = new ArrayList<>();
        for (int axis = 0; axis < node.type().rank(); axis++) {
            order.add(axis);
        }
        order.removeAll(of(node));
        order.addAll(of(node));
        return order;
    }

    /** In rising order. Empty if the tensor lies as its shape says. */
    List<Integer> of(Node node) {
        return chosen.getOrDefault(node, List.of());
    }

    private List<Integer> choose(Node node) {
        List<Integer> axes = new ArrayList<>();
        if (node.op() instanceof Op.Reshape) {
            axes.addAll(carried(node));
        } else if (node.op() instanceof Op.Comprehension op) {
            axes.addAll(factors(node).isEmpty() ? followed(node, op.body()) : ofProduct(node, op.body()));
            dropSubdivisions(node, axes);
        }
        List<Integer> looped = AxisGroup.looped(node.shape());
        axes.retainAll(looped);
        return looped.subList(looped.size() - axes.size(), looped.size()).equals(axes) ? List.of() : axes;
    }

    /** A reshape stays a view unless it merges an inner axis with another. */
    private List<Integer> carried(Node reshape) {
        List<Integer> inner = of(reshape.base());
        List<Integer> axes = new ArrayList<>();
        for (AxisGroup group : AxisGroup.of(reshape.base().shape(), reshape.shape())) {
            if (!Collections.disjoint(inner, group.from())) {
                if (!inner.containsAll(group.from())) {
                    return List.of();
                }
                axes.addAll(group.to());
            }
        }
        return axes;
    }

    private static List<Expr> factors(Node node) {
        return node.op() instanceof Op.Comprehension op
                        && op.reducer() == Reducer.SUM
                        && op.body() instanceof Expr.Apply apply
                        && (apply.operation() == Operator.MULTIPLY || apply.operation() instanceof DotProduct)
                        && !apply.argument(0).equals(apply.argument(1))
                ? apply.arguments()
                : List.of();
    }

    private List<Integer> ofProduct(Node node, Expr body) {
        List<Expr> factors = factors(node);
        int rank = node.type().rank();
        for (int side = 0; side < 2; side++) {
            Expr data = factors.get(side);
            Expr weights = factors.get(1 - side);
            if (varies(node, weights) && isBestInPlanes(node, data, weights)) {
                return List.of();
            }
            if (varies(node, data)
                    && (Expressions.slides(data, rank)
                            || !varies(node, weights)
                            || mixesChannels(node, data, weights))) {
                List<Integer> axes = new ArrayList<>();
                boolean filters = false;
                for (int axis = 0; axis < rank; axis++) {
                    if (Expressions.uses(weights, axis)) {
                        axes.add(axis);
                        filters |= !Expressions.uses(data, axis);
                    }
                }
                // A depthwise product mixes no channels, and so is best off in the layout of its data.
                return filters ? axes : followed(node, body);
            }
        }
        return List.of();
    }

    /**
     * Whether a few filters slide along lines that fill a vector, and that lie as the result's do. Filters that are not
     * packed ahead of time then gain nothing from having the channels last.
     */
    private boolean isBestInPlanes(Node node, Expr data, Expr weights) {
        int last = node.type().rank() - 1;
        if (last < 0
                || !(data instanceof Expr.Read read)
                || !(weights instanceof Expr.Read)
                || read.subscripts().isEmpty()
                || !of(node.operands().get(read.operand())).isEmpty()
                || !slides(node, read, read.subscripts().size() - 1)) {
            return false;
        }
        Formula filters = Formula.ONE;
        for (int axis = 0; axis < last; axis++) {
            filters = Expressions.uses(data, axis)
                    ? filters
                    : filters.times(node.type().extent(axis));
        }
        Formula along = read.subscripts().getLast().asFormula();
        return along != null
                && Formula.ONE.equals(along.stride(last))
                && fillsVector(node.type().extent(last))
                && filters.isConstant()
                && filters.constant() <= FEW_FILTERS;
    }

    /** Whether an input mixes the channels of each pixel, of an image that has them last already. */
    private boolean mixesChannels(Node node, Expr data, Expr weights) {
        return node.type().rank() > 2
                && weights instanceof Expr.Read filters
                && node.operands().get(filters.operand()).base().op() instanceof Op.Input
                && !Expressions.uses(weights, 0)
                && Padded.of(data).element() instanceof Expr.Read image
                && !of(node.operands().get(image.operand())).isEmpty();
    }

    /**
     * The read of many filters that are an input, if another convolution reads them too, as a backward one does. That
     * repays one copy with their first axis last, from which both can pack whole vectors.
     */
    Expr.@Nullable Read sharedFilters(Node node) {
        Expr.Read read = runTimeFilters(node);
        Node filters = read == null ? null : node.operands().get(read.operand());
        return filters != null && !of(node).isEmpty() && filterReaders.getOrDefault(filters, 0) > 1 ? read : null;
    }

    private static Expr.@Nullable Read runTimeFilters(Node node) {
        for (Expr factor : isConvolution(node) && !FilterGradients.isOne(node) ? factors(node) : List.<Expr>of()) {
            if (Padded.of(factor).element() instanceof Expr.Read read
                    && node.operands().get(read.operand()).op() instanceof Op.Input
                    && !Expressions.uses(read, 0)
                    && read.subscripts().size() > 2
                    && fillsVector(node.operands().get(read.operand()).type().extent(0))) {
                return read;
            }
        }
        return null;
    }

    /** As {@link #of}, for its readers. An update reads a filter's gradient beside tensors in the filter's order. */
    List<Integer> asRead(Node node) {
        return of(node).isEmpty() || FilterGradients.isOne(node) ? List.of() : of(node);
    }

    private boolean varies(Node node, Expr part) {
        return Expressions.reads(part).stream()
                .anyMatch(read -> varying.contains(node.operands().get(read.operand())));
    }

    /** The axes along which the node reads the inner axes of its fullest operand. */
    private List<Integer> followed(Node node, Expr body) {
        List<Expr> subscripts = new ArrayList<>();
        int mostAxes = 0;
        Expr.Read planar = planarWindows(node);
        for (Expr.Read read : Expressions.reads(body)) {
            Node operand = node.operands().get(read.operand());
            List<Integer> looped = AxisGroup.looped(operand.shape());
            List<Integer> inner = read.equals(planar) ? List.of(1) : asRead(operand);
            if (inner.isEmpty() && !looped.isEmpty() && isTransposition(node, body)) {
                // Left where it lies, it costs nothing. This is how a model with channels last feeds a convolution.
                inner = List.of(looped.getLast());
            }
            if (!inner.isEmpty() && looped.size() > mostAxes) {
                mostAxes = looped.size();
                subscripts = inner.stream().map(read.subscripts()::get).toList();
            }
        }
        List<Integer> axes = new ArrayList<>();
        for (int axis = 0; axis < node.type().rank(); axis++) {
            int index = axis;
            if (subscripts.stream().anyMatch(subscript -> Expressions.uses(subscript, index))) {
                axes.add(axis);
            }
        }
        return axes;
    }

    private static boolean isTransposition(Node node, Expr body) {
        return body instanceof Expr.Read read
                && node.domain().equals(node.shape())
                && read.permutation(node.operands().get(read.operand()).shape(), node.shape()) != null;
    }

    /** An axis that will be merged into an outer one, as the phase of an upsampled row is, stays beside that. */
    private void dropSubdivisions(Node node, List<Integer> axes) {
        for (AxisGroup group : reshaped.getOrDefault(node, List.of())) {
            // The first axis is the batch, and merging into that subdivides no image.
            if (!group.from().isEmpty()
                    && group.from().getFirst() > 0
                    && !axes.contains(group.from().getFirst())) {
                axes.removeAll(group.from());
            }
        }
    }
}
