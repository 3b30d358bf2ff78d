package dev.weft.train;

import dev.weft.graph.Formula;
import dev.weft.onnx.write.NodeWriter;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The nodes of the layers that make or take tokens. */
final class SequenceLayers {
    /** Low enough for the compiler to skip what it hides, and finite even when added twice. */
    private static final double HIDDEN = -1e38;

    /** The first with Range. */
    private static final int RANGE_OPSET = 11;

    private SequenceLayers() {}

    static void embedding(LayerWriter out, int vocabulary, int width) {
        if (!out.flow().type().isInteger()) {
            throw out.fail("it takes integers");
        }
        List<Formula> shape = out.shape();
        shape.add(Formula.of(width));
        String table = out.weight("weight", Initializer.normal(0, 1), vocabulary, width);
        out.result(out.nodes.node("Gather", table, out.as(out.flow(), DataType.INT64)), shape);
    }

    static void positionEmbedding(LayerWriter out, int tokens) {
        requireSequence(out);
        Formula length = out.shape().get(1);
        if (length.isConstant() && length.constant() > tokens) {
            throw out.fail("it has only " + tokens + " positions");
        }
        String x = out.floats();
        String table = out.weight("weight", Initializer.normal(0, 1), tokens, out.size(2));
        out.result(out.nodes.node("Add", x, out.nodes.node("Gather", table, positions(out, x))), out.shape());
    }

    static void attention(LayerWriter out, int heads, @Nullable String mask, boolean causal) {
        requireSequence(out);
        NodeWriter nodes = out.nodes;
        long width = out.size(2);
        if (width % heads != 0) {
            throw out.fail(heads + " heads do not divide its width");
        }
        long depth = width / heads;
        String x = out.floats();
        String queries = nodes.transpose(heads(out, "query.", x, heads), 0, 2, 1, 3);
        String keys = nodes.transpose(heads(out, "key.", x, heads), 0, 2, 3, 1);
        String values = nodes.transpose(heads(out, "value.", x, heads), 0, 2, 1, 3);
        String scores =
                nodes.node("Mul", nodes.node("MatMul", queries, keys), nodes.number(1 / Math.sqrt((double) depth)));
        if (mask != null) {
            String absent = nodes.node("Not", nodes.cast(out.mask(mask), DataType.BOOL));
            scores = hide(nodes, scores, nodes.unsqueeze(absent, 1, 2));
        }
        if (causal) {
            String positions = positions(out, x);
            scores = hide(nodes, scores, nodes.node("Less", nodes.unsqueeze(positions, 1), positions));
        }
        String mixed = nodes.node("MatMul", nodes.node("Softmax", Map.of("axis", 3), scores), values);
        String joined = nodes.reshape(nodes.transpose(mixed, 0, 2, 1, 3), 0, 0, width);
        out.result(
                FeatureLayers.project(
                        out, "output.", joined, width, width, Initializer.fanInUniform(), Initializer.constant(0)),
                out.shape());
    }

    /** A projection, as {@code [batch, tokens, heads, depth]}. */
    private static String heads(LayerWriter out, String prefix, String x, int heads) {
        long width = out.size(2);
        // PyTorch draws the three as one matrix.
        Initializer weights =
                (random, fanIn, fanOut) -> Initializer.glorotUniform().next(random, fanIn, 3 * fanOut);
        String projected = FeatureLayers.project(out, prefix, x, width, width, weights, Initializer.constant(0));
        return out.nodes.reshape(projected, 0, 0, heads, width / heads);
    }

    private static String hide(NodeWriter nodes, String scores, String where) {
        return nodes.node("Add", scores, nodes.node("Mul", nodes.cast(where, DataType.FLOAT32), nodes.number(HIDDEN)));
    }

    static void mean(LayerWriter out, @Nullable String mask) {
        requireSequence(out);
        NodeWriter nodes = out.nodes;
        List<Formula> shape = List.of(out.shape().get(0), out.shape().get(2));
        if (mask == null) {
            out.result(nodes.reduce("Mean", out.floats(), false, 1), shape);
            return;
        }
        String weights = nodes.unsqueeze(out.mask(mask), 2);
        String sum = nodes.reduce("Sum", nodes.node("Mul", out.floats(), weights), false, 1);
        // An example with no tokens gives zeros.
        String count = nodes.node("Add", nodes.reduce("Sum", weights, false, 1), nodes.number(1e-9));
        out.result(nodes.node("Div", sum, count), shape);
    }

    /** 0, 1 and so on for each token. */
    private static String positions(LayerWriter out, String x) {
        out.requireOpset(RANGE_OPSET);
        NodeWriter nodes = out.nodes;
        String one = nodes.constant(Tensor.scalar(1L));
        String length = nodes.node("Gather", nodes.node("Shape", x), one);
        return nodes.node("Range", nodes.constant(Tensor.scalar(0L)), length, one);
    }

    private static void requireSequence(LayerWriter out) {
        out.requireRank(3, 3, "the axes [batch, tokens, width]");
    }
}
