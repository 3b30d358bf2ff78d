package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a reduction over a sliding window that mixes no channels: a depthwise convolution or a pool. A tile is
 * a line of pixels, and vectors run along the channels. Neighbouring pixels are reduced together, so that they share
 * their loads. Taps in the padding are skipped, not multiplied by zero.
 */
final class StencilTemplate {
    /** Cuts the one long line of a sound into tiles, and leaves the lines of most images whole. */
    private static final long LINE_PIXELS = 512;

    /** A longer row of taps stays a loop: its weights would not fit the registers. */
    private static final long MOST_UNROLLED_TAPS = 7;

    /** One term of one of the pixels that are reduced together. */
    private record Term(int pixel, long tap) {}

    private final Loops loops;
    private final Nest nest;
    private final Nest.Reduction reduction;
    private final Padding padding;
    private final Axis pixel;
    private final Axis channel;
    private final Axis lastTap;
    private final List<Axis> outerTaps;
    private final NestLoops steps;
    private final int lanes;

    /** The padding's inside is the whole term. */
    private StencilTemplate(Loops loops, Nest nest, Padding padding) {
        this.loops = loops;
        this.nest = nest;
        this.reduction = Objects.requireNonNull(nest.reduction());
        this.padding = padding;
        this.channel = nest.outputs().getLast();
        this.pixel = nest.outputs().get(nest.outputs().size() - 2);
        this.lastTap = reduction.axes().getLast();
        this.outerTaps = reduction.axes().subList(0, reduction.axes().size() - 1);
        this.steps = new NestLoops(loops, nest);
        this.lanes = steps.lanes(channel.index(), true, new Dependence(padding.inside()), reduction);
    }

    /** Null, with nothing emitted, if the nest has another form. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Routine routine) {
        Nest.Reduction reduction = nest.reduction();
        if (reduction == null
                || nest.outputs().size() < 2
                || !routine.stages().getFirst().slides()
                || !Formula.allConstant(Axis.extents(reduction.axes()))
                || Nest.points(reduction.axes()).is(0)) {
            return null;
        }
        Padding padding = skippable(reduction);
        Plan.Packing packing = null;
        if (padding.inside() instanceof Expr.Apply product
                && product.operation() == Operator.MULTIPLY
                && PanelTemplate.isConstant(product.argument(1), routine)) {
            // Weights are laid out anew, with the channels innermost as in the data.
            Expr weights = product.argument(1);
            List<Axis> axes = new ArrayList<>(nest.outputs());
            axes.addAll(axes.size() - 1, reduction.axes());
            axes.removeIf(axis -> !Expressions.uses(weights, axis.index()));
            if (!axes.isEmpty() && Formula.allConstant(Axis.extents(axes))) {
                Access packed = new Access(weights.type(), loops.packedBuffer(), Nest.flatPosition(axes));
                packing = pack(loops.sibling(), weights, axes, packed);
                padding = new Padding(padding.margins(), product.argument(0).times(packed.read()), padding.outside());
            }
        }
        StencilTemplate template = new StencilTemplate(loops, nest, padding);
        if (!template.fits()) {
            return null;
        }
        template.emitTiles();
        return loops.finish(routine.kind(), nest.cycles().dividedBy(4), packing);
    }

    private static Plan.Packing pack(Loops packer, Expr weights, List<Axis> axes, Access packed) {
        List<Range> box = axes.stream().map(Axis::whole).toList();
        packer.forEachTile(
                List.of(), List.of(), _ -> NestLoops.emit(packer, new Nest(axes, null, weights, packed, null), box));
        return PanelTemplate.packing(
                packer.finish("pack", Nest.points(axes), null),
                new TensorType(packed.type(), List.of(Nest.points(axes))),
                weights,
                axes);
    }

    /** The borders outside which a term changes nothing. */
    private static Padding skippable(Nest.Reduction reduction) {
        Expr term = reduction.term();
        Expr identity = reduction.reducer().identity(term.type());
        if (reduction.reducer() == Reducer.SUM
                && term instanceof Expr.Apply product
                && product.operation() == Operator.MULTIPLY) {
            Padding left = Padding.of(product.argument(0));
            if (left.outside().equals(identity)) {
                return new Padding(left.margins(), left.inside().times(product.argument(1)), identity);
            }
        }
        Padding whole = Padding.of(term);
        return whole.outside().equals(identity) ? whole : new Padding(List.of(), term, identity);
    }

    private boolean fits() {
        boolean fits = lanes > 1
                && nest.store().isContiguousAlong(channel.index())
                && !padding.uses(channel.index())
                && padding.isStraightAlong(pixel.index());
        for (Access access : new Dependence(padding.inside()).accesses()) {
            fits &= access.isContiguousAlong(channel.index())
                    || !access.offset().uses(pixel.index());
        }
        for (Axis tap : reduction.axes()) {
            Padding own = padding.keeping(tap.index(), true);
            fits &= own.isStraightAlong(tap.index())
                    && own.avoids(reduction.axes(), index -> index != tap.index())
                    && (tap.equals(lastTap) || !own.uses(pixel.index()));
        }
        return fits;
    }

