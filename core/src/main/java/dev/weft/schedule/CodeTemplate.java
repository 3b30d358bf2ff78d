package dev.weft.schedule;

import static dev.weft.schedule.CodePanels.GROUP;
import static dev.weft.schedule.CodePanels.WITHIN;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a lone contraction with quantised weights, which stay {@link CodePanels}. A tile is a block of rows by
 * one panel, and chooses by its number of rows. A few take the codes straight from registers, and apply scale and zero
 * once for each group. More share a block of floats that is decoded into cache for the ordinary tile product.
 */
final class CodeTemplate {
    /** A pair of rows costs four operations for a vector of codes. Decoding it costs six, and then one for each row. */
    private static final int FEW_ROWS = 4;
    /** Four sums in flight hide the latency of their multiply-adds, as each waits for two other operations. */
    private static final int PANEL_VECTORS = 4;
    /** Decoding then takes about 2% of a tile, and its sums stay in L2. */
    private static final long MANY_ROWS = 264;

    /** As in {@link PanelTemplate}. */
    private static final long DEPTH_BLOCK = 384;

    private final Loops loops;
    private final KernelBuilder builder;
    private final Nest nest;
    private final Product product;
    private final TileShape shape;
    private final CodePanels panels;
    private final RowBlocks blocks;
    /** For each of the panel's tiles of columns in turn, all rows of a block. */
    private final Formula sums;

    private CodeTemplate(Loops loops, Nest nest, Product product, CodePanels panels) {
        this.loops = loops;
        this.builder = loops.builder;
        this.nest = nest;
        this.product = product;
        this.shape = product.shape;
        this.panels = panels;
        this.blocks =
                new RowBlocks(product.row, loops.choose(Parameter.ROWS, product.row.extent(), MANY_ROWS), shape.rows());
        this.sums = loops.scratch(FLOAT32, Formula.of(blocks.longest() * panels.width()));
    }

    /** Null, with nothing emitted, if the product's right side is not made of codes. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Routine routine) {
        if (CodePanels.of(nest, routine, 1) == null) {
            return null;
        }
        List<Axis> batch = new ArrayList<>(nest.outputs());
        long columns = batch.removeLast().extent().constant();
        Axis row = new Axis(-1, Formula.ONE);
        for (Axis axis : batch) {
            row = length(axis) >= length(row) ? axis : row;
        }
        batch.remove(row);
        Product product = new Product(loops, nest, row, columns);
        int tiles = Math.clamp(
                Math.ceilDiv(columns, product.shape.columns()),
                1,
                Math.max(1, PANEL_VECTORS / product.shape.vectors()));
        CodePanels panels = Objects.requireNonNull(CodePanels.of(nest, routine, tiles * product.shape.columns()));
        CodeTemplate template = new CodeTemplate(loops, nest, product, panels);
        loops.forEachTile(
                batch,
                List.of(template.blocks.count(), panels.panelCount()),
                tile -> template.emitTile(template.blocks.range(loops, tile.getFirst()), tile.getLast()));
        // Fetching a word takes about a cycle.
        return loops.finish(
                routine.kind(), nest.cycles().plus(panels.elements()), panels.packing(loops.sibling(), product.right));
    }

    private static long length(Axis axis) {
        return axis.extent().isConstant() ? axis.extent().constant() : Long.MAX_VALUE;
    }

    private void emitTile(Range rows, Formula panel) {
        CodeStream stream = new CodeStream(loops, panels, shape.lanes(), panel);
        int few = stream.unrolls() ? FEW_ROWS : 2;
        loops.ifLess(rows.count(), Formula.of(few + 1L), () -> multiplyFew(rows, few, panel, stream));
        loops.ifLess(Formula.of(few), rows.count(), () -> multiplyMany(rows, stream));
        Range strip = panels.columnsOf(loops, panel);
        loops.forEachBlock(
                strip,
                shape.columns(),
                columns -> product.finish(
                        rows,
                        columns,
                        sums.plus(columns.begin().minus(strip.begin()).times(blocks.longest()))));
    }

    /** Where a vector of a panel's row lies among tiles of columns that each have so many rows. */
    private Formula inTiles(Formula row, int vector, long rowsPerTile) {
        return row.plus(vector / shape.vectors() * rowsPerTile)
                .times(shape.columns())
                .plus((long) vector % shape.vectors() * shape.lanes());
    }

