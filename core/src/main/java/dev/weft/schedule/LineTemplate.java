package dev.weft.schedule;

import dev.weft.fuse.Lines;
import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a chain of reductions over images. A tile is a band of the last stage's lines. Each earlier stage
 * computes the lines that the next needs into scratch memory, by the template that it would have alone. The lines that
 * two bands share are moved up if the thread has just run the band before, and otherwise computed again, to the same
 * bits.
 */
final class LineTemplate {
    /** What the bands of all stages take of the smallest L2, beside weights and the lines that stream through. */
    private static final long CACHED_BYTES = 352 << 10;

    /** More lines save nothing more, and leave threads fewer tiles. */
    private static final long MOST_LINES = 8;

    /**
     * A stage's lines in one tile.
     *
     * @param top the line at the start of its scratch memory, which may lie above the image
     * @param start the first line to compute
     * @param done the end of the band before
     */
    private record Band(Formula top, Formula start, Formula done, Formula end) {}

    private final Loops loops;
    private final List<Nest> nests;
    private final Routine routine;
    private final List<Plan.Packing> packings = new ArrayList<>();
    private final int last;

    private LineTemplate(Loops loops, List<Nest> nests, Routine routine) {
        this.loops = loops;
        this.nests = nests;
        this.routine = routine;
        this.last = nests.size() - 1;
    }

    /** No axes of the nests are merged yet. */
    static Plan schedule(Loops loops, List<Nest> nests, Routine routine) {
        LineTemplate template = new LineTemplate(loops, nests, routine);
        template.emitTiles();
        Formula cycles = nests.stream().map(Nest::cycles).reduce(Formula.ZERO, Formula::plus);
        return loops.finish(routine.kind(), cycles, template.packings);
    }

    private Axis line(int stage) {
        List<Axis> axes = nests.get(stage).outputs();
        return axes.get(axes.size() - 3);
    }

    private List<Axis> batch(int stage) {
        List<Axis> axes = nests.get(stage).outputs();
        return axes.subList(0, axes.size() - 3);
    }

    private Formula lineElements(int stage) {
        return Objects.requireNonNull(
                nests.get(stage).store().offset().stride(line(stage).index()));
    }

    /** What the next stage reads of this one. */
    private Lines lines(int stage) {
        return Lines.between(routine.stages().get(stage), routine.stages().get(stage + 1));
    }

    /** How many lines of a stage lie under a band of this height. */
    private Formula span(int stage, Formula height) {
        return stage == last
                ? height
                : span(stage + 1, height)
                        .times(lines(stage).step())
                        .plus(lines(stage).shared());
    }

    private Formula bytes(Formula height) {
        Formula bytes = Formula.ZERO;
        for (int stage = 0; stage < last; stage++) {
            int size = nests.get(stage).store().type().bytes();
            bytes = bytes.plus(span(stage, height).times(lineElements(stage)).times(size));
        }
        return bytes;
    }

    /** One that gives two threads equal shares, exactly so where the sizes are known. */
    private Formula height() {
        long chosen = loops.choose(Parameter.ROWS, Formula.of(MOST_LINES), 0);
        if (chosen > 0) {
            return Formula.of(chosen);
        }
        Formula shared = bytes(Formula.ZERO);
        Formula all = line(last).extent();
        Formula most = Formula.of(CACHED_BYTES)
                .minus(shared)
                .dividedBy(bytes(Formula.ONE).minus(shared).max(Formula.ONE))
                .min(all.dividedBy(4).min(Formula.of(MOST_LINES)))
                .max(Formula.ONE);
        for (long height = most.constant(); most.isConstant() && all.isConstant() && height > 0; height--) {
            if (all.constant() % (2 * height) == 0) {
                return Formula.of(height);
            }
        }
        return all.dividedUp(all.dividedUp(most.times(2)).max(Formula.ONE).times(2))
                .max(Formula.ONE);
    }

