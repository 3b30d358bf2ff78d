package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What ONNX Runtime's quantiser and optimiser write in their own domain. Apart from the products, each dequantises its
 * inputs, applies the ordinary operator and quantises the result.
 */
enum QuantizedContrib implements OnnxOperator {
    QuantizeLinear("1: x scale zero_point? axis=int"),
    DequantizeLinear("1: x scale zero_point? axis=int"),
    DynamicQuantizeMatMul("1: a b b_scale b_zero_point? bias?"),
    MatMulIntegerToFloat("1: a b a_scale b_scale a_zero_point? b_zero_point? bias?"),
    QGemm(
            "1: a a_scale a_zero_point b b_scale b_zero_point C? y_scale? y_zero_point? alpha=float transA=int transB=int"),
    QLinearAdd(QuantizedContrib.BINARY),
    QLinearMul(QuantizedContrib.BINARY),
    QLinearSigmoid(QuantizedContrib.UNARY),
    QLinearLeakyRelu(QuantizedContrib.UNARY + " alpha=float"),
    QLinearSoftmax(QuantizedContrib.UNARY + " axis=int opset=int!"),
    QLinearReduceMean(QuantizedContrib.UNARY + " axes=ints! keepdims=int!"),
    QLinearGlobalAveragePool(QuantizedContrib.UNARY + " channels_last=int"),
    QLinearAveragePool(QuantizedContrib.UNARY
            + " channels_last=int kernel_shape=ints! ceil_mode=int count_include_pad=int" + Window.ATTRIBUTES),
    QLinearWhere("1: condition a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point"),
    QLinearConcat("1: y_scale y_zero_point inputs* axis=int!");

    private static final String UNARY = "1: a a_scale a_zero_point? y_scale y_zero_point?";
    private static final String BINARY = "1: a a_scale a_zero_point? b b_scale b_zero_point? y_scale y_zero_point?";

    private final String signatures;

