package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import java.util.ArrayList;
import java.util.List;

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
            Node view = node.operands().get(read.operand());
            if (mergesBatches(view)
                    && view.type().extent(0).equals(node.type().extent(0))
                    && Formula.index(0).equals(read.subscripts().getFirst().asFormula())
                    && !Expressions.slides(op.body(), 3)) {
                List<Formula> shape = new ArrayList<>(view.base().shape().subList(0, 2));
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

    private static boolean mergesBatches(Node view) {
        List<Formula> source = view.base().shape();
        return view.type().rank() == 3
                && source.size() == 4
                && source.get(1).isConstant()
                && source.get(1).constant() > 1
                && view.shape().equals(List.of(source.get(0).times(source.get(1)), source.get(2), source.get(3)))
                && view.type().element().isFloat();
    }
}
