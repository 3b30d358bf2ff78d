package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a lone contraction. A tile is a block of rows by one column panel. A depth block of the panel stays in
 * cache while the rows stream past it, and meanwhile the next one is prefetched. A constant right side is packed once, by
 * a kernel of its own; any other is packed by each tile.
 */
final class PanelTemplate {
    /** A block of a 16-column panel then fits a 32 KiB L1, and one of 64 columns takes a tenth of a 1 MiB L2. */
    private static final long DEPTH_BLOCK = 384;

    /** Enough rows that fetching a packed panel from memory is hidden, and few enough that they stay in L2. */
    private static final long ROWS_FOR_PACKED = 144;

    /** Enough rows to spread the cost of packing a panel. */
    private static final long ROWS_FOR_UNPACKED = 528;

    /** Stands in when only one row exists. No formula mentions its index. */
    private static final Axis ONLY_ROW = new Axis(-1, Formula.ONE);

    private final Loops loops;
    private final Product product;
    private final List<Axis> batch;
    private final long blockSize;
    private final boolean prepacked;

    /** The batch axes along which the right side varies. */
    private final List<Axis> packedBatch = new ArrayList<>();

    private PanelTemplate(Loops loops, Nest nest, Routine routine) {
        this.loops = loops;
        this.batch = new ArrayList<>(nest.outputs());
        Formula columns = batch.removeLast().extent();
        Axis row = ONLY_ROW;
        for (Axis axis : batch) {
            if (Expressions.uses(Product.rightOf(nest), axis.index())) {
                packedBatch.add(axis);
            } else if (row.extent().isConstant()
                    && (!axis.extent().isConstant()
                            || axis.extent().constant() >= row.extent().constant())) {
                row = axis;
            }
        }
        batch.remove(row);
        this.product = new Product(loops, nest, row, columns.isConstant() ? columns.constant() : Long.MAX_VALUE);
        this.blockSize = blockSize(product);
        this.prepacked = isConstant(product.right, routine) && Formula.allConstant(Axis.extents(packedAxes()));
    }

    static Plan schedule(Loops loops, Nest nest, Routine routine) {
        PanelTemplate template = new PanelTemplate(loops, nest, routine);
        template.emitTiles();
        // With few rows the time goes into fetching the right side, at about four elements a cycle.
        Formula cycles = nest.cycles().plus(template.packedElements().dividedBy(4));
        return loops.finish("contraction", cycles, template.prepacked ? template.packing() : null);
    }

    /** In steps of the outermost reduced axis, evened out where its extent is known. */
    private static long blockSize(Product product) {
        Formula inner = product.depth(Formula.ONE);
        long size = inner.isConstant() ? Math.max(1, DEPTH_BLOCK / Math.max(1, inner.constant())) : 1;
        Formula extent = product.outerDepth.extent();
        return extent.isConstant() && extent.constant() > 0
                ? Math.ceilDiv(extent.constant(), Math.ceilDiv(extent.constant(), size))
                : size;
    }

    private static boolean isConstant(Expr side, Routine routine) {
        for (Expr part : Expressions.parts(side)) {
            if (part instanceof Expr.Checked
                    || Expressions.isUnsafeDivision(part)
                    || (part instanceof Expr.Read read && !routine.isConstant(read.operand()))) {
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

    private Plan.Packing packing() {
        Loops packer = loops.sibling();
        packer.forEachTile(
                packedBatch,
                List.of(product.panelCount()),
                tile -> product.in(packer)
                        .pack(
                                product.outerDepth.whole(),
                                columnsOf(packer, tile.getFirst()),
                                packer.packedBuffer(),
                                packedOffset(tile.getFirst())));
        List<Integer> sources = new ArrayList<>();
        Expr content = Expressions.withOperands(product.right, slot -> {
            sources.add(slot);
            return sources.size() - 1;
        });
        Plan plan = packer.finish("pack", packedElements(), null);
        TensorType type = new TensorType(product.type, List.of(packedElements()));
        return new Plan.Packing(plan, type, sources, List.of(content, packedAxes(), product.shape.columns()));
    }

    private void emitTiles() {
        int tileRows = product.shape.rows();
        long wanted = loops.hints.rows() > 0 ? loops.hints.rows() : prepacked ? ROWS_FOR_PACKED : ROWS_FOR_UNPACKED;
        RowBlocks blocks = new RowBlocks(product.row, wanted, tileRows);
        loops.forEachTile(batch, List.of(blocks.count(), product.panelCount()), tile -> {
            Range rows = blocks.range(loops, tile.getFirst());
            Range columns = columnsOf(loops, tile.getLast());
            Formula extent = product.outerDepth.extent();
            boolean oneBlock = extent.isConstant() && extent.constant() <= blockSize;
            Formula sums = loops.scratch(
                    product.type, Formula.of((oneBlock ? tileRows : blocks.longest()) * product.shape.columns()));
            if (oneBlock) {
                emitBlock(rows, columns, product.outerDepth.whole(), tile.getLast(), sums, 0);
                return;
            }
            // An empty sum still needs one block, which clears and finishes the tiles.
            loops.forEachBlock(product.outerDepth.part(Formula.ZERO, extent.max(Formula.ONE)), blockSize, block -> {
                Range clipped = extent.isConstant()
                        ? block
                        : product.outerDepth.part(block.begin(), block.count().min(extent));
                emitBlock(rows, columns, clipped, tile.getLast(), sums, product.shape.columns());
            });
        });
    }

    /** @param sumsPerRow 0 if each tile of sums is finished at once, so that all can use the same memory */
    private void emitBlock(Range rows, Range columns, Range block, Formula panelNumber, Formula sums, long sumsPerRow) {
        Formula longest = Formula.of(blockSize);
        int buffer = prepacked ? loops.packedBuffer() : Pointer.SCRATCH;
        Formula panel = prepacked
                ? packedOffset(panelNumber).plus(product.panelElements(block.begin()))
                : loops.scratch(product.type, product.panelElements(longest));
        if (!prepacked) {
            product.pack(block, columns, buffer, panel);
        }
        loops.forEachBlock(rows, product.shape.rows(), tile -> {
            Formula done = tile.begin().minus(rows.begin());
            Formula tileSums = sums.plus(done.times(sumsPerRow));
            product.multiply(tile, block, longest, buffer, panel, tileSums, ahead(rows, done, block, panel));
            Formula extent = product.outerDepth.extent();
            loops.ifLess(extent, block.end().plus(1), () -> product.finish(tile, columns, tileSums));
        });
    }

    /** The next packed block follows this one in memory. Each tile of rows fetches an equal share of it. */
    private Product.@Nullable Ahead ahead(Range rows, Formula rowsDone, Range block, Formula panel) {
        if (!prepacked) {
            return null;
        }
        int tileRows = product.shape.rows();
        Formula twoLines = Formula.of(128 / product.type.bytes());
        Formula share = Formula.of(product.shape.columns())
                .dividedUp(loops.named(rows.count().dividedUp(tileRows)));
        Formula stride = loops.named(share.min(twoLines));
        Formula fetched = loops.named(rowsDone.dividedBy(tileRows))
                .times(product.depth(block.count()))
                .times(stride);
        return new Product.Ahead(
                panel.plus(product.panelElements(block.count())).plus(fetched), stride);
    }
}
