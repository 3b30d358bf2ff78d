package dev.weft.schedule;

import dev.weft.graph.Bounds;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operation;
import dev.weft.kernel.Machine;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The three steps of a contraction, for the templates to arrange: pack a panel of the right side, multiply a few rows of
 * the left side into a tile of sums, and finish that tile while it is in L1.
 *
 * <p>A panel is one tile wide, depth-major and padded with zeros. Packing is an ordinary map, so the right side may be any
 * expression: transposed, strided, padded or gathered. The depth is all the reduced axes flattened, and is cut into
 * blocks along the outermost.
 */
final class Product {
    /** What to prefetch during a tile, in the buffer of the panel. */
    record Ahead(Formula offset, Formula stride) {}

    /** At this stride the terms fall into two sets of L1. */
    private static final long SCATTERED_BYTES = 2048;

    /** In words. At 96, finishing a strip at once was a little slower on a Zen 3, and at 24 and below faster. */
    private static final long QUICK_DEPTH = 64;

    final DataType type;
    final Expr right;
    final Axis row;
    final Axis column;
    final Axis outerDepth;
    final List<Axis> depthAxes;
    final TileShape shape;

    private final Loops loops;
    private final Nest nest;
    private final Expr left;
    private final Formula innerDepth;
    private @Nullable Grading grading;

    /** From one row of a tile of sums to the next. */
    private Formula sumsStride;

    /** @param columns the widest tile wanted */
    Product(Loops loops, Nest nest, Axis row, long columns) {
        Nest.Reduction reduction = Objects.requireNonNull(nest.reduction());
        this.loops = loops;
        this.nest = nest;
        this.type = reduction.term().type();
        this.left = leftOf(nest);
        this.right = rightOf(nest);
        this.row = row;
        this.column = nest.outputs().getLast();
        this.depthAxes = reduction.axes();
        this.outerDepth = depthAxes.getFirst();
        this.innerDepth = Nest.points(depthAxes.subList(1, depthAxes.size()));
        long width = loops.choose(Parameter.WIDTH, Formula.of(Parameter.WIDTH.largest), 0);
        this.shape = width > 0 ? loops.machine.tile(type, width) : tileFor(loops.machine, type, columns);
        this.sumsStride = Formula.of(shape.columns());
    }

    /** The tile that covers the columns with least work, counting its padding and that narrow and low tiles load more. */
    static TileShape tileFor(Machine machine, DataType type, long columns) {
        long wanted = Math.clamp(columns, 1, Integer.MAX_VALUE);
        TileShape best = machine.tile(type, Integer.MAX_VALUE);
        for (int width = best.columns() + best.lanes(); width > 0; width -= best.lanes()) {
            TileShape other = machine.tile(type, width);
            best = cost(other, wanted) < cost(best, wanted) ? other : best;
        }
        return best;
    }

    private static double cost(TileShape shape, long columns) {
        return Math.ceilDiv(columns, shape.columns())
                * (shape.vectors() + (shape.vectors() == 1 || shape.rows() < 6 ? 0.4 : 0.2));
    }

    /** How much of a later panel each tile of these rows should fetch for each k, so that together they fetch it all. */
    static Formula aheadStride(Loops loops, DataType type, TileShape shape, Range rows) {
        Formula twoLines = Formula.of(128 / type.bytes());
        Formula share =
                Formula.of(shape.columns()).dividedUp(loops.named(rows.count().dividedUp(shape.rows())));
        return loops.named(share.min(twoLines));
    }

    private static Operation multiplyOf(Nest nest) {
        return ((Expr.Apply) Objects.requireNonNull(nest.reduction()).term()).operation();
    }

    static Expr leftOf(Nest nest) {
        return ((Expr.Apply) Objects.requireNonNull(nest.reduction()).term()).argument(0);
    }

    static Expr rightOf(Nest nest) {
        return ((Expr.Apply) Objects.requireNonNull(nest.reduction()).term()).argument(1);
    }

    /** The same product, emitting into another kernel. */
    Product in(Loops other) {
        return new Product(other, nest, row, shape.columns());
    }

