package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a chain without products, such as a softmax or a normalisation, on a GPU: one kernel, in which one of a
 * block's {@link Teams} takes a row through all the stages. Its lanes share the elements of a stage, or else the terms of
 * its only element. {@link TeamLocals} decides where results wait for later stages.
 *
 * <p>An element in memory is written by one lane, once, and a barrier comes before the first stage that reads it.
 */
final class GridChain {
    /** A lane adds up this many terms of its own elements at most. Longer sums are better shared, in their own pass. */
    private static final int MOST_TERMS_ALONE = 32;

    /** With so many elements for each thread, rows that leave multiprocessors idle are better cut up. */
    private static final int LONG_SHARE = 64;

    /** The longest row of unknown length that a warp takes, and what longer ones are taken to be. */
    private static final long SHORT_ROW = 1024;

    private static final long LONG_ROW = 8192;

    private final GridLoops block;
    private final Teams teams;
    private final TeamLocals locals;
    private final int copies;
    private final Map<Expr, Value> registers = new HashMap<>();

    /** A lane's positions along an axis of this extent. All stages use the same names, so their reads are equal. */
    private final Map<Formula, List<Formula>> shares = new HashMap<>();

    /** Whether the team has a row of its own; null if it always has. */
    private final @Nullable Value inside;

    private GridChain(GridLoops block, TeamLocals locals, int copies, @Nullable Value inside) {
        this.block = block;
        this.teams = locals.teams;
        this.locals = locals;
        this.copies = copies;
        this.inside = inside;
    }

    /** False, with nothing emitted, if the routine is no such chain, or runs better a stage at a time. */
    static boolean schedule(Grid grid) {
        Routine routine = grid.routine;
        int rowAxes = routine.rowAxes().getFirst().size();
        if (routine.stages().size() == 1 || rowAxes == 0) {
            return false;
        }
        List<Nest> nests = Coalescing.coalesce(Flattening.flatten(routine), rowAxes);
        List<Axis> shared = nests.getFirst().outputs().stream()
                .filter(axis -> axis.index() < rowAxes)
                .toList();
        Formula rows = Nest.points(shared);
        Formula length = Formula.ONE;
        long alongRows = 0;
        long acrossRows = 0;
        for (Nest nest : nests) {
            List<Axis> spread = TeamLocals.spreadAxes(nest, shared);
            boolean sumsAlone = nest.outputs().size() > shared.size();
            if (nest.isProduct() || (sumsAlone && Grid.guess(Nest.points(nest.reduced())) > MOST_TERMS_ALONE)) {
                return false;
            }
            List<Access> global = new ArrayList<>();
            for (Expr root : nest.expressions()) {
                for (Access access : new Dependence(root).accesses()) {
                    if (routine.slots().get(access.buffer()).role() != Routine.Role.LOCAL) {
                        global.add(access);
                    } else if (access.isGathered()) {
                        return false;
                    }
                }
            }
            if (!spread.isEmpty()) {
                length = Grid.guess(Nest.points(spread)) > Grid.guess(length) ? Nest.points(spread) : length;
                alongRows += Teams.transactions(global, spread.getLast());
                acrossRows += Teams.transactions(global, shared.getLast());
            }
        }
        if (Grid.guess(rows) < grid.machine.multiprocessors() && Grid.guess(length) > LONG_SHARE * Grid.USUAL_THREADS) {
            return false;
        }
        scheduleByLength(grid, nests, shared, length, acrossRows < alongRows);
        return true;
    }

    /** Rows of unknown length get two kernels: small teams with shared memory, and large ones with scratch memory. */
    private static void scheduleByLength(
            Grid grid, List<Nest> nests, List<Axis> shared, Formula length, boolean interleaved) {
        Formula unknown = nests.stream()
                .map(nest -> Nest.points(TeamLocals.spreadAxes(nest, shared)))
                .filter(points -> !points.isConstant())
                .reduce(Formula.ZERO, Formula::max);
        Function<Formula, TeamLocals> forLength = likely -> new TeamLocals(
                grid, nests, shared, Teams.choose(grid, nests, Nest.points(shared), likely, interleaved), length);
        TeamLocals small = forLength.apply(length.isConstant() ? length : Formula.of(SHORT_ROW / 4));
        long capacity = Math.min(small.capacity(), SHORT_ROW);
        grid.ifAtMost(
                unknown,
                Formula.of(capacity),
                () -> pass(grid, small, length, capacity),
                () -> pass(grid, unknown.is(0) ? small : forLength.apply(Formula.of(LONG_ROW)), length, -1));
    }

