package dev.weft.schedule;

import static dev.weft.tensor.DataType.FLOAT32;

import dev.weft.fuse.Routine;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a product whose left side slides a window of 3 by 3, a pixel at a time, under constant weights. The
 * image is cut into squares of 4 by 4 or 2 by 2 outputs, each of which takes 36 or 16 products by {@link Winograd}'s
 * method instead of 144 or 36. A tile transforms a block of squares into scratch memory, multiplies them there by one
 * matrix of weights for each point, and transforms the sums back.
 *
 * <p>This rounds differently from the plain sum, and an infinity or a NaN in the data can spoil every square that
 * touches it.
 */
final class WinogradTemplate {
    /** With fewer channels or filters, the transforms cost what the products save. */
    private static final long FEWEST_CHANNELS = 16;

    /** The depth is not cut into blocks, and a panel must stay in L2. */
    private static final long MOST_CHANNELS = 1024;

    /** Transformed weights come from memory in each run, and must meet this many squares to be worth their size. */
    private static final long FEWEST_SQUARES = 12;

    /** Where the image's size is not known, more weights than these to a tap suggest that it is small. */
    private static final long MOST_WEIGHTS_FOR_FOUR = 256 * 256;

    /** What a tile keeps in L2. */
    private static final long CACHED_BYTES = 800 << 10;

    /** The data are transformed again for each strip of this many filters, which then takes under a tenth of the time. */
    private static final long STRIP_COLUMNS = 128;

    /** Added to the strides between squares, which would otherwise put them all in the same cache sets. */
    private static final long SKEW = 16;

    private final Loops loops;
    private final Nest nest;
    private final Winograd method;
    private final Axis down;
    private final Axis across;
    private final Axis column;
    private final Axis channel;
    private final TileShape shape;
    private final long depth;
    private final long points;

    private WinogradTemplate(Loops loops, Nest nest, Winograd method) {
        List<Axis> outputs = nest.outputs();
        this.loops = loops;
        this.nest = nest;
        this.method = method;
        this.down = outputs.get(outputs.size() - 3);
        this.across = outputs.get(outputs.size() - 2);
        this.column = outputs.getLast();
        this.channel = nest.reduced().getLast();
        this.shape = Product.tileFor(loops.machine, FLOAT32, column.extent().constant());
        this.depth = channel.extent().constant();
        this.points = (long) method.points * method.points;
    }

