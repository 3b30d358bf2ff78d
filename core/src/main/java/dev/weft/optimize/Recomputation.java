package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Lets the backward pass compute a cheap map again, if it keeps that map's one large operand anyway. The map then need
 * not be stored, or not for long. The same operations give the same bits, so no value changes.
 */
final class Recomputation {
    /** Batch normalisation with its ReLU has four. They take less time than fetching an element from memory. */
    private static final int MOST_OPERATIONS = 5;

    /** A smaller tensor stays in the cache. */
    private static final long FEWEST_ELEMENTS = 1 << 14;

    private final Set<Node> recomputed = new HashSet<>();

    private Recomputation(Graph graph) {
        Set<Node> kept = new HashSet<>();
        Set<Node> stored = new HashSet<>();
        graph.outputs().forEach(output -> stored.add(output.node()));
        for (Node node : graph.nodes()) {
            if (node.isBackward()) {
                kept.addAll(node.operands());
                stored.addAll(node.operands().stream()
                        .filter(operand -> !canAbsorb(node, operand))
                        .toList());
            }
        }
        for (Node node : graph.nodes()) {
            if (kept.contains(node) && !stored.contains(node) && !node.isBackward() && isCheap(node, kept)) {
                recomputed.add(node);
            }
        }
    }

    /** The same graph if there is nothing to do. */
    static Graph apply(Graph graph) {
        Recomputation pass = new Recomputation(graph);
        if (pass.recomputed.isEmpty()) {
            return graph;
        }
        GraphCopy copy = new GraphCopy(graph);
        for (Node node : graph.nodes()) {
            boolean absorbs = node.isBackward() && node.operands().stream().anyMatch(pass.recomputed::contains);
            copy.replace(node, absorbs ? pass.absorb(copy, node) : copy.unchanged(node));
        }
        return Inlining.inline(copy.finish());
    }

    /** Unlike a product of matrices, which would evaluate each element many times. */
    private static boolean canAbsorb(Node reader, Node operand) {
        return reader.op() instanceof Op.Comprehension op
                && Formula.product(reader.domain()).equals(operand.type().elementCount())
                && Expressions.reads(op.body()).stream().allMatch(read -> read.formulas() != null);
    }

    private boolean isCheap(Node map, Set<Node> kept) {
        Formula elements = map.type().elementCount();
        if (!(map.op() instanceof Op.Comprehension op)
                || op.reducer() != null
                || Expressions.mayDivideByZero(op.body())
                || (elements.isConstant() && elements.constant() < FEWEST_ELEMENTS)) {
            return false;
        }
        int operations = 0;
        int large = 0;
        for (Expr part : Expressions.parts(op.body())) {
            if (part instanceof Expr.Checked
                    || (part instanceof Expr.Apply apply && apply.operation() instanceof MathFunction)) {
                return false;
            }
            operations += part instanceof Expr.Apply ? 1 : 0;
            if (part instanceof Expr.Read read) {
                Node operand = map.operands().get(read.operand());
                if (operand.type().elementCount().equals(elements)) {
                    boolean inPlace = Factors.indices(map.shape()).equals(read.formulas());
                    large += inPlace && kept.contains(operand) && !recomputed.contains(operand) ? 1 : 2;
                }
            }
        }
        return large == 1 && operations <= MOST_OPERATIONS;
    }

    private Node absorb(GraphCopy copy, Node reader) {
        Op.Comprehension op = (Op.Comprehension) reader.op();
        List<Node> operands = new ArrayList<>(reader.operands());
        Expr body = Expressions.rewrite(op.body(), part -> {
            if (!(part instanceof Expr.Read read) || !recomputed.contains(operands.get(read.operand()))) {
                return part;
            }
            Node map = operands.get(read.operand());
            int first = operands.size();
            operands.addAll(map.operands());
            Expr element = Expressions.withOperands(((Op.Comprehension) map.op()).body(), position -> first + position);
            return Expressions.withIndices(element, Objects.requireNonNull(read.formulas()));
        });
        copy.builder().at(reader.origins());
        return copy.builder()
                .trusted(
                        copy.replacementsOf(operands),
                        reader.shape(),
                        new Op.Comprehension(op.reduced(), op.reducer(), body));
    }
}
