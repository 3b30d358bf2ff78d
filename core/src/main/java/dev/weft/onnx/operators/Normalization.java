package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Operators that scale elements by a statistic of their row. */
enum Normalization implements OnnxOperator {
    Softmax("1: X axis=int"),
    LogSoftmax("1: X axis=int"),
    /** ONNX Runtime's optimisers write this and the next into the default domain, whatever the opset. */
    LayerNormalization("1: X scale B? axis=int epsilon=float stash_type=int ->3"),
    SimplifiedLayerNormalization("1: X scale axis=int epsilon=float stash_type=int ->2"),
    RMSNormalization("23: X scale axis=int epsilon=float stash_type=int");

    private final String signatures;

    Normalization(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        long stash = node.integer("stash_type", 1);
        DataType type = ElementTypes.dataType(Math.clamp(stash, 0, Integer.MAX_VALUE));
        return type != null && type.isFloat() && type.bytes() > 1 ? null : "stash_type=" + stash;
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.require(call.input(0), MathFunction.EXP);
        return switch (this) {
            case Softmax, LogSoftmax -> List.of(softmax(call, x));
            case LayerNormalization, SimplifiedLayerNormalization, RMSNormalization -> normalize(call, x);
        };
    }

    private Value softmax(Call call, Value x) {
        // Before opset 13 the input counted as a matrix whose rows began at the axis.
        boolean coerced = call.opset() < 13;
        int axis = call.axis(call.node().integer("axis", coerced ? 1 : -1), x.rank());
        Axes row = Axes.of(x, coerced ? Axes.from(axis, x) : List.of(axis), true);
        Value maximum = row.reduce(call, Reducer.MAX, x);
        Step step = call.step(x.shape());
        Value exponentials = step.map(Expr.apply(MathFunction.EXP, step.read(x).minus(step.read(maximum))));
        Value sum = row.reduce(call, Reducer.SUM, exponentials);
        if (this == Softmax) {
            return call.apply(Operator.MULTIPLY, exponentials, Unary.reciprocal(call, sum));
        }
        return call.apply(
                Operator.SUBTRACT, call.apply(Operator.SUBTRACT, x, maximum), call.apply(MathFunction.LOG, sum));
    }

    private List<Value> normalize(Call call, Value input) {
        NodeProto node = call.node();
        DataType stash = Objects.requireNonNull(ElementTypes.dataType((int) node.integer("stash_type", 1)));
        Value x = call.cast(input, NarrowTypes.carrier(stash));
        Axes row = Axes.of(x, Axes.from(call.axis(node.integer("axis", -1), x.rank()), x), true);
        Value mean = this == LayerNormalization ? row.mean(call, x) : null;
        Value centred = mean == null ? x : call.apply(Operator.SUBTRACT, x, mean);
        Value variance = row.mean(call, call.apply(Operator.MULTIPLY, centred, centred));
        Step step = call.step(variance.shape());
        Expr epsilon = Expr.number(x.element(), node.number("epsilon", 1e-5f));
        Value inverse = Unary.reciprocal(
                call, step.map(Expr.apply(Operator.SQRT, step.read(variance).plus(epsilon))));
        Value normalized = call.cast(call.apply(Operator.MULTIPLY, centred, inverse), input.element());
        Value scale = call.require(call.get("scale"), MathFunction.EXP);
        // Without a mean, the result has the type of the scale.
        Value y = onto(
                call, Operator.MULTIPLY, mean == null ? call.cast(normalized, scale.element()) : normalized, scale);
        y = call.has("B") ? onto(call, Operator.ADD, y, call.get("B")) : y;
        return mean == null
                ? List.of(y.as(scale.logical()), inverse.as(stash))
                : List.of(y, mean.as(stash), inverse.as(stash));
    }

    /** Only the parameter is broadcast. */
    static Value onto(Call call, Operator operator, Value x, Value parameter) {
        call.requireSameType(x, parameter);
        Step step = call.step(x.shape());
        return step.map(Expr.apply(operator, step.read(x), step.read(parameter)));
    }
}
