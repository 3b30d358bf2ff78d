package dev.weft.onnx.lower;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor during import. It is a node of the graph, or it is <em>known</em>: a short list of literals and formulas of
 * sizes, which gets a node only if something reads it at run time.
 */
public final class Value {
    /** Room for a shape of any rank. */
    static final int MAXIMUM_KNOWN = 64;

    private final TensorType type;
    final @Nullable List<Expr> elements;
    final @Nullable Origin origin;

    @Nullable
    Node node;

    Value(TensorType type, @Nullable Node node, @Nullable List<Expr> elements, @Nullable Origin origin) {
        this.type = type;
        this.node = node;
        this.elements = elements;
        this.origin = origin;
    }

    static Value of(Node node) {
        return new Value(node.type(), node, null, null);
    }

    /** The number of points in these extents if they are all numbers and it is within the limit, else -1. */
    static int count(List<Formula> extents, int limit) {
        long count = 1;
        for (Formula extent : extents) {
            if (!extent.isConstant() || extent.constant() > limit) {
                return -1;
            }
            count = Math.min(count * extent.constant(), limit + 1L);
        }
        return count > limit ? -1 : (int) count;
    }

    public TensorType type() {
        return type;
    }

    public DataType element() {
        return type.element();
    }

    public List<Formula> shape() {
        return type.shape();
    }

    public int rank() {
        return type.rank();
    }

    public Formula extent(int axis) {
        return type.extent(axis);
    }

    /** What every element is, if that is known to be one thing. */
    public @Nullable Expr splat() {
        if (elements == null || elements.isEmpty()) {
            return null;
        }
        Expr first = elements.getFirst();
        for (Expr other : elements.subList(1, elements.size())) {
            if (!other.equals(first)) {
                return null;
            }
        }
        return first;
    }
}
