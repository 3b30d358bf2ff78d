package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.and;
import static dev.weft.onnx.operators.Algebra.as;
import static dev.weft.onnx.operators.Algebra.ceil;
import static dev.weft.onnx.operators.Algebra.clamp;
import static dev.weft.onnx.operators.Algebra.floor;
import static dev.weft.onnx.operators.Algebra.isWithin;
import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.min;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.replacing;
import static dev.weft.onnx.operators.Algebra.subscripts;
import static dev.weft.onnx.operators.Algebra.times;
import static dev.weft.onnx.operators.Algebra.where;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * The comprehensions of one resize. Positions and weights are tables with a row for each new coordinate of an axis, and
 * the data passes through one axis at a time, so all loops along other axes are plain vector loops.
 */
final class Resampling {
    /** Up to a cubic's taps are written out, which makes the pass a map that fuses with its reader. */
    private static final int UNROLLED_TAPS = 4;

    private final Call call;
    private final List<Integer> listed;
    private final String transform;

    /** @param listed the axes that the region of interest speaks of */
    Resampling(Call call, List<Integer> listed) {
        this.call = call;
        this.listed = listed;
        this.transform =
                call.opset() < 11 ? "asymmetric" : call.node().text("coordinate_transformation_mode", "half_pixel");
    }

    boolean crops() {
        return transform.equals("tf_crop_and_resize");
    }

    /** Where in the source the new coordinate lies. */
    private Expr position(Step step, ResizedAxis axis, Formula coordinate) {
        DataType type = axis.scale().type();
        Expr x = as(type, coordinate);
        Expr last = as(type, axis.from().plus(-1));
        Expr several = like(x, 1).lessThan(as(type, axis.to()));
        Expr centred = plus(plus(x, 0.5).over(axis.scale()), -0.5);
        return switch (transform) {
            case "asymmetric" -> x.over(axis.scale());
            case "half_pixel" -> centred;
            case "pytorch_half_pixel" -> where(several, centred);
            case "tf_half_pixel_for_nn" -> plus(x, 0.5).over(axis.scale());
            case "align_corners" -> where(several, x.times(last).over(plus(axis.width(), -1)));
            case "half_pixel_symmetric" -> {
                Expr lost =
                        like(x, 1).minus(as(type, axis.to()).over(axis.scale().times(as(type, axis.from()))));
                yield times(as(type, axis.from()), 0.5).times(lost).plus(centred);
            }
            default -> {
                Value region = call.get("roi");
                int entry = listed.indexOf(axis.axis());
                Expr start = step.read(region, Formula.listOf(entry)).cast(type);
                Expr end = step.read(region, Formula.listOf((long) listed.size() + entry))
                        .cast(type);
                // The fraction is exactly 1 at the far edge, so rounding cannot push that outside.
                Expr fraction = Expr.select(several, x.over(plus(axis.width(), -1)), like(x, 0.5));
                yield Expr.select(
                                Algebra.equal(fraction, like(x, 1)),
                                end,
                                start.plus(end.minus(start).times(fraction)))
                        .times(last);
            }
        };
    }

    private Expr nearest(Step step, ResizedAxis axis, Formula coordinate) {
        Expr position = position(step, axis, coordinate);
        if (call.opset() < 11) {
            return Expr.select(axis.scale().lessThan(like(position, 1)), ceil(position), floor(position));
        }
        return switch (call.node().text("nearest_mode", "round_prefer_floor")) {
            case "floor" -> floor(position);
            case "ceil" -> ceil(position);
            case "round_prefer_ceil" -> floor(plus(position, 0.5));
            default -> ceil(plus(position, -0.5));
        };
    }

    /** Whether each element simply comes {@code factor} times. */
    private boolean repeats(ResizedAxis axis) {
        if (axis.factor() == 0 || crops() || transform.equals("align_corners")) {
            return false;
        }
        // The other transforms treat every element alike, so the copies of a lone one tell.
        Formula count = Formula.of(axis.factor());
        Expr scale = as(DataType.FLOAT64, count);
        ResizedAxis lone = new ResizedAxis(axis.axis(), Formula.ONE, count, scale, scale, Formula.ONE, axis.factor());
        Step unused = call.step(List.of());
        Expr zero = Expr.of(Formula.ZERO);
        return nearest(unused, lone, Formula.ZERO).cast(DataType.INT64).equals(zero)
                && nearest(unused, lone, count.plus(-1)).cast(DataType.INT64).equals(zero);
    }

