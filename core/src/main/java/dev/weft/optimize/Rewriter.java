package dev.weft.optimize;

import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import java.util.ArrayList;
import java.util.List;

/** Applies rules to each node, operands first, until none changes it. */
public final class Rewriter {
    /** Each rule fires a few times at most on one node; far more means that two undo each other. */
    private static final int MAXIMUM_STEPS = 64;

    private Rewriter() {}

    public static Graph rewrite(Graph graph, List<Rule> rules) {
        GraphCopy copy = new GraphCopy(graph);
        for (Node node : graph.nodes()) {
            copy.replace(node, settle(copy.builder(), copy.unchanged(node), rules));
        }
        return copy.finish();
    }

    private static Node settle(GraphBuilder builder, Node start, List<Rule> rules) {
        List<String> fired = new ArrayList<>();
        Node node = start;
        int position = 0;
        while (position < rules.size()) {
            Node replacement = rules.get(position).apply(builder, node);
            if (replacement.equals(node)) {
                position++;
                continue;
            }
            fired.add(rules.get(position).name());
            if (fired.size() > MAXIMUM_STEPS) {
                throw new IllegalStateException("rewriting " + start + " does not end: " + fired);
            }
            node = replacement;
            position = 0;
        }
        return node;
    }
}
