package dev.weft.onnx.operators;

import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Attention whose scores and probabilities pass through subgraphs. These are lowered in place, and so fuse with it. */
public enum Flexible implements OnnxOperator {
    FlexAttention;

    /** A subgraph of one input and one output. */
    public interface Modifier {
        Value apply(Call call, Value value) throws Underdetermined;
    }

    @Override
    public String domain() {
        return PREVIEW;
    }

    @Override
    public String signatures() {
        return "1: Q K V scale=float softmax_precision=int score_mod=graph prob_mod=graph";
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Attending.unsupportedPrecision(node);
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return lower(call, Map.of());
    }

    /** The modifiers go by the names of their attributes. */
    public List<Value> lower(Call call, Map<String, Modifier> modifiers) throws Underdetermined {
        Value queries = Heads.argument(call, "Q", 4);
        Float scale = call.has("scale") ? Float.valueOf(call.node().number("scale", 1)) : null;
        DotProductAttention attention = new DotProductAttention(
                call, queries, Heads.argument(call, "K", 4), Heads.argument(call, "V", 4), scale);
        long code = call.node().integer("softmax_precision", ElementTypes.code(queries.element()));
        DataType precision = Objects.requireNonNull(ElementTypes.dataType((int) code));
        attention.computeIn(NarrowTypes.carrier(precision));
        modify(call, attention, modifiers.get("score_mod"), precision);
        attention.normalize(null);
        modify(call, attention, modifiers.get("prob_mod"), precision);
        return List.of(attention.asHeads());
    }

    private static void modify(Call call, DotProductAttention attention, @Nullable Modifier modifier, DataType type)
            throws Underdetermined {
        if (modifier != null) {
            attention.replaceScores(modifier.apply(call, attention.scores().as(type)));
        }
    }
}