    private void multiplyMany(Range rows, CodeStream stream) {
        long groupsPerBlock = Math.ceilDiv(
                panels.groupCount(), Math.ceilDiv(panels.groupCount(), Math.max(1, DEPTH_BLOCK / panels.groupSize())));
        long longest = groupsPerBlock * panels.groupSize();
        // A group's padding is overwritten by the next group, or lies after the last.
        long room = longest + panels.paddedGroup() - panels.groupSize();
        Formula decoded = loops.scratch(FLOAT32, Formula.of(room * panels.width()));
        loops.forEachBlock(allGroups(), groupsPerBlock, groups -> {
            Formula group = Formula.index(GROUP);
            loops.forEach(groups, 1, () -> {
                List<Value> scales = stream.scales(group);
                List<Value> offsets = stream.offsets(group);
                stream.forEachWord(
                        group,
                        false,
                        word -> word.forEach((position, codes) -> {
                            Formula k = group.minus(groups.begin())
                                    .times(panels.groupSize())
                                    .plus(position);
                            for (int vector = 0; vector < stream.vectors; vector++) {
                                Value centred = builder.compute(Operator.ADD, codes.apply(vector), offsets.get(vector));
                                store(
                                        decoded.plus(inTiles(k, vector, room)),
                                        builder.compute(Operator.MULTIPLY, centred, scales.get(vector)));
                            }
                        }));
            });
            Range block =
                    loops.named(panels.depth().block(groups.begin().times(panels.groupSize()), Formula.of(longest)));
            Range across = new Range(-1, Formula.ZERO, Formula.of(panels.width()));
            loops.forEachBlock(
                    rows,
                    shape.rows(),
                    nominal -> loops.forEachBlock(across, shape.columns(), columns -> {
                        Range tile = product.evened(nominal, rows);
                        Formula tileSums = sums.plus(columns.begin().times(blocks.longest()))
                                .plus(tile.begin().minus(rows.begin()).times(shape.columns()));
                        Formula floats = decoded.plus(columns.begin().times(room));
                        product.multiply(tile, block, Formula.of(longest), Pointer.SCRATCH, floats, tileSums, null);
                    }));
        });
    }

    private Range allGroups() {
        return new Range(GROUP, Formula.ZERO, Formula.of(panels.groupCount()));
    }

    private void multiplyFew(Range rows, int most, Formula panel, CodeStream stream) {
        long length = panels.groupCount() * panels.paddedGroup();
        Formula factors = loops.scratch(FLOAT32, Formula.of(most * length));
        Formula totals = loops.scratch(FLOAT32, Formula.of(most * panels.groupCount()));
        loops.unlessContinuing(panel, () -> prepareLeft(rows, factors, totals, stream.unrolls()));
        Range all = new Range(rows.index(), Formula.ZERO, rows.count());
        Formula row = Formula.index(rows.index());
        // Beyond one row the JIT would box the sums.
        int together = stream.unrolls() ? 2 : 1;
        loops.forEach(all.wholeSteps(together), together, () -> multiplyRows(row, together, factors, totals, stream));
        loops.forEach(all.remainder(together), 1, () -> multiplyRows(row, 1, factors, totals, stream));
    }

    /** Lays the rows out as the codes are, undoes the place of each code in its word, and sums each group. */
    private void prepareLeft(Range rows, Formula factors, Formula totals, boolean inPlace) {
        Formula within = Formula.index(WITHIN);
        Formula group = product.row
                .position()
                .minus(rows.begin())
                .times(panels.groupCount())
                .plus(Formula.index(GROUP));
        Access factor = new Access(
                FLOAT32,
                Pointer.SCRATCH,
                factors.plus(group.times(panels.paddedGroup())).plus(within));
        Axis padded = new Axis(WITHIN, Formula.of(panels.paddedGroup()));
        List<Range> box = List.of(rows, allGroups(), padded.whole());
        Expr left = panels.at(
                Product.leftOf(nest),
                Formula.index(GROUP).times(panels.groupSize()).plus(within));
        if (panels.isPadded()) {
            Formula size = Formula.of(panels.groupSize());
            Formula whole = panels.depth().extent().dividedBy(size);
            map(Expr.number(FLOAT32, 0), factor, box);
            map(left, factor, List.of(rows, new Range(GROUP, Formula.ZERO, whole), padded.part(Formula.ZERO, size)));
            Range rest = padded.part(Formula.ZERO, panels.depth().extent().modulo(size));
            map(left, factor, List.of(rows, new Range(GROUP, whole, Formula.ONE), rest));
            left = factor.read();
        }
        Nest.Reduction sum = new Nest.Reduction(List.of(padded), Reducer.SUM, left, false);
        Expr total = new Expr.Read(FLOAT32, Stage.TOTAL, List.of());
        Access target = new Access(FLOAT32, Pointer.SCRATCH, totals.plus(group));
        NestLoops.emit(loops, new Nest(List.of(), sum, total, target, nest.division()), box.subList(0, 2));
        map(inPlace ? left.times(placeFactor(within)) : left, factor, box);
    }

