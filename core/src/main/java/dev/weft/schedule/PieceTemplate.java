package dev.weft.schedule;

import dev.weft.fuse.Concatenation;
import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The schedule of a concatenation with the products that make its pieces. Each runs by the template that it would have
 * alone and stores straight into the result, and the other pieces are copied. A tile is the same fraction of the tiles of
 * every piece, so tiles cost alike and a thread stays in one part of an image.
 */
final class PieceTemplate {
    /** More than there are threads, by enough for even shares. */
    private static final long TILES = 240;

    private PieceTemplate() {}

    /** No axes of the nests are merged yet. */
    static Plan schedule(Loops loops, List<Nest> nests, Routine routine) {
        Concatenation whole =
                Objects.requireNonNull(Concatenation.of(routine.stages().getLast()));
        Nest last = nests.getLast();
        int place = (int) whole.stage().shape().subList(0, whole.axis()).stream()
                .filter(extent -> !extent.is(1))
                .count();
        Axis axis = last.outputs().get(place);
        List<Concatenation.Piece> copied = new ArrayList<>(whole.pieces());
        List<Plan> plans = new ArrayList<>();
        List<Plan.Packing> packings = new ArrayList<>();
        loops.shareTiles(TILES);
        for (int stage = 0; stage < nests.size() - 1; stage++) {
            Concatenation.Piece piece =
                    Objects.requireNonNull(whole.madeBy(routine.stages().get(stage)));
            copied.remove(piece);
            Nest own = nests.get(stage);
            Nest target = last.withIndex(axis.index(), axis.position().plus(piece.begin()));
            for (int position = 0; position < own.outputs().size(); position++) {
                target = target.withIndex(
                        last.outputs().get(position).index(),
                        own.outputs().get(position).position());
            }
            Nest moved = new Nest(own.outputs(), own.reduction(), own.result(), target.store(), own.division());
            loops.packInto(routine.slots().size() + packings.size());
            plans.add(Scheduler.scheduleAlone(
                    loops, merged(moved), routine.stages().get(stage), routine));
            packings.addAll(plans.getLast().packings());
        }
        // No copied piece reads the tensors that never exist.
        Nest rest = last.rewrite(part -> part instanceof Expr.Read read
                        && routine.slots().get(read.operand()).role() == Routine.Role.LOCAL
                ? Expr.number(read.type(), 0)
                : part);
        for (Concatenation.Piece piece : copied) {
            List<Axis> axes = new ArrayList<>(rest.outputs());
            axes.set(place, new Axis(axis.index(), Formula.of(piece.end() - piece.begin())));
            Nest copy = rest.withIndex(axis.index(), axis.position().plus(piece.begin()))
                    .withAxes(axes, List.of());
            plans.add(RowTemplate.schedule(loops, List.of(merged(copy)), routine));
        }
        return loops.finish(
                routine.kind(), plans.stream().map(Plan::cycles).reduce(Formula.ZERO, Formula::plus), packings);
    }

    private static Nest merged(Nest nest) {
        return Coalescing.coalesce(List.of(nest), 0).getFirst();
    }
}