    /** Null, with nothing emitted, if the product has another form or would gain nothing. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Routine routine) {
        Winograd method = fits(nest, routine) ? choose(nest) : null;
        if (method == null || !loops.allows(Parameter.WINOGRAD)) {
            return null;
        }
        WinogradTemplate template = new WinogradTemplate(loops, nest, method);
        template.emitTiles();
        return loops.finish(routine.kind(), nest.cycles().dividedBy(method.outputs), template.packing());
    }

    private static boolean fits(Nest nest, Routine routine) {
        List<Axis> outputs = nest.outputs();
        List<Axis> reduced = nest.reduced();
        Expr left = Product.leftOf(nest);
        Expr right = Product.rightOf(nest);
        if (outputs.size() < 3
                || reduced.size() != 3
                || left.type() != FLOAT32
                || !PanelTemplate.isConstant(right, routine)
                || !isWithin(reduced.getLast().extent(), FEWEST_CHANNELS, MOST_CHANNELS)
                || !isWithin(outputs.getLast().extent(), FEWEST_CHANNELS, Integer.MAX_VALUE)) {
            return false;
        }
        Padding padding = Padding.of(left);
        Access data = Access.of(padding.inside());
        boolean fits = data != null
                && !data.isGathered()
                && data.isContiguousAlong(reduced.getLast().index())
                && padding.outside().equals(Expr.number(FLOAT32, 0))
                && !padding.uses(reduced.getLast().index());
        for (Axis axis : outputs.subList(0, outputs.size() - 1)) {
            fits &= !Expressions.uses(right, axis.index());
        }
        for (int axis = 0; axis < 2; axis++) {
            int place = outputs.get(outputs.size() - 3 + axis).index();
            int tap = reduced.get(axis).index();
            fits &= reduced.get(axis).extent().is(3)
                    && data != null
                    && data.offset().stride(place) != null
                    && padding.isStraightAlong(place);
            for (Expr part : Expressions.parts(left)) {
                if (part instanceof Expr.Indexed indexed) {
                    Formula formula = indexed.formula();
                    Formula together = Formula.index(place).plus(Formula.index(tap));
                    fits &= formula.withIndex(tap, Formula.ZERO)
                            .withIndex(place, together)
                            .equals(formula);
                }
            }
        }
        return fits;
    }

    private static boolean isWithin(Formula extent, long least, long most) {
        return extent.isConstant() && extent.constant() >= least && extent.constant() <= most;
    }

    private static @Nullable Winograd choose(Nest nest) {
        List<Formula> extents = Axis.extents(nest.outputs());
        long weights = extents.removeLast().constant()
                * nest.reduced().getLast().extent().constant();
        Formula width = extents.removeLast();
        Formula height = extents.removeLast();
        for (Winograd method : List.of(Winograd.FOUR, Winograd.TWO)) {
            Formula squares = width.dividedUp(method.outputs).times(height.dividedUp(method.outputs));
            boolean filled = !isWithin(width, 0, method.outputs - 1) && !isWithin(height, 0, method.outputs - 1);
            boolean enough = squares.isConstant()
                    ? squares.constant() >= FEWEST_SQUARES
                    : method == Winograd.TWO || weights <= MOST_WEIGHTS_FOR_FOUR;
            if (filled && enough) {
                return method;
            }
        }
        return null;
    }

    private long panelElements() {
        return depth * shape.columns();
    }

    /** For each panel of filters and each point, a matrix of channels by filters. */
    private List<Plan.Packing> packing() {
        Loops packer = loops.sibling();
        Formula width = Formula.of(shape.columns());
        Formula panels = column.extent().dividedUp(width);
        Formula elements = panels.times(points * panelElements());
        Expr right = Product.rightOf(nest);
        List<Expr> factors = new ArrayList<>();
        List<List<Expr>> byRow = listOf(3, y -> method.weights(listOf(3, x -> tap(right, y, x))));
        for (int x = 0; x < method.points; x++) {
            int at = x;
            factors.addAll(method.weights(listOf(3, y -> byRow.get(y).get(at))));
        }
        packer.forEachTile(List.of(), List.of(panels), tile -> {
            Range columns = packer.named(column.block(tile.getFirst().times(width), width));
            Formula origin = tile.getFirst().times(points * panelElements());
            Axis element = packer.newAxis(Formula.of(points * panelElements()));
            Access all = new Access(FLOAT32, packer.packedBuffer(), origin.plus(element.position()));
            packer.ifLess(
                    columns.count(),
                    width,
                    () -> NestLoops.emit(
                            packer,
                            new Nest(List.of(), null, Expr.number(FLOAT32, 0), all, null),
                            List.of(element.whole())));
            Formula place = origin.plus(channel.position().times(width))
                    .plus(column.position().minus(columns.begin()));
            // The factors were made a column of points at a time.
            IntFunction<Access> target = factor -> new Access(
                    FLOAT32,
                    packer.packedBuffer(),
                    place.plus((factor % method.points * method.points + factor / method.points) * panelElements()));
            packer.forEach(channel.whole(), 1, () -> emitTogether(packer, columns, factors, target));
        });
        return PanelTemplate.packing(
                packer.finish("pack", elements, List.of()),
                new TensorType(FLOAT32, List.of(elements)),
                right,
                List.of(method, nest.reduced(), column, shape.columns()));
    }

    private Expr tap(Expr side, long y, long x) {
        return Expressions.withIndex(
                Expressions.withIndex(side, nest.reduced().get(0).index(), Formula.of(y)),
                nest.reduced().get(1).index(),
                Formula.of(x));
    }

