package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators that choose among, or merge, the corresponding elements of several tensors. */
enum Selection implements OnnxOperator {
    Min("1: data* consumed_inputs=ints 6: data*"),
    Max("1: data* consumed_inputs=ints 6: data*"),
    Sum("1: data* consumed_inputs=ints 6: data*"),
    Mean("1: data* consumed_inputs=ints 6: data*"),
    Where("9: condition X Y"),
    Clip("1: X min=float max=float consumed_inputs=ints 6: X min=float max=float 11: X min? max?"),
    Trilu("14: X k? upper=int");

    private final String signatures;

    Selection(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        Value first = call.input(0);
        return List.of(
                switch (this) {
                    case Min -> merge(call, Operator.MIN);
                    case Max -> merge(call, Operator.MAX);
                    case Sum -> merge(call, Operator.ADD);
                    case Mean ->
                        Reduction.divide(
                                call,
                                merge(call, Operator.ADD),
                                Formula.of(call.node().inputs().size()));
                    case Where -> where(call, call.require(first, first.element() == DataType.BOOL));
                    // The upper bound comes last, so that it wins where the two cross.
                    case Clip -> bound(call, bound(call, first, "min", Operator.MAX), "max", Operator.MIN);
                    case Trilu -> triangle(call, first);
                });
    }

    private static Value merge(Call call, Operator operator) {
        Value merged = call.require(call.input(0), operator);
        for (int position = 1; position < call.node().inputs().size(); position++) {
            merged = call.apply(operator, merged, call.input(position));
        }
        return merged;
    }

    private static Value where(Call call, Value condition) {
        Value x = call.input(1);
        Value y = call.input(2);
        call.requireSameType(x, y);
        Step step = call.step(call.broadcast(condition.shape(), call.broadcast(x.shape(), y.shape())));
        return step.map(Expr.select(step.read(condition), step.read(x), step.read(y)));
    }

    private static Value bound(Call call, Value x, String name, Operator operator) {
        if (call.opset() >= 11) {
            return call.has(name) ? call.apply(operator, x, call.scalar(name)) : x;
        }
        Step step = call.step(call.require(x, x.element().isFloat()).shape());
        float widest = call.opset() < 6 ? Float.POSITIVE_INFINITY : Float.MAX_VALUE;
        float limit = call.node().number(name, operator == Operator.MIN ? widest : -widest);
        return step.map(Expr.apply(operator, step.read(x), Expr.number(x.element(), limit)));
    }

    private static Value triangle(Call call, Value x) {
        if (x.rank() < 2) {
            throw call.fail("it needs a matrix or a batch of them");
        }
        Step step = call.step(x.shape());
        Expr k = Expr.integer(DataType.INT64, 0);
        if (call.has("k")) {
            Value given = call.scalar("k");
            k = step.read(call.require(given, given.element() == DataType.INT64));
        }
        Expr diagonal = Expr.of(Formula.index(x.rank() - 1).minus(Formula.index(x.rank() - 2)));
        Expr kept = call.node().integer("upper", 1) != 0
                ? Expr.apply(Operator.LESS_EQUAL, k, diagonal)
                : Expr.apply(Operator.LESS_EQUAL, diagonal, k);
        return step.map(Expr.select(kept, step.read(x), Expr.number(x.element(), 0)));
    }
}
