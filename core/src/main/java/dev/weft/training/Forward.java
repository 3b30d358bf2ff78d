package dev.weft.training;

import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import java.util.List;
import java.util.Map;

/**
 * A model's part of a larger graph.
 *
 * @param output the model's first
 * @param statistics the new values of those that a training step changes
 * @param layerOutputs in the order of the layers; one that only renames or reshapes may share an earlier one's node
 * @param layers by the origins of their nodes
 */
public record Forward(Node output, Map<String, Node> statistics, List<Node> layerOutputs, Map<Origin, Integer> layers) {
    /** The position of the layer that a node was made for, or -1. Arithmetic on shapes goes with the next layer. */
    public int layerOf(Node node) {
        return node.origins().isEmpty()
                ? -1
                : layers.getOrDefault(node.origins().getFirst(), -1);
    }
}
