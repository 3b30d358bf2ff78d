package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of a reduction over a sliding window that reads its data where they lie: a pool, a depthwise convolution,
 * or a convolution too narrow to repay unfolding. A tile is a line of pixels. Vectors run along the channels, and
 * neighbouring pixels are reduced together, so that they share their loads; an image without channels is vectorised
 * along the line. Taps in the padding are skipped, not multiplied by zero.
 */
final class StencilTemplate {
    /** Cuts the one long line of a sound into tiles, and leaves the lines of most images whole. */
    private static final long LINE_PIXELS = 320;

    /** A longer row of taps stays a loop: its weights would not fit the registers. */
    private static final long MOST_UNROLLED_TAPS = 7;

    /** With more filters than this, copying a window for them costs little beside multiplying it. */
    private static final long FEW_FILTERS = 32;

    /** A window whose elements lie in shorter runs than this is slow to copy for any number of filters. */
    private static final long SHORT_RUN = 16;

    /** A product without a window gains up to this depth, since its sums are finished in their registers. */
    private static final long SHALLOW_DEPTH = 24;

    /** Windows of this many terms that share none are blocks of a long reduction, and each is worth a tile. */
    private static final long LONG_BLOCK = 512;

    /** In parts: more than a hard swish has, and fewer than anything with an exponential. */
    private static final int LONG_EPILOGUE = 26;

    /** A line of so few groups is written out, since its borders are much of it. */
    private static final long MOST_GROUPS_WRITTEN_OUT = 3;

    /** One term of one of the pixels that are reduced together. */
    private record Term(int pixel, long tap) {}

    private final Loops loops;
    private final Stencil stencil;
    private final Nest nest;
    private final Nest.Reduction reduction;
    private final Padding padding;
    private final Dependence term;
    private final Axis pixel;
    private final Axis channel;
    private final Axis lastTap;
    private final NestLoops steps;
    private final int lanes;

    /** Whether all lanes take the same element of the data, and so cannot share it between taps in a register. */
    private final boolean broadcasts;

    private StencilTemplate(Loops loops, Stencil stencil) {
        this.loops = loops;
        this.stencil = stencil;
        this.nest = stencil.nest();
        this.reduction = Objects.requireNonNull(nest.reduction());
        this.padding = stencil.padding();
        this.term = new Dependence(padding.inside());
        this.channel = stencil.channel();
        this.pixel = stencil.pixel();
        this.lastTap = stencil.taps().getLast();
        this.steps = new NestLoops(loops, nest);
        this.lanes = stencil.hasChannels() ? lanesAlong(channel) : 1;
        this.broadcasts = nest.isProduct() || !stencil.hasChannels();
    }

    /** Null, with nothing emitted, if the nest has another form or is better off as a product of matrices. */
    static @Nullable Plan schedule(Loops loops, Nest nest, Stage stage, Routine routine) {
        if (!nest.isProduct()
                && !stage.overlaps()
                && Bounds.isAtMost(Formula.of(LONG_BLOCK), Nest.points(nest.reduced()))) {
            return null;
        }
        for (Stencil stencil :
                stage.slides() || (nest.isProduct() && stage.shape().size() > 3)
                        ? Stencil.readings(loops, nest, routine)
                        : List.<Stencil>of()) {
            StencilTemplate template = new StencilTemplate(loops, stencil);
            if ((nest.isProduct() ? template.isNarrow() : template.lanes > 1 || !stencil.hasChannels())
                    && loops.allows(Parameter.STENCIL)) {
                template.emitTiles();
                Formula cycles =
                        nest.isProduct() ? nest.cycles() : nest.cycles().dividedBy(4);
                return loops.finish(routine.kind(), cycles, stencil.packing(loops));
            }
        }
        return null;
    }

    /** 1 unless the result and the data lie along the axis, or the data do not change along it. */
    private int lanesAlong(Axis axis) {
        boolean along = nest.store().isContiguousAlong(axis.index());
        for (Access access : term.accesses()) {
            along &= access.isContiguousAlong(axis.index())
                    || !access.offset().uses(pixel.index())
                    || (nest.isProduct() && !access.offset().uses(axis.index()));
        }
        return along ? steps.lanes(axis.index(), true, term, reduction) : 1;
    }

    private boolean isNarrow() {
        Access data = Access.of(Padding.of(Product.leftOf(nest)).inside());
        if (lanes == 1
                || loops.machine.callsJava()
                || stencil.weights() == null
                || !padding.inside().type().isFloat()
                || !channel.extent().isConstant()
                || data == null) {
            return false;
        }
        long filters = channel.extent().constant();
        long depth = Nest.points(stencil.taps()).constant();
        Axis innermost = nest.reduced().getLast();
        long run =
                data.isContiguousAlong(innermost.index()) ? innermost.extent().constant() : 1;
        boolean window = stencil.taps().size() > 1 || !padding.margins().isEmpty();
        boolean suits = window ? filters <= FEW_FILTERS || run < SHORT_RUN : run <= SHALLOW_DEPTH && run == depth;
        return suits && depth * filters <= Stencil.MOST_WEIGHTS;
    }

