package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A reduction over a sliding window, with the part that each of its axes plays for {@link StencilTemplate}.
 *
 * @param padding its inside is the whole term, which reads any weights where they are packed
 * @param channel the axis that the result lies along, or {@link #NO_CHANNEL} if that is the pixel's
 * @param taps the reduced axes, of which only the last may meet a border that the pixel meets
 * @param weights the factor that all pixels share, as the nest has it
 * @param copy where in scratch memory each thread packs weights that are not constant; otherwise null
 */
record Stencil(
        Nest nest,
        Padding padding,
        Axis pixel,
        Axis channel,
        List<Axis> taps,
        @Nullable Expr weights,
        @Nullable Formula copy) {
    /** All the weights are read for each group of pixels, so they must stay in or near L1. */
    static final long MOST_WEIGHTS = 16 << 10;

    /** No formula mentions its index. */
    static final Axis NO_CHANNEL = new Axis(-1, Formula.ONE);

    /** The likeliest first. Empty if the nest has no such axes. */
    static List<Stencil> readings(Loops loops, Nest nest, Routine routine) {
        Nest.Reduction reduction = nest.reduction();
        if (reduction == null
                || nest.outputs().isEmpty()
                || !Formula.allConstant(Axis.extents(reduction.axes()))
                || Nest.points(reduction.axes()).is(0)) {
            return List.of();
        }
        Padding padding = skippable(reduction);
        Expr data = padding.inside();
        Expr weights = null;
        if (data instanceof Expr.Apply product
                && product.operation() == Operator.MULTIPLY
                && PanelTemplate.isConstant(product.argument(1), routine)
                && (!routine.passesLines() || product.argument(1) instanceof Expr.Read)
                && nest.outputs().stream()
                        .allMatch(axis -> axis.extent().isConstant() || !uses(product.argument(1), axis))) {
            data = product.argument(0);
            weights = product.argument(1);
        }
        boolean copied = weights == null && hasRunTimeWeights(nest, data, routine);
        if (copied) {
            weights = ((Expr.Apply) data).argument(1);
            data = ((Expr.Apply) data).argument(0);
        }
        List<Axis> places = new ArrayList<>();
        for (Axis axis : nest.outputs()) {
            if (uses(data, axis) && !uses(weights, axis) && padding.isStraightAlong(axis.index())) {
                places.add(axis);
            }
        }
        List<Stencil> readings = new ArrayList<>();
        Axis last = nest.outputs().getLast();
        // Without borders or weights, the plain loops do as well along a line of pixels.
        if (places.remove(last)
                && !copied
                && (weights != null || !padding.margins().isEmpty())) {
            readings.add(of(loops, nest, padding, last, NO_CHANNEL, weights, false));
        }
        if (!places.isEmpty() && !padding.uses(last.index())) {
            readings.addFirst(of(loops, nest, padding, places.getLast(), last, weights, copied));
        }
        readings.removeIf(reading -> !reading.hasStraightBorders());
        return readings;
    }

    /** Whether the second factor is a small tensor of taps and channels. Only a kernel's one nest can keep a copy. */
    private static boolean hasRunTimeWeights(Nest nest, Expr term, Routine routine) {
        Access weights = term instanceof Expr.Apply product && product.operation() == Operator.MULTIPLY
                ? Access.of(product.argument(1))
                : null;
        Formula size =
                Nest.points(nest.reduced()).times(nest.outputs().getLast().extent());
        return weights != null
                && !weights.guarded()
                && routine.stages().size() == 1
                && routine.stages().getFirst().slides()
                && size.isConstant()
                && size.constant() <= MOST_WEIGHTS
                && nest.outputs().stream()
                        .allMatch(axis -> uses(weights.read(), axis)
                                == axis.equals(nest.outputs().getLast()));
    }

    private static boolean uses(@Nullable Expr expr, Axis axis) {
        return expr != null && Expressions.uses(expr, axis.index());
    }

    private static Stencil of(
            Loops loops, Nest nest, Padding padding, Axis pixel, Axis channel, @Nullable Expr weights, boolean copied) {
        List<Axis> taps = new ArrayList<>(nest.reduced());
        for (Axis tap : nest.reduced()) {
            if (padding.keeping(tap.index(), true).uses(pixel.index())) {
                taps.remove(tap);
                taps.add(tap);
            }
        }
        Formula copy = copied
                ? loops.scratch(padding.inside().type(), Nest.points(taps).times(channel.extent()))
                : null;
        Stencil stencil = new Stencil(nest, padding, pixel, channel, taps, weights, copy);
        if (weights == null) {
            return stencil;
        }
        Expr term = ((Expr.Apply) padding.inside())
                .argument(0)
                .times(stencil.packed(loops).read());
        return new Stencil(
                nest, new Padding(padding.margins(), term, padding.outside()), pixel, channel, taps, weights, copy);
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

    private boolean hasStraightBorders() {
        boolean straight = true;
        for (Axis tap : taps) {
            Padding own = padding.keeping(tap.index(), true);
            straight &= own.isStraightAlong(tap.index())
                    && own.avoids(taps, index -> index != tap.index())
                    && (tap.equals(taps.getLast()) || !own.uses(pixel.index()));
        }
        return straight;
    }

    boolean hasChannels() {
        return !channel.equals(NO_CHANNEL);
    }

    /** The output axes that stay fixed along a line. */
    List<Axis> outerAxes() {
        List<Axis> outer = new ArrayList<>(nest.outputs());
        outer.removeAll(List.of(pixel, channel));
        return outer;
    }

    /** In the order in which a line reads the weights. */
    private List<Axis> weightAxes() {
        List<Axis> axes = outerAxes();
        axes.addAll(taps);
        axes.add(channel);
        axes.removeIf(axis -> !uses(weights, axis));
        return axes;
    }

    private Access packed(Loops loops) {
        Formula position = Nest.flatPosition(weightAxes());
        return copy == null
                ? new Access(padding.inside().type(), loops.packedBuffer(), position)
                : new Access(padding.inside().type(), Pointer.SCRATCH, copy.plus(position));
    }

    /** Packs weights that are not constant, unless this thread has them from the tile before. */
    void copyWeights(Loops loops) {
        if (weights != null && copy != null) {
            loops.unlessContinuing(
                    loops.tile(),
                    () -> NestLoops.emitCopy(loops, new Nest(weightAxes(), null, weights, packed(loops), null)));
        }
    }

    List<Plan.Packing> packing(Loops loops) {
        if (weights == null || copy != null) {
            return List.of();
        }
        Loops packer = loops.sibling();
        List<Axis> axes = weightAxes();
        Nest all = new Nest(axes, null, weights, packed(loops), null);
        packer.forEachTile(
                List.of(),
                List.of(),
                _ -> NestLoops.emit(packer, all, axes.stream().map(Axis::whole).toList()));
        return PanelTemplate.packing(
                packer.finish("pack", Nest.points(axes), List.of()),
                new TensorType(weights.type(), List.of(Nest.points(axes))),
                weights,
                axes);
    }
}