    private void emitTiles() {
        Formula most = height();
        List<Formula> starts = new ArrayList<>();
        for (int stage = 0; stage < last; stage++) {
            starts.add(loops.scratch(
                    nests.get(stage).store().type(), span(stage, most).times(lineElements(stage))));
        }
        List<Formula> counts =
                List.of(Nest.points(batch(last)), line(last).extent().dividedUp(most));
        loops.forEachTile(List.of(), counts, tile -> {
            Formula height = loops.named(most);
            Formula continues = loops.continues(tile.getLast());
            Formula top = loops.named(tile.getLast().times(height));
            List<Band> bands = new ArrayList<>();
            bands.add(new Band(
                    top, top, top, loops.named(top.plus(height).min(line(last).extent()))));
            for (int stage = last - 1; stage >= 0; stage--) {
                bands.addFirst(bandUnder(bands.getFirst(), stage, continues));
            }
            // Where line 0 would lie.
            List<Formula> origins = new ArrayList<>();
            for (int stage = 0; stage <= last; stage++) {
                Band band = bands.get(stage);
                if (stage < last) {
                    origins.add(loops.named(starts.get(stage)).minus(band.top.times(lineElements(stage))));
                    Formula moved = span(stage, height).minus(span(stage, Formula.ZERO));
                    keep(stage, firstRead(bands.get(stage + 1), stage), band.start, origins.getLast(), moved);
                }
                emitStage(stage, tile.getFirst(), band, origins);
            }
        });
    }

    private Formula clamped(Formula position, int stage) {
        return loops.named(position.max(Formula.ZERO).min(line(stage).extent()));
    }

    private Formula firstRead(Band reader, int stage) {
        return clamped(reader.start.times(lines(stage).step()).plus(lines(stage).first()), stage);
    }

    private Band bandUnder(Band reader, int stage, Formula continues) {
        Lines lines = lines(stage);
        long beyond = lines.first() + lines.shared();
        Formula done = clamped(reader.done.times(lines.step()).plus(beyond), stage);
        return new Band(
                reader.top.times(lines.step()).plus(lines.first()),
                loops.named(firstRead(reader, stage).max(done.times(continues))),
                done,
                clamped(reader.end.times(lines.step()).plus(beyond), stage));
    }

    /** Moves up the lines that the band before has left this many lines further down. */
    private void keep(int stage, Formula begin, Formula end, Formula origin, Formula moved) {
        if (lines(stage).shared() == 0) {
            return;
        }
        DataType type = nests.get(stage).store().type();
        Formula length = loops.named(lineElements(stage));
        Axis element = loops.newAxis(loops.named(end.minus(begin).times(length)));
        Formula to = loops.named(origin.plus(begin.times(length))).plus(element.position());
        Access from = new Access(type, Pointer.SCRATCH, to.plus(moved.times(length)));
        NestLoops.emit(
                loops,
                new Nest(List.of(), null, from.read(), new Access(type, Pointer.SCRATCH, to), null),
                List.of(element.whole()));
    }

    private void emitStage(int stage, Formula image, Band band, List<Formula> origins) {
        Nest nest = nests.get(stage).rewrite(part -> relocated(part, stage, origins));
        for (Axis axis : batch(stage)) {
            nest = nest.withIndex(axis.index(), image);
        }
        Axis line = line(stage);
        Formula count = loops.named(band.end.minus(band.start).max(Formula.ZERO));
        List<Axis> axes = new ArrayList<>(nest.outputs());
        axes.removeAll(batch(stage));
        axes.set(0, new Axis(line.index(), count));
        Nest part = Coalescing.coalesce(
                        List.of(nest.withIndex(line.index(), band.start.plus(line.position()))
                                .withAxes(axes, nest.reduced())),
                        0)
                .getFirst();
        loops.packInto(routine.slots().size() + packings.size());
        loops.ifLess(Formula.ZERO, count, () -> {
            Plan plan = StencilTemplate.schedule(loops, part, routine.stages().get(stage), routine);
            plan = plan == null && part.isProduct() ? PanelTemplate.schedule(loops, part, routine) : plan;
            if (plan == null) {
                NestLoops.emit(
                        loops, part, part.outputs().stream().map(Axis::whole).toList());
            } else {
                packings.addAll(plan.packings());
            }
        });
    }

    /** With the stage's own tensor and the one before in scratch memory, which holds lines of just one image. */
    private Expr relocated(Expr part, int stage, List<Formula> origins) {
        Access access = Access.of(part);
        Formula origin = access == null ? null : originOf(access.buffer(), origins);
        if (access == null || origin == null) {
            return part;
        }
        Formula offset = access.offset();
        for (Axis axis : batch(stage)) {
            offset = offset.withIndex(axis.index(), Formula.ZERO);
        }
        return new Access(access.type(), Pointer.SCRATCH, offset.plus(origin), access.gathered(), access.guarded())
                .read();
    }

    private @Nullable Formula originOf(int buffer, List<Formula> origins) {
        for (int stage = 0; stage < origins.size(); stage++) {
            if (nests.get(stage).store().buffer() == buffer) {
                return origins.get(stage);
            }
        }
        return null;
    }
}