    Value nearest(Value x, List<ResizedAxis> axes) {
        Value y = x;
        long[] factors = new long[x.rank()];
        for (ResizedAxis axis : axes) {
            if (repeats(axis)) {
                factors[axis.axis()] = axis.factor();
                continue;
            }
            Step table = call.step(List.of(axis.to()));
            Value sources = table.map(clamp(nearest(table, axis, Formula.index(0)), axis.from()));
            Step step = call.step(replacing(y.shape(), axis.axis(), axis.to()));
            Expr source = step.read(sources, List.of(Formula.index(axis.axis())));
            y = step.map(step.gather(y, replacing(subscripts(step.indices()), axis.axis(), source)));
        }
        return repeat(y, factors);
    }

    /** A quotient for a subscript needs no table, so the copies need not exist if one map reads them. */
    private Value repeat(Value x, long[] factors) {
        List<Formula> shape = new ArrayList<>();
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < x.rank(); axis++) {
            long factor = Math.max(factors[axis], 1);
            shape.add(x.extent(axis).times(factor));
            subscripts.add(Formula.index(axis).dividedBy(factor));
        }
        Step step = call.step(shape);
        return shape.equals(x.shape()) ? x : step.map(step.read(x, subscripts));
    }

    /** The data has the type of the axes' floats. */
    Value interpolate(Value x, ResizedAxis axis, Filter filter) {
        boolean antialias = call.node().integer("antialias", 0) != 0;
        boolean exclude = call.node().integer("exclude_outside", 0) != 0;
        Formula reach = (antialias ? axis.shrinkage() : Formula.ONE).times(filter.radius());
        Formula taps = reach.times(2);

        Step positions = call.step(List.of(axis.to(), taps));
        Value sources = positions.map(clamp(tap(position(positions, axis, Formula.index(0)), reach), axis.from()));
        Step table = call.step(sources.shape());
        Expr position = position(table, axis, Formula.index(0));
        Expr tap = tap(position, reach);
        Expr offset = tap.minus(position);
        Expr weight = filter.weight(antialias ? offset.times(min(axis.scale(), like(tap, 1))) : offset);
        Value weights = table.map(exclude ? where(isWithin(tap, axis.from()), weight) : weight);
        if (antialias || exclude) {
            Value total = Axes.of(weights, List.of(1), true).reduce(call, Reducer.SUM, weights);
            weights = call.apply(Operator.DIVIDE, weights, total);
        }

        Step step = call.step(replacing(x.shape(), axis.axis(), axis.to()));
        if (!taps.isConstant() || taps.constant() > UNROLLED_TAPS) {
            Expr term = term(step, x, axis.axis(), sources, weights, Formula.index(x.rank()));
            return step.reduce(Reducer.SUM, List.of(taps), term);
        }
        Expr sum = term(step, x, axis.axis(), sources, weights, Formula.ZERO);
        for (int next = 1; next < taps.constant(); next++) {
            sum = sum.plus(term(step, x, axis.axis(), sources, weights, Formula.of(next)));
        }
        return step.map(sum);
    }

    /** The whole position of the tap that a table's second index numbers. */
    private static Expr tap(Expr position, Formula reach) {
        return floor(position)
                .plus(as(position.type(), Formula.index(1).minus(reach).plus(1)));
    }

    private static Expr term(Step step, Value x, int axis, Value sources, Value weights, Formula tap) {
        List<Formula> entry = List.of(Formula.index(axis), tap);
        return step.gather(x, replacing(subscripts(step.indices()), axis, step.read(sources, entry)))
                .times(step.read(weights, entry));
    }

    /** Replaces what was sampled outside the source. */
    Value extrapolate(Value y, List<ResizedAxis> axes) {
        Step step = call.step(y.shape());
        Expr inside = Expr.bool(true);
        for (ResizedAxis axis : axes) {
            Step table = call.step(List.of(axis.to()));
            Value within = table.map(isWithin(position(table, axis, Formula.index(0)), axis.from()));
            inside = and(inside, step.read(within, List.of(Formula.index(axis.axis()))));
        }
        Expr outside = Expr.number(y.element(), call.node().number("extrapolation_value", 0));
        return step.map(Expr.select(inside, step.read(y), outside));
    }
}
