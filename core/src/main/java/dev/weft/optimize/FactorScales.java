package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.optimize.Factors.Padded;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes a float32 sum of products of dequantised bytes an int32 sum, which is then scaled. One side must be weights, and
 * neither scale may vary along the sum.
 *
 * <p>This alters rounding. The integer sum is exact and is rounded three times in all, where each factor, product and
 * partial sum was rounded. A quantisation that follows can then give the next integer for a value that lies close to
 * half way.
 */
final class FactorScales implements Rule {
    /** So many products of at most 255 * 255 cannot overflow. */
    private static final long LONGEST_SUM = 1 << 15;

    /** A factor that is {@code integer * scale} at the places of the tensor that {@code source} reads. */
    private record Scaled(Padded factor, Expr.Read source, Expr integer, Expr scale) {}

    @Override
    public String name() {
        return "FACTOR_SCALES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, DataType.FLOAT32);
        Scaled first = factors == null ? null : scaled(factors, factors.first);
        Scaled second = factors == null || first == null ? null : scaled(factors, factors.second);
        if (factors == null || first == null || second == null) {
            return node;
        }
        Formula terms = Formula.product(factors.reduced());
        if (!terms.isConstant()
                || terms.constant() > LONGEST_SUM
                || !(gains(factors, first, second) || gains(factors, second, first))) {
            return node;
        }
        Expr term = integers(builder, factors, first).times(integers(builder, factors, second));
        Expr total = factors.read(factors.sum(builder, node.shape(), factors.reduced(), term));
        Expr scale = first.scale.times(second.scale);
        List<Formula> shape = new ArrayList<>(node.shape());
        for (int axis = 0; axis < shape.size(); axis++) {
            shape.set(axis, Expressions.uses(scale, axis) ? shape.get(axis) : Formula.ONE);
        }
        Expr scales = factors.read(factors.map(builder, shape, scale));
        return factors.map(builder, node.shape(), total.cast(DataType.FLOAT32).times(scales));
    }

    private static @Nullable Scaled scaled(Factors factors, Expr factor) {
        Padded padded = Padded.of(factor);
        if (!(padded.element() instanceof Expr.Read source)
                || source.formulas() == null
                || !(factors.opened(factors.read(factors.operand(source))) instanceof Expr.Apply product)
                || product.operation() != Operator.MULTIPLY
                || !(product.argument(0) instanceof Expr.Apply cast)
                || cast.operation() != Operator.CAST
                || !isCentredByte(cast.argument(0))
                || !(product.argument(1) instanceof Expr.Literal
                        || (product.argument(1) instanceof Expr.Read read && read.formulas() != null))) {
            return null;
        }
        List<Formula> subscripts = Objects.requireNonNull(source.formulas());
        Expr scale = Expressions.withIndices(product.argument(1), subscripts);
        Expr integer = cast.argument(0);
        Expr zero = integer instanceof Expr.Apply difference && difference.operation() == Operator.SUBTRACT
                ? difference.argument(1)
                : Expr.bool(false);
        // Under a guard the subscripts may be out of range, so nothing that has one can move out.
        boolean varies = factors.variesInSum(scale) || factors.variesInSum(Expressions.withIndices(zero, subscripts));
        return varies || (padded.inside() != null && !Factors.isScalar(scale))
                ? null
                : new Scaled(padded, source, integer, scale);
    }

    private static boolean isCentredByte(Expr expr) {
        if (!(expr instanceof Expr.Apply difference && difference.operation() == Operator.SUBTRACT)) {
            return byteType(expr) != null;
        }
        DataType type = byteType(difference.argument(0));
        return type != null
                && (difference.argument(1) instanceof Expr.Literal zero
                        ? Scalars.wrap(type, zero.bits()) == zero.bits()
                        : byteType(difference.argument(1)) == type);
    }

    private static @Nullable DataType byteType(Expr expr) {
        return expr instanceof Expr.Apply cast
                        && cast.operation() == Operator.CAST
                        && cast.type() == DataType.INT32
                        && cast.argument(0) instanceof Expr.Read read
                        && read.type().bytes() == 1
                        && read.type().isInteger()
                ? read.type()
                : null;
    }

    /** Whether {@link PackBytes} or {@link ShortSums} will take the integer sum. */
    private static boolean gains(Factors factors, Scaled data, Scaled weights) {
        boolean reused = false;
        for (int axis = 0; axis < factors.sum.type().rank(); axis++) {
            reused |= Expressions.uses(weights.source, axis) && !Expressions.uses(data.source, axis);
        }
        for (Expr.Read read : Expressions.reads(weights.integer)) {
            if (!Factors.isWeight(factors.operand(read))) {
                return false;
            }
        }
        return reused
                ? PackBytes.hasDepth(factors, data.source, data.factor.inside())
                : Expressions.slides(data.source, factors.sum.type().rank()) && ShortSums.isShort(factors);
    }

    private static Expr integers(GraphBuilder builder, Factors factors, Scaled side) {
        Node integers = factors.map(builder, factors.operand(side.source).shape(), side.integer);
        Expr element = factors.read(integers, Objects.requireNonNull(side.source.formulas()));
        return side.factor.with(element, Expr.integer(DataType.INT32, 0));
    }
}
