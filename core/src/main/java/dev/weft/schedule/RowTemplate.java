package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * The schedule of maps, reductions and chains. A tile is one point of the outer axes and a block of the next, the row
 * axis. Every nest runs over that block in turn, and local tensors have room for just that block.
 *
 * <p>If the chain holds contractions, a tile is longer: it packs their right sides once, then takes its rows through all
 * the nests a register tile at a time. So attention needs memory linear in the length. When there are very few rows, as
 * in a step of decoding, nothing is packed and the products are plain loops.
 */
final class RowTemplate {
    /** A tile of about this many elements in each nest stays in L1 and makes the cost of starting it small. */
    private static final long TILE_ELEMENTS = 2048;

    /** Blocks of a vectorised axis are whole unrolled passes. */
    private static final long VECTOR_BLOCK = 64;

    /** Packing the keys and values of attention then takes under 2% of a tile. */
    private static final long ROWS_WITH_PRODUCTS = 264;

    /** Packing a key and a value costs about as much as using them unpacked for three rows. */
    private static final long FEWEST_ROWS_TO_PACK = 4;
    /** What one core moves to or from memory in a cycle. */
    private static final long BYTES_PER_CYCLE = 4;
    /** A multiple of the rows of most register tiles. */
    private static final long PRODUCT_STEP = 12;

    /** Little is wasted on short sequences, and it still runs at the FMA limit. */
    private static final long SYMBOLIC_PANEL_COLUMNS = 32;

    private final Loops loops;
    private final List<Nest> nests;
    private final Routine routine;
    private final int sharedCount;
    private final List<Axis> outer;
    private final Axis row;

    private RowTemplate(Loops loops, List<Nest> nests, Routine routine, int sharedCount) {
        this.loops = loops;
        this.nests = nests;
        this.routine = routine;
        this.sharedCount = sharedCount;
        List<Axis> shared = nests.getFirst().outputs().subList(0, sharedCount);
        this.outer = shared.isEmpty() ? shared : shared.subList(0, sharedCount - 1);
        this.row = shared.isEmpty() ? new Axis(-1, Formula.ONE) : shared.getLast();
    }

    static Plan schedule(Loops loops, List<Nest> nests, Routine routine) {
        int sharedCount = 0;
        for (Axis axis : nests.getFirst().outputs()) {
            sharedCount += axis.index() < routine.rowAxes().getFirst().size() ? 1 : 0;
        }
        RowTemplate template =
                new RowTemplate(loops, nests, routine, nests.size() == 1 ? splitOfLone(nests.getFirst()) : sharedCount);
        Formula cycles = Formula.ZERO;
        boolean products = false;
        for (Nest nest : nests) {
            cycles = cycles.plus(nest.cycles());
            products |= nest.isProduct() && usesPanels(loops, nest);
            if (nest.isProduct()) {
                // With few rows the time goes into fetching the right side.
                Formula columns = nest.outputs().getLast().extent();
                Formula right = Nest.points(template.outer).times(columns).times(Nest.points(nest.reduced()));
                cycles = cycles.plus(right.dividedBy(4));
            }
            if (routine.slots().get(nest.store().buffer()).role() == Routine.Role.OUTPUT) {
                cycles = cycles.plus(Nest.points(nest.outputs())
                        .times(nest.store().type().bytes())
                        .dividedBy(BYTES_PER_CYCLE));
            }
        }
        if (products) {
            template.emitWithProducts();
        } else {
            template.emitPlain();
        }
        return loops.finish(routine.kind(), cycles, List.of());
    }

    /** Only a product of floats can do without. */
    static boolean usesPanels(Loops loops, Nest product) {
        return !Product.rightOf(product).type().isFloat() || loops.allows(Parameter.PANELS);
    }

