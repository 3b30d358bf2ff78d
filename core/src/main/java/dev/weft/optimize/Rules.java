package dev.weft.optimize;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The rules that fold constants and simplify scalar expressions. */
public enum Rules implements Rule {
    /** Evaluates small constant nodes. Large ones are left for compiled kernels, which run once at load. */
    FOLD_CONSTANTS {
        @Override
        public Node apply(GraphBuilder builder, Node node) {
            if (node.op() instanceof Op.Reshape
                    && node.operands().getFirst().op() instanceof Op.Constant constant
                    && node.type().isStatic()) {
                return builder.constant(constant.name(), node.type(), constant.data());
            }
            if (!(node.op() instanceof Op.Comprehension op)
                    || !isSmall(node.domain())
                    || node.operands().isEmpty()) {
                return node;
            }
            for (Node operand : node.operands()) {
                if (!(operand.op() instanceof Op.Constant) || !isSmall(operand.shape())) {
                    return node;
                }
            }
            if (!Expressions.symbols(op.body()).isEmpty()) {
                return node;
            }
            List<Tensor> values = new ArrayList<>();
            for (Node operand : node.operands()) {
                values.add(operand.loadConstant());
            }
            try {
                return builder.constant(Interpreter.evaluate(node, values, Map.of()));
            } catch (WeftException fails) {
                // It is an error only if an output needs it.
                return node;
            }
        }
    },

    /** Writes constants of one element into the bodies that read them. */
    INLINE_SCALARS {
        @Override
        public Node apply(GraphBuilder builder, Node node) {
            return rewriteBody(builder, node, this);
        }

        @Override
        Expr rewrite(Node node, Expr part) {
            if (part instanceof Expr.Read read && read.formulas() != null) {
                Node operand = node.operands().get(read.operand());
                if (operand.op() instanceof Op.Constant
                        && operand.type().elementCount().is(1)) {
                    return new Expr.Literal(
                            read.type(), Scalars.load(operand.loadConstant().data(), read.type(), 0));
                }
            }
            return part;
        }
    },

    /** Cheaper spellings of powers and quotients. Only the cube can round differently. */
    REDUCE_STRENGTH {
        @Override
        public Node apply(GraphBuilder builder, Node node) {
            return rewriteBody(builder, node, this);
        }

        @Override
        Expr rewrite(Node node, Expr part) {
            if (!(part instanceof Expr.Apply apply
                    && apply.arguments().getLast() instanceof Expr.Literal(DataType type, long bits))) {
                return part;
            }
            Expr x = apply.argument(0);
            double literal = Scalars.toDouble(type, bits);
            if (apply.operation() == MathFunction.POW) {
                return power(x, literal, part);
            }
            int exponent = Math.getExponent(literal);
            boolean exactReciprocal = Math.abs(exponent) < 126 && Math.abs(literal) == Math.scalb(1.0, exponent);
            return apply.operation() == Operator.DIVIDE && exactReciprocal
                    ? x.times(Expr.number(type, 1 / literal))
                    : part;
        }
    };

    /** The interpreter takes about a millisecond for this many points in a cold JVM. */
    private static final long FOLDED_POINTS = 1024;

    /** For rules on scalar expressions: the replacement of one part of the node's body. */
    Expr rewrite(Node node, Expr part) {
        return part;
    }

    @SuppressWarnings("ReferenceEquality") // An unchanged body is the same object.
    private static Node rewriteBody(GraphBuilder builder, Node node, Rules rule) {
        if (!(node.op() instanceof Op.Comprehension op)) {
            return node;
        }
        Expr body = Expressions.rewrite(op.body(), part -> rule.rewrite(node, part));
        return body == op.body()
                ? node
                : builder.trusted(
                        node.operands(), node.shape(), new Op.Comprehension(op.reduced(), op.reducer(), body));
    }

    private static boolean isSmall(List<Formula> extents) {
        double points = 1;
        for (Formula extent : extents) {
            points *= extent.isConstant() ? (double) Math.max(extent.constant(), 1) : Double.POSITIVE_INFINITY;
        }
        return points <= FOLDED_POINTS;
    }

    private static Expr power(Expr x, double exponent, Expr general) {
        DataType type = x.type();
        if (exponent == 0.5) {
            // Unlike sqrt, pow gives +0 for -0 and +infinity for -infinity.
            Expr infinite = Expr.apply(Operator.EQUAL, x, Expr.number(type, Double.NEGATIVE_INFINITY));
            Expr root = Expr.apply(Operator.SQRT, x.plus(Expr.number(type, 0)));
            return Expr.select(infinite, Expr.number(type, Double.POSITIVE_INFINITY), root);
        }
        if (exponent == -1) {
            return Expr.number(type, 1).over(x);
        }
        return exponent == 1
                ? x
                : exponent == 2 ? x.times(x) : exponent == 3 ? x.times(x).times(x) : general;
    }
}
