package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.optimize.Factors.Padded;
import dev.weft.tensor.DataType;
import java.util.Objects;

/** Lets a convolution read through a map that only surrounds a tensor with zeros, as it does its own padding. */
final class FoldPadding implements Rule {
    @Override
    public String name() {
        return "FOLD_PADDING";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, DataType.FLOAT32);
        Padded padded = factors == null ? null : Padded.of(factors.first);
        if (factors == null
                || padded == null
                || !(padded.element() instanceof Expr.Read read)
                || !Expressions.overlaps(read, node.type().rank(), node.domain())
                || !(factors.operand(read).op() instanceof Op.Comprehension border)
                || border.reducer() != null) {
            return node;
        }
        Expr inside = padded.inside();
        Expr body = Expressions.withIndices(border.body(), Objects.requireNonNull(read.formulas()));
        while (body instanceof Expr.Apply select
                && select.operation() == Operator.SELECT
                && select.argument(0) instanceof Expr.Apply test
                && test.operation() == Operator.LESS
                && Expressions.reads(test).isEmpty()
                && (isZero(select.argument(1)) || isZero(select.argument(2)))) {
            boolean holds = isZero(select.argument(2));
            Expr condition = holds ? test : Expr.apply(Operator.LESS_EQUAL, test.argument(1), test.argument(0));
            inside = inside == null ? condition : Expr.apply(Operator.AND, inside, condition);
            body = select.argument(holds ? 1 : 2);
        }
        if (Objects.equals(inside, padded.inside()) || !(body instanceof Expr.Read inner) || inner.formulas() == null) {
            return node;
        }
        Node source = factors.operand(read).operands().get(inner.operand());
        Expr element = factors.read(source, Objects.requireNonNull(inner.formulas()));
        Expr data = new Padded(inside, element).with(element, Expr.number(DataType.FLOAT32, 0));
        return factors.sum(builder, node.shape(), factors.reduced(), data.times(factors.second));
    }

    private static boolean isZero(Expr expr) {
        return expr instanceof Expr.Literal literal && literal.bits() == 0;
    }
}
