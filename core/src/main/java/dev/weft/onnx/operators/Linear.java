package dev.weft.onnx.operators;

import static dev.weft.tensor.DataType.FLOAT32;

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
import dev.weft.onnx.ml.PostTransform;
import dev.weft.tensor.DataType;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Linear models. The attribute multi_class says how a classifier was fitted, and changes nothing here. */
enum Linear implements OnnxOperator {
    LinearClassifier("1: X coefficients=floats! intercepts=floats post_transform=string multi_class=int"
            + " classlabels_ints=ints classlabels_strings=strings ->2"),
    LinearRegressor("1: X coefficients=floats! intercepts=floats post_transform=string targets=int");

    private final String signatures;

    Linear(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MACHINE_LEARNING;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        String transform = node.text("post_transform", "NONE");
        return Arrays.stream(PostTransform.values())
                        .anyMatch(known -> known.name().equals(transform))
                ? null
                : "post_transform=" + transform;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        NodeProto node = call.node();
        Value x = Features.matrix(call, call.require(call.input(0), Operator.ADD));
        if (this == LinearRegressor) {
            return List.of(transform(call, scores(call, x, node.integer("targets", 1))));
        }
        Value labels =
                call.get(node.texts("classlabels_strings").isEmpty() ? "classlabels_ints" : "classlabels_strings");
        long classes = labels.extent(0).constant();
        long columns = node.numbers("intercepts").size();
        if (columns == 0) {
            columns =
                    classes == 2 && x.extent(1).is(node.numbers("coefficients").size()) ? 1 : classes;
        }
        Value scores = scores(call, x, columns);
        if (columns == 1 && classes == 2) {
            Step step = call.step(List.of(x.extent(0), Formula.of(2)));
            Expr margin = step.read(scores);
            Expr first = Expr.of(Formula.index(1)).lessThan(Expr.of(Formula.ONE));
            scores = step.map(Expr.select(first, Expr.apply(Operator.NEGATE, margin), margin));
        } else if (columns != classes) {
            throw call.fail("it has " + classes + " labels, but " + columns + " intercepts");
        }
        Value winners =
                Expansion.of(call, "ArgMax").with("axis", 1).with("keepdims", 0).on(scores);
        return List.of(Expansion.of(call, "Gather").on(labels, winners).as(labels.logical()), transform(call, scores));
    }

    private static Value scores(Call call, Value x, long columns) throws Underdetermined {
        int count = call.node().numbers("coefficients").size();
        int intercepts = call.node().numbers("intercepts").size();
        if (columns < 1 || count % columns != 0 || (intercepts != 0 && intercepts != columns)) {
            throw call.fail(
                    count + " coefficients and " + intercepts + " intercepts do not make " + columns + " scores");
        }
        DataType type = x.element() == DataType.FLOAT64 ? DataType.FLOAT64 : FLOAT32;
        Value weights = call.reshape(call.get("coefficients"), Formula.listOf(columns, count / columns));
        Expansion product = Expansion.of(call, "Gemm").with("transB", 1);
        if (intercepts != 0) {
            product.with("C", call.cast(call.get("intercepts"), type));
        }
        return call.cast(product.on(call.cast(x, type), call.cast(weights, type)), FLOAT32);
    }

    /** As {@link PostTransform} defines it. */
    private static Value transform(Call call, Value scores) throws Underdetermined {
        Value result = switch (PostTransform.valueOf(call.node().text("post_transform", "NONE"))) {
            case NONE -> scores;
            case SOFTMAX -> Expansion.of(call, "Softmax").on(scores);
            case LOGISTIC -> Expansion.of(call, "Sigmoid").on(scores);
            case SOFTMAX_ZERO -> softmaxOfNonZeros(call, scores);
            case PROBIT -> probit(call, scores);
        };
        return result.as(FLOAT32);
    }

    private static Value softmaxOfNonZeros(Call call, Value scores) {
        Axes row = Axes.of(scores, List.of(1), true);
        Value largest = row.reduce(call, Reducer.MAX, scores);
        Step step = call.step(scores.shape());
        Expr isZero = Expr.apply(
                Operator.LESS_EQUAL, Expr.apply(Operator.ABS, step.read(scores)), number(PostTransform.ZERO));
        Expr power = Expr.apply(MathFunction.EXP, step.read(scores).minus(step.read(largest)));
        Value powers = step.map(Expr.select(isZero, number(0), power));
        return call.apply(Operator.DIVIDE, powers, row.reduce(call, Reducer.SUM, powers));
    }

    private static Value probit(Call call, Value scores) {
        Step step = call.step(scores.shape());
        // Near one half the root all but cancels, which float32 cannot bear.
        Expr probability = step.read(scores).cast(DataType.FLOAT64);
        Expr logarithm = Expr.apply(MathFunction.LOG, wide(4).times(probability).times(wide(1).minus(probability)));
        Expr middle = wide(2 / (Math.PI * PostTransform.WINITZKI)).plus(logarithm.over(wide(2)));
        Expr root = Expr.apply(Operator.SQRT, middle.times(middle).minus(logarithm.over(wide(PostTransform.WINITZKI))));
        Expr magnitude =
                Expr.apply(Operator.SQRT, wide(2).times(root.minus(middle))).cast(FLOAT32);
        return step.map(
                Expr.select(probability.lessThan(wide(0.5)), Expr.apply(Operator.NEGATE, magnitude), magnitude));
    }

    private static Expr number(double value) {
        return Expr.number(FLOAT32, value);
    }

    private static Expr wide(double value) {
        return Expr.number(DataType.FLOAT64, value);
    }
}
