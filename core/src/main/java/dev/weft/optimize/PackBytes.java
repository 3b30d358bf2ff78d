package dev.weft.optimize;

import static dev.weft.graph.DotProduct.BYTES_PER_WORD;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.UINT8;

import dev.weft.graph.Bounds;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.optimize.Factors.Bytes;
import dev.weft.optimize.Factors.Padded;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes an int32 sum of products of bytes a contraction of words, four bytes to each. The result is the same integer.
 * Zero points leave the loop, since the sum of {@code (a - za)(b - zb)} is
 *
 * <pre>sum(a * b) - za * sum(b - zb) - zb * sum(a)</pre>
 *
 * <p>Where the left side's bytes lie side by side along a reduced axis, four neighbours are a word already and are read
 * in place. Otherwise a word takes its bytes from the four quarters of that axis, so that a map of whole vectors can make
 * it. The words of the right side are made as its panels are packed.
 */
final class PackBytes implements Rule {
    /** With fewer, most of a word would be padding. */
    private static final int SHORTEST_AXIS = 3;

    /** In words. */
    private static final int WIDEST_VECTOR = 16;

    /**
     * The reduced index that is packed, and the axis of the left side's tensor that it runs along.
     *
     * @param group which stretch of that axis is read, as in a grouped convolution
     * @param inPlace whether a word is four neighbours
     */
    private record Depth(int index, Formula extent, int axis, Formula group, boolean inPlace) {
        Formula words() {
            return extent.dividedUp(BYTES_PER_WORD);
        }
    }

    @Override
    public String name() {
        return "PACK_BYTES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, INT32);
        int column = factors == null ? -1 : factors.column();
        if (factors == null
                || column < 0
                || Expressions.uses(factors.first, column) == Expressions.uses(factors.second, column)) {
            return node;
        }
        boolean inOrder = Expressions.uses(factors.second, column);
        Node packed = inOrder
                ? pack(builder, factors, factors.first, factors.second)
                : pack(builder, factors, factors.second, factors.first);
        return packed == null ? node : packed;
    }

    private static @Nullable Node pack(GraphBuilder builder, Factors factors, Expr leftFactor, Expr rightFactor) {
        Padded padded = Padded.of(leftFactor);
        Expr.Read source = source(padded.element());
        Depth depth = source == null ? null : depth(factors, source, padded.inside());
        if (source == null || depth == null) {
            return null;
        }
        Bytes left = factors.bytes(leftFactor);
        Bytes stored = factors.bytes(factors.read(factors.operand(source)).cast(INT32));
        Bytes right = left == null || stored == null ? null : factors.bytes(rightFactor);
        if (left == null
                || stored == null
                || right == null
                || factors.variesInSum(left.zero())
                || factors.variesInSum(right.zero())) {
            return null;
        }
        long leftOffset = left.range().fits(0, 0, 0xFF) ? 0 : left.range().lowest();
        long rightOffset = offset(right);
        Expr leftZero = less(left.zero(), leftOffset);
        Expr rightZero = less(right.zero(), rightOffset);

        boolean inPlace = liesInWords(factors, source, stored, depth)
                && !(rightZero.equals(integer(0)) && isBestMadeAsWords(factors, left, depth));
        depth = new Depth(depth.index, depth.extent, depth.axis, depth.group, inPlace);
        Expr unsigned = less(stored.value(), leftOffset);
        Expr leftWord = depth.inPlace
                ? readBytes(builder, factors, source, unsigned, depth)
                : readWords(builder, factors, source, unsigned, depth);
        Expr rightByte = Expr.apply(Operator.AND, less(right.value(), rightOffset), integer(0xFF));
        Expr rightWord =
                word(rightByte, Factors.indices(factors.sum.domain()), depth.index, Formula.ZERO, depth.index, depth);
        Expr term =
                Expr.apply(DotProduct.BYTES, padded.with(leftWord, leftZero.times(integer(0x0101_0101))), rightWord);
        List<Formula> shape = factors.sum.shape();
        List<Formula> reduced = new ArrayList<>(factors.reduced());
        reduced.set(depth.index - shape.size(), depth.words());
        Expr total = factors.read(factors.sum(builder, shape, reduced, term));
        total = corrected(builder, factors, total, leftZero, right.value().minus(right.zero()));
        total = corrected(builder, factors, total, rightZero, less(left.value(), leftOffset));
        return factors.map(builder, shape, total);
    }

