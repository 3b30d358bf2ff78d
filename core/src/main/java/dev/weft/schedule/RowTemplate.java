package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import java.util.List;

/**
 * The schedule of maps, reductions and chains. A tile is one point of the outer axes and a block of the next, the row
 * axis. Every nest runs over that block in turn, and local tensors have room for just that block.
 * A chain that holds contractions is left to {@link ProductChain}.
 */
final class RowTemplate {
    /** A tile of about this many elements in each nest stays in L1 and makes the cost of starting it small. */
    private static final long TILE_ELEMENTS = 2048;

    /** Blocks of a vectorised axis are whole unrolled passes. */
    private static final long VECTOR_BLOCK = 64;

    /** What one core moves to or from memory in a cycle. */
    private static final long BYTES_PER_CYCLE = 4;

    private final Loops loops;
    private final List<Nest> nests;
    private final Routine routine;
    private final Locals locals;
    private final List<Axis> outer;
    private final Axis row;

    private RowTemplate(Loops loops, List<Nest> nests, Routine routine, int sharedCount) {
        this.loops = loops;
        this.nests = nests;
        this.routine = routine;
        List<Axis> shared = nests.getFirst().outputs().subList(0, sharedCount);
        this.outer = shared.isEmpty() ? shared : shared.subList(0, sharedCount - 1);
        this.row = shared.isEmpty() ? new Axis(-1, Formula.ONE) : shared.getLast();
        this.locals = new Locals(nests, routine, outer, row);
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
            new ProductChain(loops, nests, routine, template.locals, template.row).emit(template.outer);
        } else {
            template.emitPlain();
            loops.estimateRoughly();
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

    private void emitPlain() {
        Formula perRow = Formula.ONE;
        long multiple = 1;
        for (Nest nest : nests) {
            perRow = perRow.max(Nest.points(locals.ownAxes(nest)).times(Nest.points(nest.reduced())));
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
            List<Nest> placed = locals.place(loops, rows, size);
            for (int position = 0; position < placed.size(); position++) {
                Nest nest = placed.get(position);
                if (nest.reduction() == null && locals.isReducedByNext(position)) {
                    locals.emitTogether(loops, nest, placed.get(++position), rows);
                } else {
                    NestLoops.emit(loops, nest, locals.box(nest, rows));
                }
            }
        });
    }

    /** Blocks are whole vectors if the nest runs along the row axis. */
    private long rowMultiple(Nest nest) {
        Expr body = nest.reduction() == null ? nest.result() : nest.reduction().term();
        for (Access access : new Dependence(body).accesses()) {
            boolean local = routine.slots().get(access.buffer()).role() == Routine.Role.LOCAL;
            if (!local && access.isContiguousAlong(row.index())) {
                return locals.ownAxes(nest).isEmpty() ? VECTOR_BLOCK : VECTOR_BLOCK / 4;
            }
        }
        return 1;
    }
}
