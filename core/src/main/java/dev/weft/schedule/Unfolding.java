package dev.weft.schedule;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes a matrix of a product's left side that is none, such as the windows of an image. Its rows are as many output axes
 * as the epilogue can take for one, so that the pixels of small images fill the register tiles too. It never exists
 * whole: a few rows of one depth block are copied to scratch memory just before they are multiplied.
 *
 * @param nest with the row axes merged everywhere but in the left side
 * @param lines the row axes as the left side knows them; empty if there is only one row
 */
record Unfolding(Nest nest, Axis row, List<Axis> lines) {
    /** Stands in when only one row exists. No formula mentions its index. */
    private static final Axis ONLY_ROW = new Axis(-1, Formula.ONE);

    /** Rows enough to fill any register tile. */
    private static final long ENOUGH_ROWS = 12;

    /** The floats in a narrow vector. */
    private static final long SHORTEST_RUN = 8;

    /** @param depthBlock how much depth the inner reduced axes should have at most */
    static Unfolding of(Loops loops, Nest product, long depthBlock) {
        Nest nest = withShallowSteps(loops, product, depthBlock);
        Expr right = Product.rightOf(nest);
        List<Axis> outputs = new ArrayList<>(nest.outputs());
        List<Axis> lines = List.of();
        for (Axis axis : outputs.subList(0, outputs.size() - 1).reversed()) {
            Formula rows = Nest.points(lines);
            boolean few = rows.isConstant() && rows.constant() < ENOUGH_ROWS;
            boolean more = lines.isEmpty()
                    || !axis.extent().isConstant()
                    || axis.extent().constant() > rows.constant();
            if (few && more && !Expressions.uses(right, axis.index())) {
                lines = runAround(nest, axis);
            }
        }
        Axis along = axisOfRuns(nest);
        if (along != null && !lines.isEmpty() && !along.equals(lines.getLast())) {
            lines = List.of(along);
        }
        if (lines.isEmpty()) {
            return new Unfolding(nest, ONLY_ROW, lines);
        }
        Axis row = new Axis(lines.getLast().index(), Nest.points(lines));
        Nest epilogue = nest.epilogue();
        for (Axis outer : lines.subList(0, lines.size() - 1)) {
            epilogue = epilogue.withIndex(outer.index(), Formula.ZERO);
            outputs.remove(outer);
        }
        outputs.set(outputs.indexOf(lines.getLast()), row);
        return new Unfolding(
                new Nest(outputs, nest.reduction(), epilogue.result(), epilogue.store(), nest.division()), row, lines);
    }

    /** A long row axis that the left side lies along, as the channels do in a filter's gradient; or null. */
    private static @Nullable Axis axisOfRuns(Nest nest) {
        Access left = Access.of(Padding.of(Product.leftOf(nest)).inside());
        if (left == null || left.isContiguousAlong(nest.reduced().getLast().index())) {
            return null;
        }
        for (Axis axis : nest.outputs()) {
            if (left.isContiguousAlong(axis.index())
                    && axis.extent().isConstant()
                    && axis.extent().constant() >= ENOUGH_ROWS
                    && !Expressions.uses(Product.rightOf(nest), axis.index())) {
                return axis;
            }
        }
        return null;
    }

    /** The axis, after all its outer neighbours that only the left side tells from a longer row. */
    private static List<Axis> runAround(Nest nest, Axis last) {
        List<Axis> outputs = nest.outputs();
        int end = outputs.indexOf(last) + 1;
        int start = end - 1;
        while (start > 0
                && !Expressions.uses(
                        Product.rightOf(nest), outputs.get(start - 1).index())
                && Coalescing.isSeamless(List.of(nest.epilogue()), outputs.get(start - 1), outputs.get(start))) {
            start--;
        }
        return List.copyOf(outputs.subList(start, end));
    }