    QuantizedContrib(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MICROSOFT;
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
                    case QuantizeLinear ->
                        Quantization.QuantizeLinear.lower(call).getFirst();
                    case DequantizeLinear ->
                        Quantization.DequantizeLinear.lower(call).getFirst();
                    case DynamicQuantizeMatMul -> multiplyDynamically(call);
                    case MatMulIntegerToFloat ->
                        finish(call, IntegerProduct.multiply(call), IntegerProduct.scaleOfProduct(call))
                                .as(call.get("a_scale").logical());
                    case QGemm -> multiplyMatrices(call);
                    case QLinearAdd -> quantize(call, call.apply(Operator.ADD, real(call, "a"), real(call, "b")));
                    case QLinearMul -> quantize(call, call.apply(Operator.MULTIPLY, real(call, "a"), real(call, "b")));
                    case QLinearSigmoid ->
                        quantize(call, Expansion.of(call, "Sigmoid").on(real(call, "a")));
                    case QLinearLeakyRelu ->
                        quantize(
                                call,
                                Expansion.of(call, "LeakyRelu").passing("alpha").on(real(call, "a")));
                    case QLinearSoftmax -> quantize(call, softmax(call, real(call, "a")));
                    case QLinearReduceMean ->
                        quantize(
                                call,
                                Expansion.of(call, "ReduceMean")
                                        .with("axes", call.get("axes"))
                                        .passing("keepdims")
                                        .on(real(call, "a")));
                    case QLinearGlobalAveragePool -> pool(call, Expansion.of(call, "GlobalAveragePool"));
                    case QLinearAveragePool ->
                        pool(
                                call,
                                Expansion.of(call, "AveragePool")
                                        .passing(
                                                "kernel_shape",
                                                "ceil_mode",
                                                "count_include_pad",
                                                "auto_pad",
                                                "pads",
                                                "strides"));
                    case QLinearWhere ->
                        quantize(call, Expansion.of(call, "Where").on(call.input(0), real(call, "a"), real(call, "b")));
                    case QLinearConcat -> concatenate(call);
                });
    }

    private static Value real(Call call, String name) {
        return Grid.perTensor(call, name + "_scale", name + "_zero_point")
                .dequantize(call, bytes(call, call.get(name)));
    }

    private static Value bytes(Call call, Value value) {
        return call.require(value, value.logical() == DataType.UINT8 || value.logical() == DataType.INT8);
    }

    private static Value quantize(Call call, Value real) {
        Grid grid = Grid.perTensor(call, "y_scale", "y_zero_point");
        Value zero = grid.zero();
        return grid.quantize(
                call, real, bytes(call, zero == null ? call.get("a") : zero).logical());
    }

    private static Value multiplyDynamically(Call call) throws Underdetermined {
        List<Value> a = Expansion.of(call, "DynamicQuantizeLinear").outputs(3, call.get("a"));
        Value sum = IntegerProduct.multiply(call, IntegerProduct.centred(call, a.get(0), a.get(2)));
        return finish(call, sum, call.apply(Operator.MULTIPLY, a.get(1), IntegerProduct.ofColumns(call)));
    }

    private static Value finish(Call call, Value sum, Value scale) {
        Value product = IntegerProduct.toFloat(call, sum, scale);
        return call.has("bias") ? call.apply(Operator.ADD, product, call.get("bias")) : product;
    }

    /** C is in the units of the integer sums, so alpha scales it too. */
    private static Value multiplyMatrices(Call call) throws Underdetermined {
        int columns = call.node().integer("transB", 0) != 0 ? 0 : 1;
        Value a = IntegerProduct.centred(call, call.get("a"), call.scalar("a_zero_point"));
        Value b = IntegerProduct.centred(call, call.get("b"), Grid.along(call, "b_zero_point", call.get("b"), columns));
        Expansion gemm = Expansion.of(call, "Gemm").passing("transA", "transB");
        Value sum = call.has("C") ? gemm.on(a, b, call.get("C")) : gemm.on(a, b);
        Value alpha = call.step(List.of())
                .map(Expr.number(DataType.FLOAT32, call.node().number("alpha", 1)));
        Value ofA = call.apply(Operator.MULTIPLY, alpha, call.scalar("a_scale"));
        Value scale = call.apply(Operator.MULTIPLY, ofA, Grid.along(call, "b_scale", sum, 1));
        return call.has("y_scale")
                ? IntegerProduct.requantize(call, sum, scale)
                : IntegerProduct.toFloat(call, sum, scale);
    }

    private static Value softmax(Call call, Value x) throws Underdetermined {
        long axis = call.node().integer("axis", -1);
        if (call.node().integer("opset", 0) >= 13) {
            return Expansion.of(call, "Softmax").with("axis", axis).on(x);
        }
        Value rows = Expansion.of(call, "Flatten")
                .with("axis", call.axis(axis, x.rank()))
                .on(x);
        return call.reshape(Expansion.of(call, "Softmax").on(rows), x.shape());
    }

    private static Value pool(Call call, Expansion pooling) throws Underdetermined {
        Value x = real(call, "a");
        if (call.node().integer("channels_last", 0) == 0) {
            return quantize(call, pooling.on(x));
        }
        int last = Window.spatialRank(call, x) + 1;
        return quantize(call, moveAxis(call, pooling.on(moveAxis(call, x, last, 1)), 1, last));
    }

    private static Value moveAxis(Call call, Value x, int from, int to) throws Underdetermined {
        List<Integer> order = Axes.from(0, x);
        order.add(to, order.remove(/* index */ from));
        return Expansion.of(call, "Transpose").with("perm", order).on(x);
    }

    /** Each part comes with its scale and its zero point. */
    private static Value concatenate(Call call) throws Underdetermined {
        List<Value> inputs = call.inputs();
        if ((inputs.size() - 2) % 3 != 0) {
            throw call.fail("each tensor must be followed by its scale and its zero point");
        }
        List<Value> parts = new ArrayList<>();
        for (int first = 2; first < inputs.size(); first += 3) {
            Grid grid = new Grid(inputs.get(first + 1), inputs.get(first + 2));
            parts.add(quantize(call, grid.dequantize(call, bytes(call, inputs.get(first)))));
        }
        return Expansion.of(call, "Concat").passing("axis").on(parts.toArray(new Value[0]));
    }
}
