package dev.weft.optimize;

import dev.weft.graph.Assumption;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A graph being rebuilt node by node, with the same inputs, outputs and assumptions. */
final class GraphCopy {
    private final Graph original;
    private final GraphBuilder builder;
    private final Map<Node, Node> replacements = new HashMap<>();

    GraphCopy(Graph original) {
        this.original = original;
        this.builder = new GraphBuilder(original.name());
        for (Assumption assumption : original.assumptions()) {
            builder.assume(assumption);
        }
    }

    GraphBuilder builder() {
        return builder;
    }

    void replace(Node old, Node replacement) {
        replacements.put(old, replacement);
    }

    List<Node> replacementsOf(List<Node> old) {
        List<Node> nodes = new ArrayList<>(old.size());
        for (Node node : old) {
            nodes.add(Objects.requireNonNull(replacements.get(node)));
        }
        return nodes;
    }

    /** The same operation on the replacements of its operands. */
    Node unchanged(Node old) {
        return builder.copy(old, replacementsOf(old.operands()));
    }

    Graph finish() {
        for (Graph.Output output : original.outputs()) {
            builder.output(output.name(), Objects.requireNonNull(replacements.get(output.node())), output.declared());
        }
        return builder.build();
    }
}