    private void emitTiles() {
        List<Axis> grid =
                new ArrayList<>(nest.outputs().subList(0, nest.outputs().size() - 3));
        grid.add(loops.newAxis(down.extent().dividedUp(method.outputs)));
        grid.add(loops.newAxis(across.extent().dividedUp(method.outputs)));
        long strip = Math.max(1, loops.choose(Parameter.COLUMNS, column.extent(), STRIP_COLUMNS) / shape.columns())
                * shape.columns();
        long dataStride = points * depth + SKEW;
        long sumsStride = points * shape.columns() + SKEW;
        long squareBytes = (dataStride + sumsStride) * Float.BYTES;
        // Weights that fit stay in L2 from tile to tile. Others come from further away, once for each block.
        long room = CACHED_BYTES - points * depth * column.extent().constant() * Float.BYTES;
        boolean cached = room >= FEWEST_SQUARES * squareBytes / 2;
        long wanted = cached ? FEWEST_SQUARES : Math.max(CACHED_BYTES / squareBytes, 3 * FEWEST_SQUARES / 2);
        wanted = loops.choose(Parameter.ROWS, Nest.points(grid).min(Formula.of(16 * FEWEST_SQUARES)), wanted);
        RowBlocks blocks = new RowBlocks(loops.newAxis(Nest.points(grid)), wanted, shape.rows());
        Formula data = loops.scratch(FLOAT32, Formula.of(blocks.longest() * dataStride));
        Formula sums = loops.scratch(FLOAT32, Formula.of(blocks.longest() * sumsStride));
        loops.forEachTile(List.of(), List.of(column.extent().dividedUp(strip), blocks.count()), tile -> {
            Range squares = blocks.range(loops, tile.getLast());
            Range columns = loops.named(column.block(tile.getFirst().times(strip), Formula.of(strip)));
            forEachSquare(grid, squares, (number, y, x) -> transformData(y, x, data.plus(number.times(dataStride))));
            loops.forEachBlock(columns, shape.columns(), panel -> {
                multiply(squares, panel, data, dataStride, sums, sumsStride, cached);
                forEachSquare(
                        grid, squares, (number, y, x) -> finish(y, x, panel, sums.plus(number.times(sumsStride))));
            });
        });
    }

    private interface SquareBody {
        /** Given the square's place in its block and the position of its first output. */
        void emit(Formula number, Formula y, Formula x);
    }

    private void forEachSquare(List<Axis> grid, Range squares, SquareBody body) {
        loops.forEachLine(
                grid,
                squares,
                (start, line) -> loops.forEach(
                        line,
                        1,
                        () -> body.emit(
                                loops.named(
                                        start.plus(grid.getLast().position()).minus(squares.begin())),
                                grid.get(grid.size() - 2).position().times(method.outputs),
                                grid.getLast().position().times(method.outputs))));
    }

    /** Down the columns of the square's inputs, and then along the rows in place. */
    private void transformData(Formula y, Formula x, Formula start) {
        Padding padding = Padding.of(tap(Product.leftOf(nest), 0, 0));
        List<Formula> margins = new ArrayList<>(padding.margins());
        for (Axis axis : List.of(down, across)) {
            // The last square may reach beyond the last window.
            Formula margin = axis.extent().plus(1).minus(axis.position());
            if (margins.stream().noneMatch(other -> Bounds.isAtMost(other, margin))) {
                margins.add(margin);
            }
        }
        Padding whole = new Padding(margins, padding.inside(), padding.outside());
        Axis line = loops.newAxis(Formula.of(method.points));
        IntFunction<Access> vertical = row -> point(start, depth, channel.position(), Formula.of(row), line.position());
        Range rows = down.part(y, line.extent());
        Range inside = whole.clip(loops, across.part(x, line.extent()), List.of(rows));
        Range middle = loops.named(line.part(inside.begin().minus(x), inside.count()));
        BiConsumer<Range, Expr> columns = (part, element) -> {
            Expr atColumn = Expressions.withIndex(element, across.index(), x.plus(line.position()));
            List<Expr> values = method.data(
                    listOf(method.points, row -> Expressions.withIndex(atColumn, down.index(), y.plus(row))));
            loops.forEach(part, 1, () -> emitTogether(loops, channel.whole(), values, vertical));
        };
        columns.accept(middle, whole.inside());
        loops.forEachSide(line.whole(), middle, side -> columns.accept(side, whole.guarded()));
        IntFunction<Access> horizontal = at -> point(start, depth, channel.position(), line.position(), Formula.of(at));
        List<Expr> values =
                method.data(listOf(method.points, at -> horizontal.apply(at).read()));
        loops.forEach(line.whole(), 1, () -> emitTogether(loops, channel.whole(), values, horizontal));
    }