    /** Depth blocks are cut along the outermost reduced axis, which here takes in others until its steps are small. */
    private static Nest withShallowSteps(Loops loops, Nest product, long depthBlock) {
        List<Axis> axes = new ArrayList<>(product.reduced());
        if (axes.size() == 1
                || !Formula.allConstant(Axis.extents(axes))
                || Nest.points(axes).is(0)) {
            return product;
        }
        Nest nest = product;
        Axis last = axes.getLast();
        long length = last.extent().constant();
        for (long parts = Math.ceilDiv(length, depthBlock); parts > 1 && parts * depthBlock < 4 * length; parts++) {
            if (length % parts == 0) {
                Axis part = loops.newAxis(Formula.of(parts));
                nest = nest.withIndex(
                        last.index(), part.position().times(length / parts).plus(last.position()));
                axes.set(axes.size() - 1, part);
                axes.add(new Axis(last.index(), Formula.of(length / parts)));
                break;
            }
        }
        int count = 1;
        while (count < axes.size() - 1
                && Nest.points(axes.subList(count, axes.size())).constant() > depthBlock) {
            count++;
        }
        if (count > 1) {
            List<Axis> outer = axes.subList(0, count);
            Axis all = loops.newAxis(Nest.points(outer));
            Formula rest = all.position();
            for (Axis axis : outer.reversed()) {
                nest = nest.withIndex(axis.index(), axis.equals(outer.getFirst()) ? rest : rest.modulo(axis.extent()));
                rest = rest.dividedBy(axis.extent());
            }
            outer.clear();
            axes.addFirst(all);
        }
        return nest.withAxes(nest.outputs(), axes);
    }

    /** Whether the left side lies along its rows, so that a copy of it is a transposition. */
    boolean transposes() {
        return row.equals(axisOfRuns(nest));
    }

    /** False if the left side can be read where it lies. */
    boolean copies(Product product) {
        return lines.size() > 1 || (lines.size() == 1 && (!product.hasMatrixOnTheLeft() || product.hasScatteredLeft()));
    }

    /** Copies these rows of a depth block to the start of the scratch memory given, and tells how to read them there. */
    Access copy(Loops loops, Product product, Range rows, Range block, Formula start, Formula depthRoom, long rowRoom) {
        boolean depthMajor = liesAlongLines();
        Formula rowStride = depthMajor ? Formula.ONE : depthRoom;
        Formula origin = start.minus(rows.begin().times(rowStride))
                .plus(product.depthInBlock(block).times(depthMajor ? rowRoom : 1));
        List<Range> depth =
                new ArrayList<>(nest.reduced().stream().map(Axis::whole).toList());
        depth.set(0, block);
        Range run = depth.removeLast();
        loops.unlessEmpty(
                List.of(run),
                () -> loops.forEachLine(lines, rows, (lineStart, line) -> {
                    Formula offset = origin.plus(
                            lineStart.plus(Formula.index(line.index())).times(rowStride));
                    Access target = new Access(product.type, Pointer.SCRATCH, offset);
                    loops.forEach(depth, () -> copyRuns(loops, target, line, run));
                }));
        return new Access(
                product.type, Pointer.SCRATCH, origin.plus(row.position().times(rowStride)));
    }

    /** Whether the left side is best copied in vectors along its lines, as the planes of a first layer are. */
    private boolean liesAlongLines() {
        Access left = Access.of(Padding.of(Product.leftOf(nest)).inside());
        Formula run = nest.reduced().getLast().extent();
        return left != null
                && left.type().isFloat()
                && left.isContiguousAlong(lines.getLast().index())
                && run.isConstant()
                && run.constant() < SHORTEST_RUN
                && !Bounds.isAtMost(lines.getLast().extent(), Formula.of(SHORTEST_RUN - 1));
    }

    private void copyRuns(Loops loops, Access target, Range line, Range run) {
        Expr left = Product.leftOf(nest);
        Padding padding = Padding.of(left);
        if (padding.margins().isEmpty()
                || !padding.isStraightAlong(line.index())
                || !padding.isStraightAlong(run.index())) {
            emit(loops, left, target, line, run);
            return;
        }
        if (padding.uses(run.index()) && !padding.uses(line.index())) {
            Range within = padding.clip(loops, run, List.of());
            emit(loops, unguarded(padding.inside()), target, line, within);
            loops.forEachSide(run, within, side -> emit(loops, padding.outside(), target, line, side));
            return;
        }
        Range inside = padding.clip(loops, line, List.of(run));
        emit(loops, unguarded(padding.inside()), target, inside, run);
        Expr border = padding.uses(run.index()) ? left : padding.outside();
        loops.forEachSide(line, inside, side -> emit(loops, border, target, side, run));
    }

    /** Inside the borders a lone read cannot stray, and so may be transposed in whole squares. */
    private static Expr unguarded(Expr inside) {
        Access read = Access.of(inside);
        return read == null || read.isGathered()
                ? inside
                : new Access(read.type(), read.buffer(), read.offset()).read();
    }

    private void emit(Loops loops, Expr source, Access target, Range line, Range run) {
        NestLoops.emit(loops, new Nest(List.of(), null, source, target, nest.division()), List.of(line, run));
    }
}
