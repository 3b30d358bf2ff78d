package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.schedule.RegisterBlock.Side;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a product of two run-time operands whose data would not repay a copy: a convolution over planes, small
 * matrices, or a shallow sum. A {@link RegisterBlock} reads both sides where they lie and is finished in its registers.
 * Only small filters that do not lie along the columns are copied, once for all their windows.
 */
final class DirectTemplate {
    /** A tile's columns of the right side stay in L1 while the rows pass. */
    private static final long TILE_RIGHT_BYTES = 16 << 10;

    private static final long TILE_ROWS = 256;

    /** Up to this many rows, or this depth, panels cost more than their larger register tile gains. */
    private static final long FEW_ROWS = 32;

    private static final long SHALLOW_DEPTH = 64;

    /** One block's columns of the right side then fit L1. */
    private static final long MOST_DEPTH = 320;

    private static final long LEAST_PIXELS = 128;
    private static final long FEW_COLUMNS = 128;

    /** A right side of this size stays in L2 while all the rows pass. */
    private static final long BLOCK_BYTES = 512 << 10;

    /** Strides that are multiples of this put all the terms into one or two sets of L1. */
    private static final long ALIASING_BYTES = 2048;

    /** Windows whose elements lie in runs this long are quick to unfold. */
    private static final long LONG_RUN = 16;

    /** Far enough ahead to hide memory's latency, and near enough to stay in L2. Measured on a Zen 4. */
    private static final long LEAST_AHEAD_BYTES = 16 << 10;

    private static final long MOST_AHEAD_BYTES = 128 << 10;

    /** A right side of this size stays in L3, from where prefetching it costs more than it saves. */
    private static final long CACHED_BYTES = 8 << 20;

    private static final long CACHE_LINE_BYTES = 64;
    private static final long MOST_COPIED_ELEMENTS = 64 << 10;
    private static final long MOST_UNROLLED_TERMS = 9;

    /** No formula mentions its index. */
    private static final Axis NO_AXIS = new Axis(-1, Formula.ONE);

    private final Loops loops;
    private final Nest nest;
    private final Nest.Reduction reduction;
    private final Access left;
    private final Access right;
    private final Axis column;
    private final long depth;

    private DirectTemplate(Loops loops, Nest nest, Access left, Access right) {
        this.loops = loops;
        this.nest = nest;
        this.reduction = Objects.requireNonNull(nest.reduction());
        this.left = left;
        this.right = right;
        this.column = nest.outputs().getLast();
        this.depth = Nest.points(nest.reduced()).constant();
    }

    /** Null, with nothing emitted, if the product is better off in panels. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Stage stage, Routine routine) {
        Access left = Access.of(Product.leftOf(nest));
        Access right = Access.of(Product.rightOf(nest));
        if (left == null
                || right == null
                || left.isGathered()
                || right.isGathered()
                || !right.type().isFloat()
                || loops.machine.callsJava()
                || PanelTemplate.isConstant(right.read(), routine)
                || !Formula.allConstant(Axis.extents(nest.reduced()))
                || !nest.outputs().getLast().extent().isConstant()) {
            return null;
        }
        DirectTemplate template = new DirectTemplate(loops, nest, left, right);
        Axis row = template.axisOnlyOf(left, right);
        int lanes = template.lanes();
        if (lanes == 1
                || row.extent().is(1)
                || !template.pays(row, stage.slides())
                // Pieces of one kernel take turns at the scratch memory's note of which copy is there.
                || (template.copiesRight() && routine.joinsPieces())
                || !loops.allows(Parameter.STENCIL)) {
            return null;
        }
        Axis line = template.copiesRight() ? NO_AXIS : template.axisOnlyOf(right, left);
        template.emitTiles(RegisterBlock.choose(loops, row, line, template.column, lanes));
        return loops.finish(routine.kind(), nest.cycles(), List.of());
    }

    /** The innermost of constant extent before the column, if there is one. */
    private Axis axisOnlyOf(Access side, Access other) {
        for (Axis axis : nest.outputs().reversed()) {
            if (!axis.equals(column)
                    && axis.extent().isConstant()
                    && axis.extent().constant() > 1
                    && side.offset().uses(axis.index())
                    && !other.offset().uses(axis.index())) {
                return axis;
            }
        }
        return NO_AXIS;
    }

    /** Half vectors serve columns that do not fill a whole one. 1 if there is no such vector. */
    private int lanes() {
        int lanes = new NestLoops(loops, nest).lanes(column.index(), true, new Dependence(reduction.term()), reduction);
        if (lanes > column.extent().constant() && lanes == loops.machine.vectorBytes() / Float.BYTES) {
            lanes /= 2;
        }
        return lanes <= column.extent().constant() && nest.store().isContiguousAlong(column.index()) ? lanes : 1;
    }

