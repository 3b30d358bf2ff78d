package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.as;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Scalars;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * What a resize does to the extent of one axis.
 *
 * @param scale a float, which need not be {@code to / from}
 * @param width a float: the new extent before it was rounded down
 * @param shrinkage at least 1, and at least the scale's reciprocal
 * @param factor the scale, if that is known to be a whole number; else 0
 */
record ResizedAxis(int axis, Formula from, Formula to, Expr scale, Expr width, Formula shrinkage, long factor) {
    /** Scales are written with up to three decimals, or as small fractions. */
    private static final int MAXIMUM_DENOMINATOR = 1000;

    /** Up to this, float32's rounding of a product is less than its distance from any other whole number. */
    private static final long SAFE_PRODUCT = 1 << 22;

    /** @param type of the floats */
    static List<ResizedAxis> byScales(Call call, Value x, List<Integer> axes, List<Float> scales, DataType type)
            throws Underdetermined {
        Shapes.counted(call, "scales", scales, axes.size());
        List<ResizedAxis> resized = new ArrayList<>();
        for (int axis : axes) {
            float scale = scales.get(resized.size());
            if (!(scale > 0 && Float.isFinite(scale))) {
                throw call.fail("the scales " + scales + " must be positive");
            }
            Formula from = x.extent(axis);
            Expr number = Expr.number(type, scale);
            resized.add(new ResizedAxis(
                    axis,
                    from,
                    scaled(call, from, scale),
                    number,
                    as(type, from).times(number),
                    Formula.of((int) Math.ceil(1.0 / scale)),
                    scale == (int) scale ? (int) scale : 0));
        }
        return resized;
    }

    static List<ResizedAxis> bySizes(Call call, Value x, List<Integer> axes, List<Formula> sizes, DataType type) {
        Shapes.counted(call, "sizes", sizes, axes.size());
        List<ResizedAxis> resized = new ArrayList<>();
        for (int axis : axes) {
            Formula from = x.extent(axis);
            Formula to = sizes.get(resized.size());
            Formula factor = to.equals(from) ? Formula.ONE : from.is(0) ? Formula.ZERO : to.dividedBy(from);
            resized.add(new ResizedAxis(
                    axis,
                    from,
                    to,
                    as(type, to).over(as(type, from)),
                    as(type, to),
                    from.dividedUp(to.max(Formula.ONE)).max(Formula.ONE),
                    factor.isConstant() && from.times(factor).equals(to) ? factor.constant() : 0));
        }
        return resized;
    }

    /** Gives all axes the smallest of their scales, or the largest. */
    static List<ResizedAxis> keepingAspect(List<ResizedAxis> stretched, boolean smallest) {
        List<ResizedAxis> resized = new ArrayList<>();
        for (ResizedAxis own : stretched) {
            Formula to = own.to;
            Expr scale = own.scale;
            Formula shrinkage = own.shrinkage;
            for (ResizedAxis other : stretched) {
                if (other.axis != own.axis) {
                    Formula rounded = own.from
                            .times(other.to)
                            .times(2)
                            .plus(other.from)
                            .dividedBy(other.from.max(Formula.ONE).times(2));
                    to = smallest ? to.min(rounded) : to.max(rounded);
                    scale = smallest ? Algebra.min(scale, other.scale) : Algebra.max(scale, other.scale);
                    shrinkage = shrinkage.max(other.shrinkage);
                }
            }
            resized.add(new ResizedAxis(own.axis, own.from, to, scale, as(scale.type(), to), shrinkage, 0));
        }
        return resized;
    }

    /** The values of a float argument that is needed now. */
    static List<Float> numbers(Call call, Value value) throws Underdetermined {
        List<Float> numbers = new ArrayList<>();
        for (Expr element : call.elements(call.require(value, value.element().isFloat()))) {
            numbers.add((float) Scalars.toDouble(element.type(), ((Expr.Literal) element).bits()));
        }
        return numbers;
    }

    /**
     * The product in float32, rounded down, so that 10 by 0.7 gives 7 although the scale is a little less than 0.7. For
     * a symbolic extent it takes a fraction that gives the same.
     */
    private static Formula scaled(Call call, Formula extent, float scale) throws Underdetermined {
        if (scale == (int) scale) {
            return extent.times((int) scale);
        }
        if (extent.isConstant()) {
            return Formula.of((long) (extent.constant() * scale));
        }
        for (int denominator = 2; denominator <= MAXIMUM_DENOMINATOR && scale < SAFE_PRODUCT; denominator++) {
            long numerator = Math.round((double) scale * denominator);
            double fraction = (double) numerator / denominator;
            // A scale that is further below the fraction would leave some whole products rounded down.
            if ((float) fraction == scale && scale >= fraction * (1 - 0x1p-25)) {
                call.sizes().assumeAtMost(extent, Formula.of(SAFE_PRODUCT / numerator));
                return extent.times(numerator).dividedBy(denominator);
            }
        }
        throw new Underdetermined();
    }
}