    /** An element of a square in scratch memory, which has {@code length} of them at each point. */
    private Access point(Formula start, long length, Formula element, Formula y, Formula x) {
        return new Access(
                FLOAT32,
                Pointer.SCRATCH,
                start.plus(y.times(method.points).plus(x).times(length)).plus(element));
    }

    private void multiply(
            Range squares, Range panel, Formula data, long dataStride, Formula sums, long sumsStride, boolean cached) {
        Axis point = loops.newAxis(Formula.of(points));
        Formula weights =
                panel.begin().times(points * depth).plus(point.position().times(panelElements()));
        Formula stride = cached ? Formula.ZERO : Product.aheadStride(loops, FLOAT32, shape, squares);
        loops.forEach(
                point.whole(),
                1,
                () -> loops.forEachBlock(squares, shape.rows(), rows -> {
                    Formula done = loops.named(rows.begin().minus(squares.begin()));
                    Formula fetched = loops.named(done.dividedBy(shape.rows()))
                            .times(depth)
                            .times(stride);
                    Formula left = data.plus(done.times(dataStride))
                            .plus(point.position().times(depth));
                    Formula result = sums.plus(done.times(sumsStride))
                            .plus(point.position().times(shape.columns()));
                    loops.builder.add(new Statement.TileProduct(
                            Operator.MULTIPLY,
                            shape,
                            loops.value(rows.count()),
                            loops.value(channel.extent()),
                            loops.pointer(FLOAT32, Pointer.SCRATCH, left),
                            loops.value(Formula.of(dataStride)),
                            loops.value(Formula.ONE),
                            loops.pointer(FLOAT32, loops.packedBuffer(), weights),
                            loops.pointer(FLOAT32, Pointer.SCRATCH, result),
                            loops.value(Formula.of(sumsStride)),
                            loops.less(Formula.ZERO, Formula.ZERO),
                            loops.pointer(
                                    FLOAT32,
                                    loops.packedBuffer(),
                                    weights.plus(panelElements()).plus(fetched)),
                            loops.value(stride)));
                }));
    }

    /** Transforms a square's sums in place, and applies the epilogue to those that are inside the image. */
    private void finish(Formula y, Formula x, Range panel, Formula start) {
        Axis lane = loops.newAxis(Formula.of(shape.columns()));
        for (boolean vertical : new boolean[] {true, false}) {
            Axis line = loops.newAxis(Formula.of(vertical ? method.points : method.outputs));
            IntFunction<Access> place = at -> vertical
                    ? point(start, shape.columns(), lane.position(), Formula.of(at), line.position())
                    : point(start, shape.columns(), lane.position(), line.position(), Formula.of(at));
            List<Expr> values =
                    method.results(listOf(method.points, at -> place.apply(at).read()));
            loops.forEach(line.whole(), 1, () -> emitTogether(loops, lane.whole(), values, place));
        }
        Formula side = Formula.of(method.outputs);
        Access total = point(
                start,
                shape.columns(),
                column.position().minus(panel.begin()),
                down.position().minus(y),
                across.position().minus(x));
        NestLoops.emit(
                loops,
                nest.epilogueOf(total),
                List.of(loops.named(down.block(y, side)), loops.named(across.block(x, side)), panel));
    }

    /** One loop that stores several values, which share their parts. It reads all before it writes any. */
    private static void emitTogether(Loops loops, Range range, List<Expr> values, IntFunction<Access> targets) {
        Dependence all = new Dependence(values.stream().reduce(Expr::plus).orElseThrow());
        int lanes = all.lanes(range.index(), all.widestBytes(range.index()), loops.machine);
        loops.unlessEmpty(
                List.of(range),
                () -> Pass.forEach(loops, range, lanes, 1, pass -> {
                    Evaluator evaluator = new Evaluator(loops, pass, all, null);
                    List<Value> vectors = values.stream()
                            .map(value -> evaluator.vectors(value).getFirst())
                            .toList();
                    for (int position = 0; position < vectors.size(); position++) {
                        Access target = targets.apply(position);
                        loops.builder.add(new Statement.Store(
                                loops.address(FLOAT32, target.buffer(), target.offset(), null),
                                vectors.get(position),
                                pass.tail()));
                    }
                }));
    }

    private static <T> List<T> listOf(int count, IntFunction<T> element) {
        return IntStream.range(0, count).mapToObj(element).toList();
    }
}
