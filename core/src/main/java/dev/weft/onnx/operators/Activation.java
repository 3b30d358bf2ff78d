package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Activation functions, each one map. */
enum Activation implements OnnxOperator {
    Relu("1: X consumed_inputs=ints 6: X"),
    LeakyRelu("1: X alpha=float consumed_inputs=ints 6: X alpha=float"),
    PRelu("1: X slope consumed_inputs=ints 6: X slope"),
    ThresholdedRelu("1: X alpha=float"),
    Elu("1: X alpha=float consumed_inputs=ints 6: X alpha=float"),
    Selu("1: X alpha=float gamma=float consumed_inputs=ints 6: X alpha=float gamma=float"),
    Celu("12: X alpha=float"),
    Gelu("20: X approximate=string"),
    Sigmoid("1: X consumed_inputs=ints 6: X"),
    HardSigmoid("1: X alpha=float beta=float consumed_inputs=ints 6: X alpha=float beta=float"),
    Swish("24: X alpha=float"),
    HardSwish("14: X"),
    Softplus("1: X"),
    Softsign("1: X"),
    Mish("18: X"),
    Shrink("9: X bias=float lambd=float");

    private final String signatures;

    Activation(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        String approximate = node.text("approximate", "none");
        return approximate.equals("none") || approximate.equals("tanh") ? null : "approximate=" + approximate;
    }

    @Override
    public List<Value> lower(Call call) {
        Value input = call.input(0);
        boolean takesIntegers = this == Relu || this == PRelu || this == Shrink;
        call.require(input, takesIntegers ? Operator.MULTIPLY : Operator.DIVIDE);
        Step step = call.step(input.shape());
        return List.of(step.map(body(call, step, step.read(input))));
    }

    private Expr body(Call call, Step step, Expr x) {
        NodeProto node = call.node();
        Expr zero = like(x, 0);
        return switch (this) {
            case Relu -> Expr.apply(Operator.MAX, x, zero);
            case LeakyRelu -> belowZero(x, x.times(like(x, node.number("alpha", 0.01f))));
            case PRelu -> belowZero(x, x.times(step.read(slope(call))));
            case ThresholdedRelu -> Expr.select(like(x, node.number("alpha", 1)).lessThan(x), x, zero);
            case Elu -> elu(x, x, node.number("alpha", 1));
            case Selu -> {
                boolean rounded = call.opset() < 6;
                Expr gamma = like(x, node.number("gamma", rounded ? 1.0507f : 1.050701f));
                yield elu(x, x, node.number("alpha", rounded ? 1.6732f : 1.6732632f))
                        .times(gamma);
            }
            case Celu -> elu(x, x.over(like(x, node.number("alpha", 1))), node.number("alpha", 1));
            case Gelu -> gelu(x, node.text("approximate", "none").equals("tanh"));
            case Sigmoid -> sigmoid(x);
            case HardSigmoid -> hardSigmoid(x, node.number("alpha", 0.2f), node.number("beta", 0.5f));
            case Swish -> x.times(sigmoid(x.times(like(x, node.number("alpha", 1)))));
            case HardSwish -> x.times(hardSigmoid(x, 1.0 / 6, 0.5));
            case Softplus -> softplus(x);
            case Softsign -> x.over(Expr.apply(Operator.ABS, x).plus(like(x, 1)));
            case Mish -> x.times(Expr.apply(MathFunction.TANH, softplus(x)));
            case Shrink -> shrink(x, node.number("lambd", 0.5f), node.number("bias", 0));
        };
    }

    private static Expr like(Expr x, double value) {
        return Expr.number(x.type(), value);
    }

    private static Expr belowZero(Expr x, Expr replacement) {
        return Expr.select(x.lessThan(like(x, 0)), replacement, x);
    }

    private static Value slope(Call call) {
        Value x = call.input(0);
        Value slope = call.input(1);
        call.requireSameType(x, slope);
        // Before NumPy's broadcasting came, a vector of slopes ran along the channels.
        return call.opset() < 7 && slope.rank() == 1 && x.rank() > 2 ? Binary.alignAt(call, slope, 1, x.rank()) : slope;
    }

    static Expr elu(Expr x, Expr exponent, double alpha) {
        return belowZero(x, Expr.apply(MathFunction.EXPM1, exponent).times(like(x, alpha)));
    }

    private static Expr gelu(Expr x, boolean approximate) {
        Expr cubic = x.plus(x.times(x).times(x).times(like(x, 0.044715)));
        Expr curve = approximate
                ? Expr.apply(MathFunction.TANH, cubic.times(like(x, Math.sqrt(2 / Math.PI))))
                : Expr.apply(MathFunction.ERF, x.times(like(x, Math.sqrt(0.5))));
        return x.times(like(x, 0.5)).times(curve.plus(like(x, 1)));
    }

    static Expr sigmoid(Expr x) {
        return like(x, 1)
                .over(Expr.apply(MathFunction.EXP, Expr.apply(Operator.NEGATE, x))
                        .plus(like(x, 1)));
    }

    static Expr hardSigmoid(Expr x, double alpha, double beta) {
        Expr line = x.times(like(x, alpha)).plus(like(x, beta));
        return Expr.apply(Operator.MAX, Expr.apply(Operator.MIN, line, like(x, 1)), like(x, 0));
    }

    /**
     * As max(x, 0) + log(1 + exp(-|x|)), in which nothing overflows. One test decides both kinks, so that they cancel in
     * the gradient at zero.
     */
    static Expr softplus(Expr x) {
        Expr negative = x.lessThan(like(x, 0));
        Expr small = Expr.apply(MathFunction.EXP, Expr.select(negative, x, Expr.apply(Operator.NEGATE, x)));
        return belowZero(x, like(x, 0)).plus(Expr.apply(MathFunction.LOG1P, small));
    }

    private static Expr shrink(Expr input, double lambda, double bias) {
        Expr x = input.type().isFloat() ? input : input.cast(DataType.FLOAT64);
        Expr upper = Expr.select(like(x, lambda).lessThan(x), x.minus(like(x, bias)), like(x, 0));
        return Expr.select(x.lessThan(like(x, -lambda)), x.plus(like(x, bias)), upper)
                .cast(input.type());
    }
}
