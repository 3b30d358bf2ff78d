package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A product of a row or two with packed weights, whose time is that of reading them. It walks several panels side by
 * side from end to end: the processor's own prefetcher follows each, and one core of a Zen 3 then reads a third faster
 * than along one panel. Each sum takes its terms in the same order as in a tile product.
 */
final class RowStream {
    /** Each further row reads the panels again, from the cache, while memory rests. */
    static final long MOST_ROWS = 2;

    /** Enough independent sums for two multiply-add units. */
    private static final int MOST_VECTORS = 8;

    /** For a panel that is read alone. With several, prefetch instructions only get in the way. */
    private static final long PREFETCH_BYTES = 4096;

    private static final int LINE_BYTES = 64;

    private final Loops loops;
    private final KernelBuilder builder;
    private final Product product;
    private final int panels;

    /** @param stripPanels how many panels a strip has at most */
    RowStream(Loops loops, Product product, long stripPanels) {
        this.loops = loops;
        this.builder = loops.builder;
        this.product = product;
        long passes = Math.ceilDiv(stripPanels, MOST_VECTORS / product.shape.vectors());
        this.panels = (int) Math.ceilDiv(stripPanels, passes);
    }

    static boolean suits(Product product) {
        return product.type.isFloat() && product.hasMatrixOnTheLeft() && product.canHaveAtMost(MOST_ROWS);
    }

    /** @param origin where the first panel of the whole right side starts in the packed buffer */
    void emit(Range rows, Range strip, Formula origin) {
        long width = product.shape.columns();
        Formula perColumn = product.depth(product.outerDepth.extent());
        Formula lastPanel = loops.named(strip.end().plus(-1).dividedBy(width).times(width));
        Formula sums = loops.scratch(product.type, Formula.of(panels * width));
        loops.forEachBlock(strip, panels * width, columns -> {
            List<Formula> starts = new ArrayList<>();
            for (int panel = 0; panel < panels; panel++) {
                // Past the end the last panel is read again, and those sums are dropped.
                Formula first = columns.begin().plus(panel * width).min(lastPanel);
                starts.add(loops.named(origin.plus(first.times(perColumn))));
            }
            loops.forEach(rows, 1, () -> {
                multiply(starts, sums);
                product.finishRow(columns, sums);
            });
        });
    }

    private void multiply(List<Formula> starts, Formula sums) {
        int lanes = product.shape.lanes();
        int vectors = product.shape.vectors();
        Access left = Objects.requireNonNull(product.leftAccess());
        List<Value> totals = new ArrayList<>();
        while (totals.size() < panels * vectors) {
            totals.add(builder.variable(builder.constant(product.type, lanes, 0)));
        }
        List<Range> depth = product.depthAxes.stream().map(Axis::whole).toList();
        Formula along = Nest.flatPosition(product.depthAxes).times(product.shape.columns());
        loops.unlessEmpty(
                depth,
                () -> loops.forEach(depth, () -> {
                    Value factor = builder.widen(load(left.buffer(), left.offset(), 1), lanes);
                    for (int sum = 0; sum < totals.size(); sum++) {
                        long within = (long) sum % vectors * lanes;
                        Formula place = starts.get(sum / vectors).plus(along).plus(within);
                        Value weights = load(loops.packedBuffer(), place, lanes);
                        Value total = totals.get(sum);
                        builder.add(new Statement.Assign(total, builder.compute(Operator.FMA, factor, weights, total)));
                        if (panels == 1 && within * product.type.bytes() % LINE_BYTES == 0) {
                            Formula ahead = place.plus(PREFETCH_BYTES / product.type.bytes());
                            builder.add(new Statement.Prefetch(
                                    loops.address(product.type, loops.packedBuffer(), ahead, null)));
                        }
                    }
                }));
        for (int sum = 0; sum < totals.size(); sum++) {
            Formula place = sums.plus((long) sum * lanes);
            builder.add(new Statement.Store(
                    loops.address(product.type, Pointer.SCRATCH, place, null), totals.get(sum), null));
        }
    }

    private Value load(int buffer, Formula offset, int lanes) {
        return builder.load(loops.address(product.type, buffer, offset, null), lanes, null, null);
    }
}
