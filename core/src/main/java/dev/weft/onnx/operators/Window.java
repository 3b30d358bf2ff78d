package dev.weft.onnx.operators;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A kernel that slides over the axes after the batch and the channels. A comprehension that uses it has the window's
 * {@link #shape} as the last of its output axes and its {@link #kernel} as the first of its reduced ones.
 */
final class Window {
    /** The attributes that every version of every such operator has, apart from {@code kernel_shape}. */
    static final String ATTRIBUTES = " auto_pad=string pads=ints strides=ints";

    /** Keeps the arithmetic on positions far from overflow. */
    private static final long MAXIMUM_ATTRIBUTE = Integer.MAX_VALUE;

    /** One axis, with {@code before} and {@code after} elements of padding. */
    private record Slide(
            Formula input, Formula kernel, long stride, long dilation, Formula before, Formula after, Formula output) {
        Formula position(Formula place, Formula tap) {
            return place.times(stride).plus(tap.times(dilation)).minus(before);
        }
    }

    private final List<Slide> slides = new ArrayList<>();

    /** The kernel has an extent for each spatial axis of the input. */
    Window(Call call, Value input, List<Formula> kernel) {
        int rank = kernel.size();
        List<Long> strides = attribute(call, "strides", rank, 1);
        List<Long> dilations = attribute(call, "dilations", rank, 1);
        List<Long> pads = attribute(call, "pads", 2 * rank, 0);
        String mode = mode(call.node());
        if (!mode.equals("NOTSET") && Collections.max(pads) > 0) {
            throw call.fail("it has both pads and auto_pad=" + mode);
        }
        // The specification's sizes under auto_pad are the same in both rounding modes.
        boolean roundsUp = mode.equals("NOTSET") && call.node().integer("ceil_mode", 0) != 0;
        for (int axis = 0; axis < rank; axis++) {
            Formula extent = input.extent(2 + axis);
            Formula taps = kernel.get(axis);
            if (!call.sizes().assumeAtMost(Formula.ONE, taps)) {
                throw call.fail("its kernel is empty");
            }
            long stride = strides.get(axis);
            Formula span = taps.plus(-1).times(dilations.get(axis)).plus(1);
            Formula before = Formula.of(pads.get(axis));
            Formula after = Formula.of(pads.get(rank + axis));
            Formula output;
            if (mode.startsWith("SAME")) {
                output = extent.dividedUp(stride);
                Formula needed = output.plus(-1).times(stride).plus(span).minus(extent);
                Formula total = call.sizes().max(needed, Formula.ZERO);
                before = mode.equals("SAME_UPPER") ? total.dividedBy(2) : total.dividedUp(2);
                after = total.minus(before);
            } else {
                // How far past the input's last element a window may start. Rounding up lets the last window overhang
                // the padding, but not start in it.
                Formula reach = after.minus(span).plus(1);
                reach = roundsUp ? reach.plus(stride - 1).min(Formula.ZERO) : reach;
                output = before.plus(extent).plus(reach).dividedUp(stride);
                if (!call.sizes().assumeAtMost(Formula.ONE, output)) {
                    throw call.fail("a window of " + span + " does not fit in axis " + (2 + axis) + " and its padding");
                }
            }
            slides.add(new Slide(extent, taps, stride, dilations.get(axis), before, after, output));
        }
    }

    private Window(List<Slide> slides) {
        this.slides.addAll(slides);
    }

    /** Windows along one axis each, if reducing by those in turn takes under half the terms; otherwise this one. */
    List<Window> separated() {
        double together = 1;
        double apart = 0;
        List<Window> parts = new ArrayList<>();
        for (int axis = 0; axis < slides.size(); axis++) {
            Slide slide = slides.get(axis);
            together *= (double) slide.kernel().constant();
            apart += (double) slide.kernel().constant();
            List<Slide> one = new ArrayList<>();
            for (int other = 0; other < slides.size(); other++) {
                Formula extent = other < axis
                        ? slides.get(other).output()
                        : slides.get(other).input();
                one.add(
                        other == axis
                                ? slide
                                : new Slide(extent, Formula.ONE, 1, 1, Formula.ZERO, Formula.ZERO, extent));
            }
            parts.add(new Window(one));
        }
        return 2 * apart < together && slides.stream().allMatch(slide -> slide.stride() == 1) ? parts : List.of(this);
    }

    static String mode(NodeProto node) {
        String mode = node.text("auto_pad", "");
        return mode.isEmpty() ? "NOTSET" : mode;
    }

    static @Nullable String unsupported(NodeProto node) {
        return switch (mode(node)) {
            case "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER" -> null;
            default -> "auto_pad=" + mode(node);
        };
    }

    static int spatialRank(Call call, Value input) {
        if (input.rank() < 3) {
            throw call.fail("X must have a batch axis, a channel axis and at least one more");
        }
        return input.rank() - 2;
    }

    /** A list of {@code count} entries, whose least allowed value is also their default. */
    static List<Long> attribute(Call call, String name, int count, long least) {
        Attribute attribute = call.node().attribute(name);
        if (attribute == null) {
            return Collections.nCopies(count, least);
        }
        List<Long> entries = attribute.integers();
        if (entries.size() != count) {
            throw call.fail(name + " must have " + count + " entries, not " + entries.size());
        }
        for (long entry : entries) {
            if (entry < least || entry > MAXIMUM_ATTRIBUTE) {
                throw call.fail(name + " " + entries + " must lie between " + least + " and " + MAXIMUM_ATTRIBUTE);
            }
        }
        return entries;
    }

    /** The leading extents, and then the number of places that the window takes along each axis. */
    List<Formula> shape(List<Formula> leading) {
        List<Formula> shape = new ArrayList<>(leading);
        for (Slide slide : slides) {
            shape.add(slide.output());
        }
        return shape;
    }

    List<Formula> kernel() {
        List<Formula> kernel = new ArrayList<>();
        for (Slide slide : slides) {
            kernel.add(slide.kernel());
        }
        return kernel;
    }

    /** The element under the kernel in the first index's image, or {@code padding} outside it. */
    Expr read(Step step, Value input, Formula channel, Expr padding) {
        List<Formula> subscripts = new ArrayList<>(List.of(Formula.index(0), channel));
        for (int axis = 0; axis < slides.size(); axis++) {
            subscripts.add(position(step, axis));
        }
        Expr element = step.read(input, subscripts);
        Expr inside = inside(step, false);
        return inside == null ? element : Expr.select(inside, element, padding);
    }

    /**
     * Whether the position lies in the input, or null if it always does. The comparisons are of formulas, and left out
     * only where they are proved, so a read under them needs no check at run time.
     *
     * @param padded whether the padding counts as part of the input
     */
    @Nullable
    Expr inside(Step step, boolean padded) {
        Expr inside = null;
        for (int axis = 0; axis < slides.size(); axis++) {
            Slide slide = slides.get(axis);
            Expr position = Expr.of(position(step, axis));
            if (!padded && !slide.before().is(0)) {
                inside = both(inside, Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), position));
            }
            Formula end = padded ? slide.input().plus(slide.after()) : slide.input();
            Formula last =
                    slide.position(slide.output().plus(-1), slide.kernel().plus(-1));
            if (!Bounds.isAtMost(last.plus(1), end)) {
                inside = both(inside, position.lessThan(Expr.of(end)));
            }
        }
        return inside;
    }

    /** Where the kernel's tap lies along a spatial axis of the input. */
    Formula position(Step step, int axis) {
        int firstTap = step.indices().size();
        return slides.get(axis)
                .position(Formula.index(firstTap - slides.size() + axis), Formula.index(firstTap + axis));
    }

    private static Expr both(@Nullable Expr first, Expr second) {
        return first == null ? second : Expr.apply(Operator.AND, first, second);
    }
}
