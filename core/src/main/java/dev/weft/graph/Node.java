package dev.weft.graph;

import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** One tensor and the operation that defines it. Immutable, and compared by identity. */
public final class Node {
    private final Op op;
    private final List<Node> operands;
    private final TensorType type;
    private final List<Origin> origins;

    Node(Op op, List<Node> operands, TensorType type, List<Origin> origins) {
        this.op = op;
        this.operands = List.copyOf(operands);
        this.type = type;
        this.origins = List.copyOf(origins);
    }

    public Op op() {
        return op;
    }

    public List<Node> operands() {
        return operands;
    }

    public TensorType type() {
        return type;
    }

    public List<Formula> shape() {
        return type.shape();
    }

    /** Everything that was merged into this node. Never empty for a comprehension. */
    public List<Origin> origins() {
        return origins;
    }

    /** Whether differentiation made it. */
    public boolean isBackward() {
        return !origins.isEmpty() && origins.getFirst() instanceof Origin.Gradient;
    }

    /** The extent of every index: those of the axes, then those that a comprehension reduces. */
    public List<Formula> domain() {
        List<Formula> extents = new ArrayList<>(shape());
        if (op instanceof Op.Comprehension comprehension) {
            extents.addAll(comprehension.reduced());
        }
        return extents;
    }

    /** The node whose memory this one shares: the source of a reshape, otherwise itself. */
    public Node base() {
        return op instanceof Op.Reshape ? operands.getFirst() : this;
    }

    /** A fresh copy of a constant node's value. */
    public Tensor loadConstant() {
        Tensor tensor = Tensor.zeros(type.element(), type.staticShape());
        ((Op.Constant) op).data().copyTo(tensor.data());
        return tensor;
    }

    @Override
    public String toString() {
        return type + " from " + origins;
    }
}
