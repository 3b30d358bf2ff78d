package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Where the results of a {@link GridChain} wait for later stages: in registers if only the lane that made an element reads
 * it, else in shared memory if the block's rows fit there, else in scratch memory. An output is read back from where it is.
 */
final class TeamLocals {
    /** Elements of one tensor that a lane keeps in registers. */
    private static final int MOST_COPIES = 8;

    /** What rows of unknown length may take. More would leave a multiprocessor few blocks, however short the rows. */
    private static final long SPECULATIVE_BYTES = 32 << 10;

    final List<Nest> nests;
    final List<Axis> shared;
    final Teams teams;

    private final Grid grid;
    private final long mostCopies;
    private final Set<Integer> inRegisters = new HashSet<>();

    /** The nests whose results are local and in memory. */
    private final List<Nest> stored = new ArrayList<>();

    /** @param length of the longest row */
    TeamLocals(Grid grid, List<Nest> nests, List<Axis> shared, Teams teams, Formula length) {
        this.grid = grid;
        this.nests = nests;
        this.shared = shared;
        this.teams = teams;
        boolean allowed = grid.allows(Parameter.PRIVATE);
        this.mostCopies = allowed ? grid.choose(Parameter.UNROLL, length.dividedUp(teams.lanes()), MOST_COPIES) : 0;
        for (Nest nest : nests) {
            if (allowed && nests.stream().allMatch(reader -> readsOnlyItsOwn(reader, nest))) {
                inRegisters.add(nest.store().buffer());
            } else if (isLocal(nest.store().buffer())) {
                stored.add(nest);
            }
        }
    }

    /** The axes whose points a team's lanes share. */
    static List<Axis> spreadAxes(Nest nest, List<Axis> shared) {
        List<Axis> outputs = nest.outputs();
        return outputs.size() > shared.size() ? outputs.subList(shared.size(), outputs.size()) : nest.reduced();
    }

    List<Axis> spreadAxes(Nest nest) {
        return spreadAxes(nest, shared);
    }

    List<Axis> ownAxes(Nest nest) {
        return nest.outputs().subList(shared.size(), nest.outputs().size());
    }

    boolean isLocal(int slot) {
        return grid.routine.slots().get(slot).role() == Routine.Role.LOCAL;
    }

    boolean isInRegisters(int slot) {
        return inRegisters.contains(slot);
    }

    /** Whether each lane has a copy of the code for each point of its share. */
    boolean isUnrolled(Nest nest) {
        List<Axis> axes = spreadAxes(nest);
        Formula points = Nest.points(axes);
        return axes.size() == 1
                && points.isConstant()
                && points.constant() > 0
                && points.constant() <= mostCopies * teams.lanes();
    }

    private boolean readsOnlyItsOwn(Nest reader, Nest writer) {
        List<Access> reads = Locals.reads(reader, writer.store().buffer());
        if (ownAxes(writer).isEmpty()) {
            return reads.stream().allMatch(writer.store()::equals);
        }
        if (!isUnrolled(writer) || reads.isEmpty() || !isUnrolled(reader)) {
            return isUnrolled(writer) && reads.isEmpty();
        }
        Axis written = ownAxes(writer).getFirst();
        Axis read = spreadAxes(reader).getFirst();
        Access own = writer.withIndex(written.index(), read.position()).store();
        return written.extent().equals(read.extent()) && reads.stream().allMatch(own::equals);
    }

    /** The longest that rows of unknown length may be for all to fit into shared memory; negative if they never do. */
    long capacity() {
        long room = grid.sharedBytes() - teams.sharedBytes(nests);
        long bytesPerElement = 0;
        for (Nest nest : stored) {
            Formula length = Nest.points(ownAxes(nest));
            DataType type = nest.store().type();
            // One element stands for the alignment of those whose length is not known.
            room -= GridLoops.sharedBytes(type, length.isConstant() ? length.constant() * teams.count() : 1);
            bytesPerElement += length.isConstant() ? 0 : (long) type.bytes() * teams.count();
        }
        return room < 0
                ? -1
                : bytesPerElement == 0 ? Long.MAX_VALUE : Math.min(room, SPECULATIVE_BYTES) / bytesPerElement;
    }

    /**
     * The nests with the local tensors that are not in registers moved into memory.
     *
     * @param capacity of a row of unknown length in shared memory; negative for scratch memory
     */
    List<Nest> place(GridLoops block, Formula tile, long capacity) {
        Map<Integer, UnaryOperator<Access>> moves = new HashMap<>();
        Formula team = teams.team(block);
        for (Nest nest : stored) {
            Access store = nest.store();
            Formula own = Nest.points(ownAxes(nest));
            Formula length = capacity < 0 || own.isConstant() ? own : Formula.of(capacity);
            Formula perTile = length.times(teams.count());
            Formula start = capacity < 0
                    ? grid.scratch(
                                    store.type(),
                                    perTile.times(Nest.points(shared).dividedUp(teams.count())))
                            .plus(tile.times(perTile))
                    : Formula.of(block.shared(store.type(), perTile.constant()));
            moves.put(store.buffer(), access -> {
                Formula inRow = access.offset();
                for (Axis axis : shared) {
                    inRow = inRow.minus(axis.position()
                            .times(Objects.requireNonNull(store.offset().stride(axis.index()))));
                }
                // Neighbouring threads get neighbouring elements.
                Formula offset = teams.interleaved() || teams.lanes() == 1
                        ? inRow.times(teams.count()).plus(team)
                        : team.times(length).plus(inRow);
                return access.in(capacity < 0 ? Pointer.SCRATCH : Pointer.SHARED, start.plus(offset));
            });
        }
        return nests.stream()
                .map(nest -> nest.rewrite(part -> {
                    Access access = Access.of(part);
                    UnaryOperator<Access> move = access == null ? null : moves.get(access.buffer());
                    return access == null || move == null
                            ? part
                            : move.apply(access).read();
                }))
                .toList();
    }
}
