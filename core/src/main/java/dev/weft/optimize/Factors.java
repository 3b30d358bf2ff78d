package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The two factors of a sum of products, and what they are made of. It looks into the maps that they read, so its
 * expressions number their operands in a list of its own, which starts with the sum's.
 */
final class Factors {
    /**
     * An int32 factor that equals {@code value - zero}.
     *
     * @param range of the value, which fits a byte
     */
    record Bytes(Expr value, Expr zero, ByteRange range) {}

    /** A factor that is {@code element} where {@code inside} holds, or everywhere if that is null, and otherwise zero. */
    record Padded(@Nullable Expr inside, Expr element) {
        static Padded of(Expr factor) {
            return factor instanceof Expr.Apply select
                            && select.operation() == Operator.SELECT
                            && select.argument(2) instanceof Expr.Literal padding
                            && padding.bits() == 0
                    ? new Padded(select.argument(0), select.argument(1))
                    : new Padded(null, factor);
        }

        Expr with(Expr other, Expr padding) {
            return inside == null ? other : Expr.select(inside, other, padding);
        }
    }

    /** A transpose, padding and the conversion itself take under half of this. */
    private static final int MAXIMUM_DEPTH = 12;

    /** Weights may be stored as floats, then transposed and quantised. */
    private static final int WEIGHT_DEPTH = 3;

    final Node sum;
    final Expr first;
    final Expr second;
    private final List<Node> operands;
    private final Set<Origin> origins;

    private Factors(Node sum, Expr.Apply product) {
        this.sum = sum;
        this.first = product.argument(0);
        this.second = product.argument(1);
        this.operands = new ArrayList<>(sum.operands());
        this.origins = new LinkedHashSet<>(sum.origins());
    }

    /** Null unless the node is a sum of products of this type. */
    static @Nullable Factors of(Node node, DataType type) {
        return node.op() instanceof Op.Comprehension op
                        && op.reducer() == Reducer.SUM
                        && op.body() instanceof Expr.Apply product
                        && product.operation() == Operator.MULTIPLY
                        && product.type() == type
                ? new Factors(node, product)
                : null;
    }

    Node operand(Expr.Read read) {
        return operands.get(read.operand());
    }

    Expr.Read read(Node node, List<Formula> subscripts) {
        operands.add(node);
        return (Expr.Read) Expr.read(node.type().element(), operands.size() - 1, subscripts);
    }

    /** A read at each axis's own index. */
    Expr.Read read(Node node) {
        return read(node, indices(node.shape()));
    }

    /** The index of each axis, or 0 where it has only one place. */
    static List<Formula> indices(List<Formula> extents) {
        List<Formula> indices = new ArrayList<>();
        for (Formula extent : extents) {
            indices.add(extent.is(1) ? Formula.ZERO : Formula.index(indices.size()));
        }
        return indices;
    }

    Node map(GraphBuilder builder, List<Formula> shape, Expr body) {
        return sum(builder, shape, List.of(), body);
    }

    /** With the origins of all the maps that have been looked into. */
    Node sum(GraphBuilder builder, List<Formula> shape, List<Formula> reduced, Expr term) {
        builder.at(List.copyOf(origins));
        return builder.trusted(
                operands, shape, new Op.Comprehension(reduced, reduced.isEmpty() ? null : Reducer.SUM, term));
    }

    /** The extents of the sum's reduced axes. */
    List<Formula> reduced() {
        return ((Op.Comprehension) sum.op()).reduced();
    }

    /** The sum's innermost axis whose extent is not 1, or -1. */
    int column() {
        List<Integer> looped = AxisGroup.looped(sum.shape());
        return looped.isEmpty() ? -1 : looped.getLast();
    }

    /** Whether the node is a constant, or a few steps from constants. */
    static boolean isWeight(Node node) {
        return isWeight(node, WEIGHT_DEPTH);
    }

    private static boolean isWeight(Node node, int depth) {
        boolean constant = !(node.op() instanceof Op.Input) && (depth > 0 || node.op() instanceof Op.Constant);
        for (Node operand : node.operands()) {
            constant = constant && isWeight(operand, depth - 1);
        }
        return constant;
    }

    boolean variesInSum(Expr expr) {
        for (int index = sum.type().rank(); index < sum.domain().size(); index++) {
            if (Expressions.uses(expr, index)) {
                return true;
            }
        }
        return false;
    }

    /** What a read of a map computes, through any number of maps that only move elements. Anything else stays. */
    Expr opened(Expr expr) {
        Expr found = expr;
        for (int depth = 0; depth < MAXIMUM_DEPTH && found instanceof Expr.Read read; depth++) {
            Node map = operand(read);
            List<Formula> subscripts = read.formulas();
            if (subscripts == null || !(map.op() instanceof Op.Comprehension op) || op.reducer() != null) {
                break;
            }
            int offset = operands.size();
            operands.addAll(map.operands());
            origins.addAll(map.origins());
            found = Expressions.withIndices(Expressions.withOperands(op.body(), at -> at + offset), subscripts);
        }
        return found;
    }

    /** Null unless the int32 expression is a byte less a zero point, perhaps moved about and padded with zeros. */
    @Nullable
    Bytes bytes(Expr factor) {
        return bytes(factor, MAXIMUM_DEPTH);
    }

    private @Nullable Bytes bytes(Expr factor, int depth) {
        Expr expr = opened(factor);
        Padded padded = Padded.of(expr);
        if (padded.inside() != null) {
            Bytes inner = depth == 0 ? null : bytes(padded.element(), depth - 1);
            if (inner == null || !isScalar(inner.zero())) {
                return null;
            }
            ByteRange zeros = range(inner.zero());
            ByteRange range = inner.range().including(zeros.lowest()).including(zeros.highest());
            return range.fitsByte() ? new Bytes(padded.with(inner.value(), inner.zero()), inner.zero(), range) : null;
        }
        Expr zero = Expr.integer(DataType.INT32, 0);
        if (expr instanceof Expr.Apply difference && difference.operation() == Operator.SUBTRACT) {
            expr = opened(difference.argument(0));
            zero = difference.argument(1);
            ByteRange zeros = range(zero);
            if (!zeros.fitsByte()) {
                return null;
            }
            zero = zeros.lowest() == zeros.highest() ? Expr.integer(DataType.INT32, zeros.lowest()) : zero;
        }
        ByteRange range = range(expr);
        return range.fitsByte() ? new Bytes(expr, zero, range) : null;
    }

    boolean isWithinAByteOfZero(Bytes bytes) {
        ByteRange zeros = range(bytes.zero());
        return bytes.range().fits(zeros.lowest(), -0xFF, 0xFF) && bytes.range().fits(zeros.highest(), -0xFF, 0xFF);
    }

    static boolean isScalar(Expr expr) {
        for (Expr part : Expressions.parts(expr)) {
            if (part instanceof Expr.Indexed || part instanceof Expr.Checked) {
                return false;
            }
        }
        return true;
    }

    /** Of an int32 expression. One that could fail counts as anything, which keeps it from being moved. */
    private ByteRange range(Expr expr) {
        if (expr instanceof Expr.Literal literal) {
            return new ByteRange(literal.bits(), literal.bits());
        }
        Expr source = expr instanceof Expr.Apply cast
                        && cast.operation() == Operator.CAST
                        && cast.argument(0).type().bytes() == 1
                        && cast.argument(0).type().isInteger()
                ? cast.argument(0)
                : expr;
        return source instanceof Expr.Read read && read.formulas() != null
                ? ByteRange.of(operand(read))
                : ByteRange.of(DataType.INT32);
    }
}