    private void emitTiles() {
        RowBlocks blocks = new RowBlocks(pixel, loops.choose(Parameter.ROWS, pixel.extent(), LINE_PIXELS), 1);
        loops.forEachTile(stencil.outerAxes(), List.of(blocks.count()), tile -> {
            stencil.copyWeights(loops);
            List<Range> taps = new ArrayList<>();
            Padding sides = padding;
            for (Axis tap : stencil.taps().subList(0, stencil.taps().size() - 1)) {
                taps.add(padding.keeping(tap.index(), true).clip(loops, tap.whole(), List.of()));
                sides = sides.keeping(tap.index(), false);
            }
            emitLine(blocks.range(loops, tile.getFirst()), taps, sides);
        });
    }

    private void emitLine(Range line, List<Range> taps, Padding sides) {
        if (writeOut(line, taps, sides)) {
            return;
        }
        Range inside = sides.clip(loops, line, List.of(lastTap.whole()));
        int width = stencil.hasChannels() ? 1 : lanesAlong(pixel);
        Range shared = width > 1 ? emitAlong(inside, width, taps) : emitGroups(inside, taps);
        loops.forEachSide(
                line,
                shared,
                side -> loops.forEach(side, 1, () -> {
                    List<Range> clipped = new ArrayList<>(taps);
                    clipped.add(sides.clip(loops, lastTap.whole(), List.of()));
                    emitVectors(channel.whole(), lanes, clipped);
                }));
    }

    /** Emits groups that each lack their taps in the padding. False, with nothing emitted, unless the line is short. */
    private boolean writeOut(Range line, List<Range> taps, Padding sides) {
        long length = line.count().constant();
        int count = pixelsTogether(line.count());
        if (!stencil.hasChannels()
                || !line.begin().is(0)
                || !line.count().isConstant()
                || length > MOST_GROUPS_WRITTEN_OUT * count
                || !lastTap.extent().is(unrolledTaps())
                || !Formula.allConstant(margins(sides, 0, 0))) {
            return false;
        }
        for (long first = 0; first < length; first += count) {
            long start = first;
            int pixels = (int) Math.min(count, length - first);
            List<Term> terms = terms(pixels);
            terms.removeIf(each ->
                    margins(sides, start + each.pixel, each.tap).stream().anyMatch(margin -> margin.constant() < 0));
            emitGroup(Formula.of(first), pixels, taps, terms);
        }
        return true;
    }

    private List<Formula> margins(Padding sides, long position, long tap) {
        return sides.margins().stream()
                .map(margin -> margin.withIndex(pixel.index(), Formula.of(position))
                        .withIndex(lastTap.index(), Formula.of(tap)))
                .toList();
    }

    private Range emitAlong(Range inside, int width, List<Range> taps) {
        List<Range> all = new ArrayList<>(taps);
        all.add(lastTap.whole());
        emitVectors(inside, width, all);
        return inside;
    }

