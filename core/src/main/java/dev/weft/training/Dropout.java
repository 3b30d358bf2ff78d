package dev.weft.training;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import java.util.List;

/** Drops elements by a hash of the seed, the step, the layer and their position, so that it has no state to save. */
final class Dropout {
    /** A draw has as many bits as a float32 ratio. */
    private static final int DRAW_BITS = 24;

    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    private final GraphBuilder builder;
    private final Node seed;
    private final Node step;

    Dropout(GraphBuilder builder, Node seed, Node step) {
        this.builder = builder;
        this.seed = seed;
        this.step = step;
    }

    /** Which elements stay. The ratio is a float scalar. */
    Node mask(int layer, List<Formula> shape, Node ratio) {
        Expr key = Expr.integer(DataType.INT64, layer);
        for (int operand = 0; operand < 2; operand++) {
            key = mix64(key.times(Expr.integer(DataType.INT64, GOLDEN_RATIO)).plus(scalar(DataType.INT64, operand)));
        }
        Node low = builder.map(List.of(seed, step), List.of(), key.cast(DataType.INT32));
        Node high = builder.map(
                List.of(seed, step), List.of(), shifted(key, Integer.SIZE).cast(DataType.INT32));
        DataType type = ratio.type().element();
        Node limit = builder.map(
                List.of(ratio),
                List.of(),
                scalar(type, 0).times(Expr.number(type, 1 << DRAW_BITS)).cast(DataType.INT32));

        // Per element the arithmetic is in 32 bits, which every target multiplies in vectors.
        TensorType mask = new TensorType(DataType.BOOL, shape);
        Expr position = mask.elementCount().constant() <= Integer.MAX_VALUE
                ? Expr.of(DataType.INT32, mask.flatIndex())
                : Expr.of(mask.flatIndex()).cast(DataType.INT32);
        Expr hash = scramble(position.plus(scalar(DataType.INT32, 0)), 16, 0x85EBCA6BL);
        hash = scramble(scramble(hash.plus(scalar(DataType.INT32, 1)), 13, 0xC2B2AE35L), 16, 0x7FEB352DL);
        Expr draw = shifted(hash, Integer.SIZE - DRAW_BITS);
        return builder.map(
                List.of(low, high, limit), shape, Expr.apply(Operator.LESS_EQUAL, scalar(DataType.INT32, 2), draw));
    }

    /** What stays is scaled up, to keep the mean. */
    Node apply(Node x, Node mask, Node ratio) {
        DataType type = x.type().element();
        Expr one = Expr.number(ratio.type().element(), 1);
        Node scale = builder.map(
                List.of(ratio),
                List.of(),
                one.over(one.minus(scalar(one.type(), 0))).cast(type));
        List<Formula> here = Formula.indices(x.shape().size());
        Expr kept = Expr.read(type, 0, here).times(scalar(type, 2));
        return builder.map(
                List.of(x, mask, scale),
                x.shape(),
                Expr.select(Expr.read(DataType.BOOL, 1, here), kept, Expr.number(type, 0)));
    }

    private static Expr scalar(DataType type, int operand) {
        return Expr.read(type, operand, List.of());
    }

    /** SplitMix64's finaliser. */
    private static Expr mix64(Expr value) {
        Expr mixed = scramble(scramble(value, 30, 0xBF58476D1CE4E5B9L), 27, 0x94D049BB133111EBL);
        return Expr.apply(Operator.XOR, mixed, shifted(mixed, 31));
    }

    private static Expr scramble(Expr value, int shift, long factor) {
        return Expr.apply(Operator.XOR, value, shifted(value, shift)).times(Expr.integer(value.type(), factor));
    }

    /** To the right, filling with zeros. */
    private static Expr shifted(Expr value, int count) {
        DataType type = value.type();
        return Expr.apply(
                Operator.AND,
                Expr.apply(Operator.SHIFT_RIGHT, value, Expr.integer(type, count)),
                Expr.integer(type, (1L << (type.bits() - count)) - 1));
    }
}
