package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The schedule of a chain that holds contractions. A tile packs their right sides once, then takes its rows through all
 * the nests a register tile at a time. So attention needs memory linear in the length. When there are very few rows, as
 * in a step of decoding, nothing is packed and the products are plain loops.
 */
final class ProductChain {
    /** Packing the keys and values of attention then takes under 2% of a tile. */
    private static final long TILE_ROWS = 264;

    private static final long FEWEST_TILE_ROWS = 48;

    /** Packing a key and a value costs about as much as using them unpacked for three rows. */
    private static final long FEWEST_ROWS_TO_PACK = 4;

    /** A multiple of the rows of most register tiles. */
    private static final long STEP = 12;

    /** Little is wasted on short sequences, it still runs at the FMA limit, and local rows are padded for it. */
    private static final long WIDE_PANEL_COLUMNS = 32;

    /** Such a block of a panel stays in L1 for all the rows of a step, and that of the rows for all the panels. */
    private static final long DEPTH_BLOCK = 192;

    private final Loops loops;
    private final List<Nest> nests;
    private final Routine routine;
    private final Locals locals;
    private final Axis row;

    ProductChain(Loops loops, List<Nest> nests, Routine routine, Locals locals, Axis row) {
        this.loops = loops;
        this.nests = nests;
        this.routine = routine;
        this.locals = locals;
        this.row = row;
    }

    void emit(List<Axis> outer) {
        RowBlocks blocks = new RowBlocks(row, loops.choose(Parameter.ROWS, row.extent(), tileRows(outer)), STEP);
        loops.forEachTile(outer, List.of(blocks.count()), tile -> {
            List<Formula> packed = new ArrayList<>();
            Formula continues = loops.continues(tile.getFirst());
            for (int position = 0; position < nests.size(); position++) {
                packed.add(nests.get(position).isProduct() ? pack(position, continues) : Formula.ZERO);
            }
            loops.forEachBlock(blocks.range(loops, tile.getFirst()), STEP, rows -> emitStep(rows, packed));
        });
    }

    /** Fewer than usual if some thread would otherwise have no tile. */
    private long tileRows(List<Axis> outer) {
        Formula matrices = Nest.points(outer);
        if (!matrices.isConstant() || !row.extent().isConstant() || matrices.is(0)) {
            return TILE_ROWS;
        }
        long shares = Math.ceilDiv(loops.threads(), matrices.constant());
        return Math.clamp(Math.ceilDiv(row.extent().constant(), shares), FEWEST_TILE_ROWS, TILE_ROWS);
    }

    private void emitStep(Range rows, List<Formula> packed) {
        List<Nest> placed = locals.place(loops, rows, Formula.of(STEP));
        for (int position = 0; position < placed.size(); position++) {
            if (placed.get(position).isProduct()) {
                placed = VisibleKeys.narrow(loops, routine, placed, position, rows);
            }
            Nest nest = placed.get(position);
            if (nest.isProduct()) {
                boolean inPlace = sumsInPlace(position);
                emitProduct(position, inPlace ? nest.bare() : nest, rows, packed.get(position));
                if (!inPlace) {
                    continue;
                }
                nest = nest.epilogueOf(nest.store()).withAxes(nest.outputs(), List.of());
            }
            if (nest.reduction() == null && locals.isReducedByNext(position)) {
                locals.emitTogether(loops, nest, placed.get(++position), rows);
            } else {
                NestLoops.emit(loops, nest, locals.box(nest, rows));
            }
        }
    }

    private void emitProduct(int position, Nest nest, Range rows, Formula packed) {
        loops.ifLess(row.extent(), fewestToPack(position), () -> NestLoops.emit(loops, nest, locals.box(nest, rows)));
        ifWorthPacking(position, () -> {
            Product product = product(position, nest);
            Formula perColumn = Nest.points(nests.get(position).reduced());
            if (sumsInPlace(position)) {
                multiplyInPlace(product, nest.store(), rows, packed, perColumn);
            } else {
                multiplyInBlocks(product, nests.get(position), rows, packed, perColumn);
            }
        });
    }

    /** Whether whole tiles of sums can go straight to the local rows, to be finished by the loop that reduces those. */
    private boolean sumsInPlace(int position) {
        Nest nest = nests.get(position);
        Product product = new Product(loops, nest, row, WIDE_PANEL_COLUMNS);
        return locals.isLocal(nest.store().buffer())
                && locals.isReducedByNext(position)
                && product.type == nest.store().type()
                && WIDE_PANEL_COLUMNS % product.shape.columns() == 0;
    }