    private void emitTiles() {
        RowBlocks blocks = new RowBlocks(pixel, LINE_PIXELS, 1);
        List<Axis> outer = nest.outputs().subList(0, nest.outputs().size() - 2);
        loops.forEachTile(outer, List.of(blocks.count()), tile -> {
            List<Range> taps = new ArrayList<>();
            Padding sides = padding;
            for (Axis tap : outerTaps) {
                taps.add(padding.keeping(tap.index(), true).clip(loops, tap.whole(), List.of()));
                sides = sides.keeping(tap.index(), false);
            }
            emitLine(blocks.range(loops, tile.getFirst()), taps, sides);
        });
    }

    private void emitLine(Range line, List<Range> taps, Padding sides) {
        Range inside = sides.clip(loops, line, List.of(lastTap.whole()));
        int count = pixelsTogether(inside.count());
        Formula isEnough = loops.named(inside.count().dividedBy(count).min(Formula.ONE));
        Range shared = loops.named(pixel.part(inside.begin(), inside.count().times(isEnough)));
        // The last group moves back to overlap the one before, and stores the same values again.
        loops.unlessEmpty(
                List.of(shared),
                () -> loops.forEachBlock(
                        shared,
                        count,
                        group -> emitGroup(
                                loops.named(group.begin().min(shared.end().plus(-count))), count, taps)));
        loops.forEachSide(
                line,
                shared,
                side -> loops.forEach(side, 1, () -> {
                    List<Range> clipped = new ArrayList<>(taps);
                    clipped.add(sides.clip(loops, lastTap.whole(), List.of()));
                    emitPixel(clipped);
                }));
    }

    /** As many as the registers hold, evened out where the line's length is known. */
    private int pixelsTogether(Formula length) {
        int most = loops.machine.callsJava() ? 2 : loops.machine.vectorBytes() >= 64 ? 8 : 5;
        return length.isConstant() && length.constant() > 0
                ? (int) Math.ceilDiv(length.constant(), Math.ceilDiv(length.constant(), most))
                : most;
    }

    private void emitGroup(Formula first, int count, List<Range> taps) {
        boolean unrolled = lastTap.extent().constant() <= MOST_UNROLLED_TAPS;
        List<Range> looped = new ArrayList<>(taps);
        if (!unrolled) {
            looped.add(lastTap.whole());
        }
        loops.unlessEmpty(
                List.of(channel.whole()),
                () -> Pass.forEach(loops, channel.whole(), lanes, 1, pass -> {
                    List<Value> totals = steps.accumulators(reduction, lanes, count);
                    loops.unlessEmpty(
                            looped,
                            () -> loops.forEach(looped, () -> {
                                for (Term term :
                                        terms(count, unrolled ? lastTap.extent().constant() : 1)) {
                                    Expr value = Expressions.withIndex(
                                            padding.inside(), pixel.index(), first.plus(term.pixel));
                                    value = unrolled
                                            ? Expressions.withIndex(value, lastTap.index(), Formula.of(term.tap))
                                            : value;
                                    accumulate(value, pass, List.of(totals.get(term.pixel)));
                                }
                            }));
                    for (int position = 0; position < count; position++) {
                        store(
                                nest.epilogue().withIndex(pixel.index(), first.plus(position)),
                                pass,
                                List.of(totals.get(position)));
                    }
                }));
    }

    /** In the order of the data that they read, so that each vector of it is loaded, used up and dropped. */
    private List<Term> terms(int pixels, long taps) {
        List<Term> terms = new ArrayList<>();
        for (int position = 0; position < pixels; position++) {
            for (long tap = 0; tap < taps; tap++) {
                terms.add(new Term(position, tap));
            }
        }
        for (Access access : new Dependence(padding.inside()).accesses()) {
            Formula perPixel = access.offset().stride(pixel.index());
            Formula perTap = access.offset().stride(lastTap.index());
            if (perPixel != null && perTap != null && perPixel.constant() > 0 && perTap.constant() > 0) {
                terms.sort(Comparator.comparingLong(
                        term -> term.pixel * perPixel.constant() + term.tap * perTap.constant()));
                break;
            }
        }
        return terms;
    }

    private void emitPixel(List<Range> taps) {
        long vectors = channel.extent().isConstant() ? channel.extent().constant() / lanes : 1;
        int copies =
                loops.machine.callsJava() ? 1 : Math.clamp(vectors, 1, vectors % 4 != 0 && vectors % 3 == 0 ? 3 : 4);
        loops.unlessEmpty(
                List.of(channel.whole()),
                () -> Pass.forEach(loops, channel.whole(), lanes, copies, pass -> {
                    List<Value> totals = steps.accumulators(reduction, lanes, pass.copies());
                    loops.unlessEmpty(
                            taps, () -> loops.forEach(taps, () -> accumulate(padding.inside(), pass, totals)));
                    store(nest.epilogue(), pass, totals);
                }));
    }

    private void accumulate(Expr term, Pass pass, List<Value> totals) {
        Nest.Reduction one = new Nest.Reduction(List.of(), reduction.reducer(), term, false);
        steps.accumulate(one, new Dependence(term), pass, totals);
    }

    private void store(Nest epilogue, Pass pass, List<Value> totals) {
        new Evaluator(loops, pass, new Dependence(epilogue.result()), nest.division()).store(epilogue.store(), totals);
    }
}