    /** The read that a factor converts, or is. */
    private static Expr.@Nullable Read source(Expr factor) {
        Expr expr = factor;
        while (expr instanceof Expr.Apply apply
                && (apply.operation() == Operator.SUBTRACT || apply.operation() == Operator.CAST)) {
            expr = apply.argument(0);
        }
        return expr instanceof Expr.Read read
                        && read.formulas() != null
                        && read.type().isInteger()
                ? read
                : null;
    }

    /** Whether some reduced axis of the sum could be packed, with this on the left. */
    static boolean hasDepth(Factors factors, Expr.Read source, @Nullable Expr inside) {
        return depth(factors, source, inside) != null;
    }

    /** The last reduced index that runs along whole stretches of one axis of the tensor, and does nothing else. */
    private static @Nullable Depth depth(Factors factors, Expr.Read source, @Nullable Expr inside) {
        List<Formula> subscripts = Objects.requireNonNull(source.formulas());
        List<Formula> domain = factors.sum.domain();
        for (int index = domain.size() - 1; index >= factors.sum.type().rank(); index--) {
            Formula extent = domain.get(index);
            List<Integer> axes = new ArrayList<>();
            for (int axis = 0; axis < subscripts.size(); axis++) {
                if (subscripts.get(axis).uses(index)) {
                    axes.add(axis);
                }
            }
            if (axes.size() != 1
                    || (extent.isConstant() && extent.constant() < SHORTEST_AXIS)
                    || (inside != null && Expressions.uses(inside, index))) {
                continue;
            }
            int axis = axes.getFirst();
            Formula start = subscripts.get(axis).minus(Formula.index(index));
            Formula length = factors.operand(source).type().extent(axis);
            if ((start.is(0) && length.equals(extent))
                    || (extent.isConstant()
                            && !start.uses(index)
                            && start.modulo(extent).is(0)
                            && length.modulo(extent).is(0))) {
                return new Depth(index, extent, axis, start.dividedBy(extent), false);
            }
        }
        return null;
    }

    /**
     * A zero point that is found in the run comes from the whole tensor, so the bytes have a pass of their own in any
     * case. That stores whole vectors of words faster than bytes, unless the sums of its rows need those too.
     */
    private static boolean isBestMadeAsWords(Factors factors, Bytes left, Depth depth) {
        return depth.words().modulo(Formula.of(WIDEST_VECTOR)).is(0)
                && left.zero() instanceof Expr.Apply cast
                && cast.argument(0) instanceof Expr.Read zero
                && factors.operand(zero).op() instanceof Op.Comprehension
                && !Factors.isWeight(factors.operand(zero));
    }

    /** Whether the packed axis is whole words, and innermost in the tensor and in all that it is made of. */
    private static boolean liesInWords(Factors factors, Expr.Read source, Bytes stored, Depth depth) {
        boolean lies = depth.extent.modulo(Formula.of(BYTES_PER_WORD)).is(0)
                && AxisGroup.looped(factors.operand(source).shape()).getLast() == depth.axis;
        for (Expr.Read read : Expressions.reads(stored.value())) {
            for (Expr.Read made : Expressions.reads(factors.opened(read))) {
                List<Integer> looped = AxisGroup.looped(factors.operand(made).shape());
                lies &= !Expressions.uses(made, depth.axis)
                        || looped.isEmpty()
                        || Expressions.uses(made.subscripts().get(looped.getLast()), depth.axis);
            }
        }
        return lies;
    }

