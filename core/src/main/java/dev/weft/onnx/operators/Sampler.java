package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.and;
import static dev.weft.onnx.operators.Algebra.as;
import static dev.weft.onnx.operators.Algebra.clamp;
import static dev.weft.onnx.operators.Algebra.floor;
import static dev.weft.onnx.operators.Algebra.isWithin;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Interpolates images at points that are data. The pixels and weights of each point are worked out once, and the images
 * are read with their channels last, so the loop over channels is a vector loop.
 *
 * @param filter null to take the nearest pixel, and the even one of two
 */
record Sampler(@Nullable Filter filter, Outside outside) {
    /** What lies beyond an image. */
    enum Outside {
        ZEROS,
        BORDER,
        MIRRORED_AT_EDGES,
        MIRRORED_AT_CENTRES
    }

    /**
     * Gives {@code [images, points, channels]}.
     *
     * @param images {@code [images, channels, ...]}
     * @param points for each of the further axes, the coordinates in pixels as {@code [images, points]}
     */
    Value sample(Call call, Value images, List<Value> points) {
        List<Formula> extents = images.shape().subList(2, images.rank());
        Formula pixels = Formula.product(extents);
        int rank = extents.size();
        List<Formula> shape =
                new ArrayList<>(Collections.nCopies(rank, Formula.of(filter == null ? 1 : 2L * filter.radius())));
        Formula taps = Formula.product(shape);
        shape.addAll(points.getFirst().shape());

        Step locating = call.step(shape);
        Step weighing = call.step(shape);
        Expr pixel = Expr.of(Formula.ZERO);
        Expr inside = Expr.bool(true);
        Expr weight = Expr.number(points.getFirst().element(), 1);
        for (int axis = 0; axis < rank; axis++) {
            Expr tap = tap(locating.read(points.get(axis)), axis);
            pixel = pixel.times(Expr.of(extents.get(axis))).plus(subscript(tap, extents.get(axis)));
            inside = outside == Outside.ZEROS ? and(inside, isWithin(tap, extents.get(axis))) : inside;
            if (filter != null) {
                Expr point = weighing.read(points.get(axis));
                weight = weight.times(filter.weight(tap(point, axis).minus(point)));
            }
        }
        List<Formula> table = List.of(taps, shape.get(rank), shape.get(rank + 1));
        Value sources = call.reshape(locating.map(Expr.select(inside, pixel, Expr.of(pixels))), table);
        Value weights = call.reshape(weighing.map(weight.cast(images.element())), table);

        Step step = call.step(List.of(table.get(1), table.get(2), images.extent(1)));
        List<Formula> entry = List.of(Formula.index(3), Formula.index(0), Formula.index(1));
        List<Expr> source = Algebra.replacing(Algebra.subscripts(step.indices()), 1, step.read(sources, entry));
        Expr term = step.gather(channelsLast(call, images, pixels), source).times(step.read(weights, entry));
        return step.reduce(Reducer.SUM, List.of(taps), term);
    }

    /** With one more pixel, of zeros. A weight of 0 would not do, since an image may hold infinities. */
    private static Value channelsLast(Call call, Value images, Formula pixels) {
        Value flat = call.reshape(images, List.of(images.extent(0), images.extent(1), pixels));
        Step step = call.step(List.of(images.extent(0), pixels.plus(1), images.extent(1)));
        Expr element = step.read(flat, List.of(Formula.index(0), Formula.index(2), Formula.index(1)));
        return step.map(Algebra.where(Expr.of(Formula.index(1)).lessThan(Expr.of(pixels)), element));
    }

    /** The whole position of the tap that this index numbers. */
    private Expr tap(Expr point, int index) {
        return filter == null
                ? Expr.apply(Operator.ROUND_EVEN, point)
                : floor(point).plus(as(point.type(), Formula.index(index).plus(1L - filter.radius())));
    }

    private Expr subscript(Expr tap, Formula extent) {
        if (outside == Outside.ZEROS || outside == Outside.BORDER) {
            return clamp(tap, extent);
        }
        boolean repeatsEdge = outside == Outside.MIRRORED_AT_EDGES;
        Expr period = as(tap.type(), extent.plus(repeatsEdge ? 0 : -1).times(2).max(Formula.ONE));
        Expr phase = tap.minus(floor(tap.over(period)).times(period));
        return clamp(Algebra.min(phase, Algebra.plus(period.minus(phase), repeatsEdge ? -1 : 0)), extent);
    }
}
