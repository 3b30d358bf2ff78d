package dev.weft.onnx.operators;

import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An ONNX operator in all of its versions. */
public interface OnnxOperator {
    String MICROSOFT = "com.microsoft";
    String MACHINE_LEARNING = "ai.onnx.ml";
    String PREVIEW = "ai.onnx.preview";
    String TRAINING = "ai.onnx.preview.training";

    /** As ONNX spells it, without the domain. */
    String name();

    /** Empty for the default domain. The numbers in the signatures are opsets of this domain. */
    default String domain() {
        return "";
    }

    /** In the notation of {@link dev.weft.onnx.lower.Signature}. */
    String signatures();

    /** An attribute's value that Weft cannot honour, such as "to=float16", in a node that fits its signature. */
    default @Nullable String unsupported(NodeProto node) {
        return null;
    }

    /** Whether two evaluations on the same inputs may differ. */
    default boolean isRandom() {
        return false;
    }

    /** The outputs in order, at least as many as the node has. */
    List<Value> lower(Call call) throws Underdetermined;
}
