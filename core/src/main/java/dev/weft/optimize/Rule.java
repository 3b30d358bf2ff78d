package dev.weft.optimize;

import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;

/** A local replacement of one node by an equal one. Folding, canonical forms and pattern recognition are all rules. */
public interface Rule {
    String name();

    /** The replacement, or the node itself. Its operands are rewritten already, and the builder is at its origins. */
    Node apply(GraphBuilder builder, Node node);
}
