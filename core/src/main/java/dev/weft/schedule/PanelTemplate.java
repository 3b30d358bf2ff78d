package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a lone contraction. A tile is a block of rows by a strip of column panels. A depth block of the strip
 * stays in L2 while the rows stream past it, and meanwhile the next one is prefetched. A constant right side is packed
 * once, by a kernel of its own; any other is packed by each tile.
 */
final class PanelTemplate {
    /** A block of a strip then takes 96 KiB, so that it and the next fit the smallest L2. */
    private static final long DEPTH_BLOCK = 384;

    /** One AVX-512 panel. Narrower panels are grouped, or fetching the rows again for each would limit the speed. */
    private static final long STRIP_BYTES = 256;

    private static final long FEW_STRIPS = 16;

    /** Few enough for one set of an 8-way L1, where rows of 4 KiB all land. */
    private static final long ROWS_PACKED_TOGETHER = 8;

    /** Enough rows that fetching a packed panel from memory is hidden, and few enough that they stay in L2. */
    private static final long ROWS_FOR_PACKED = 144;

    /**
     * With this many for each, threads split the rows and all read every weight. Each then finds its rows in its own
     * cache, kernel after kernel. Between two dies of an EPYC, reading another's is slower than reading memory.
     */
    private static final long OWN_ROWS = 32;

    /** Enough rows to spread the cost of packing a panel. */
    private static final long ROWS_FOR_UNPACKED = 528;

    /** Unfolded rows of about this size stay in L1 beside the panel that streams past. */
    private static final long UNFOLDED_BYTES = 16 << 10;

    /** Each term of a scattered left side is on a page of its own, so a copy takes several cache lines from each. */
    private static final long SCATTERED_TILES = 16;

    private final Loops loops;
    private final Unfolding unfolding;
    private final Product product;
    private final List<Axis> batch;

    /** How many of the batch axes lie outside the rows. The others, such as groups of channels, share a block of them. */
    private final int outerCount;

    private final long blockSize;
    private final boolean prepacked;
    private final @Nullable Grading grading;

    /** The batch axes along which the right side varies. */
    private final List<Axis> packedBatch = new ArrayList<>();

    private PanelTemplate(Loops loops, Unfolding unfolding, Routine routine) {
        Nest nest = unfolding.nest();
        this.loops = loops;
        this.unfolding = unfolding;
        this.batch = new ArrayList<>(nest.outputs());
        Formula columns = batch.removeLast().extent();
        for (Axis axis : batch) {
            if (Expressions.uses(Product.rightOf(nest), axis.index())) {
                packedBatch.add(axis);
            }
        }
        this.outerCount = batch.contains(unfolding.row()) ? batch.indexOf(unfolding.row()) : batch.size();
        batch.remove(unfolding.row());
        this.product =
                new Product(loops, nest, unfolding.row(), columns.isConstant() ? columns.constant() : Long.MAX_VALUE);
        this.prepacked = isConstant(product.right, routine) && Formula.allConstant(Axis.extents(packedAxes()));
        this.blockSize = blockSize();
        this.grading = prepacked ? product.grade(packedElements()) : null;
    }

    static Plan schedule(Loops loops, Nest nest, Routine routine) {
        PanelTemplate template = new PanelTemplate(loops, Unfolding.of(loops, nest, DEPTH_BLOCK), routine);
        template.emitTiles();
        // With few rows the time goes into fetching the right side, at about four elements a cycle.
        Formula cycles = nest.cycles().plus(template.packedElements().dividedBy(4));
        return loops.finish(routine.kind(), cycles, template.prepacked ? template.packing() : List.of());
    }

    /** In steps of the outermost reduced axis, evened out where its extent is known. */
    private long blockSize() {
        Formula inner = product.depth(Formula.ONE);
        long terms = Math.min(
                loops.choose(Parameter.DEPTH, product.depth(product.outerDepth.extent()), DEPTH_BLOCK),
                loops.packingBytes() / product.type.bytes() / stripColumns());
        long size = inner.isConstant() ? Math.max(1, terms / Math.max(1, inner.constant())) : 1;
        Formula extent = product.outerDepth.extent();
        return extent.isConstant() && extent.constant() > 0
                ? Math.ceilDiv(extent.constant(), Math.ceilDiv(extent.constant(), size))
                : size;
    }

