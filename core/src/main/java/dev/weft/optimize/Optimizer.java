package dev.weft.optimize;

import dev.weft.graph.Graph;
import dev.weft.graph.GraphVerifier;
import java.util.List;

/** The order of the graph passes. With assertions on, the graph is verified after each. */
public final class Optimizer {
    /** In the order in which they are tried. */
    private static final List<Rule> RULES =
            List.of(Rules.FOLD_CONSTANTS, Rules.INLINE_SCALARS, Rules.REDUCE_STRENGTH, new SplitLongReductions());

    private Optimizer() {}

    /** Without {@code inline}, every intermediate tensor stays. */
    public static Graph optimize(Graph graph, boolean inline) {
        Graph rewritten = verified(Rewriter.rewrite(verified(graph, "import"), RULES), "rewriting");
        return inline ? verified(Inlining.inline(rewritten), "inlining") : rewritten;
    }

    private static Graph verified(Graph graph, String pass) {
        if (Optimizer.class.desiredAssertionStatus()) {
            GraphVerifier.verify(graph, pass);
        }
        return graph;
    }
}
