package dev.weft.onnx.file;

import dev.weft.WeftException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A model's functions, and how many nodes a call of each stands for. */
final class Functions {
    /** Exporters make a function of each layer, and layers nest a dozen deep. */
    static final int MAXIMUM_CALL_DEPTH = 100;

    private static final long BEING_COUNTED = -1;

    private final Map<FunctionProto.Key, FunctionProto> byKey = new HashMap<>();
    private final Map<FunctionProto.Key, Long> nodeCounts = new HashMap<>();
    private final Set<String> defined;

    /** The defined operators have a meaning already, which no function replaces. */
    Functions(List<FunctionProto> functions, Set<String> defined) {
        this.defined = defined;
        for (FunctionProto function : functions) {
            if (byKey.put(function.key(), function) != null) {
                throw new WeftException("the function " + function.key() + " is defined twice");
            }
        }
    }

    @Nullable
    FunctionProto calledBy(NodeProto node) {
        return byKey.isEmpty() || defined.contains(node.operator()) ? null : byKey.get(FunctionProto.Key.of(node));
    }

    /** Refuses recursion, and calls that multiply to too many nodes, before any is expanded. */
    void checkExpansion(GraphProto graph) {
        count(graph.nodes(), 0, 0);
    }

    private long count(List<NodeProto> nodes, int calls, int subgraphs) {
        Wire.checkNesting(subgraphs, "subgraphs");
        long total = nodes.size();
        for (NodeProto node : nodes) {
            for (GraphProto body : node.subgraphs()) {
                total += count(body.nodes(), calls, subgraphs + 1);
            }
            FunctionProto function = calledBy(node);
            if (function != null) {
                total += count(function, node, calls + 1, subgraphs);
            }
            if (total > Allowance.MAXIMUM_NODES) {
                throw new WeftException(node.origin()
                        .describe("with its functions expanded, the model has more than " + Allowance.MAXIMUM_NODES
                                + " nodes"));
            }
        }
        return total;
    }

    private long count(FunctionProto function, NodeProto call, int calls, int subgraphs) {
        checkDepth(call, calls);
        Long count = nodeCounts.putIfAbsent(function.key(), BEING_COUNTED);
        if (count == null) {
            count = count(function.nodes(), calls, subgraphs);
            nodeCounts.put(function.key(), count);
        }
        if (count == BEING_COUNTED) {
            throw new WeftException(call.origin().describe("the function " + function.key() + " is recursive"));
        }
        return count;
    }

    static void checkDepth(NodeProto call, int calls) {
        if (calls > MAXIMUM_CALL_DEPTH) {
            throw new WeftException(
                    call.origin().describe("calls of functions are nested more than " + MAXIMUM_CALL_DEPTH + " deep"));
        }
    }
}
