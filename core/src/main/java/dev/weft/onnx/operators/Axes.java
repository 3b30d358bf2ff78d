package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.List;

/**
 * A reduction over some axes of a shape.
 *
 * @param shape of the result
 * @param reduced the extents of the reduced axes
 * @param subscripts of the source, in the indices of the result and then of the reduced axes
 */
record Axes(List<Formula> shape, List<Formula> reduced, List<Formula> subscripts) {
    /** @param keep whether the reduced axes stay, with extent 1 */
    static Axes of(Value source, List<Integer> axes, boolean keep) {
        int rank = keep ? source.rank() : source.rank() - axes.size();
        List<Formula> shape = new ArrayList<>();
        List<Formula> reduced = new ArrayList<>();
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < source.rank(); axis++) {
            if (axes.contains(axis)) {
                subscripts.add(Formula.index(rank + reduced.size()));
                reduced.add(source.extent(axis));
                if (keep) {
                    shape.add(Formula.ONE);
                }
            } else {
                subscripts.add(Formula.index(shape.size()));
                shape.add(source.extent(axis));
            }
        }
        return new Axes(shape, reduced, subscripts);
    }

    /** A value's axes from this one on. */
    static List<Integer> from(int first, Value value) {
        List<Integer> axes = new ArrayList<>();
        for (int axis = first; axis < value.rank(); axis++) {
            axes.add(axis);
        }
        return axes;
    }

    Value reduce(Call call, Reducer reducer, Value source) {
        Step step = call.step(shape);
        return step.reduce(reducer, reduced, step.read(call.require(source, reducer.operator()), subscripts));
    }

    Value mean(Call call, Value source) {
        return Reduction.divide(call, reduce(call, Reducer.SUM, source), Formula.product(reduced));
    }
}