    /** How many of a lone nest's axes the tiles cut: all but the inner ones that together are known to be small. */
    private static int splitOfLone(Nest nest) {
        List<Axis> axes = nest.outputs();
        int count = axes.size();
        while (count > 1) {
            Formula inside = Nest.points(axes.subList(count - 1, axes.size()));
            if (!inside.isConstant() || inside.constant() > TILE_ELEMENTS) {
                break;
            }
            count--;
        }
        // A transposition needs the axis that it reads along inside the tile too.
        Access source = Access.of(nest.result());
        source = source != null
                ? source
                : Transposition.source(nest, axes.stream().map(Axis::index).toList());
        for (int position = 0; source != null && position < count; position++) {
            if (source.isContiguousAlong(axes.get(position).index())) {
                return position + 1;
            }
        }
        return count;
    }

    private List<Axis> ownAxes(Nest nest) {
        return nest.outputs().subList(sharedCount, nest.outputs().size());
    }

    private void emitPlain() {
        Formula perRow = Formula.ONE;
        long multiple = 1;
        for (Nest nest : nests) {
            perRow = perRow.max(Nest.points(ownAxes(nest)).times(Nest.points(nest.reduced())));
            multiple = Math.max(multiple, rowMultiple(nest));
        }
        long chosen = loops.choose(Parameter.ROWS, row.extent(), 0);
        Formula size = chosen > 0
                ? Formula.of(chosen)
                : Formula.of(TILE_ELEMENTS / multiple)
                        .dividedBy(perRow)
                        .max(Formula.ONE)
                        .times(multiple);
        loops.forEachTile(outer, List.of(row.extent().dividedUp(size)), tile -> {
            Formula step = loops.named(size);
            Range rows = loops.named(row.block(tile.getFirst().times(step), step));
            for (Nest nest : withLocals(rows, size)) {
                NestLoops.emit(loops, nest, box(nest, rows));
            }
        });
    }

    /** Blocks are whole vectors if the nest runs along the row axis. */
    private long rowMultiple(Nest nest) {
        Expr body = nest.reduction() == null ? nest.result() : nest.reduction().term();
        for (Access access : new Dependence(body).accesses()) {
            boolean local = routine.slots().get(access.buffer()).role() == Routine.Role.LOCAL;
            if (!local && access.isContiguousAlong(row.index())) {
                return ownAxes(nest).isEmpty() ? VECTOR_BLOCK : VECTOR_BLOCK / 4;
            }
        }
        return 1;
    }

    private List<Range> box(Nest nest, Range rows) {
        List<Range> box = new ArrayList<>(List.of(rows));
        for (Axis axis : ownAxes(nest)) {
            box.add(axis.whole());
        }
        return box;
    }

    private void emitWithProducts() {
        long wanted = loops.choose(Parameter.ROWS, row.extent(), ROWS_WITH_PRODUCTS);
        RowBlocks blocks = new RowBlocks(row, wanted, PRODUCT_STEP);
        loops.forEachTile(outer, List.of(blocks.count()), tile -> {
            List<Formula> packed = new ArrayList<>();
            for (Nest nest : nests) {
                packed.add(nest.isProduct() ? packWhole(nest) : Formula.ZERO);
            }
            loops.forEachBlock(blocks.range(loops, tile.getFirst()), PRODUCT_STEP, rows -> {
                List<Nest> local = withLocals(rows, Formula.of(PRODUCT_STEP));
                for (int position = 0; position < local.size(); position++) {
                    Nest nest = local.get(position);
                    if (nest.isProduct()) {
                        Formula panels = packed.get(position);
                        loops.ifLess(
                                row.extent(), fewestToPack(nest), () -> NestLoops.emit(loops, nest, box(nest, rows)));
                        ifWorthPacking(nest, () -> multiplyWhole(product(nest), rows, panels));
                    } else {
                        NestLoops.emit(loops, nest, box(nest, rows));
                    }
                }
            });
        });
    }

