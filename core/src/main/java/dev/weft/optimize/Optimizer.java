package dev.weft.optimize;

import dev.weft.graph.Graph;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Node;
import dev.weft.tensor.DataType;
import java.util.List;

/** The order of the graph passes. With assertions on, the graph is verified after each. */
public final class Optimizer {
    /** In the order in which they are tried. */
    private static final List<Rule> RULES = List.of(
            Rules.FOLD_CONSTANTS,
            Rules.INLINE_SCALARS,
            Rules.REDUCE_STRENGTH,
            new PartBatches(),
            new ScaleAfterProduct());

    private Optimizer() {}

    /** Without {@code inline}, every intermediate tensor stays. */
    public static Graph optimize(Graph graph, boolean inline) {
        boolean bytes = hasBytes(verified(graph, "import"));
        // Before constants are folded, which would turn small quantised weights into floats.
        Graph rewritten = bytes ? rewrite(rewrite(graph, new UnsignedBytes()), new FactorScales()) : graph;
        rewritten = verified(Rewriter.rewrite(rewritten, RULES), "rewriting");
        rewritten = inline ? verified(Layout.arrange(rewritten), "layout") : rewritten;
        boolean splits = rewritten.nodes().stream().anyMatch(SplitLongReductions::splits);
        rewritten = splits ? rewrite(rewritten, new SplitLongReductions()) : rewritten;
        // After the layout is chosen, which decides which side of a product is which.
        rewritten = bytes ? rewrite(rewritten, new ShortSums(), new PackBytes()) : rewritten;
        if (!inline) {
            return rewritten;
        }
        rewritten = verified(ProductOperands.inline(Recomputation.apply(Inlining.inline(rewritten))), "inlining");
        return verified(SiblingProducts.merge(rewritten), "merging products");
    }

    private static boolean hasBytes(Graph graph) {
        for (Node node : graph.nodes()) {
            if (node.type().element() == DataType.UINT8 || node.type().element() == DataType.INT8) {
                return true;
            }
        }
        return false;
    }

    private static Graph rewrite(Graph graph, Rule... rules) {
        return verified(Rewriter.rewrite(graph, List.of(rules)), rules[0].name());
    }

    private static Graph verified(Graph graph, String pass) {
        if (Optimizer.class.desiredAssertionStatus()) {
            GraphVerifier.verify(graph, pass);
        }
        return graph;
    }
}