    /** The reciprocal of what {@link CodeStream#forEachWord} leaves on the code at this position. */
    private Expr placeFactor(Formula position) {
        Expr highest = Expr.integer(INT32, panels.codesPerWord() - 1L);
        Expr field = Expr.apply(Operator.AND, Expr.of(INT32, position), highest);
        Expr exponentStep = Expr.integer(INT32, (long) panels.codes().bits() << (Float.PRECISION - 1));
        Expr one = Expr.number(FLOAT32, 1);
        Expr power = one.reinterpret(INT32).minus(field.times(exponentStep)).reinterpret(FLOAT32);
        return Expr.select(field.lessThan(highest), power, one);
    }

    private void map(Expr value, Access target, List<Range> box) {
        NestLoops.emit(loops, new Nest(List.of(), null, value, target, nest.division()), box);
    }

    /** A group adds {@code (sum of code * left + offset * sum of left) * scale}. */
    private void multiplyRows(Formula first, int count, Formula factors, Formula totals, CodeStream stream) {
        builder.fence();
        List<Value> results = new ArrayList<>();
        while (results.size() < count * stream.vectors) {
            results.add(builder.variable(builder.constant(FLOAT32, shape.lanes(), 0)));
        }
        loops.forEach(allGroups(), 1, () -> {
            Formula group = Formula.index(GROUP);
            Formula place = first.times(panels.groupCount()).plus(group);
            List<Value> partial = new ArrayList<>();
            List<Value> offsets = stream.offsets(group);
            for (int row = 0; row < count; row++) {
                Value total = spread(totals.plus(place.plus(row * panels.groupCount())));
                for (Value offset : offsets) {
                    partial.add(builder.variable(builder.compute(Operator.MULTIPLY, offset, total)));
                }
            }
            stream.forEachWord(group, true, word -> {
                // The sums of one row are too few to hide their latency, unless each word starts its own.
                boolean apart = count == 1 && stream.unrolls();
                List<Value> running = new ArrayList<>(apart ? List.of() : partial);
                word.forEach((position, codes) -> {
                    List<Value> lefts = new ArrayList<>();
                    for (int row = 0; row < count; row++) {
                        Formula start = place.plus(row * panels.groupCount()).times(panels.paddedGroup());
                        lefts.add(spread(factors.plus(start).plus(position)));
                    }
                    for (int vector = 0; vector < stream.vectors; vector++) {
                        Value code = codes.apply(vector);
                        if (running.size() == vector) {
                            running.add(builder.compute(Operator.MULTIPLY, code, lefts.getFirst()));
                        } else if (apart) {
                            running.set(
                                    vector, builder.compute(Operator.FMA, code, lefts.getFirst(), running.get(vector)));
                        }
                        for (int row = 0; !apart && row < count; row++) {
                            accumulate(partial.get(row * stream.vectors + vector), code, lefts.get(row));
                        }
                    }
                });
                for (int vector = 0; apart && vector < stream.vectors; vector++) {
                    Value sum = partial.get(vector);
                    builder.add(new Statement.Assign(sum, builder.compute(Operator.ADD, sum, running.get(vector))));
                }
            });
            List<Value> scales = stream.scales(group);
            for (int sum = 0; sum < results.size(); sum++) {
                accumulate(results.get(sum), partial.get(sum), scales.get(sum % stream.vectors));
            }
        });
        for (int sum = 0; sum < results.size(); sum++) {
            Formula row = first.plus(sum / stream.vectors);
            store(sums.plus(inTiles(row, sum % stream.vectors, blocks.longest())), results.get(sum));
        }
    }

    private void accumulate(Value sum, Value left, Value right) {
        Value next = loops.machine.callsJava()
                ? builder.compute(Operator.ADD, sum, builder.compute(Operator.MULTIPLY, left, right))
                : builder.compute(Operator.FMA, left, right, sum);
        builder.add(new Statement.Assign(sum, next));
    }

    private Value spread(Formula offset) {
        return builder.widen(
                builder.load(loops.address(FLOAT32, Pointer.SCRATCH, offset, null), 1, null, null), shape.lanes());
    }

    private void store(Formula offset, Value value) {
        builder.add(new Statement.Store(loops.address(FLOAT32, Pointer.SCRATCH, offset, null), value, null));
    }
}
