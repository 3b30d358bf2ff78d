package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Permutes the axes of tensors as {@link InnerAxes} chooses, and rewrites their reads to match. A tensor is transposed
 * back only for an output, or for a node that needs its elements in their order. No value changes, but a sum may take
 * its terms in another order.
 */
final class Layout {
    private final InnerAxes inner;
    private final GraphCopy copy;
    private final GraphBuilder builder;
    private final Map<Node, Node> placed = new HashMap<>();

    /** With the channels last, of tensors that lie otherwise. */
    private final Map<Node, Node> copies = new HashMap<>();

    private Layout(Graph graph) {
        this.inner = new InnerAxes(graph);
        this.copy = new GraphCopy(graph);
        this.builder = copy.builder();
    }

    static Graph arrange(Graph graph) {
        if (graph.nodes().stream().noneMatch(InnerAxes::isOnImage)) {
            return graph;
        }
        Graph folded = Rewriter.rewrite(graph, List.of(new FoldPadding(), new SplitPhases()));
        Layout layout = new Layout(folded);
        folded.nodes().forEach(layout::place);
        return Rewriter.rewrite(
                layout.copy.finish(), List.of(new SpreadGroups(), new ReduceLines(), new FilterGradients()));
    }

    private void place(Node node) {
        builder.at(node.origins());
        List<Integer> order = inner.order(node);
        List<Formula> shape = permuted(node.shape(), order);
        boolean moved = !inner.of(node).isEmpty();
        Node result;
        if (node.op() instanceof Op.Comprehension op) {
            result = comprehension(node, op, shape);
        } else {
            result = moved ? builder.reshape(placed(node.base()), shape) : copy.unchanged(node);
        }
        placed.put(node, result);
        Expr element = Expr.read(node.type().element(), 0, permuted(Formula.indices(order.size()), order));
        copy.replace(node, moved ? builder.map(List.of(result), node.shape(), element) : result);
    }

    private Node placed(Node node) {
        return Objects.requireNonNull(placed.get(node));
    }

    private Node comprehension(Node node, Op.Comprehension op, List<Formula> shape) {
        List<Node> operands =
                new ArrayList<>(node.operands().stream().map(this::placed).toList());
        List<List<Integer>> orders =
                new ArrayList<>(node.operands().stream().map(inner::order).toList());
        for (int position = 0; position < operands.size(); position++) {
            Node operand = node.operands().get(position);
            if (!inner.asRead(operand).equals(inner.of(operand))) {
                operands.set(position, copy.replacementsOf(List.of(operand)).getFirst());
                Collections.sort(orders.get(position));
            }
        }
        Expr.Read filters = inner.sharedFilters(node);
        if (filters != null) {
            List<Integer> axes = orders.get(filters.operand());
            Collections.rotate(axes, -1);
            operands.set(filters.operand(), transposed(operands.get(filters.operand()), axes));
        }
        Expr.Read planar = inner.planarWindows(node);
        if (planar != null) {
            int position = planar.operand();
            List<Integer> axes = orders.get(position);
            Collections.rotate(axes.subList(1, axes.size()), -1);
            operands.set(position, copies.computeIfAbsent(operands.get(position), source -> transposed(source, axes)));
        }
        Expr body = Expressions.rewrite(
                op.body(),
                part -> part instanceof Expr.Read read
                        ? new Expr.Read(
                                read.type(), read.operand(), permuted(read.subscripts(), orders.get(read.operand())))
                        : part);
        List<Integer> order = inner.order(node);
        order.addAll(reducedOrder(node, body));
        List<Formula> indices = new ArrayList<>();
        for (int index = 0; index < order.size(); index++) {
            indices.add(Formula.index(order.indexOf(index)));
        }
        body = Expressions.withIndices(body, indices);
        if (op.reducer() == null && !inner.of(node).isEmpty()) {
            return map(operands, shape, body);
        }
        List<Formula> reduced = permuted(node.domain(), order).subList(shape.size(), order.size());
        return builder.trusted(operands, shape, new Op.Comprehension(reduced, op.reducer(), body));
    }

    private Node transposed(Node source, List<Integer> order) {
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < order.size(); axis++) {
            subscripts.add(Formula.index(order.indexOf(axis)));
        }
        return builder.map(
                List.of(source),
                permuted(source.shape(), order),
                Expr.read(source.type().element(), 0, subscripts));
    }

    /** A convolution takes its terms in the order in which its data lie, so that they come in long runs. */
    private static List<Integer> reducedOrder(Node node, Expr body) {
        int rank = node.type().rank();
        List<Integer> order = new ArrayList<>();
        for (int index = rank; index < node.domain().size(); index++) {
            order.add(index);
        }
        if (InnerAxes.isConvolution(node)) {
            Expressions.reads(body).stream()
                    .filter(read -> Expressions.slides(read, rank))
                    .findFirst()
                    .ifPresent(read -> order.sort(Comparator.comparingInt(index -> lastUse(read, index))));
        }
        return order;
    }

    private static int lastUse(Expr.Read read, int index) {
        int axis = read.subscripts().size() - 1;
        while (axis >= 0 && !Expressions.uses(read.subscripts().get(axis), index)) {
            axis--;
        }
        return axis;
    }

    /**
     * A map of a view that merges axes is computed before the merging, where it can still become the epilogue of a
     * grouped or transposed convolution. Bytes that it widens are better stored as they are.
     */
    private Node map(List<Node> operands, List<Formula> shape, Expr body) {
        for (Node view : operands) {
            List<Formula> finer = view.base().shape();
            boolean widens = view.type().element().bytes() == 1 && body.type().bytes() > 1;
            if (view.op() instanceof Op.Reshape && view.shape().equals(shape) && !widens) {
                List<AxisGroup> groups = AxisGroup.of(finer, shape);
                if (groups.stream().allMatch(group -> group.to().size() == 1)) {
                    return builder.reshape(unmerged(operands, shape, body, finer, groups), shape);
                }
            }
        }
        return builder.trusted(operands, shape, new Op.Comprehension(List.of(), null, body));
    }

    private Node unmerged(
            List<Node> operands, List<Formula> shape, Expr body, List<Formula> finer, List<AxisGroup> groups) {
        List<Formula> merged = new ArrayList<>(Collections.nCopies(shape.size(), Formula.ZERO));
        List<Formula> own = new ArrayList<>(Collections.nCopies(finer.size(), Formula.ZERO));
        for (AxisGroup group : groups) {
            int target = group.to().getFirst();
            for (int axis : group.from()) {
                own.set(axis, Formula.index(axis));
                merged.set(target, merged.get(target).times(finer.get(axis)).plus(own.get(axis)));
            }
        }
        List<Node> sources = new ArrayList<>(operands);
        operands.forEach(operand -> sources.add(operand.base()));
        Expr direct = Expressions.rewrite(Expressions.withIndices(body, merged), part -> {
            if (part instanceof Expr.Read read && merged.equals(read.formulas())) {
                Node view = operands.get(read.operand());
                if (view.shape().equals(shape) && view.base().shape().equals(finer)) {
                    return Expr.read(read.type(), operands.size() + read.operand(), own);
                }
            }
            return part;
        });
        return builder.trusted(sources, finer, new Op.Comprehension(List.of(), null, direct));
    }

    private static <T> List<T> permuted(List<T> items, List<Integer> order) {
        return order.stream().map(items::get).toList();
    }
}
