package dev.weft.optimize;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.optimize.Factors.Bytes;
import dev.weft.optimize.Factors.Padded;
import org.jspecify.annotations.Nullable;

/**
 * Takes a short int32 sum of products of bytes in float32, where it is just as exact and each term is one instruction.
 * This is for the sums that have no axis to pack, such as those of a depthwise convolution.
 */
final class ShortSums implements Rule {
    /** So many products of 255 and 255 stay below 2^22. */
    static final long MOST_TERMS = 64;

    /** 1.5 * 2^23. Adding it leaves an integer below 2^22 in the low bits of the float. */
    private static final Expr ROUNDER = Expr.number(FLOAT32, 0x1.8p23);

    @Override
    public String name() {
        return "SHORT_SUMS";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, INT32);
        if (factors == null || !isShort(factors) || !mixesNoChannels(factors)) {
            return node;
        }
        Expr first = inFloats(factors, factors.first);
        Expr second = first == null ? null : inFloats(factors, factors.second);
        if (first == null || second == null) {
            return node;
        }
        Expr total = factors.read(factors.sum(builder, node.shape(), factors.reduced(), first.times(second)));
        return factors.map(
                builder, node.shape(), total.plus(ROUNDER).reinterpret(INT32).minus(ROUNDER.reinterpret(INT32)));
    }

    static boolean isShort(Factors factors) {
        Formula terms = Formula.product(factors.reduced());
        return terms.isConstant() && terms.constant() <= MOST_TERMS;
    }

    /** A contraction of floats may take a route that rounds, such as Winograd's. */
    private static boolean mixesNoChannels(Factors factors) {
        int rank = factors.sum.type().rank();
        boolean shared = Expressions.slides(factors.first, rank);
        for (int axis = 0; axis < rank; axis++) {
            shared &= Expressions.uses(factors.first, axis) || !Expressions.uses(factors.second, axis);
        }
        return shared;
    }

    private static @Nullable Expr inFloats(Factors factors, Expr factor) {
        Padded padded = Padded.of(factor);
        Bytes bytes = factors.bytes(padded.element());
        if (bytes == null || !factors.isWithinAByteOfZero(bytes)) {
            return null;
        }
        Expr centred = bytes.zero().equals(Expr.integer(INT32, 0))
                ? bytes.value()
                : bytes.value().minus(bytes.zero());
        return padded.with(centred.cast(FLOAT32), Expr.number(FLOAT32, 0));
    }
}