    static boolean isConstant(Expr side, Routine routine) {
        for (Expr part : Expressions.parts(side)) {
            if (part instanceof Expr.Checked
                    || Expressions.isUnsafeDivision(part)
                    || (part instanceof Expr.Read read
                            && (read.operand() == Pointer.SCRATCH || !routine.isConstant(read.operand())))) {
                return false;
            }
        }
        return Expressions.symbols(side).isEmpty();
    }

    private List<Axis> packedAxes() {
        List<Axis> axes = new ArrayList<>(packedBatch);
        axes.addAll(product.depthAxes);
        axes.add(product.column);
        return axes;
    }

    private Formula wholePanel() {
        return product.panelElements(product.outerDepth.extent());
    }

    private Formula packedElements() {
        return Nest.points(packedBatch).times(product.panelCount()).times(wholePanel());
    }

    private Formula packedOffset(Formula panel) {
        return Nest.flatPosition(packedBatch)
                .times(product.panelCount())
                .plus(panel)
                .times(wholePanel());
    }

    private Range columnsOf(Loops in, Formula panel) {
        Formula width = Formula.of(product.shape.columns());
        return in.named(product.column.block(panel.times(width), width));
    }

    private List<Plan.Packing> packing() {
        Loops packer = loops.sibling();
        packer.forEachTile(packedBatch, List.of(product.panelCount()), tile -> {
            Formula panel = packedOffset(tile.getFirst());
            product.in(packer)
                    .pack(product.outerDepth.whole(), columnsOf(packer, tile.getFirst()), packer.packedBuffer(), panel);
            if (grading != null) {
                grading.emit(packer, panel, product.depth(product.outerDepth.extent()));
            }
        });
        return packing(
                packer.finish("pack", packedElements(), List.of()),
                new TensorType(product.type, List.of(grading == null ? packedElements() : grading.bufferElements())),
                product.right,
                List.of(packedAxes(), product.shape.columns()));
    }

    /** @param form what else than the right side decides the packed bytes */
    static List<Plan.Packing> packing(Plan plan, TensorType type, Expr right, List<?> form) {
        List<Integer> sources = new ArrayList<>();
        Expr content = Expressions.withOperands(right, slot -> {
            sources.add(slot);
            return sources.size() - 1;
        });
        return List.of(new Plan.Packing(plan, type, sources, List.of(content, form)));
    }

    private void emitTiles() {
        int tileRows = product.shape.rows();
        long chosen = loops.choose(Parameter.ROWS, product.row.extent(), 0);
        long wanted = chosen > 0 ? chosen : prepacked ? ROWS_FOR_PACKED : ROWS_FOR_UNPACKED;
        RowBlocks blocks = new RowBlocks(product.row, wanted, tileRows);
        Formula blockCount = chosen == 0 && (prepacked || lacksTiles())
                ? blocks.countFor(loops.threads(), OWN_ROWS)
                : blocks.count();
        Formula strip = Formula.of(stripColumns());
        List<Axis> inner = batch.subList(outerCount, batch.size());
        List<Formula> counts =
                List.of(blockCount, Nest.points(inner), product.column.extent().dividedUp(strip));
        loops.forEachTile(batch.subList(0, outerCount), counts, tile -> {
            loops.bind(inner, tile.get(1));
            Range rows = blocks.evenRange(loops, tile.getFirst(), blockCount);
            Range columns = loops.named(product.column.block(tile.getLast().times(strip), strip));
            Formula most = Formula.of(RowStream.MOST_ROWS);
            if (prepacked && !unfolding.copies(product) && !hasManyRows() && RowStream.suits(product)) {
                RowStream stream = new RowStream(loops, product, stripColumns() / product.shape.columns());
                loops.ifLess(
                        product.row.extent(),
                        most.plus(1),
                        () -> stream.emit(rows, columns, packedOffset(Formula.ZERO)));
                loops.ifLess(most, product.row.extent(), () -> emitStrip(rows, columns, blocks.longest()));
            } else {
                emitStrip(rows, columns, blocks.longest());
            }
        });
    }

