package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a deep product with so few columns that a panel would be mostly padding. Its vectors run along the
 * depth, and each sum is folded at the end. A thread copies the right side once, a column after a column.
 */
final class DotTemplate {
    /** In vectors. Folding a sum costs about as much as this many of its terms. */
    private static final long LEAST_DEPTH = 8;

    /** The copy then stays in L2. */
    private static final long MOST_COPIED_BYTES = 256 << 10;

    /** Enough to repay the copy. */
    private static final long FEWEST_ROWS = 16;

    /** Rows of 4 KiB all land in one set of L1, which must hold the columns too. */
    private static final int MOST_ROWS_TOGETHER = 4;

    private static final long TILE_ROWS = 16;

    private final Loops loops;
    private final KernelBuilder builder;
    private final Nest nest;
    private final Access left;
    private final DataType type;
    private final Axis row;
    private final Axis column;
    private final Axis depth;
    private final int lanes;

    private DotTemplate(Loops loops, Nest nest, Access left) {
        this.loops = loops;
        this.builder = loops.builder;
        this.nest = nest;
        this.left = left;
        this.type = left.type();
        this.row = nest.outputs().get(nest.outputs().size() - 2);
        this.column = nest.outputs().getLast();
        this.depth = nest.reduced().getFirst();
        this.lanes = loops.machine.vectorBytes() / type.bytes();
    }

    /** Null, with nothing emitted, if the product is better off in panels. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Routine routine) {
        Access left = Access.of(Product.leftOf(nest));
        if (left == null
                || left.isGathered()
                || !left.type().isFloat()
                || nest.outputs().size() < 2
                || nest.reduced().size() != 1
                || loops.machine.callsJava()
                // Pieces of one kernel take turns at the scratch memory's note of which copy is there.
                || routine.joinsPieces()
                || PanelTemplate.isConstant(Product.rightOf(nest), routine)) {
            return null;
        }
        DotTemplate template = new DotTemplate(loops, nest, left);
        if (!template.pays()) {
            return null;
        }
        template.emitTiles();
        loops.estimateRoughly();
        return loops.finish(routine.kind(), nest.cycles(), List.of());
    }

    private boolean pays() {
        return Formula.allConstant(List.of(column.extent(), depth.extent()))
                && left.isContiguousAlong(depth.index())
                && !Expressions.uses(Product.rightOf(nest), row.index())
                && columns() > 0
                && columns() <= lanes / 2
                && terms() >= LEAST_DEPTH * lanes
                && terms() <= MOST_COPIED_BYTES / type.bytes() / columns()
                && (!row.extent().isConstant() || row.extent().constant() >= FEWEST_ROWS);
    }

    private long columns() {
        return column.extent().constant();
    }

    private long terms() {
        return depth.extent().constant();
    }

    private void emitTiles() {
        Expr right = Product.rightOf(nest);
        List<Axis> outer = new ArrayList<>(nest.outputs());
        outer.removeAll(List.of(row, column));
        List<Axis> copiedFor = outer.stream()
                .filter(axis -> Expressions.uses(right, axis.index()))
                .toList();
        outer.removeAll(copiedFor);
        Axis rowTile = loops.newAxis(row.extent().dividedUp(TILE_ROWS));
        outer.add(rowTile);
        // An odd number of vectors, so that the columns start in different sets of L1.
        long stride = (Math.ceilDiv(terms(), lanes) | 1) * lanes;
        Formula start = loops.scratch(type, Formula.of(columns() * stride));
        Access copy = new Access(
                type,
                Pointer.SCRATCH,
                start.plus(column.position().times(stride)).plus(depth.position()));
        Formula tileSums = loops.scratch(type, Formula.of(TILE_ROWS * columns()));
        int mostSums = loops.machine.vectorBytes() >= 64 ? 24 : 8;
        int together = Integer.highestOneBit(Math.clamp(mostSums / columns(), 1, MOST_ROWS_TOGETHER));
        loops.forEachTile(copiedFor, List.of(Nest.points(outer)), tile -> {
            loops.unlessContinuing(
                    tile.getFirst(),
                    () -> NestLoops.emitCopy(
                            loops, new Nest(List.of(column, depth), null, right, copy, nest.division())));
            loops.bind(outer, tile.getFirst());
            Range rows = loops.named(row.block(rowTile.position().times(TILE_ROWS), Formula.of(TILE_ROWS)));
            Access sums = new Access(
                    type,
                    Pointer.SCRATCH,
                    tileSums.plus(row.position().minus(rows.begin()).times(columns()))
                            .plus(column.position()));
            loops.forEach(rows.wholeSteps(together), together, () -> multiply(together, copy, sums));
            loops.forEach(rows.remainder(together), 1, () -> multiply(1, copy, sums));
            NestLoops.emit(loops, nest.epilogueOf(sums), List.of(rows, column.whole()));
        });
    }

    /** For so many rows from the one that is bound. */
    private void multiply(int rows, Access right, Access sums) {
        builder.fence();
        List<Value> totals = new ArrayList<>();
        while (totals.size() < rows * columns()) {
            totals.add(builder.variable(builder.constant(type, lanes, 0)));
        }
        long rest = terms() % lanes;
        loops.forEach(depth.part(Formula.ZERO, Formula.of(terms() - rest)), lanes, () -> addTerms(totals, right, null));
        if (rest > 0) {
            loops.forEach(
                    depth.part(Formula.of(terms() - rest), Formula.ONE),
                    1,
                    () -> addTerms(totals, right, builder.firstLanes(builder.constant(rest), lanes)));
        }
        for (int sum = 0; sum < totals.size(); sum++) {
            Formula place = offset(sums, sum / columns(), sum % columns());
            Value folded = builder.fold(Operator.ADD, totals.get(sum));
            builder.add(new Statement.Store(loops.address(type, Pointer.SCRATCH, place, null), folded, null));
        }
    }

    private void addTerms(List<Value> totals, Access right, @Nullable Value mask) {
        List<Value> lefts = new ArrayList<>();
        while (lefts.size() < totals.size() / columns()) {
            lefts.add(load(left, lefts.size(), 0, mask));
        }
        for (int across = 0; across < columns(); across++) {
            Value factor = load(right, 0, across, mask);
            for (int down = 0; down < lefts.size(); down++) {
                Value total = totals.get(down * (int) columns() + across);
                builder.add(new Statement.Assign(total, builder.compute(Operator.FMA, lefts.get(down), factor, total)));
            }
        }
    }

    private Value load(Access side, long down, long across, @Nullable Value mask) {
        return builder.load(loops.address(type, side.buffer(), offset(side, down, across), null), lanes, null, mask);
    }

    private Formula offset(Access matrix, long down, long across) {
        return matrix.offset()
                .withIndex(row.index(), row.position().plus(down))
                .withIndex(column.index(), Formula.of(across));
    }
}