    private boolean copiesRight() {
        return !right.isContiguousAlong(column.index());
    }

    private boolean pays(Axis row, boolean slides) {
        Axis innermost = nest.reduced().getLast();
        if (depth == 0) {
            return false;
        }
        if (copiesRight()) {
            boolean longRuns = left.isContiguousAlong(innermost.index())
                    && innermost.extent().constant() >= LONG_RUN;
            return slides
                    && !longRuns
                    && innermost.extent().constant() <= MOST_UNROLLED_TERMS
                    && depth * column.extent().constant() <= MOST_COPIED_ELEMENTS;
        }
        Formula stride = right.offset().stride(innermost.index());
        if (stride == null || !stride.isConstant()) {
            return false;
        }
        if (slides && Math.abs(stride.constant()) < column.extent().constant()) {
            // The windows overlap along the columns, so a panel would hold every element several times.
            return true;
        }
        if (slides
                && depth >= LEAST_PIXELS
                && right.offset().uses(nest.outputs().getFirst().index())) {
            // A block of a filter's gradient. Unfolding would copy each pixel for every tap, for few columns.
            return column.extent().constant() <= FEW_COLUMNS
                    && depth * column.extent().constant() * right.type().bytes() <= BLOCK_BYTES;
        }
        long rows = 1;
        for (Axis axis : nest.outputs()) {
            if (!right.offset().uses(axis.index())) {
                rows *= axis.extent().isConstant() ? axis.extent().constant() : TILE_ROWS;
            }
        }
        return stride.constant() * right.type().bytes() % ALIASING_BYTES != 0
                && row.extent().constant() >= Math.min(rows, FEW_ROWS)
                && depth <= (rows <= FEW_ROWS ? MOST_DEPTH : SHALLOW_DEPTH);
    }

    private void emitTiles(RegisterBlock block) {
        List<Axis> outer = new ArrayList<>(nest.outputs());
        outer.removeAll(List.of(block.rows().axis(), block.lines().axis(), column));
        List<Axis> copiedFor = copiesRight()
                ? outer.stream()
                        .filter(axis -> right.offset().uses(axis.index()))
                        .toList()
                : List.of();
        outer.removeAll(copiedFor);
        long wantedRows = loops.choose(Parameter.ROWS, block.rows().axis().extent(), TILE_ROWS);
        long rowBlocks = blocksPerTile(block.rows(), wantedRows);
        long fitting = TILE_RIGHT_BYTES / right.type().bytes() / depth;
        long columnBlocks = blocksPerTile(block.columns(), loops.choose(Parameter.COLUMNS, column.extent(), fitting));
        Axis lineTile = tiles(block.lines(), 1);
        Axis rowTile = tiles(block.rows(), rowBlocks);
        Axis columnTile = tiles(block.columns(), columnBlocks);
        outer.addAll(List.of(lineTile, rowTile, columnTile));
        loops.forEachTile(copiedFor, List.of(Nest.points(outer)), tile -> {
            Access source = copiesRight() ? copyRight(tile.getFirst()) : right;
            loops.bind(outer, tile.getFirst());
            Expr term = left.read().times(source.read());
            forEachBlock(
                    block.lines(),
                    lineTile,
                    1,
                    () -> forEachBlock(
                            block.rows(),
                            rowTile,
                            rowBlocks,
                            () -> forEachBlock(
                                    block.columns(), columnTile, columnBlocks, () -> emitBlock(block, term))));
        });
    }

    private static long blocksPerTile(Side side, long wanted) {
        long tiles = Math.ceilDiv(side.blocks(), Math.max(1, wanted / side.span()));
        return Math.ceilDiv(side.blocks(), tiles);
    }

    private Axis tiles(Side side, long blocksPerTile) {
        return loops.newAxis(Formula.of(Math.ceilDiv(side.blocks(), blocksPerTile)));
    }

    /** Binds the side's index to the start of each block in the tile. */
    private void forEachBlock(Side side, Axis tile, long blocksPerTile, Runnable body) {
        Axis blocks = loops.newAxis(Formula.of(side.blocks()));
        Range range = blocks.block(tile.position().times(blocksPerTile), Formula.of(blocksPerTile));
        loops.forEach(
                range, 1, () -> loops.forEach(side.axis().part(side.start(blocks.position()), Formula.ONE), 1, body));
    }