    private static void pass(Grid grid, TeamLocals locals, Formula length, long capacity) {
        Teams teams = locals.teams;
        Formula rows = Nest.points(locals.shared);
        int copies = (int) grid.choose(Parameter.UNROLL, length.dividedUp(teams.lanes()), 1);
        List<Formula> tiles = List.of(rows.dividedUp(teams.count()));
        grid.pass(
                "chain",
                teams.threads(),
                block -> block.forEachTile(List.of(), tiles, tile -> {
                    Formula row = tile.getFirst().times(teams.count()).plus(teams.team(block));
                    Value inside = rows.modulo(Formula.of(teams.count())).is(0) ? null : block.below(row, rows);
                    List<Nest> placed = locals.place(block, tile.getFirst(), capacity);
                    if (teams.lanes() == 1) {
                        block.bind(locals.shared, row);
                        block.when(inside, () -> new GridChain(block, locals, copies, null).emit(locals.nests, placed));
                    } else {
                        // A spare team must reach the barriers too. It repeats the last row, and stores no output.
                        block.bind(
                                locals.shared,
                                inside == null ? row : row.min(rows.plus(-1).max(Formula.ZERO)));
                        new GridChain(block, locals, copies, inside).emit(locals.nests, placed);
                    }
                }));
    }

    private void emit(List<Nest> nests, List<Nest> placed) {
        Set<Integer> unpublished = new HashSet<>();
        for (int position = 0; position < nests.size(); position++) {
            Nest nest = nests.get(position);
            if (unpublished.stream().anyMatch(slot -> !Locals.reads(nest, slot).isEmpty())) {
                block.barrier();
                unpublished.clear();
            }
            int slot = nest.store().buffer();
            if (locals.ownAxes(nest).isEmpty()) {
                emitStatistic(placed.get(position), slot);
            } else {
                emitElements(placed.get(position), slot);
            }
            if (teams.lanes() > 1 && !locals.isInRegisters(slot)) {
                unpublished.add(slot);
            }
            block.builder.fence();
        }
    }

    /** A stage with one element in each row, which every lane computes from the team's total. */
    private void emitStatistic(Nest nest, int slot) {
        Value total = null;
        if (nest.reduction() != null) {
            Value own = Teams.begin(block, nest);
            if (locals.isUnrolled(nest)) {
                forEachCopy(nest, (copy, mine) -> block.when(mine, () -> Teams.takeTerm(block, copy, own, registers)));
            } else {
                teams.accumulate(block, nest, own, copies, registers);
            }
            total = teams.combine(block, nest.reduction().reducer().operator(), own);
        }
        keep(nest, slot, block.result(nest, total, registers), block.below(teams.lane(block), Formula.ONE));
    }

    private void emitElements(Nest nest, int slot) {
        if (locals.isUnrolled(nest)) {
            forEachCopy(nest, (copy, mine) -> keep(copy, slot, element(copy), mine));
            return;
        }
        List<Axis> own = locals.ownAxes(nest);
        block.forEach(teams.lane(block), Nest.points(own), teams.lanes(), copies, position -> {
            block.bind(own, position);
            keep(nest, slot, element(nest), null);
        });
    }

    private Value element(Nest nest) {
        Value total = null;
        if (nest.reduction() != null) {
            total = Teams.begin(block, nest);
            Teams.accumulateAlone(block, nest, total, 1, registers);
        }
        return block.result(nest, total, registers);
    }

    /** @param mine whether this lane is the one to store it; null if it always is */
    private void keep(Nest nest, int slot, Value value, @Nullable Value mine) {
        if (locals.isInRegisters(slot)) {
            registers.put(nest.store().read(), value);
        }
        if (!locals.isLocal(slot)) {
            block.store(nest.store(), value, block.both(inside, mine));
        } else if (!locals.isInRegisters(slot)) {
            block.store(nest.store(), value, mine);
        }
    }

    private interface Copy {
        void emit(Nest nest, @Nullable Value mine);
    }

    /** The nest at each of this lane's positions. Where the row is too short for it, a lane repeats the last element. */
    private void forEachCopy(Nest nest, Copy body) {
        Axis axis = locals.spreadAxes(nest).getFirst();
        long extent = axis.extent().constant();
        List<Formula> positions = shares.computeIfAbsent(axis.extent(), _ -> new ArrayList<>());
        for (long first = 0; first < extent; first += teams.lanes()) {
            Formula position = teams.lane(block).plus(first);
            boolean ragged = first + teams.lanes() > extent;
            int copy = (int) (first / teams.lanes());
            if (copy == positions.size()) {
                positions.add(ragged ? block.loops.named(position.min(Formula.of(extent - 1))) : position);
            }
            body.emit(
                    nest.withIndex(axis.index(), positions.get(copy)),
                    ragged ? block.below(position, axis.extent()) : null);
        }
    }
}
