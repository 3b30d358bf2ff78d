package dev.weft.schedule;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.ScaledCodes;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The packed form of a constant right side that is made of {@link ScaledCodes}. The depth is cut into groups that share
 * a scale and a zero. A panel of columns holds its groups one after another, so that a product reads it as one stream:
 *
 * <pre>scales[width]  offsets[width]  words[wordsPerGroup][width]</pre>
 *
 * A word holds successive codes of one column, lowest first and less the lowest possible one. A weight is then
 * {@code (code + offset) * scale}. The offsets are left out if all are one literal.
 */
record CodePanels(ScaledCodes codes, Axis depth, Axis column, int groupSize, int width) {
    // Above the index numbers of any nest, and below the temporaries.
    static final int GROUP = 1 << 19;
    static final int WITHIN = GROUP + 1;

    /** In smaller groups the scales outweigh the codes. */
    private static final int SMALLEST_GROUP = 8;
    /** Bounds what must be decoded at once. */
    private static final int LARGEST_GROUP = 128;

    /** Null unless the product's right side is a constant matrix of codes, with scales that hold for a while. */
    static @Nullable CodePanels of(Nest nest, Routine routine, int width) {
        Expr right = Product.rightOf(nest);
        ScaledCodes codes = ScaledCodes.of(right);
        if (codes == null || nest.reduced().size() != 1 || !PanelTemplate.isConstant(right, routine)) {
            return null;
        }
        Axis depth = nest.reduced().getFirst();
        Axis column = nest.outputs().getLast();
        if (!Formula.allConstant(List.of(depth.extent(), column.extent()))
                || column.extent().is(0)
                || nest.outputs().stream()
                        .anyMatch(axis -> !axis.equals(column) && Expressions.uses(right, axis.index()))) {
            return null;
        }
        long period = 0;
        for (Expr part : Expressions.parts(codes.zero().times(codes.scale()))) {
            period = part instanceof Expr.Indexed indexed ? period(indexed.formula(), depth.index(), period) : period;
        }
        long extent = depth.extent().constant();
        long size = Math.min(period == 0 ? extent : period, LARGEST_GROUP);
        while (period > 0 && period < extent && period % size != 0) {
            size--;
        }
        return size < SMALLEST_GROUP ? null : new CodePanels(codes, depth, column, (int) size, width);
    }

    /** A divisor of {@code known} such that the formula changes only at its multiples of the index; 0 for never. */
    private static long period(Formula formula, int index, long known) {
        long period = known;
        for (Formula.Term term : formula.terms()) {
            for (Atom factor : term.factors()) {
                if (factor instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right)) {
                    period = kind == Atom.Kind.QUOTIENT && left.equals(Formula.index(index)) && right.isConstant()
                            ? commonDivisor(period, Math.max(right.constant(), 1))
                            : period(left, index, period(right, index, period));
                } else if (factor.equals(new Atom.Index(index))) {
                    return 1;
                }
            }
        }
        return period;
    }

    private static long commonDivisor(long a, long b) {
        return b == 0 ? a : commonDivisor(b, a % b);
    }

    int codesPerWord() {
        return Integer.SIZE / codes.bits();
    }

    int wordsPerGroup() {
        return Math.ceilDiv(groupSize, codesPerWord());
    }

    /** How many codes a group's words have room for. */
    int paddedGroup() {
        return wordsPerGroup() * codesPerWord();
    }

    long groupCount() {
        return Math.ceilDiv(depth.extent().constant(), groupSize);
    }

    /** Whether some words hold codes that are not part of the product. */
    boolean isPadded() {
        return groupCount() * paddedGroup() != depth.extent().constant();
    }

    Formula panelCount() {
        return column.extent().dividedUp(width);
    }

    Expr offset() {
        return Expr.number(FLOAT32, (double) codes.lowest()).minus(codes.zero());
    }

    private int headerRows() {
        return offset() instanceof Expr.Literal ? 1 : 2;
    }

    Formula scalesAt(Formula panel, Formula group) {
        return panel.times(groupCount()).plus(group).times((long) (headerRows() + wordsPerGroup()) * width);
    }

    Formula offsetsAt(Formula panel, Formula group) {
        return scalesAt(panel, group).plus(width);
    }

    Formula wordsAt(Formula panel, Formula group, Formula word) {
        return scalesAt(panel, group).plus(word.plus(headerRows()).times(width));
    }

    /** Of four bytes each. */
    Formula elements() {
        return scalesAt(panelCount(), Formula.ZERO);
    }

    Range columnsOf(Loops loops, Formula panel) {
        return loops.named(column.block(panel.times(width), Formula.of(width)));
    }

    List<Plan.Packing> packing(Loops packer, Expr right) {
        packer.forEachTile(List.of(), List.of(panelCount()), tile -> pack(packer, tile.getFirst()));
        List<Integer> sources = new ArrayList<>();
        Expr content = Expressions.withOperands(right, slot -> {
            sources.add(slot);
            return sources.size() - 1;
        });
        Plan plan = packer.finish("pack", depth.extent().times(column.extent()), List.of());
        TensorType type = new TensorType(INT32, List.of(elements()));
        return List.of(new Plan.Packing(plan, type, sources, List.of(content, depth, column, width, groupSize)));
    }

    private void pack(Loops packer, Formula panel) {
        Range columns = columnsOf(packer, panel);
        Range groups = new Axis(GROUP, Formula.of(groupCount())).whole();
        Formula group = Formula.index(GROUP);
        Formula word = Formula.index(WITHIN);
        Formula start = group.times(groupSize);
        packer.ifLess(columns.count(), Formula.of(width), () -> {
            Range all = new Range(WITHIN, Formula.ZERO, scalesAt(Formula.ONE, Formula.ZERO));
            fill(packer, Expr.integer(INT32, 0), scalesAt(panel, Formula.ZERO).plus(word), List.of(all));
        });
        Formula place = column.position().minus(columns.begin());
        fill(packer, at(codes.scale(), start), scalesAt(panel, group).plus(place), List.of(groups, columns));
        if (headerRows() > 1) {
            fill(packer, at(offset(), start), offsetsAt(panel, group).plus(place), List.of(groups, columns));
        }
        Expr bits = Expr.integer(INT32, 0);
        for (int field = 0; field < codesPerWord(); field++) {
            Formula position = start.plus(word.times(codesPerWord())).plus(field);
            // Padding repeats some code, which meets a zero on the left or is never used.
            Expr code = at(
                            codes.code(),
                            isPadded() ? position.min(depth.extent().plus(-1)) : position)
                    .minus(Expr.integer(INT32, codes.lowest()));
            bits = bits.plus(Expr.apply(Operator.SHIFT_LEFT, code, Expr.integer(INT32, (long) field * codes.bits())));
        }
        Range words = new Range(WITHIN, Formula.ZERO, Formula.of(wordsPerGroup()));
        fill(packer, bits, wordsAt(panel, group, word).plus(place), List.of(groups, words, columns));
    }

    /** Either side of the product at a position of the depth. */
    Expr at(Expr side, Formula position) {
        return Expressions.rewrite(
                side,
                part -> part instanceof Expr.Indexed indexed
                        ? Expr.of(indexed.type(), indexed.formula().withIndex(depth.index(), position))
                        : part);
    }

    private static void fill(Loops packer, Expr value, Formula offset, List<Range> box) {
        Access target = new Access(value.type(), packer.packedBuffer(), offset);
        NestLoops.emit(packer, new Nest(List.of(), null, value, target, null), box);
    }
}
