package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Reductions over axes. */
enum Reduction implements OnnxOperator {
    ReduceSum("1: data axes=ints keepdims=int 13: data axes? keepdims=int noop_with_empty_axes=int"),
    ReduceMean(Reduction.USUAL),
    ReduceProd(Reduction.USUAL),
    ReduceMin(Reduction.USUAL),
    ReduceMax(Reduction.USUAL),
    ReduceL1(Reduction.USUAL),
    ReduceL2(Reduction.USUAL),
    ReduceSumSquare(Reduction.USUAL),
    ReduceLogSum(Reduction.USUAL),
    ReduceLogSumExp(Reduction.USUAL),
    ArgMin(Reduction.POSITION),
    ArgMax(Reduction.POSITION);

    private static final String USUAL =
            "1: data axes=ints keepdims=int 18: data axes? keepdims=int noop_with_empty_axes=int";
    private static final String POSITION =
            "1: data axis=int keepdims=int 12: data axis=int keepdims=int select_last_index=int";

    private final String signatures;

    Reduction(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value data = call.input(0);
        boolean needsFloats = this == ReduceL2 || this == ReduceLogSum || this == ReduceLogSumExp;
        Value x = needsFloats && data.element().isInteger() ? call.cast(data, DataType.FLOAT64) : data;
        List<Integer> chosen = chosenAxes(call, x);
        Axes axes = Axes.of(x, chosen, call.node().integer("keepdims", 1) != 0);
        Value result = switch (this) {
            case ReduceSum -> axes.reduce(call, Reducer.SUM, x);
            case ReduceMean -> axes.mean(call, x);
            case ReduceProd -> axes.reduce(call, Reducer.PRODUCT, x);
            case ReduceMin -> axes.reduce(call, Reducer.MIN, x);
            case ReduceMax -> axes.reduce(call, Reducer.MAX, x);
            case ReduceL1 -> axes.reduce(call, Reducer.SUM, call.apply(Operator.ABS, x));
            case ReduceL2 -> call.apply(Operator.SQRT, sumOfSquares(call, axes, x));
            case ReduceSumSquare -> sumOfSquares(call, axes, x);
            case ReduceLogSum -> call.apply(MathFunction.LOG, axes.reduce(call, Reducer.SUM, x));
            case ReduceLogSumExp -> call.reshape(logSumExp(call, Axes.of(x, chosen, true), x), axes.shape());
            case ArgMin -> position(call, axes, Reducer.MIN, x);
            case ArgMax -> position(call, axes, Reducer.MAX, x);
        };
        return List.of(needsFloats ? call.cast(result, data.element()) : result);
    }

    private List<Integer> chosenAxes(Call call, Value data) throws Underdetermined {
        if (this == ArgMin || this == ArgMax) {
            return List.of(call.axis(call.node().integer("axis", 0), data.rank()));
        }
        List<Integer> axes = call.has("axes") ? call.axes("axes", data.rank()) : List.of();
        return axes.isEmpty() && call.node().integer("noop_with_empty_axes", 0) == 0 ? Axes.from(0, data) : axes;
    }

    /** A sum over the number of its terms. */
    static Value divide(Call call, Value sum, Formula count) {
        Step step = call.step(sum.shape());
        DataType type = sum.element();
        Operator division = type.isFloat() ? Operator.DIVIDE : Operator.TRUNCATE_DIVIDE;
        return step.map(Expr.apply(division, step.read(sum), Expr.of(count).cast(type)));
    }

    private static Value sumOfSquares(Call call, Axes axes, Value x) {
        return axes.reduce(call, Reducer.SUM, call.apply(Operator.MULTIPLY, x, x));
    }

    /** Shifted by the maximum so that exp cannot overflow, unless that is infinite and the shift would give NaN. */
    private static Value logSumExp(Call call, Axes axes, Value x) {
        Value maximum = axes.reduce(call, Reducer.MAX, call.require(x, MathFunction.EXP));
        Step step = call.step(maximum.shape());
        Expr largest = step.read(maximum);
        Expr finite = Expr.apply(Operator.ABS, largest).lessThan(Expr.number(x.element(), Double.POSITIVE_INFINITY));
        Value shift = step.map(Expr.select(finite, largest, Expr.number(x.element(), 0)));
        Value terms = call.apply(MathFunction.EXP, call.apply(Operator.SUBTRACT, x, shift));
        return call.apply(Operator.ADD, call.apply(MathFunction.LOG, axes.reduce(call, Reducer.SUM, terms)), shift);
    }

    /** The first or last position that holds the extreme. A NaN is the extreme, as in NumPy. */
    private static Value position(Call call, Axes axes, Reducer reducer, Value data) {
        if (!call.sizes().assumeAtMost(Formula.ONE, axes.reduced().getFirst())) {
            throw call.fail("an empty axis has no extreme");
        }
        Value extreme = axes.reduce(call, reducer, data);
        Reducer among = call.node().integer("select_last_index", 0) == 0 ? Reducer.MIN : Reducer.MAX;
        Step step = call.step(axes.shape());
        Expr x = step.read(data, axes.subscripts());
        Expr found = Expr.apply(
                Operator.OR, Expr.apply(Operator.EQUAL, x, step.read(extreme)), Expr.apply(Operator.NOT_EQUAL, x, x));
        Expr index = Expr.of(Formula.index(axes.shape().size()));
        return step.reduce(among, axes.reduced(), Expr.select(found, index, among.identity(DataType.INT64)));
    }
}