    private Product product(int position, Nest nest) {
        Formula columns = nests.get(position).outputs().getLast().extent();
        boolean fitted = columns.isConstant() && !sumsInPlace(position);
        return new Product(loops, nest, row, fitted ? columns.constant() : WIDE_PANEL_COLUMNS);
    }

    /** A right side that lies along the columns or the depth serves a few rows as it is. */
    private Formula fewestToPack(int position) {
        Nest nest = nests.get(position);
        Access right = Access.of(Product.rightOf(nest));
        boolean usable = right != null
                && right.type().isFloat()
                && (right.isContiguousAlong(nest.outputs().getLast().index())
                        || right.isContiguousAlong(nest.reduced().getLast().index()));
        return Formula.of(usable ? FEWEST_ROWS_TO_PACK : 0);
    }

    private void ifWorthPacking(int position, Runnable body) {
        loops.ifLess(fewestToPack(position), row.extent().plus(1), body);
    }

    /** The panels of the tile before serve again if it {@code continues} that. */
    private Formula pack(int position, Formula continues) {
        Product product = product(position, nests.get(position));
        Range depth = product.outerDepth.whole();
        Formula start =
                loops.scratch(product.type, product.panelElements(depth.count()).times(product.panelCount()));
        ifWorthPacking(
                position,
                () -> loops.ifLess(
                        continues,
                        Formula.ONE,
                        () -> loops.forEachBlock(product.column.whole(), product.shape.columns(), columns -> {
                            Formula panel = start.plus(columns.begin().times(product.depth(depth.count())));
                            product.pack(depth, columns, Pointer.SCRATCH, panel);
                        })));
        return start;
    }

    private void multiplyInPlace(Product product, Access store, Range rows, Formula packed, Formula perColumn) {
        Range depth = product.outerDepth.whole();
        Formula stride = Objects.requireNonNull(store.offset().stride(row.index()));
        product.keepSumsInRowsOf(stride);
        Access left = product.leftMatrix(rows, depth, depth.count(), STEP);
        loops.forEachBlock(
                product.column.whole(),
                product.shape.columns(),
                columns -> loops.forEachBlock(rows, product.shape.rows(), tile -> {
                    Formula panel = packed.plus(columns.begin().times(perColumn));
                    Formula sums = store.offset()
                            .withIndex(row.index(), tile.begin())
                            .withIndex(product.column.index(), columns.begin());
                    product.multiply(left, tile, depth, Pointer.SCRATCH, panel, sums, null);
                }));
    }

    /** @param declared the nest before it was narrowed to the visible keys, which sizes the scratch memory */
    private void multiplyInBlocks(Product product, Nest declared, Range rows, Formula packed, Formula perColumn) {
        int width = product.shape.columns();
        Formula stride = declared.outputs().getLast().extent().dividedUp(width).times(width);
        Formula sums = loops.scratch(product.type, stride.times(STEP));
        product.keepSumsInRowsOf(stride);
        Formula extent = product.outerDepth.extent();
        // An empty sum still needs one block, which clears the tiles.
        loops.forEachBlock(product.outerDepth.part(Formula.ZERO, extent.max(Formula.ONE)), DEPTH_BLOCK, whole -> {
            Range block = loops.named(
                    product.outerDepth.part(whole.begin(), whole.count().min(extent)));
            Formula longest = extent.isConstant() ? extent.min(Formula.of(DEPTH_BLOCK)) : Formula.of(DEPTH_BLOCK);
            Access left = product.leftMatrix(rows, block, longest, STEP);
            loops.forEachBlock(
                    product.column.whole(),
                    product.shape.columns(),
                    columns -> loops.forEachBlock(rows, product.shape.rows(), tile -> {
                        Formula panel = packed.plus(columns.begin().times(perColumn))
                                .plus(product.panelElements(block.begin()));
                        Formula first = sums.plus(
                                        tile.begin().minus(rows.begin()).times(stride))
                                .plus(columns.begin());
                        product.multiply(left, tile, block, Pointer.SCRATCH, panel, first, null);
                    }));
        });
        product.finish(rows, product.column.whole(), sums);
    }
}
