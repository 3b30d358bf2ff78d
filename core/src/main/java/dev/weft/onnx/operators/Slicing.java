package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Sizes;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The arithmetic of Slice, whose bounds count from the end when negative and are then clamped. */
final class Slicing {
    /** No tensor is this long. Bounds and steps are cut to it, which leaves room to add them. */
    private static final long ENDLESS = 1L << 60;

    private Slicing() {}

    static Value slice(Call call, Value data) throws Underdetermined {
        List<Formula> starts = bounds(call, "starts");
        List<Formula> ends = bounds(call, "ends");
        List<Long> strides = call.has("steps") ? call.integers("steps") : Collections.nCopies(starts.size(), 1L);
        List<Integer> axes = call.has("axes")
                ? call.axes("axes", data.rank())
                : Axes.from(0, data).subList(0, Math.min(starts.size(), data.rank()));
        if (ends.size() != starts.size() || strides.size() != starts.size() || axes.size() != starts.size()) {
            throw call.fail("starts, ends, axes and steps must be equally long, and no longer than the rank");
        }
        Sizes sizes = call.sizes();
        List<Formula> shape = new ArrayList<>(data.shape());
        List<Formula> subscripts = new ArrayList<>(Formula.indices(data.rank()));
        for (int entry = 0; entry < axes.size(); entry++) {
            int axis = axes.get(entry);
            long stride = Math.clamp(strides.get(entry), -ENDLESS, ENDLESS);
            if (stride == 0) {
                throw call.fail("a step is 0");
            }
            Formula extent = data.extent(axis);
            Formula highest = stride > 0 ? extent : extent.plus(-1);
            Formula given = starts.get(entry);
            if (!given.isConstant() && ends.get(entry).minus(given).is(1) && !sizes.isAtMost(given, Formula.of(-1))) {
                // With x[i:i+1] taken to lie within x, its length is 1 and can be broadcast.
                sizes.assumeAtMost(given.plus(1), extent);
                sizes.assumeAtMost(given, extent);
            }
            Formula start = position(sizes, starts.get(entry), extent, Formula.ZERO, highest);
            Formula end = position(sizes, ends.get(entry), extent, Formula.of(stride > 0 ? 0 : -1), highest);
            Formula count = count(sizes, end.minus(start), stride);
            if (Math.abs(stride) >= Integer.MAX_VALUE && isBeyond(sizes, stride, extent)) {
                // It takes one element at most, and its multiples would overflow an address.
                stride = Long.signum(stride);
                count = sizes.min(count(sizes, end.minus(start), stride), Formula.ONE);
            }
            shape.set(axis, count);
            subscripts.set(
                    axis, count.is(1) ? start : start.plus(Formula.index(axis).times(stride)));
        }
        if (shape.equals(data.shape()) && subscripts.equals(Formula.indices(data.rank()))) {
            return data;
        }
        Step step = call.step(shape);
        return step.map(step.read(data, subscripts));
    }

    private static List<Formula> bounds(Call call, String name) throws Underdetermined {
        List<Formula> bounds = new ArrayList<>(call.formulas(name));
        bounds.replaceAll(
                bound -> bound.isConstant() ? Formula.of(Math.clamp(bound.constant(), -ENDLESS, ENDLESS)) : bound);
        return bounds;
    }

    /** How many strides start before the distance is covered. */
    static Formula count(Sizes sizes, Formula distance, long stride) {
        return sizes.max(distance.times(Long.signum(stride)), Formula.ZERO)
                .dividedUp(Formula.of(Math.absExact(stride)));
    }

    private static boolean isBeyond(Sizes sizes, long number, Formula extent) {
        long magnitude = Math.abs(number);
        return magnitude == ENDLESS || sizes.assumeAtMost(extent, Formula.of(magnitude - 1));
    }

    private static Formula position(Sizes sizes, Formula bound, Formula extent, Formula lowest, Formula highest) {
        // Exporters write the largest or smallest int64 or int32 for "to the end".
        if (bound.isConstant() && !(bound.constant() > -Integer.MAX_VALUE && bound.constant() < Integer.MAX_VALUE)) {
            if (isBeyond(sizes, bound.constant(), extent)) {
                return bound.constant() > 0 ? highest : sizes.min(lowest, highest);
            }
        }
        if (sizes.isAtMost(bound, Formula.of(-1))) {
            return sizes.min(sizes.max(bound.plus(extent), lowest), highest);
        }
        sizes.assumeAtMost(Formula.ZERO, bound);
        return sizes.min(bound, highest);
    }
}