    /** Unless it has none, as with a batch of images. */
    private boolean hasManyRows() {
        Formula rows = product.row.extent();
        return rows.constant() == 0 && rows.terms().stream().allMatch(term -> term.coefficient() > RowStream.MOST_ROWS);
    }

    private void emitStrip(Range rows, Range columns, long mostRows) {
        Formula extent = product.outerDepth.extent();
        if (extent.isConstant() && extent.constant() <= blockSize) {
            long width = product.hasQuickTiles() ? stripColumns() : product.shape.columns();
            Formula sums = loops.scratch(product.type, Formula.of(product.shape.rows() * width));
            emitBlock(rows, columns, product.outerDepth.whole(), sums, 0);
            return;
        }
        Formula sums = loops.scratch(product.type, Formula.of(stripColumns() * mostRows));
        // An empty sum still needs one block, which clears and finishes the tiles.
        loops.forEachBlock(product.outerDepth.part(Formula.ZERO, extent.max(Formula.ONE)), blockSize, block -> {
            Range clipped = extent.isConstant()
                    ? block
                    : product.outerDepth.part(block.begin(), block.count().min(extent));
            emitBlock(rows, columns, clipped, sums, 1);
        });
    }

    /**
     * A whole number of panels. Without the next block to hold in L2 there is room for twice as many, and unfolded rows
     * need as many to repay their copy, or twice that if scattered. A shallow product takes all that fit, and so writes longer runs.
     */
    private long stripColumns() {
        int width = product.shape.columns();
        long bytes = prepacked && !unfolding.copies(product) ? STRIP_BYTES : 2 * STRIP_BYTES;
        bytes *= !prepacked && product.hasScatteredLeft() ? 2 : 1;
        long panels = Math.max(1, bytes / product.type.bytes() / width);
        if (prepacked && wholePanel().constant() > 0) {
            long all = Math.max(1, product.panelCount().constant());
            panels = Math.max(
                    panels,
                    DEPTH_BLOCK
                            * STRIP_BYTES
                            / product.type.bytes()
                            / wholePanel().constant());
            long strips = Math.ceilDiv(all, panels);
            panels = Math.ceilDiv(all, strips);
            // A few strips must make two equal shares, or one of two threads would wait for the other.
            long wanted = panels;
            for (long other = wanted + 1; strips > 1 && strips < FEW_STRIPS && other >= Math.min(wanted, 3); other--) {
                panels = largerShare(all, other) < largerShare(all, panels) ? other : panels;
            }
        }
        if (!prepacked
                && hasFewMatrices()
                && !unfolding.copies(product)
                && product.panelCount().isConstant()) {
            // Threads that split the columns pack nothing twice.
            long all = product.panelCount().constant();
            long strips = Math.ceilDiv(Math.ceilDiv(all, panels), loops.threads()) * loops.threads();
            panels = all >= 2L * loops.threads() ? Math.ceilDiv(all, strips) : panels;
        }
        return Math.ceilDiv(loops.choose(Parameter.COLUMNS, product.column.extent(), panels * width), width) * width;
    }

    private boolean hasFewMatrices() {
        return Bounds.isAtMost(Nest.points(batch), Formula.of(loops.threads() - 1));
    }

    /** Whether some thread would have no strip, unless the rows are split. */
    private boolean lacksTiles() {
        Formula strips = Nest.points(batch).times(product.column.extent().dividedUp(stripColumns()));
        return Bounds.isAtMost(strips, Formula.of(loops.threads() - 1));
    }

    private static long largerShare(long panels, long perStrip) {
        return Math.min(panels, Math.ceilDiv(Math.ceilDiv(panels, perStrip), 2) * perStrip);
    }

