package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's products and activations with their neighbours. They are taken apart, and fusion joins them again. */
enum FusedArithmetic implements OnnxOperator {
    Gelu("1: X"),
    BiasGelu("1: X bias"),
    FastGelu("1: X bias?"),
    QuickGelu("1: X alpha=float"),
    BiasSplitGelu("1: X bias"),
    BiasAdd("1: X bias skip"),
    GemmFastGelu("1: X W bias?"),
    TransposeMatMul("1: A B alpha=float transA=int transB=int"),
    FusedMatMul("1: A B alpha=float transA=int transB=int transBatchA=int transBatchB=int"),
    FusedGemm("1: A B C? alpha=float beta=float transA=int transB=int activation=string activation_alpha=float"
            + " activation_beta=float activation_gamma=float"),
    FusedConv("1: X W B? Z? activation=string activation_params=floats" + FusedArithmetic.WINDOW),
    NhwcConv("1: X W B?" + FusedArithmetic.WINDOW);

    private static final String WINDOW =
            " group=int kernel_shape=ints dilations=ints strides=ints pads=ints auto_pad=string";

    /** Each with its parameters, in the order of {@code activation_params}. */
    private static final Map<String, List<String>> ACTIVATIONS = Map.ofEntries(
            Map.entry("", List.of()),
            Map.entry("Relu", List.of()),
            Map.entry("Tanh", List.of()),
            Map.entry("Sigmoid", List.of()),
            Map.entry("Softplus", List.of()),
            Map.entry("Softsign", List.of()),
            Map.entry("HardSwish", List.of()),
            Map.entry("Elu", List.of("alpha")),
            Map.entry("LeakyRelu", List.of("alpha")),
            Map.entry("ThresholdedRelu", List.of("alpha")),
            Map.entry("Selu", List.of("alpha", "gamma")),
            Map.entry("HardSigmoid", List.of("alpha", "beta")),
            Map.entry("Clip", List.of("min", "max")));

    private final String signatures;

    FusedArithmetic(String signatures) {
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
        String activation = node.text("activation", "");
        return ACTIVATIONS.containsKey(activation) ? null : "activation=" + activation;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        return List.of(
                switch (this) {
                    case Gelu, BiasGelu -> Expansion.of(call, "Gelu").on(FusedNormalization.plus(call, x, "bias"));
                    case FastGelu -> fastGelu(call, x);
                    case GemmFastGelu ->
                        fastGelu(call, Expansion.of(call, "MatMul").on(x, call.get("W")));
                    case QuickGelu ->
                        Expansion.of(call, "Swish")
                                .with("alpha", call.node().number("alpha", 1.702f))
                                .on(x);
                    case BiasSplitGelu -> gate(call, FusedNormalization.plus(call, x, "bias"));
                    case BiasAdd -> FusedNormalization.plus(call, FusedNormalization.plus(call, x, "bias"), "skip");
                    case TransposeMatMul, FusedMatMul -> multiply(call);
                    case FusedGemm -> activate(call, gemm(call));
                    case FusedConv ->
                        activate(call, FusedNormalization.plus(call, convolve(call, x, call.get("W")), "Z"));
                    case NhwcConv ->
                        channelsLast(call, convolve(call, channelsFirst(call, x), channelsFirst(call, call.get("W"))));
                });
    }

    private static Value fastGelu(Call call, Value x) throws Underdetermined {
        return Expansion.of(call, "Gelu").with("approximate", "tanh").on(FusedNormalization.plus(call, x, "bias"));
    }

    private static Value gate(Call call, Value x) throws Underdetermined {
        List<Value> halves = Expansion.of(call, "Split").with("axis", -1).outputs(2, x);
        return call.apply(
                Operator.MULTIPLY, halves.get(0), Expansion.of(call, "Gelu").on(halves.get(1)));
    }

    private static Value multiply(Call call) throws Underdetermined {
        Value product = Expansion.of(call, "MatMul").on(transposed(call, "A"), transposed(call, "B"));
        float alpha = call.node().number("alpha", 1);
        Step step = call.step(call.require(product, product.element().isFloat()).shape());
        return alpha == 1 ? product : step.map(step.read(product).times(Expr.number(product.element(), alpha)));
    }

    /** The first axis may move behind the batch's, and then the last two may swap. A vector stays as it is. */
    private static Value transposed(Call call, String name) throws Underdetermined {
        Value value = call.get(name);
        int rank = value.rank();
        List<Integer> order = Axes.from(0, value);
        if (rank > 2 && call.node().integer("transBatch" + name, 0) != 0) {
            Collections.rotate(order.subList(0, rank - 1), -1);
        }
        if (rank > 1 && call.node().integer("trans" + name, 0) != 0) {
            Collections.swap(order, rank - 2, rank - 1);
        }
        return order.equals(Axes.from(0, value))
                ? value
                : Expansion.of(call, "Transpose").with("perm", order).on(value);
    }

    private static Value gemm(Call call) throws Underdetermined {
        Expansion gemm = Expansion.of(call, "Gemm").passing("alpha", "beta", "transA", "transB");
        return (call.has("C") ? gemm.with("C", call.get("C")) : gemm).on(call.get("A"), call.get("B"));
    }

    private static Value convolve(Call call, Value x, Value weights) throws Underdetermined {
        Expansion convolution =
                Expansion.of(call, "Conv").passing("group", "kernel_shape", "dilations", "strides", "pads", "auto_pad");
        return (call.has("B") ? convolution.with("B", call.get("B")) : convolution).on(x, weights);
    }

    private static Value activate(Call call, Value x) throws Underdetermined {
        NodeProto node = call.node();
        String name = node.text("activation", "");
        if (name.isEmpty()) {
            return x;
        }
        List<String> parameters = Objects.requireNonNull(ACTIVATIONS.get(name));
        Attribute listed = node.attribute("activation_params");
        if (listed != null && listed.floats().size() < parameters.size()) {
            throw call.fail("activation_params must give " + parameters + " of " + name);
        }
        Expansion activation = Expansion.of(call, name);
        for (String parameter : parameters) {
            if (listed != null) {
                activation.with(parameter, listed.floats().get(parameters.indexOf(parameter)));
            } else if (call.has("activation_" + parameter)) {
                activation.with(parameter, node.number("activation_" + parameter, 0));
            }
        }
        return activation.on(x);
    }

    static Value channelsFirst(Call call, Value x) throws Underdetermined {
        return rotateAxes(call, x, 1);
    }

    static Value channelsLast(Call call, Value x) throws Underdetermined {
        return rotateAxes(call, x, -1);
    }

    private static Value rotateAxes(Call call, Value x, int distance) throws Underdetermined {
        List<Integer> order = Axes.from(0, x);
        Collections.rotate(order.subList(Math.min(1, x.rank()), x.rank()), distance);
        return Expansion.of(call, "Transpose").with("perm", order).on(x);
    }
}