    private Product product(Nest nest) {
        Formula columns = nest.outputs().getLast().extent();
        return new Product(loops, nest, row, columns.isConstant() ? columns.constant() : SYMBOLIC_PANEL_COLUMNS);
    }

    /** A right side that lies along the columns or the depth serves a few rows as it is. */
    private static Formula fewestToPack(Nest nest) {
        Access right = Access.of(Product.rightOf(nest));
        boolean usable = right != null
                && right.type().isFloat()
                && (right.isContiguousAlong(nest.outputs().getLast().index())
                        || right.isContiguousAlong(nest.reduced().getLast().index()));
        return Formula.of(usable ? FEWEST_ROWS_TO_PACK : 0);
    }

    private void ifWorthPacking(Nest nest, Runnable body) {
        loops.ifLess(fewestToPack(nest), row.extent().plus(1), body);
    }

    private Formula packWhole(Nest nest) {
        Product product = product(nest);
        Formula panel = product.panelElements(product.outerDepth.extent());
        Formula start = loops.scratch(product.type, panel.times(product.panelCount()));
        ifWorthPacking(
                nest,
                () -> forEachPanel(
                        product,
                        columns -> product.pack(
                                product.outerDepth.whole(),
                                columns,
                                Pointer.SCRATCH,
                                panelOffset(product, start, columns))));
        return start;
    }

    private void multiplyWhole(Product product, Range rows, Formula packed) {
        Formula sums = loops.scratch(product.type, Formula.of((long) product.shape.rows() * product.shape.columns()));
        Range depth = product.outerDepth.whole();
        forEachPanel(
                product,
                columns -> loops.forEachBlock(rows, product.shape.rows(), tile -> {
                    product.multiply(
                            tile,
                            depth,
                            depth.count(),
                            Pointer.SCRATCH,
                            panelOffset(product, packed, columns),
                            sums,
                            null);
                    product.finish(tile, columns, sums);
                }));
    }

    private void forEachPanel(Product product, Consumer<Range> body) {
        loops.forEachBlock(product.column.whole(), product.shape.columns(), body);
    }

    private static Formula panelOffset(Product product, Formula start, Range columns) {
        return start.plus(columns.begin().times(product.depth(product.outerDepth.extent())));
    }

    /** The nests with their local tensors in scratch memory, which holds only these rows. */
    private List<Nest> withLocals(Range rows, Formula mostRows) {
        Map<Integer, Formula> starts = new HashMap<>();
        List<Nest> moved = new ArrayList<>();
        for (Nest nest : nests) {
            Access store = nest.store();
            if (routine.slots().get(store.buffer()).role() == Routine.Role.LOCAL) {
                Formula stride = Objects.requireNonNull(store.offset().stride(row.index()));
                Formula start = loops.scratch(store.type(), stride.times(mostRows));
                starts.put(store.buffer(), start.minus(rows.begin().times(stride)));
            }
            moved.add(starts.isEmpty() ? nest : nest.rewrite(part -> relocate(part, starts)));
        }
        return moved;
    }

    private Expr relocate(Expr part, Map<Integer, Formula> starts) {
        Access access = Access.of(part);
        Formula start = access == null ? null : starts.get(access.buffer());
        if (access == null || start == null) {
            return part;
        }
        Formula offset = access.offset();
        for (Axis axis : outer) {
            offset = offset.minus(axis.position().times(layoutStride(access.buffer(), axis)));
        }
        return new Access(access.type(), Pointer.SCRATCH, offset.plus(start), access.gathered(), access.guarded())
                .read();
    }

    /** From the store, since a read may use a shared index in its other subscripts too. */
    private Formula layoutStride(int buffer, Axis axis) {
        for (Nest nest : nests) {
            if (nest.store().buffer() == buffer) {
                return Objects.requireNonNull(nest.store().offset().stride(axis.index()));
            }
        }
        throw new IllegalStateException("nothing writes slot " + buffer);
    }
}
