package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.sqrt;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that scale elements by a statistic of their channel, their group of channels, or chosen axes. */
enum Statistics implements OnnxOperator {
    InstanceNormalization("1: X scale bias epsilon=float consumed_inputs=ints 6: X scale bias epsilon=float"),
    GroupNormalization("18: X scale bias num_groups=int! epsilon=float"
            + " 21: X scale bias num_groups=int! epsilon=float stash_type=int"),
    MeanVarianceNormalization("1: X across_channels=int normalize_variance=int 9: X axes=ints"),
    LpNormalization("1: X axis=int p=int"),
    LRN("1: X size=int! alpha=float beta=float bias=float");

    /** What the function that defines MeanVarianceNormalization adds to the deviation. */
    private static final double DEVIATION_EPSILON = 1e-9;

    /** The mean and the variance over some axes, which stay with extent 1. Two passes, so that no digits cancel. */
    record Moments(Value mean, Value variance) {
        static Moments of(Call call, Value x, List<Integer> over) {
            Axes axes = Axes.of(x, over, true);
            Value mean = axes.mean(call, x);
            Step step = call.step(x.shape());
            Expr centred = step.read(x).minus(step.read(mean));
            return new Moments(mean, axes.mean(call, step.map(centred.times(centred))));
        }
    }

    private final String signatures;

    Statistics(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        long order = node.integer("p", 2);
        return order == 1 || order == 2 ? null : "p=" + order;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.require(call.input(0), MathFunction.EXP);
        return List.of(
                switch (this) {
                    case InstanceNormalization -> {
                        Shapes.requireRankFrom(call, "X", x, 2);
                        yield normalize(call, x, x.shape().subList(1, 2));
                    }
                    case GroupNormalization -> byGroups(call, Shapes.requireRankFrom(call, "X", x, 2));
                    case MeanVarianceNormalization -> standardize(call, x);
                    case LpNormalization -> toUnitNorm(call, x);
                    case LRN -> byNeighbours(call, Shapes.requireRankFrom(call, "X", x, 2));
                });
    }

    /** Over the axes from 2 on. The scale and the bias have the given extents of the axes from 1 on. */
    private static Value normalize(Call call, Value x, List<Formula> channels) {
        Moments moments = Moments.of(call, x, Axes.from(2, x));
        Step factors = call.step(moments.variance.shape());
        Expr deviation = sqrt(plus(factors.read(moments.variance), call.node().number("epsilon", 1e-5f)));
        Value inverse = factors.map(like(deviation, 1).over(deviation));
        Step step = call.step(x.shape());
        Expr normalized = step.read(x).minus(step.read(moments.mean)).times(step.read(inverse));
        return step.map(normalized
                .times(step.read(parameter(call, "scale", x, channels)))
                .plus(step.read(parameter(call, "bias", x, channels))));
    }

    private static Value parameter(Call call, String name, Value x, List<Formula> channels) {
        Value value = Shapes.require(call, name, call.get(name), List.of(Formula.product(channels)));
        List<Formula> shape = new ArrayList<>(channels);
        shape.addAll(Collections.nCopies(x.rank() - 1 - channels.size(), Formula.ONE));
        return call.reshape(call.cast(call.require(value, MathFunction.EXP), x.element()), shape);
    }

    private static Value byGroups(Call call, Value x) {
        Formula groups = Formula.of(Choices.positive(call, "num_groups", 1));
        List<Formula> shape = Algebra.replacing(x.shape(), 1, groups);
        shape.add(2, Shapes.divide(call, "the channels", x.extent(1), groups));
        // A narrower type than the carrier would only lose digits.
        boolean widens = Choices.type(call, "stash_type", DataType.FLOAT32) == DataType.FLOAT64;
        Value grouped = call.reshape(widens ? call.cast(x, DataType.FLOAT64) : x, shape);
        // Before opset 21 the scale and the bias had an entry for each group.
        Value y = normalize(call, grouped, shape.subList(1, call.opset() < 21 ? 2 : 3));
        return call.reshape(call.cast(y, x.element()), x.shape());
    }

    private static Value standardize(Call call, Value x) throws Underdetermined {
        List<Integer> axes;
        if (call.opset() < 9) {
            // As ONNX Runtime has it, the batch shares its statistics, as it does from opset 9 on.
            Shapes.requireRank(call, "X", x, 4);
            axes = call.node().integer("across_channels", 0) != 0 ? List.of() : List.of(0, 2, 3);
        } else {
            axes = call.has("axes") ? call.axes("axes", x.rank()) : List.of(0, 2, call.axis(3, x.rank()));
        }
        Moments moments = Moments.of(call, x, axes.isEmpty() ? Axes.from(0, x) : axes);
        if (call.node().integer("normalize_variance", 1) == 0) {
            return call.apply(Operator.SUBTRACT, x, moments.mean);
        }
        Value deviation = call.apply(Operator.SQRT, moments.variance);
        Step step = call.step(x.shape());
        return step.map(
                step.read(x).minus(step.read(moments.mean)).over(plus(step.read(deviation), DEVIATION_EPSILON)));
    }

    private static Value toUnitNorm(Call call, Value x) throws Underdetermined {
        Value norm = Expansion.of(call, "ReduceL" + call.node().integer("p", 2))
                .with("axes", List.of(call.node().integer("axis", -1)))
                .on(x);
        Step step = call.step(x.shape());
        Expr divisor = step.read(norm);
        return step.map(Algebra.where(
                Expr.apply(Operator.NOT_EQUAL, divisor, like(divisor, 0)),
                step.read(x).over(divisor)));
    }

    private static Value byNeighbours(Call call, Value x) {
        NodeProto node = call.node();
        long size = Choices.positive(call, "size", 1);
        Step window = call.step(x.shape());
        Formula channel = Formula.index(1).plus(Formula.index(x.rank())).plus(-((size - 1) / 2));
        Expr neighbour = window.read(x, Algebra.replacing(window.indices(), 1, channel));
        Expr square = Algebra.where(Algebra.isWithin(Expr.of(channel), x.extent(1)), neighbour.times(neighbour));
        Value sum = window.reduce(Reducer.SUM, Formula.listOf(size), square);
        Step step = call.step(x.shape());
        Expr base = plus(
                Algebra.times(step.read(sum), (double) node.number("alpha", 1e-4f) / size), node.number("bias", 1));
        return step.map(step.read(x).over(Expr.apply(MathFunction.POW, base, like(base, node.number("beta", 0.75f)))));
    }
}
