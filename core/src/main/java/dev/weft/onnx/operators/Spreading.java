package dev.weft.onnx.operators;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The lowering of a transposed convolution. Along an axis, input {@code i} and tap {@code k} add to the output at
 * {@code i * stride + k * dilation - before}. Outputs that are a stride apart take the same taps, so each output axis is
 * split into a place and a phase, and every phase is an ordinary convolution with its own share of the weights.
 */
final class Spreading {
    private record Spread(Formula input, Formula kernel, long stride, long dilation, Formula before, Formula output) {
        /** Only phases that this divides have any tap. */
        long common() {
            return BigInteger.valueOf(stride).gcd(BigInteger.valueOf(dilation)).longValue();
        }

        /** How far apart the taps of one phase are. */
        long period() {
            return stride / common();
        }

        /** The least solution of {@code k * dilation = shifted} modulo the stride. */
        Formula firstTap(Formula shifted) {
            if (period() == 1) {
                return Formula.ZERO;
            }
            long inverse = BigInteger.valueOf(dilation / common())
                    .modInverse(BigInteger.valueOf(period()))
                    .longValue();
            return shifted.dividedBy(common()).times(inverse).modulo(Formula.of(period()));
        }
    }

    private final Call call;
    private final List<Spread> spreads = new ArrayList<>();

    Spreading(Call call, Value input, List<Formula> kernel) {
        this.call = call;
        int rank = kernel.size();
        List<Long> strides = Window.attribute(call, "strides", rank, 1);
        List<Long> dilations = Window.attribute(call, "dilations", rank, 1);
        List<Long> pads = Window.attribute(call, "pads", 2 * rank, 0);
        List<Long> extra = Window.attribute(call, "output_padding", rank, 0);
        List<Long> wanted = wantedExtents(call, rank);
        String mode = Window.mode(call.node());
        if (!mode.equals("NOTSET") && Collections.max(pads) > 0) {
            throw call.fail("it has both pads and auto_pad=" + mode);
        }
        for (int axis = 0; axis < rank; axis++) {
            Formula extent = input.extent(2 + axis);
            if (!call.sizes().assumeAtMost(Formula.ONE, kernel.get(axis))) {
                throw call.fail("its kernel is empty");
            }
            long stride = strides.get(axis);
            Formula span = kernel.get(axis).plus(-1).times(dilations.get(axis)).plus(1);
            Formula full = extent.plus(-1).times(stride).plus(span).plus(extra.get(axis));
            Formula before = Formula.of(pads.get(axis));
            Formula output = full.minus(before).plus(-pads.get(rank + axis));
            if (wanted != null || mode.startsWith("SAME")) {
                output = wanted != null ? Formula.of(wanted.get(axis)) : extent.times(stride);
                Formula total = call.sizes().max(full.minus(output), Formula.ZERO);
                before = mode.equals("SAME_UPPER") ? total.dividedBy(2) : total.dividedUp(2);
            }
            if (!call.sizes().assumeAtMost(Formula.ZERO, output)) {
                throw call.fail("pads " + pads + " remove more than axis " + (2 + axis) + " of the result has");
            }
            spreads.add(new Spread(extent, kernel.get(axis), stride, dilations.get(axis), before, output));
        }
    }

    /** Some exporters give the batch and the channels too. */
    private static @Nullable List<Long> wantedExtents(Call call, int rank) {
        if (!call.has("output_shape")) {
            return null;
        }
        int count = call.get("output_shape").extent(0).is(rank + 2L) ? rank + 2 : rank;
        return Window.attribute(call, "output_shape", count, 0).subList(count - rank, count);
    }

    /** The sums, with the axes batch, group, filter in the group, and then a place and a phase for each spatial axis. */
    Value sum(Value x, Value weights, long groups, Formula channelsPerGroup) {
        List<Formula> shape = new ArrayList<>(List.of(x.extent(0), Formula.of(groups), weights.extent(1)));
        List<Formula> reduced = new ArrayList<>();
        for (Spread spread : spreads) {
            shape.add(spread.output().dividedUp(spread.stride()));
            shape.add(Formula.of(spread.stride()));
            reduced.add(spread.kernel().dividedUp(spread.period()));
        }
        reduced.add(channelsPerGroup);
        List<Formula> domain = new ArrayList<>(shape);
        domain.addAll(reduced);
        Bounds bounds = new Bounds(domain, List.of());
        Formula channel = Formula.index(1).times(channelsPerGroup).plus(Formula.index(domain.size() - 1));
        List<Formula> places = new ArrayList<>(List.of(Formula.index(0), channel));
        List<Formula> taps = new ArrayList<>(List.of(channel, Formula.index(2)));
        List<Expr> hasTap = new ArrayList<>();
        List<Expr> hasPlace = new ArrayList<>();
        for (int axis = 0; axis < spreads.size(); axis++) {
            Spread spread = spreads.get(axis);
            Formula phase = spread.stride() == 1 ? Formula.ZERO : Formula.index(4 + 2 * axis);
            Formula step = reduced.get(axis).is(1) ? Formula.ZERO : Formula.index(shape.size() + axis);
            Formula shifted = phase.plus(spread.before());
            Formula first = spread.firstTap(shifted);
            Formula reach = spread.dilation() == 1 ? shifted : shifted.minus(first.times(spread.dilation()));
            Formula moved = reach.equals(phase) ? Formula.ZERO : reach.dividedBy(spread.stride());
            taps.add(first.plus(step.times(spread.period())));
            places.add(Formula.index(3 + 2 * axis).plus(moved).minus(step.times(spread.dilation() / spread.common())));
            if (spread.common() > 1) {
                hasTap.add(Expr.of(shifted.modulo(Formula.of(spread.common()))).lessThan(Expr.of(Formula.ONE)));
            }
            if (!bounds.isInRange(taps.getLast(), spread.kernel())) {
                hasTap.add(Expr.of(taps.getLast()).lessThan(Expr.of(spread.kernel())));
            }
            if (!bounds.isInRange(places.getLast(), spread.input())) {
                hasPlace.add(Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), Expr.of(places.getLast())));
                hasPlace.add(Expr.of(places.getLast()).lessThan(Expr.of(spread.input())));
            }
        }
        // Both sides are 0 for a tap that does not exist, or an infinite input would make a NaN there.
        hasPlace.addAll(hasTap);
        Step step = call.step(shape);
        Expr term = orZero(hasPlace, step.read(x, places)).times(orZero(hasTap, step.read(weights, taps)));
        return step.reduce(Reducer.SUM, reduced, term);
    }

    private static Expr orZero(List<Expr> conditions, Expr element) {
        return conditions.stream()
                .reduce((first, second) -> Expr.apply(Operator.AND, first, second))
                .map(all -> Expr.select(all, element, Expr.number(element.type(), 0)))
                .orElse(element);
    }

    /** Interleaves the phases of a tensor shaped like the {@link #sum}, and drops what the last place has too many. */
    Value interleave(Value phases) {
        List<Formula> whole =
                new ArrayList<>(List.of(phases.extent(0), phases.extent(1).times(phases.extent(2))));
        List<Formula> shape = new ArrayList<>(whole);
        for (Spread spread : spreads) {
            whole.add(spread.output().dividedUp(spread.stride()).times(spread.stride()));
            shape.add(spread.output());
        }
        Value merged = call.reshape(phases, whole);
        if (shape.equals(whole)) {
            return merged;
        }
        Step step = call.step(shape);
        return step.map(step.read(merged, step.indices()));
    }
}