    /** Says that the panels are packed ahead of time, in so many elements. Gives their grades, if they are to have any. */
    @Nullable
    Grading grade(Formula elements) {
        boolean wanted = multiplyOf(nest) instanceof DotProduct && loops.machine.wantsGrades();
        grading = wanted ? new Grading(loops.packedBuffer(), elements, shape.columns()) : null;
        return grading;
    }

    Formula depth(Formula outerCount) {
        return outerCount.times(innerDepth);
    }

    /** The size of a panel that covers this much of the outermost reduced axis. */
    Formula panelElements(Formula outerCount) {
        return depth(outerCount).times(shape.columns());
    }

    Formula panelCount() {
        return column.extent().dividedUp(shape.columns());
    }

    void pack(Range block, Range columns, int buffer, Formula panel) {
        Formula width = Formula.of(shape.columns());
        Formula offset = panel.plus(depthInBlock(block).times(width))
                .plus(column.position().minus(columns.begin()));
        Access target = new Access(type, buffer, offset);
        // The padding is never stored, but stale denormals in it would be slow.
        loops.ifLess(
                columns.count(),
                width,
                () -> copy(Expr.number(type, 0), target, block, column.part(columns.begin(), width), false));
        copy(right, target, block, columns, false);
    }

    Formula depthInBlock(Range block) {
        return Nest.flatPosition(depthAxes).minus(depth(block.begin()));
    }

    private void copy(Expr source, Access target, Range block, Range other, boolean depthInnermost) {
        List<Range> box = new ArrayList<>(List.of(block));
        // The other side may have kept apart axes that this one runs through as one.
        Nest copy = new Nest(depthAxes.subList(1, depthAxes.size()), null, source, target, nest.division());
        copy = Coalescing.coalesce(List.of(copy), 0).getFirst();
        for (Axis axis : copy.outputs()) {
            box.add(axis.whole());
        }
        box.add(depthInnermost ? 0 : box.size(), other);
        NestLoops.emit(loops, copy.epilogue(), box);
    }

    /**
     * Adds a depth block's terms to a tile of sums in scratch memory. The first block starts it.
     *
     * @param longestBlock of the outermost reduced axis, for sizing scratch memory
     */
    void multiply(
            Range rows,
            Range block,
            Formula longestBlock,
            int buffer,
            Formula panel,
            Formula sums,
            @Nullable Ahead ahead) {
        multiply(leftMatrix(rows, block, longestBlock, shape.rows()), rows, block, buffer, panel, sums, ahead);
    }

    /** These rows of the left side as a matrix: where they lie if that will do, and otherwise copied. */
    Access leftMatrix(Range rows, Range block, Formula longestBlock, long mostRows) {
        Access source = Access.of(left);
        if (source == null || !isMatrix(source)) {
            Formula stride = depth(longestBlock);
            Formula offset = loops.scratch(type, stride.times(mostRows))
                    .plus(row.position().minus(rows.begin()).times(stride))
                    .plus(depthInBlock(block));
            source = new Access(type, Pointer.SCRATCH, offset);
            copy(left, source, block, rows, true);
        }
        return source;
    }

    /** Multiplies with the left side read from this matrix. */
    void multiply(
            Access source, Range rows, Range block, int buffer, Formula panel, Formula sums, @Nullable Ahead ahead) {
        Formula first = source.offset().withIndex(row.index(), rows.begin());
        for (Axis axis : depthAxes) {
            first = first.withIndex(axis.index(), axis.equals(outerDepth) ? block.begin() : Formula.ZERO);
        }
        loops.builder.add(new Statement.TileProduct(
                multiplyOf(nest),
                shape,
                loops.value(rows.count()),
                loops.value(depth(block.count())),
                loops.pointer(type, source.buffer(), first),
                loops.value(Objects.requireNonNull(source.offset().stride(row.index()))),
                loops.value(Objects.requireNonNull(
                        source.offset().stride(depthAxes.getLast().index()))),
                loops.pointer(type, buffer, panel),
                loops.pointer(type, Pointer.SCRATCH, sums),
                loops.value(sumsStride),
                loops.less(Formula.ZERO, block.begin()),
                loops.pointer(type, buffer, ahead == null ? panel : ahead.offset),
                loops.value(ahead == null ? Formula.ZERO : ahead.stride),
                grading == null ? null : grading.pointer(loops, panel)));
    }

