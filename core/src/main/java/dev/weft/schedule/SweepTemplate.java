package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a lone reduction down the columns of a wide matrix, such as a vector times a matrix that is not packed.
 * Following a few columns to their end would take a line from every page. Instead a tile is a wide strip, which is swept
 * a few lines of the matrix at a time, with its totals in scratch memory.
 */
final class SweepTemplate {
    /** As many streams as a prefetcher follows well, and as one set of L1 holds. */
    private static final long LINES = 8;

    /** A page of floats. */
    private static final long STRIP = 1024;

    private static final long FEWEST_COLUMNS = 256;
    private static final long FEWEST_LINES = 64;

    /** A product with more rows is better off packing its right side. */
    private static final long MOST_ROWS = 4;

    private SweepTemplate() {}

    /** Null, with nothing emitted, for any other nest. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Routine routine) {
        if (!suits(nest, routine)) {
            return null;
        }
        Nest.Reduction reduction = Objects.requireNonNull(nest.reduction());
        DataType type = reduction.term().type();
        Axis column = nest.outputs().getLast();
        Axis depth = nest.reduced().getFirst();
        int outerCount =
                nest.outputs().size() - (nest.isProduct() && nest.outputs().size() > 1 ? 2 : 1);
        List<Axis> rows = nest.outputs().subList(outerCount, nest.outputs().size() - 1);
        long strip = loops.choose(Parameter.COLUMNS, column.extent(), STRIP);
        long strips = Math.ceilDiv(Math.ceilDiv(column.extent().constant(), strip), loops.threads()) * loops.threads();
        Formula width = column.extent().dividedUp(strips).dividedUp(64).times(64);
        loops.forEachTile(
                nest.outputs().subList(0, outerCount), List.of(column.extent().dividedUp(width)), tile -> {
                    Range columns = loops.named(column.block(tile.getFirst().times(width), width));
                    List<Range> box = rows.isEmpty()
                            ? List.of(columns)
                            : List.of(rows.getFirst().whole(), columns);
                    Formula offset = loops.scratch(type, Nest.points(rows).times(width))
                            .plus(Nest.flatPosition(rows).times(width))
                            .plus(column.position().minus(columns.begin()));
                    Access totals = new Access(type, Pointer.SCRATCH, offset);
                    NestLoops.emit(
                            loops, new Nest(List.of(), null, reduction.reducer().identity(type), totals, null), box);
                    Expr added = Expr.apply(
                            reduction.reducer().operator(), totals.read(), new Expr.Read(type, Stage.TOTAL, List.of()));
                    loops.forEachBlock(depth.whole(), LINES, lines -> {
                        Nest part = new Nest(nest.outputs(), reduction, added, totals, nest.division())
                                .withIndex(depth.index(), lines.begin().plus(depth.position()))
                                .withAxes(nest.outputs(), List.of(new Axis(depth.index(), lines.count())));
                        NestLoops.emit(loops, part, box);
                    });
                    NestLoops.emit(loops, nest.epilogueOf(totals), box);
                });
        // The time goes into fetching the matrix, at about four elements a cycle.
        Formula fetched = Nest.points(nest.outputs()).times(depth.extent()).dividedBy(4);
        loops.estimateRoughly();
        return loops.finish(routine.kind(), nest.cycles().plus(fetched), List.of());
    }

    private static boolean suits(Nest nest, Routine routine) {
        Nest.Reduction reduction = nest.reduction();
        if (reduction == null || nest.outputs().isEmpty() || reduction.axes().size() != 1) {
            return false;
        }
        Axis column = nest.outputs().getLast();
        Axis depth = reduction.axes().getFirst();
        if (!reduction.term().type().isFloat()
                || !column.extent().isConstant()
                || column.extent().constant() < FEWEST_COLUMNS
                || (depth.extent().isConstant() && depth.extent().constant() < FEWEST_LINES)
                || (nest.isProduct() && !hasFewRowsAndNoWeights(nest, routine))) {
            return false;
        }
        boolean matrix = false;
        for (Access access : new Dependence(reduction.term()).accesses()) {
            boolean along = access.offset().uses(column.index());
            if (access.isGathered() || (along && !access.isContiguousAlong(column.index()))) {
                return false;
            }
            Formula stride = access.offset().stride(depth.index());
            matrix |= along && stride != null && (!stride.isConstant() || stride.constant() >= FEWEST_COLUMNS);
        }
        return matrix;
    }

    private static boolean hasFewRowsAndNoWeights(Nest nest, Routine routine) {
        Formula rows = Nest.points(nest.outputs().subList(0, nest.outputs().size() - 1));
        return rows.isConstant()
                && rows.constant() > 0
                && rows.constant() <= MOST_ROWS
                && !PanelTemplate.isConstant(Product.rightOf(nest), routine);
    }
}
