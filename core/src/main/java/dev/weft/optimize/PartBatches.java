package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Computes a stack of matrices with the two batch axes that a reshape of its operand has merged, and merges them
 * afterwards. Attention that goes back and forth between {@code [batch, head]} and {@code [batch * head]} then has the
 * same axes throughout, and can be one chain. No value changes.
 */
final class PartBatches implements Rule {
    @Override
    public String name() {
        return "PART_BATCHES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        if (!(node.op() instanceof Op.Comprehension op) || node.type().rank() != 3) {
            return node;
        }
        for (Expr.Read read : Expressions.reads(op.body())) {
            List<Formula> shape = batches(node.operands().get(read.operand()), read);
            if (shape != null
                    && Formula.product(shape).equals(node.type().extent(0))
                    && !Expressions.slides(op.body(), 3)) {
                shape.addAll(node.shape().subList(1, 3));
                List<Formula> indices =
                        new ArrayList<>(Formula.indices(node.domain().size() + 1));
                Formula outer = indices.removeFirst();
                indices.set(0, outer.times(shape.get(1)).plus(indices.getFirst()));
                if (shape.getFirst().is(1)) {
                    indices.set(0, Formula.index(1));
                }
                Expr body = Expressions.withIndices(op.body(), indices);
                Node parted =
                        builder.trusted(node.operands(), shape, new Op.Comprehension(op.reduced(), op.reducer(), body));
                return builder.reshape(parted, node.shape());
            }
        }
        return node;
    }

    /** The batch and the heads that a view has merged into the axis which is read with the first index, or null. */
    private static @Nullable List<Formula> batches(Node view, Expr.Read read) {
        List<Formula> source = view.base().shape();
        List<Formula> shape = view.shape();
        if (shape.size() != 3 || !view.type().element().isFloat()) {
            return null;
        }
        int axis = source.size() == 4 ? 0 : 1;
        Formula heads = Formula.ONE;
        if (source.size() == 4 && source.subList(2, 4).equals(shape.subList(1, 3))) {
            heads = source.get(1);
        } else if (source.size() == 3
                && source.getFirst().equals(shape.getFirst())
                && !shape.getLast().is(0)) {
            // From [length, batch, heads * width], as PyTorch's MultiheadAttention has it.
            heads = source.getLast().dividedBy(shape.getLast());
        }
        boolean merges = heads.isConstant()
                && heads.constant() > 1
                && shape.get(axis).equals(source.get(axis).times(heads))
                && Formula.index(0).equals(read.subscripts().get(axis).asFormula());
        return merges ? new ArrayList<>(List.of(source.get(axis), heads)) : null;
    }
}
