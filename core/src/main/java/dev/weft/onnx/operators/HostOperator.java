package dev.weft.onnx.operators;

import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An operator that runs as plain Java, because it is not dense arithmetic or its result's size depends on data. The node's
 * name is added to any {@code WeftException} that it throws.
 */
public interface HostOperator extends OnnxOperator {
    /** One node, ready to run. Many threads may run it at once. */
    @FunctionalInterface
    interface Body {
        /** The outputs in order, at least as many as the node has. */
        List<? extends @Nullable Object> run(HostCall call);
    }

    /** Reads and checks the attributes, once for each node. */
    Body prepare(HostNode node);

    /**
     * The first outputs as far as they can be foreseen, which lets the nodes that read them be compiled at load rather
     * than in the first run.
     */
    default List<Guess> guess(NodeProto node, List<Guess> inputs) {
        return List.of();
    }

    /**
     * An operator that is dense for some nodes answers false for those, and overrides {@link #lower}.
     *
     * @param givenStrings whether any input is a tensor of strings
     */
    default boolean runsOnHost(NodeProto node, boolean givenStrings) {
        return true;
    }

    @Override
    default List<Value> lower(Call call) throws Underdetermined {
        throw call.fail("it is not dense, so it cannot be part of a graph");
    }
}
