package dev.weft.fuse;

import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import java.util.List;

/**
 * A routine at its place in a graph.
 *
 * @param nodes the node in each of the routine's slots
 * @param constant whether it depends on no input and no size, and so runs once, at load
 */
public record Group(Routine routine, List<Node> nodes, List<Origin> origins, boolean constant) {}