    /**
     * What to take off the right side to make signed bytes of it. Small bytes save the most, and taking off the zero
     * point itself saves the sums of the left side.
     */
    private static long offset(Bytes right) {
        ByteRange range = right.range();
        long middle = (range.lowest() + range.highest() + 1) >> 1;
        long zero = right.zero() instanceof Expr.Literal literal ? literal.bits() : middle;
        boolean small = range.fits(middle, -ByteRange.SMALL, ByteRange.SMALL);
        boolean fits = small
                ? range.fits(zero, -ByteRange.SMALL, ByteRange.SMALL)
                : range.fits(zero, Byte.MIN_VALUE, Byte.MAX_VALUE);
        return fits ? zero : middle;
    }

    /** @param unsigned the byte at each place of the tensor that {@code source} reads */
    private static Expr readBytes(GraphBuilder builder, Factors factors, Expr.Read source, Expr unsigned, Depth depth) {
        Expr element = unsigned instanceof Expr.Apply cast
                        && cast.operation() == Operator.CAST
                        && cast.argument(0).type() == UINT8
                ? cast.argument(0)
                : unsigned.cast(UINT8);
        Node bytes = factors.map(builder, factors.operand(source).shape(), element);
        Expr oneByte =
                factors.read(bytes, Objects.requireNonNull(source.formulas())).cast(INT32);
        return word(oneByte, Factors.indices(factors.sum.domain()), depth.index, Formula.ZERO, depth.index, depth);
    }

    /**
     * Makes the tensor of the left side's words, in which the packed axis is two: the group and the word.
     *
     * @param unsigned the byte at each place of the tensor that {@code source} reads
     */
    private static Expr readWords(GraphBuilder builder, Factors factors, Expr.Read source, Expr unsigned, Depth depth) {
        List<Formula> shape = new ArrayList<>(factors.operand(source).shape());
        shape.set(depth.axis, shape.get(depth.axis).dividedBy(depth.extent));
        shape.add(depth.axis + 1, depth.words());
        List<Formula> indices = Factors.indices(shape);
        Formula start = indices.remove(depth.axis).times(depth.extent);
        Node words = factors.map(builder, shape, word(unsigned, indices, depth.axis, start, depth.axis + 1, depth));
        List<Formula> subscripts = new ArrayList<>(Objects.requireNonNull(source.formulas()));
        subscripts.set(depth.axis, depth.group);
        subscripts.add(depth.axis + 1, depth.words().is(1) ? Formula.ZERO : Formula.index(depth.index));
        return factors.read(words, subscripts);
    }

    /**
     * The word that the index {@code wordIndex} counts. Beyond the depth its bytes are zero.
     *
     * @param indices what the byte's own indices become, apart from {@code along}, which runs from {@code start}
     */
    private static Expr word(
            Expr oneByte, List<Formula> indices, int along, Formula start, int wordIndex, Depth depth) {
        Formula words = depth.words();
        Formula number = words.is(1) ? Formula.ZERO : Formula.index(wordIndex);
        return DotProduct.word(place -> {
            Formula position = depth.inPlace
                    ? number.times(BYTES_PER_WORD).plus(place)
                    : words.times(place).plus(number);
            indices.set(along, start.plus(position));
            Expr part = Expressions.withIndices(oneByte, indices);
            return depth.inPlace || Bounds.isAtMost(words.times(place + 1L), depth.extent)
                    ? part
                    : Expr.select(Expr.of(position).lessThan(Expr.of(depth.extent)), part, integer(0));
        });
    }

    /** {@code total - zero * sum(term)}, with the sum taken once for all the results that share it. */
    private static Expr corrected(GraphBuilder builder, Factors factors, Expr total, Expr zero, Expr term) {
        if (zero.equals(integer(0))) {
            return total;
        }
        List<Formula> shape = new ArrayList<>(factors.sum.shape());
        for (int axis = 0; axis < shape.size(); axis++) {
            shape.set(axis, Expressions.uses(term, axis) ? shape.get(axis) : Formula.ONE);
        }
        Expr product = zero.times(factors.read(factors.sum(builder, shape, factors.reduced(), term)));
        return total.minus(zero instanceof Expr.Literal ? factors.read(factors.map(builder, shape, product)) : product);
    }

    private static Expr less(Expr value, long offset) {
        return offset == 0 ? value : value.minus(integer(offset));
    }

    private static Expr integer(long value) {
        return Expr.integer(INT32, value);
    }
}
