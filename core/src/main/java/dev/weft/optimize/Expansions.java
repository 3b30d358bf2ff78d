package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the cheap maps that make a large matrix of nothing but rows and columns, as the masks of attention are made.
 * Computing an element again is faster than fetching it, and storing them takes memory quadratic in the length.
 */
final class Expansions {
    /** Counted through all the maps that make the matrix. A causal mask with padding and a window has about ten. */
    private static final int MOST_OPERATIONS = 24;

    /** A smaller matrix stays in the cache. */
    private static final long LEAST_EXTENT = 128;

    private final Map<Node, Integer> operations = new HashMap<>();

    private Expansions() {}

    static Set<Node> in(Graph graph) {
        Expansions found = new Expansions();
        for (Node node : graph.nodes()) {
            int count = isLargeMatrix(node.shape()) ? found.operationsOf(node) : Integer.MAX_VALUE;
            if (count <= MOST_OPERATIONS) {
                found.operations.put(node, count);
            }
        }
        return found.operations.keySet();
    }

    private static boolean isLargeMatrix(List<Formula> shape) {
        int large = 0;
        for (Formula extent : shape.subList(Math.max(0, shape.size() - 2), shape.size())) {
            large += !extent.isConstant() || extent.constant() >= LEAST_EXTENT ? 1 : 0;
        }
        // A symbolic count of rows by a fixed width is a batch of vectors, and linear in the length.
        return large == 2
                && (shape.get(shape.size() - 2).isConstant() || !shape.getLast().isConstant());
    }

    private int operationsOf(Node node) {
        if (node.op() instanceof Op.Reshape) {
            return operations.getOrDefault(node.base(), Integer.MAX_VALUE);
        }
        if (!(node.op() instanceof Op.Comprehension op) || op.reducer() != null) {
            return Integer.MAX_VALUE;
        }
        int column = node.type().rank() - 1;
        int count = 0;
        for (Expr part : Expressions.parts(op.body())) {
            if (part instanceof Expr.Checked
                    || (part instanceof Expr.Apply apply && apply.operation() instanceof MathFunction)) {
                return Integer.MAX_VALUE;
            }
            count += part instanceof Expr.Apply ? 1 : 0;
            if (part instanceof Expr.Read read
                    && Expressions.uses(read, column)
                    && Expressions.uses(read, column - 1)) {
                count += operations.getOrDefault(node.operands().get(read.operand()), MOST_OPERATIONS + 1);
            }
        }
        return count;
    }
}
