package dev.weft.train;

import dev.weft.graph.Formula;
import dev.weft.onnx.write.NodeWriter;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The nodes of the layers that take features in any layout. */
final class FeatureLayers {
    private static final String FEATURES = "a batch axis and at least one more";

    private FeatureLayers() {}

    static void dense(LayerWriter out, int units) {
        out.requireRank(2, Integer.MAX_VALUE, FEATURES);
        int last = out.rank() - 1;
        Initializer usual = Initializer.fanInUniform();
        List<Formula> shape = out.shape();
        shape.set(last, Formula.of(units));
        out.result(project(out, "", out.floats(), out.size(last), units, usual, usual), shape);
    }

    /** Maps the last axis of a value that has the input's rank. The prefix starts the parameters' names. */
    static String project(
            LayerWriter out, String prefix, String x, long width, long units, Initializer weights, Initializer biases) {
        NodeWriter nodes = out.nodes;
        String weight = out.weight(prefix + "weight", weights, units, width);
        String bias = out.isBiased() ? out.bias(prefix + "bias", biases, width, units) : null;
        if (bias != null && out.rank() == 2) {
            return nodes.node("Gemm", Map.of("transB", 1), x, weight, bias);
        }
        String product = nodes.node("MatMul", x, nodes.transpose(weight, 1, 0));
        return bias == null ? product : nodes.node("Add", product, bias);
    }

    static void batchNorm(LayerWriter out, double epsilon, double momentum) {
        out.requireRank(2, Integer.MAX_VALUE, FEATURES);
        long channels = out.size(1);
        String result = out.nodes.node(
                "BatchNormalization",
                Map.of("epsilon", (float) epsilon, "momentum", (float) (1 - momentum)),
                out.floats(),
                out.weight("weight", Initializer.constant(1), channels),
                out.bias("bias", Initializer.constant(0), channels, channels),
                out.statistic("running_mean", 0, channels),
                out.statistic("running_var", 1, channels));
        out.result(result, out.shape());
    }

    static void layerNorm(LayerWriter out, double epsilon) {
        out.requireRank(2, Integer.MAX_VALUE, FEATURES);
        NodeWriter nodes = out.nodes;
        int last = out.rank() - 1;
        long width = out.size(last);
        String x = out.floats();
        String weight = out.weight("weight", Initializer.constant(1), width);
        String bias = out.bias("bias", Initializer.constant(0), width, width);
        if (nodes.opset() >= 17) {
            out.result(
                    nodes.node("LayerNormalization", Map.of("epsilon", (float) epsilon), x, weight, bias), out.shape());
            return;
        }
        String centred = nodes.node("Sub", x, nodes.reduce("Mean", x, true, last));
        String variance = nodes.reduce("Mean", nodes.node("Mul", centred, centred), true, last);
        String deviation = nodes.node("Sqrt", nodes.node("Add", variance, nodes.number(epsilon)));
        out.result(
                nodes.node("Add", nodes.node("Mul", nodes.node("Div", centred, deviation), weight), bias), out.shape());
    }

    static void dropout(LayerWriter out, double ratio) {
        NodeWriter nodes = out.nodes;
        out.result(
                nodes.opset() >= 12
                        ? nodes.node("Dropout", out.floats(), nodes.number(ratio))
                        : nodes.node("Dropout", Map.of("ratio", (float) ratio), out.floats()),
                out.shape());
    }

    static void flatten(LayerWriter out) {
        out.requireRank(1, Integer.MAX_VALUE, "a batch axis");
        List<Formula> shape = out.shape();
        out.result(
                out.nodes.node("Flatten", out.floats()),
                List.of(shape.getFirst(), Formula.product(shape.subList(1, shape.size()))));
    }

    static void activation(LayerWriter out, String operator, Map<String, ?> attributes) {
        out.result(out.nodes.node(operator, attributes, out.floats()), out.shape());
    }

    static void softmax(LayerWriter out) {
        out.requireRank(2, Integer.MAX_VALUE, FEATURES);
        activation(out, "Softmax", Map.of("axis", out.rank() - 1));
    }

    static void gelu(LayerWriter out) {
        out.requireOpset(9);
        NodeWriter nodes = out.nodes;
        String x = out.floats();
        String erf = nodes.node("Erf", nodes.node("Div", x, nodes.number(Math.sqrt(2))));
        String doubled = nodes.node("Mul", x, nodes.node("Add", erf, nodes.number(1)));
        out.result(nodes.node("Mul", doubled, nodes.number(0.5)), out.shape());
    }

    static void silu(LayerWriter out) {
        String x = out.floats();
        out.result(out.nodes.node("Mul", x, out.nodes.node("Sigmoid", x)), out.shape());
    }

    static void residual(LayerWriter out) {
        List<Formula> before = out.shortcut.shape();
        List<Formula> after = out.shape();
        if (before.size() != after.size()
                || IntStream.range(0, after.size())
                        .anyMatch(axis -> LayerWriter.differ(before.get(axis), after.get(axis)))) {
            throw out.fail("its layers must keep the shape " + before);
        }
        out.result(out.nodes.node("Add", out.as(out.shortcut, DataType.FLOAT32), out.floats()), before);
    }
}
