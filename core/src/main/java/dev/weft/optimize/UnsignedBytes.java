package dev.weft.optimize;

import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT8;
import static dev.weft.tensor.DataType.UINT8;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;

/**
 * Stores what is quantised to int8 as uint8, 128 higher, since that is what the left side of a product of bytes must be.
 * The difference goes into the zero points, so it costs nothing. A reader that needs the int8 itself gets it from a map.
 */
final class UnsignedBytes implements Rule {
    private static final int SHIFT = 128;

    @Override
    public String name() {
        return "UNSIGNED_BYTES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        if (node.op() instanceof Op.Reshape && isSigned(node.base())) {
            return signed(builder, builder.reshape(node.base().operands().getFirst(), node.shape()));
        }
        if (!(node.op() instanceof Op.Comprehension op) || isSigned(node)) {
            return node;
        }
        if (op.reducer() == null
                && op.body() instanceof Expr.Apply cast
                && cast.operation() == Operator.CAST
                && cast.type() == INT8
                && isRounded(cast.argument(0))
                && !Factors.isWeight(node)) {
            Expr higher = withOneOffset(cast.argument(0).plus(Expr.integer(INT32, SHIFT)), Operator.ADD);
            return signed(builder, map(builder, node.operands(), node.shape(), higher.cast(UINT8)));
        }
        return node.operands().stream().anyMatch(UnsignedBytes::isSigned) ? readUnsigned(builder, node, op) : node;
    }

    private static Node readUnsigned(GraphBuilder builder, Node node, Op.Comprehension op) {
        List<Node> operands = new ArrayList<>(node.operands());
        Expr body = Expressions.rewrite(op.body(), part -> {
            if (part instanceof Expr.Apply cast
                    && cast.operation() == Operator.CAST
                    && cast.type() == INT32
                    && cast.argument(0) instanceof Expr.Read read
                    && isSigned(operands.get(read.operand()))) {
                operands.add(operands.get(read.operand()).operands().getFirst());
                return lower(new Expr.Read(UINT8, operands.size() - 1, read.subscripts()));
            }
            return withOneOffset(part, Operator.SUBTRACT);
        });
        return builder.trusted(operands, node.shape(), new Op.Comprehension(op.reduced(), op.reducer(), body));
    }

    /** Whether it is the bits of a float, perhaps plus a fixed zero point. */
    private static boolean isRounded(Expr expr) {
        Expr bits = expr instanceof Expr.Apply sum
                        && sum.operation() == Operator.ADD
                        && sum.argument(1) instanceof Expr.Literal
                ? sum.argument(0)
                : expr;
        return bits instanceof Expr.Apply apply && apply.operation() == Operator.REINTERPRET && apply.type() == INT32;
    }

    /** Joins two literals that are both added, or both subtracted. */
    private static Expr withOneOffset(Expr part, Operator operator) {
        if (part instanceof Expr.Apply outer
                && outer.operation() == operator
                && outer.type() == INT32
                && outer.argument(1) instanceof Expr.Literal
                && outer.argument(0) instanceof Expr.Apply inner
                && inner.operation() == operator
                && inner.argument(1) instanceof Expr.Literal) {
            Expr offset = inner.argument(1).plus(outer.argument(1));
            return offset.equals(Expr.integer(INT32, 0))
                    ? inner.argument(0)
                    : Expr.apply(operator, inner.argument(0), offset);
        }
        return part;
    }

    private static Expr lower(Expr unsigned) {
        return unsigned.cast(INT32).minus(Expr.integer(INT32, SHIFT));
    }

    private static Expr signedElement(List<Formula> shape) {
        return lower(Expr.read(UINT8, 0, Factors.indices(shape))).cast(INT8);
    }

    private static Node signed(GraphBuilder builder, Node unsigned) {
        return map(builder, List.of(unsigned), unsigned.shape(), signedElement(unsigned.shape()));
    }

    /** Whether it is what {@link #signed} makes. */
    private static boolean isSigned(Node node) {
        return node.type().element() == INT8
                && node.op() instanceof Op.Comprehension op
                && op.reducer() == null
                && op.body().equals(signedElement(node.shape()))
                && node.operands().getFirst().shape().equals(node.shape());
    }

    private static Node map(GraphBuilder builder, List<Node> operands, List<Formula> shape, Expr body) {
        return builder.trusted(operands, shape, new Op.Comprehension(List.of(), null, body));
    }
}
