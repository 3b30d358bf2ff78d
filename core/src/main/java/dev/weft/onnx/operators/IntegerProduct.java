package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Products and convolutions of bytes. Each is the ordinary operator on int32 tensors with the zero points taken off, and
 * it is the optimiser that finds the bytes again.
 */
enum IntegerProduct implements OnnxOperator {
    MatMulInteger("10: a b a_zero_point? b_zero_point?"),
    QLinearMatMul("10: a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point"),
    ConvInteger("10: x w x_zero_point? w_zero_point?" + IntegerProduct.CONVOLUTION),
    QLinearConv(
            "10: x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?" + IntegerProduct.CONVOLUTION);

    private static final String CONVOLUTION = " group=int kernel_shape=ints dilations=ints" + Window.ATTRIBUTES;

    private final String signatures;

    IntegerProduct(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Window.unsupported(node);
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return List.of(
                switch (this) {
                    case MatMulInteger -> multiply(call);
                    case QLinearMatMul -> requantize(call, multiply(call), scaleOfProduct(call));
                    case ConvInteger -> convolve(call);
                    case QLinearConv -> {
                        Value sum = convolve(call);
                        Value scale = Grid.along(call, "w_scale", sum, 1);
                        yield requantize(call, sum, call.apply(Operator.MULTIPLY, call.scalar("x_scale"), scale));
                    }
                });
    }

    /** Of the inputs a and b. */
    static Value multiply(Call call) throws Underdetermined {
        Value a = centred(call, call.get("a"), call.has("a_zero_point") ? ofRows(call, "a_zero_point") : null);
        return multiply(call, a);
    }

    /** Of a tensor that is centred already and the input b. */
    static Value multiply(Call call, Value a) throws Underdetermined {
        Value b = centred(call, call.get("b"), call.has("b_zero_point") ? call.get("b_zero_point") : null);
        return Expansion.of(call, "MatMul").on(a, b);
    }

    static Value scaleOfProduct(Call call) {
        return call.apply(Operator.MULTIPLY, ofRows(call, "a_scale"), ofColumns(call));
    }

    static Value ofColumns(Call call) {
        Value scale = call.get("b_scale");
        return scale.type().elementCount().is(1) ? call.scalar("b_scale") : scale;
    }

    /** A vector has an entry for each row of a. Any other shape broadcasts as it is. */
    private static Value ofRows(Call call, String name) {
        Value parameter = call.get(name);
        boolean plain = parameter.rank() < 2 || parameter.type().elementCount().is(1);
        return plain ? Grid.along(call, name, call.get("a"), -2) : parameter;
    }

    private static Value convolve(Call call) throws Underdetermined {
        Value w = call.get("w");
        Value x = centred(call, call.get("x"), call.has("x_zero_point") ? call.scalar("x_zero_point") : null);
        Value weights = centred(call, w, call.has("w_zero_point") ? Grid.along(call, "w_zero_point", w, 0) : null);
        Expansion convolution =
                Expansion.of(call, "Conv").passing("group", "kernel_shape", "dilations", "auto_pad", "pads", "strides");
        return call.has("B") ? convolution.on(x, weights, call.get("B")) : convolution.on(x, weights);
    }

    /** Bytes less their zero point, as int32. */
    static Value centred(Call call, Value bytes, @Nullable Value zero) {
        call.require(bytes, bytes.logical() == DataType.UINT8 || bytes.logical() == DataType.INT8);
        Step step = call.step(bytes.shape());
        return step.map(Grid.centred(call, step, bytes, zero));
    }

    /** Sums with this scale as float32. */
    static Value toFloat(Call call, Value sum, Value scale) {
        Step step = call.step(sum.shape());
        Expr factor = step.read(call.require(scale, scale.element() == DataType.FLOAT32));
        return step.map(step.read(sum).cast(DataType.FLOAT32).times(factor));
    }

    /** Sums with this scale on the grid of the inputs y_scale and y_zero_point. */
    static Value requantize(Call call, Value sum, Value scale) {
        Grid grid = Grid.perTensor(call, "y_scale", "y_zero_point");
        Value steps = toFloat(call, sum, call.apply(Operator.DIVIDE, scale, grid.scale()));
        DataType type = grid.typeOr(call.input(0).logical());
        if (type != DataType.UINT8 && type != DataType.INT8) {
            throw call.fail("its result cannot be " + type);
        }
        Step step = call.step(sum.shape());
        return grid.nearest(step, step.read(steps), type);
    }
}
