package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The local tensors of a chain: where they lie in scratch memory, and which are reduced as they are made. */
final class Locals {
    private static final int FEWEST_LANES = 8;

    private final List<Nest> nests;
    private final Routine routine;
    private final List<Axis> outer;
    private final Axis row;

    /** Whether the rows lie side by side in the lanes, as pixels do for a softmax over planes of channels. */
    private final boolean interleaved;

    Locals(List<Nest> nests, Routine routine, List<Axis> outer, Axis row) {
        this.nests = nests;
        this.routine = routine;
        this.outer = outer;
        this.row = row;
        this.interleaved = liesAlongRows();
    }

    private boolean liesAlongRows() {
        boolean along = false;
        for (Nest nest : nests) {
            for (Expr root : nest.expressions()) {
                for (Access access : new Dependence(root).accesses()) {
                    if (nest.isProduct() || (isLocal(access.buffer()) && access.isGathered())) {
                        return false;
                    }
                    if (!isLocal(access.buffer()) && access.offset().uses(row.index())) {
                        if (!access.isContiguousAlong(row.index())) {
                            return false;
                        }
                        along = true;
                    }
                }
            }
        }
        return along && !Bounds.isAtMost(row.extent(), Formula.of(FEWEST_LANES - 1));
    }

    boolean isLocal(int buffer) {
        return routine.slots().get(buffer).role() == Routine.Role.LOCAL;
    }

    List<Axis> ownAxes(Nest nest) {
        return nest.outputs()
                .subList(
                        Math.min(outer.size() + 1, nest.outputs().size()),
                        nest.outputs().size());
    }

    List<Range> box(Nest nest, Range rows) {
        List<Range> box = new ArrayList<>(List.of(rows));
        for (Axis axis : ownAxes(nest)) {
            box.add(axis.whole());
        }
        return box;
    }

    /** The reads of a buffer by one nest. */
    static List<Access> reads(Nest nest, int buffer) {
        List<Access> found = new ArrayList<>();
        for (Expr root : nest.expressions().subList(0, nest.expressions().size() - 1)) {
            for (Expr.Read read : Expressions.reads(root)) {
                if (read.operand() == buffer) {
                    found.add(Objects.requireNonNull(Access.of(read)));
                }
            }
        }
        return found;
    }

    /** Whether the nest after this one reduces each whole row of it, element by element, and reads no more of it. */
    boolean isReducedByNext(int position) {
        if (interleaved || position + 1 >= nests.size()) {
            return false;
        }
        Nest nest = nests.get(position);
        Nest next = nests.get(position + 1);
        List<Axis> own = ownAxes(nest);
        if (own.size() != 1 || next.reduced().size() != 1 || !ownAxes(next).isEmpty() || next.isProduct()) {
            return false;
        }
        Axis along = next.reduced().getFirst();
        Access element =
                nest.withIndex(own.getFirst().index(), along.position()).store();
        Expr term = Objects.requireNonNull(next.reduction()).term();
        return along.extent().equals(own.getFirst().extent())
                && nest.division() == null
                && element.isContiguousAlong(along.index())
                && reads(next, element.buffer()).equals(List.of(element))
                && Expressions.unconditionalParts(term).contains(element.read());
    }

    /** Emits a map and the reduction of its rows, for which {@link #isReducedByNext} holds, as one loop if that pays. */
    void emitTogether(Loops loops, Nest map, Nest reduction, Range rows) {
        Nest renamed = map.withIndex(
                ownAxes(map).getFirst().index(), reduction.reduced().getFirst().position());
        if (!NestLoops.emitTogether(loops, renamed, reduction, List.of(rows))) {
            NestLoops.emit(loops, map, box(map, rows));
            NestLoops.emit(loops, reduction, box(reduction, rows));
        }
    }

    /** The nests with their local tensors in scratch memory, which holds only these rows. */
    List<Nest> place(Loops loops, Range rows, Formula mostRows) {
        Map<Integer, Formula> starts = new HashMap<>();
        List<Nest> moved = new ArrayList<>();
        for (Nest nest : nests) {
            Access store = nest.store();
            if (isLocal(store.buffer())) {
                Formula stride = Objects.requireNonNull(store.offset().stride(row.index()));
                Formula start = overwritten(moved.size(), starts);
                if (start == null) {
                    start = loops.scratch(store.type(), stride.times(mostRows))
                            .minus(interleaved ? rows.begin() : rows.begin().times(stride));
                }
                starts.put(store.buffer(), start);
            }
            moved.add(starts.isEmpty() ? nest : nest.rewrite(part -> relocate(part, starts, mostRows)));
        }
        return moved;
    }

    /** The start of a local tensor that this map is the last to read, each element just where it would store its own. */
    private @Nullable Formula overwritten(int position, Map<Integer, Formula> starts) {
        Nest map = nests.get(position);
        for (int earlier = 0; map.reduction() == null && earlier < position; earlier++) {
            int buffer = nests.get(earlier).store().buffer();
            Access same = new Access(map.store().type(), buffer, map.store().offset());
            if (isLocal(buffer)
                    && routine.slots()
                            .get(buffer)
                            .type()
                            .equals(routine.slots().get(map.store().buffer()).type())
                    && reads(map, buffer).equals(List.of(same))
                    && nests.subList(position + 1, nests.size()).stream()
                            .allMatch(later -> reads(later, buffer).isEmpty())) {
                return starts.get(buffer);
            }
        }
        return null;
    }

    private Expr relocate(Expr part, Map<Integer, Formula> starts, Formula mostRows) {
        Access access = Access.of(part);
        Formula start = access == null ? null : starts.get(access.buffer());
        if (access == null || start == null) {
            return part;
        }
        Formula offset = access.offset();
        for (Axis axis : outer) {
            offset = offset.minus(axis.position().times(layoutStride(access.buffer(), axis)));
        }
        if (interleaved) {
            Formula inRow = offset.minus(row.position().times(layoutStride(access.buffer(), row)));
            offset = inRow.times(mostRows).plus(row.position());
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