    private Access copyRight(Formula position) {
        List<Axis> axes = new ArrayList<>(nest.reduced());
        axes.add(column);
        Formula offset = loops.scratch(right.type(), Nest.points(axes)).plus(Nest.flatPosition(axes));
        Access copy = new Access(right.type(), Pointer.SCRATCH, offset);
        loops.unlessContinuing(
                position, () -> NestLoops.emitCopy(loops, new Nest(axes, null, right.read(), copy, null)));
        return copy;
    }

    private void emitBlock(RegisterBlock block, Expr term) {
        Pass pass = new Pass(column.index(), block.columns().step(), 1, null);
        NestLoops steps = new NestLoops(loops, nest);
        List<Nest> epilogues = block.copies(nest.epilogue(), Nest::withIndex);
        List<Value> totals = steps.accumulators(reduction, pass.lanes(), epilogues.size());
        Axis batch = batch();
        forEachTerm(new ArrayList<>(nest.reduced()), List.of(term), each -> {
            loops.builder.fence();
            List<Expr> products = block.copies(each, Expressions::withIndex);
            for (int sum = 0; sum < products.size() / block.rows().count(); sum++) {
                prefetch(Access.of(((Expr.Apply) products.get(sum)).argument(1)), batch, block.columns(), sum);
            }
            for (int sum = 0; sum < products.size(); sum++) {
                Nest.Reduction one = new Nest.Reduction(List.of(), reduction.reducer(), products.get(sum), false);
                steps.accumulate(one, new Dependence(one.term()), pass, List.of(totals.get(sum)));
            }
        });
        for (int sum = 0; sum < totals.size(); sum++) {
            Nest epilogue = epilogues.get(sum);
            prefetch(epilogue.store(), batch, block.columns(), sum);
            new Evaluator(loops, pass, new Dependence(epilogue.result()), nest.division())
                    .store(epilogue.store(), List.of(totals.get(sum)));
        }
    }

    /** The axis to prefetch along, if any: the innermost that leads from one small matrix of a large right side to the next. */
    private Axis batch() {
        long widest = nest.reduced().stream().mapToLong(this::strideBytes).max().orElse(0);
        boolean large = nest.outputs().stream()
                .anyMatch(axis -> !Bounds.isAtMost(axis.extent().times(strideBytes(axis)), Formula.of(CACHED_BYTES)));
        for (Axis axis : nest.outputs().reversed()) {
            if (strideBytes(axis) > widest) {
                boolean pays = large && strideBytes(axis) <= MOST_AHEAD_BYTES && !copiesRight();
                return pays && loops.allows(Parameter.PREFETCH) ? axis : NO_AXIS;
            }
        }
        return NO_AXIS;
    }

    /** Of the right side; 0 unless it is known. */
    private long strideBytes(Axis axis) {
        Formula stride = right.offset().stride(axis.index());
        return stride != null && stride.isConstant()
                ? stride.constant() * right.type().bytes()
                : 0;
    }

    /** Asks for the same place in a later matrix. Each is too small for the processor to learn the order of its lines. */
    private void prefetch(@Nullable Access access, Axis batch, Side columns, int sum) {
        boolean startsLine =
                columns.offset(sum % columns.count()) * right.type().bytes() % CACHE_LINE_BYTES == 0;
        if (access != null && startsLine && !batch.equals(NO_AXIS)) {
            Formula later = batch.position().plus(Math.ceilDiv(LEAST_AHEAD_BYTES, strideBytes(batch)));
            Formula offset = access.offset().withIndex(batch.index(), later);
            loops.builder.add(new Statement.Prefetch(loops.address(access.type(), access.buffer(), offset, null)));
        }
    }

    /** Visits the terms in their order, with the innermost axes written out as far as they are short. */
    private void forEachTerm(List<Axis> axes, List<Expr> terms, Consumer<Expr> body) {
        if (axes.isEmpty()) {
            terms.forEach(body);
            return;
        }
        Axis axis = axes.removeLast();
        long extent = axis.extent().constant();
        boolean whole = extent * terms.size() <= MOST_UNROLLED_TERMS;
        long step = whole ? extent : terms.size() > 2 || extent % 2 != 0 ? 1 : extent % 4 == 0 ? 4 / terms.size() : 2;
        List<Expr> more = new ArrayList<>();
        for (long offset = 0; offset < step; offset++) {
            Formula index = whole ? Formula.of(offset) : axis.position().plus(offset);
            terms.forEach(term -> more.add(Expressions.withIndex(term, axis.index(), index)));
        }
        if (whole) {
            forEachTerm(axes, more, body);
        } else {
            loops.forEach(
                    axes.stream().map(Axis::whole).toList(),
                    () -> loops.forEach(axis.whole(), step, () -> more.forEach(body)));
        }
    }
}