    /** @param kept 1 if tiles of sums wait for later blocks; 0 if each is finished at once, and all can share memory */
    private void emitBlock(Range rows, Range strip, Range block, Formula sums, long kept) {
        Formula longest = Formula.of(blockSize);
        int buffer = prepacked ? loops.packedBuffer() : Pointer.SCRATCH;
        // A panel starts at origin + its first column * perColumn.
        Formula perColumn = product.depth(prepacked ? product.outerDepth.extent() : longest);
        Formula origin = prepacked
                ? packedOffset(Formula.ZERO).plus(product.panelElements(block.begin()))
                : loops.scratch(product.type, perColumn.times(stripColumns()))
                        .minus(strip.begin().times(perColumn));
        int width = product.shape.columns();
        if (!prepacked) {
            packStrip(strip, block, origin, perColumn);
        }
        boolean together = kept == 0 && product.hasQuickTiles();
        product.keepSumsInRowsOf(Formula.of(together ? stripColumns() : width));
        BiConsumer<Range, @Nullable Access> multiply =
                (part, unfolded) -> loops.forEachBlock(part, product.shape.rows(), nominal -> {
                    Range tile = product.evened(nominal, part);
                    Formula done = nominal.begin().minus(rows.begin());
                    loops.forEachBlock(strip, width, columns -> {
                        Formula panel = origin.plus(columns.begin().times(perColumn));
                        Formula across = columns.begin().minus(strip.begin());
                        Formula earlier = done.times(stripColumns()).plus(across.times(product.shape.rows()));
                        Formula tileSums = sums.plus(together ? across : earlier.times(kept));
                        Product.Ahead ahead = ahead(rows, done, block, panel);
                        if (unfolded == null) {
                            product.multiply(tile, block, longest, buffer, panel, tileSums, ahead);
                        } else {
                            product.multiply(unfolded, tile, block, buffer, panel, tileSums, ahead);
                        }
                        if (!together) {
                            loops.ifLess(
                                    product.outerDepth.extent(),
                                    block.end().plus(1),
                                    () -> product.finish(tile, columns, tileSums));
                        }
                    });
                    if (together) {
                        product.finish(tile, strip, sums);
                    }
                });
        if (!unfolding.copies(product)) {
            multiply.accept(rows, null);
            return;
        }
        Formula stride = product.depth(longest);
        long tileBytes = Math.max(1, stride.constant()) * product.type.bytes() * product.shape.rows();
        // Four tiles are whole squares of a transposition.
        long tiles = unfolding.transposes() ? 4 : Math.clamp(UNFOLDED_BYTES / tileBytes, 2, 24);
        tiles = product.hasScatteredLeft() ? SCATTERED_TILES : tiles;
        long count = (stride.isConstant() ? tiles : 1) * product.shape.rows();
        Formula start = loops.scratch(product.type, stride.times(count));
        loops.forEachBlock(
                rows,
                count,
                part -> multiply.accept(part, unfolding.copy(loops, product, part, block, start, stride, count)));
    }

    /** A right side that lies along its columns is read a few rows at a time across the whole strip, as it lies. */
    private void packStrip(Range strip, Range block, Formula origin, Formula perColumn) {
        Access source = Access.of(product.right);
        boolean byRows = source != null && source.isContiguousAlong(product.column.index());
        loops.forEachBlock(block, byRows ? ROWS_PACKED_TOGETHER : blockSize, part -> {
            Formula skipped = product.panelElements(part.begin().minus(block.begin()));
            loops.forEachBlock(
                    strip,
                    product.shape.columns(),
                    columns -> product.pack(
                            part,
                            columns,
                            Pointer.SCRATCH,
                            origin.plus(columns.begin().times(perColumn)).plus(skipped)));
        });
    }

    /**
     * The block that will take this one's place: the panel's next, or after its last the first of the same panel in the
     * next strip. Each tile of rows fetches an equal share of it.
     */
    private Product.@Nullable Ahead ahead(Range rows, Formula rowsDone, Range block, Formula panel) {
        if (!prepacked
                || packedElements().constant() * product.type.bytes() <= DEPTH_BLOCK * STRIP_BYTES
                || !loops.allows(Parameter.PREFETCH)) {
            return null;
        }
        int tileRows = product.shape.rows();
        int width = product.shape.columns();
        Formula isLast = loops.named(block.end().dividedBy(product.outerDepth.extent()));
        Formula next = panel.plus(product.panelElements(block.count()))
                .plus(isLast.times(wholePanel()).times(stripColumns() / width - 1));
        Formula stride = Product.aheadStride(loops, product.type, product.shape, rows);
        Formula fetched = loops.named(rowsDone.dividedBy(tileRows))
                .times(product.depth(block.count()))
                .times(stride);
        return new Product.Ahead(next.plus(fetched), stride);
    }
}