    /** Gives the part that it has covered: all, or nothing if that is less than a group. */
    private Range emitGroups(Range inside, List<Range> taps) {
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
                                loops.named(group.begin().min(shared.end().plus(-count))), count, taps, terms(count))));
        return shared;
    }

    /** Of the channels, in a group of pixels. */
    private int vectorsTogether() {
        long vectors = broadcasts ? channel.extent().constant() / lanes : 1;
        return vectors <= 1 ? 1 : vectors % 2 != 0 && vectors % 3 == 0 ? 3 : 2;
    }

    private long unrolledTaps() {
        return lastTap.extent().constant() <= MOST_UNROLLED_TAPS
                ? lastTap.extent().constant()
                : 1;
    }

    /** As many as the registers hold beside the weights and one datum, evened out where the line's length is known. */
    private int pixelsTogether(Formula length) {
        int registers = loops.machine.vectorBytes() >= 64 ? 28 : 13;
        long weights = broadcasts ? vectorsTogether() : Math.max(unrolledTaps(), 3);
        long most = loops.machine.callsJava() ? 2 : Math.min((registers - weights - 1) / vectorsTogether(), 10);
        return (int)
                (length.isConstant() && length.constant() > 0
                        ? Math.ceilDiv(length.constant(), Math.ceilDiv(length.constant(), most))
                        : most);
    }

    private void emitGroup(Formula first, int count, List<Range> taps, List<Term> terms) {
        boolean unrolled = lastTap.extent().is(unrolledTaps());
        List<Range> looped = new ArrayList<>(taps);
        if (!unrolled) {
            looped.add(lastTap.whole());
        }
        // A long epilogue wants the registers for several vectors at once, so it runs on the stored sums.
        Expr total = new Expr.Read(reduction.term().type(), Stage.TOTAL, List.of());
        boolean later = new Dependence(nest.result()).size() > LONG_EPILOGUE
                && stencil.hasChannels()
                && total.type() == nest.store().type();
        Nest finish = later ? new Nest(List.of(), null, total, nest.store(), null) : nest.epilogue();
        loops.unlessEmpty(
                List.of(channel.whole()),
                () -> Pass.forEach(loops, channel.whole(), lanes, vectorsTogether(), pass -> {
                    List<List<Value>> totals = new ArrayList<>();
                    for (int position = 0; position < count; position++) {
                        totals.add(steps.accumulators(reduction, lanes, pass.copies()));
                    }
                    loops.unlessEmpty(
                            looped, () -> loops.forEach(looped, () -> accumulate(first, terms, pass, totals)));
                    for (int position = 0; position < count; position++) {
                        store(finish.withIndex(pixel.index(), first.plus(position)), pass, totals.get(position));
                    }
                }));
        if (later) {
            NestLoops.emit(
                    loops,
                    nest.epilogueOf(nest.store()),
                    List.of(pixel.part(first, Formula.of(count)), channel.whole()));
        }
    }

    /** Tap by tap, or in the order of the data that they read, so that each vector of it is loaded, used and dropped. */
    private List<Term> terms(int pixels) {
        List<Term> terms = new ArrayList<>();
        for (long tap = 0; tap < unrolledTaps(); tap++) {
            for (int position = 0; position < pixels; position++) {
                terms.add(new Term(position, tap));
            }
        }
        for (Access access : broadcasts ? List.<Access>of() : term.accesses()) {
            Formula perPixel = access.offset().stride(pixel.index());
            Formula perTap = access.offset().stride(lastTap.index());
            if (perPixel != null && perTap != null && perPixel.constant() > 0 && perTap.constant() > 0) {
                terms.sort(Comparator.comparingLong(
                        each -> each.pixel * perPixel.constant() + each.tap * perTap.constant()));
                break;
            }
        }
        return terms;
    }

    /** Reduces a few vectors of the range at a time, with a loop for every tap. */
    private void emitVectors(Range range, int width, List<Range> taps) {
        long vectors = range.count().isConstant() ? range.count().constant() / width : 4;
        int copies =
                loops.machine.callsJava() ? 1 : Math.clamp(vectors, 1, vectors % 4 != 0 && vectors % 3 == 0 ? 3 : 4);
        loops.unlessEmpty(
                List.of(range),
                () -> Pass.forEach(loops, range, width, copies, pass -> {
                    List<Value> totals = steps.accumulators(reduction, width, pass.copies());
                    loops.unlessEmpty(
                            taps, () -> loops.forEach(taps, () -> accumulate(padding.inside(), pass, totals)));
                    store(nest.epilogue(), pass, totals);
                }));
    }

    private void accumulate(Formula first, List<Term> terms, Pass pass, List<List<Value>> totals) {
        List<Expr> byTap = new ArrayList<>();
        for (long tap = 0; tap < unrolledTaps(); tap++) {
            byTap.add(
                    lastTap.extent().is(unrolledTaps())
                            ? Expressions.withIndex(padding.inside(), lastTap.index(), Formula.of(tap))
                            : padding.inside());
        }
        // Terms share their loads, and one evaluator for all finds that soonest. But it knows only one term's guards.
        boolean guarded = Expressions.parts(padding.inside()).stream().anyMatch(term::needsGuard);
        Evaluator evaluator = new Evaluator(loops, pass, term, nest.division());
        long tap = -1;
        for (Term each : terms) {
            Expr value = Expressions.withIndex(byTap.get((int) each.tap), pixel.index(), first.plus(each.pixel));
            if (broadcasts && each.tap != tap) {
                loops.builder.fence();
                evaluator = new Evaluator(loops, pass, term, nest.division());
            }
            tap = each.tap;
            if (guarded) {
                accumulate(value, pass, totals.get(each.pixel));
            } else {
                steps.accumulate(alone(value), evaluator, pass, totals.get(each.pixel));
            }
        }
    }

    private Nest.Reduction alone(Expr value) {
        return new Nest.Reduction(List.of(), reduction.reducer(), value, false);
    }

    private void accumulate(Expr value, Pass pass, List<Value> totals) {
        steps.accumulate(alone(value), new Dependence(value), pass, totals);
    }

    private void store(Nest epilogue, Pass pass, List<Value> totals) {
        new Evaluator(loops, pass, new Dependence(epilogue.result()), nest.division()).store(epilogue.store(), totals);
    }
}