    @Nullable
    Access leftAccess() {
        return Access.of(left);
    }

    /** Whether it can have so few rows other than by being empty. */
    boolean canHaveAtMost(long rows) {
        return row.extent().substitute(_ -> Formula.ONE).constant() <= rows;
    }

    boolean hasMatrixOnTheLeft() {
        Access source = Access.of(left);
        return source != null && isMatrix(source);
    }

    /** Whether the left side's terms lie so far apart that no cache would keep them from one panel to the next. */
    boolean hasScatteredLeft() {
        Access source = Access.of(left);
        Formula stride = source == null
                ? null
                : source.offset().stride(depthAxes.getLast().index());
        return stride != null
                && stride.isConstant()
                && stride.constant() * type.bytes() >= SCATTERED_BYTES
                && !Bounds.isAtMost(panelCount(), Formula.of(2));
    }

    /** Whether two strides describe the left side, so that it can be read where it lies. */
    private boolean isMatrix(Access source) {
        Formula rowStride = source.offset().stride(row.index());
        Formula depthStride = source.offset().stride(depthAxes.getLast().index());
        if (source.isGathered() || rowStride == null || depthStride == null) {
            return false;
        }
        Formula rest = source.offset()
                .minus(row.position().times(rowStride))
                .minus(Nest.flatPosition(depthAxes).times(depthStride));
        boolean linear = !depthStride.uses(row.index());
        for (Axis axis : depthAxes) {
            linear &= !rest.uses(axis.index()) && !rowStride.uses(axis.index()) && !depthStride.uses(axis.index());
        }
        return linear;
    }

    /** As {@link #finish} for the row that is bound, whose sums lie side by side however many they are. */
    void finishRow(Range columns, Formula sums) {
        Formula offset = sums.plus(column.position().minus(columns.begin()));
        NestLoops.emit(loops, nest.epilogueOf(new Access(type, Pointer.SCRATCH, offset)), List.of(columns));
    }

    /**
     * The rows that take the place of one tile's block of all. The last tiles share out a remainder, since a tile of one
     * or two rows waits for its own sums and takes as long as one of four.
     */
    Range evened(Range block, Range all) {
        if (all.count().modulo(Formula.of(shape.rows())).is(0) || all.count().equals(block.count())) {
            return block;
        }
        long fewest = shape.rows() * 2L / 3;
        Formula later = loops.named(all.end().minus(block.end()).dividedUp(shape.rows()));
        Formula latest = all.end().minus(later.times(fewest));
        Formula begin = loops.named(block.begin().min(latest.plus(-fewest).max(all.begin())));
        return new Range(
                block.index(), begin, loops.named(block.end().min(latest).minus(begin)));
    }

    /** Whether a tile is so quickly made that starting its epilogue would count, as a shallow one of bytes is. */
    boolean hasQuickTiles() {
        return multiplyOf(nest) instanceof DotProduct
                && Bounds.isAtMost(depth(outerDepth.extent()), Formula.of(QUICK_DEPTH));
    }

    /** Lays the tiles of sums side by side in rows of this length, so that several can be finished at once. */
    void keepSumsInRowsOf(Formula columns) {
        sumsStride = columns;
    }

    /** Applies the epilogue to a tile of sums and stores the result. */
    void finish(Range rows, Range columns, Formula sums) {
        Formula offset = sums.plus(row.position().minus(rows.begin()).times(sumsStride))
                .plus(column.position().minus(columns.begin()));
        NestLoops.emit(loops, nest.epilogueOf(new Access(type, Pointer.SCRATCH, offset)), List.of(rows, columns));
    }
}
