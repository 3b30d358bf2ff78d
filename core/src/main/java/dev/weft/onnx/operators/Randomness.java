package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.atMost;
import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.times;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators that draw random numbers. Each node has a stream of its own, which a seed makes repeatable. */
enum Randomness implements OnnxOperator {
    RandomUniform("1: shape=ints! low=float high=float dtype=int seed=float"),
    RandomUniformLike("1: X low=float high=float dtype=int seed=float"),
    RandomNormal("1: shape=ints! mean=float scale=float dtype=int seed=float"),
    RandomNormalLike("1: X mean=float scale=float dtype=int seed=float"),
    Bernoulli("15: X dtype=int seed=float"),
    Multinomial("7: X sample_size=int dtype=int seed=float"),
    Dropout("1: X is_test=int ratio=float consumed_inputs=ints ->2 6: X is_test=int ratio=float ->2"
            + " 7: X ratio=float ->2 12: X ratio? training_mode? seed=int ->2");

    private final String signatures;

    Randomness(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public boolean isRandom() {
        return true;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return switch (this) {
            case RandomUniform, RandomNormal -> List.of(fill(call, call.extents("shape"), DataType.FLOAT32));
            case RandomUniformLike, RandomNormalLike ->
                List.of(fill(call, call.input(0).shape(), call.input(0).logical()));
            case Bernoulli -> List.of(bernoulli(call, call.require(call.input(0), MathFunction.EXP)));
            case Multinomial -> List.of(multinomial(call, call.require(call.input(0), MathFunction.EXP)));
            case Dropout -> dropout(call, call.input(0));
        };
    }

    /** In float64. */
    private Value draw(Call call, List<Formula> shape) {
        NodeProto node = call.node();
        Integer seed = null;
        if (call.has("seed")) {
            seed = this == Dropout ? (int) node.integer("seed", 0) : wholeOrBits(node.number("seed", 0));
        }
        Primitive random = new Primitive.Random(this == RandomNormal || this == RandomNormalLike, seed, node.origin());
        TensorType flat = new TensorType(DataType.FLOAT64, List.of(Formula.product(shape)));
        return call.reshape(call.primitive(random, flat), shape);
    }

    /** So that 0.25 and 0.5 are different seeds. */
    private static int wholeOrBits(float seed) {
        return seed == (long) seed ? (int) (long) seed : Float.floatToIntBits(seed);
    }

    private Value fill(Call call, List<Formula> shape, DataType usual) {
        NodeProto node = call.node();
        DataType type = Choices.type(call, "dtype", usual);
        if (!type.isFloat()) {
            throw call.fail("its result must be of floats, not " + type);
        }
        Step step = call.step(shape);
        Expr drawn = step.read(draw(call, shape));
        Expr value;
        if (this == RandomNormal || this == RandomNormalLike) {
            value = plus(times(drawn, node.number("scale", 1)), node.number("mean", 0));
        } else {
            float low = node.number("low", 0);
            float high = node.number("high", 1);
            value = plus(times(drawn, (double) high - low), low);
            if (type == DataType.FLOAT32 && low < high) {
                // Rounding could otherwise reach the upper bound.
                value = Algebra.min(value, like(value, Math.nextDown(high)));
            }
        }
        return call.cast(step.map(value), type).as(type);
    }

    private Value bernoulli(Call call, Value probabilities) {
        DataType type = Choices.type(call, "dtype", probabilities.logical());
        Step step = call.step(probabilities.shape());
        Expr drawn = step.read(draw(call, probabilities.shape()));
        return call.cast(step.map(drawn.lessThan(step.read(probabilities).cast(DataType.FLOAT64))), type)
                .as(type);
    }

    /** A sample is the number of classes whose running total its draw has passed. */
    private Value multinomial(Call call, Value logits) throws Underdetermined {
        DataType type = Choices.type(call, "dtype", DataType.INT32);
        Formula classes = Shapes.requireRank(call, "its input", logits, 2).extent(1);
        long samples = call.node().integer("sample_size", 1);
        if (type != DataType.INT32 && type != DataType.INT64) {
            throw call.fail("dtype must be int32 or int64");
        }
        if (samples < 0 || !call.sizes().assumeAtMost(Formula.ONE, classes)) {
            throw call.fail("it cannot draw " + samples + " samples from " + classes + " classes");
        }
        Value probabilities = call.cast(Expansion.of(call, "Softmax").on(logits), DataType.FLOAT64);
        Value totals = Expansion.of(call, "CumSum").with("axis", 1).on(probabilities);
        List<Formula> shape = List.of(logits.extent(0), Formula.of(samples));
        Step step = call.step(shape);
        Expr whole = step.read(totals, List.of(Formula.index(0), classes.plus(-1)));
        Expr total = step.read(totals, List.of(Formula.index(0), Formula.index(2)));
        Expr passed = atMost(total, step.read(draw(call, shape)).times(whole));
        return step.reduce(Reducer.SUM, List.of(classes.plus(-1)), passed.cast(type));
    }

    private List<Value> dropout(Call call, Value x) throws Underdetermined {
        boolean training = call.opset() < 7
                ? call.node().integer("is_test", 0) == 0
                : call.has("training_mode")
                        && call.elements(call.cast(call.scalar("training_mode"), DataType.BOOL))
                                .contains(Expr.bool(true));
        DataType maskType = call.opset() < 10 ? x.element() : DataType.BOOL;
        if (!training) {
            return List.of(x, call.step(x.shape()).map(Expr.number(maskType, 1)));
        }
        Value ratio = call.has("ratio")
                ? call.cast(call.scalar("ratio"), DataType.FLOAT64)
                : call.step(List.of()).map(Expr.number(DataType.FLOAT64, 0.5));
        Step masking = call.step(x.shape());
        Value mask = masking.map(atMost(masking.read(ratio), masking.read(draw(call, x.shape()))));
        Step step = call.step(call.require(x, MathFunction.EXP).shape());
        Expr one = Expr.number(DataType.FLOAT64, 1);
        Expr scale = one.over(one.minus(step.read(ratio))).cast(x.element());
        return List.of(step.map(Algebra.where(step.read(mask), step.read(x).times(scale))), call.cast(mask, maskType));
    }
}
