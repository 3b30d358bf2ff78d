package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * Gives a batched product one multiplication by a literal, after its sum, in place of a scaled copy of either side or
 * a division. Exporters scale the scores of attention in all these ways. This changes the rounding.
 */
final class ScaleAfterProduct implements Rule {
    /** Scales in this range move no sum of reasonable numbers near overflow or underflow. */
    private static final double LARGEST_SCALE = 1 << 10;

    @Override
    public String name() {
        return "SCALE_AFTER_PRODUCT";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        if (!(node.op() instanceof Op.Comprehension op && op.body() instanceof Expr.Apply body)) {
            return node;
        }
        if (isBatchedProduct(node)) {
            return unscaled(builder, node, op, body);
        }
        if (op.reducer() == null
                && body.operation() == Operator.DIVIDE
                && body.argument(0) instanceof Expr.Read read
                && isScale(body.argument(1))
                && isBatchedProduct(node.operands().get(read.operand()).base())) {
            Expr product = read.times(Expr.number(read.type(), 1).over(body.argument(1)));
            return builder.trusted(node.operands(), node.shape(), new Op.Comprehension(List.of(), null, product));
        }
        return node;
    }

    private static Node unscaled(GraphBuilder builder, Node node, Op.Comprehension op, Expr.Apply term) {
        List<Node> operands = new ArrayList<>(node.operands());
        List<Expr> sides = new ArrayList<>();
        Expr scale = Expr.number(term.type(), 1);
        for (Expr side : term.arguments()) {
            Expr.Read read = (Expr.Read) side;
            Node operand = operands.get(read.operand());
            if (operand.op() instanceof Op.Comprehension map
                    && map.reducer() == null
                    && map.body() instanceof Expr.Apply scaled
                    && scaled.operation() == Operator.MULTIPLY
                    && scaled.argument(0) instanceof Expr.Read
                    && isScale(scaled.argument(1))
                    && operand.operands().size() == 1
                    && operand.operands().getFirst().shape().equals(operand.shape())
                    && isIdentity(scaled.argument(0), operand.shape())) {
                scale = scale.times(scaled.argument(1));
                sides.add(new Expr.Read(read.type(), operands.size(), read.subscripts()));
                operands.add(operand.operands().getFirst());
            } else {
                sides.add(side);
            }
        }
        if (operands.size() == node.operands().size()) {
            return node;
        }
        Expr plain = sides.getFirst().times(sides.getLast());
        Node sum = builder.trusted(operands, node.shape(), new Op.Comprehension(op.reduced(), op.reducer(), plain));
        Expr element = Expr.read(term.type(), 0, Formula.indices(node.type().rank()));
        return builder.map(List.of(sum), node.shape(), element.times(scale));
    }

    private static boolean isIdentity(Expr read, List<Formula> shape) {
        List<Formula> indices = new ArrayList<>();
        for (Formula extent : shape) {
            indices.add(extent.is(1) ? Formula.ZERO : Formula.index(indices.size()));
        }
        return read.equals(Expr.read(read.type(), 0, indices));
    }

    private static boolean isScale(Expr expr) {
        return expr instanceof Expr.Literal(DataType type, long bits)
                && Math.abs(Math.log(Math.abs(Scalars.toDouble(type, bits)))) <= Math.log(LARGEST_SCALE);
    }

    /** A sum along one axis of two float reads that share an axis of the result and are no window. */
    private static boolean isBatchedProduct(Node node) {
        if (!(node.op() instanceof Op.Comprehension op
                && op.reducer() == Reducer.SUM
                && op.reduced().size() == 1
                && op.body() instanceof Expr.Apply term
                && term.operation() == Operator.MULTIPLY
                && term.type().isFloat()
                && term.argument(0) instanceof Expr.Read left
                && term.argument(1) instanceof Expr.Read right
                && !Expressions.slides(term, node.type().rank()))) {
            return false;
        }
        boolean shared = false;
        boolean own = false;
        for (int axis = 0; axis < node.type().rank(); axis++) {
            shared |= Expressions.uses(left, axis) && Expressions.uses(right, axis);
            own |= Expressions.uses(left, axis) != Expressions.uses(right, axis);
        }
        return shared && own;
    }
}
