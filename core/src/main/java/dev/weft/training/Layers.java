package dev.weft.training;

import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Origin;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.file.NodeProto;
import dev.weft.tensor.DataType;
import dev.weft.training.Trainable.LayerInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Parts a model's nodes into layers, which follow each other. An added layer is all its nodes. Any other is a node that
 * computes floats from a float input or a variable, with the nodes since the previous layer.
 */
final class Layers {
    private static final Set<String> GIVE_NO_FLOATS = Set.of(
            "Shape",
            "Size",
            "Equal",
            "Less",
            "LessOrEqual",
            "Greater",
            "GreaterOrEqual",
            "IsNaN",
            "IsInf",
            "ArgMax",
            "ArgMin");

    final List<LayerInfo> infos;

    /** The name of each one's result. */
    final List<String> outputs = new ArrayList<>();

    final Map<Origin, Integer> positions = new HashMap<>();
    private final Map<String, AddedLayer> writers = new HashMap<>();

    Layers(OnnxSource source, List<AddedLayer> added, Set<String> variables) {
        Set<String> taken = new HashSet<>();
        for (AddedLayer layer : added) {
            layer.results().forEach(result -> writers.put(result, layer));
            taken.add(layer.name());
        }
        Set<String> floats = new HashSet<>(variables);
        for (Port input : source.inputs()) {
            DataType type = input.type();
            if (type != null && type.isFloat()) {
                floats.add(input.name());
            }
        }
        List<LayerInfo> found = new ArrayList<>();
        for (NodeProto node : source.graph().nodes()) {
            positions.put(node.origin(), found.size());
            String result = node.outputs().stream()
                    .filter(name -> !name.isEmpty())
                    .findFirst()
                    .orElse("");
            AddedLayer layer = writers.get(result);
            if (layer != null) {
                if (result.equals(layer.results().getLast())) {
                    found.add(new LayerInfo(layer.name(), layer.type()));
                    outputs.add(result);
                }
            } else if (!GIVE_NO_FLOATS.contains(node.operator()) && !Collections.disjoint(floats, node.reads())) {
                node.outputs().stream().filter(name -> !name.isEmpty()).forEach(floats::add);
                found.add(new LayerInfo(nameOf(node, found.size(), taken), node.operator()));
                outputs.add(result);
            }
        }
        positions.replaceAll((_, position) -> Math.min(position, found.size() - 1));
        infos = List.copyOf(found);
    }

    private static String nameOf(NodeProto node, int position, Set<String> taken) {
        Origin.OnnxNode origin = node.origin();
        String name = origin.name().isEmpty() ? origin.operator() + "_" + origin.index() : origin.name();
        while (!taken.add(name)) {
            name += "_" + position;
        }
        return name;
    }

    int of(NodeProto node) {
        return positions.getOrDefault(node.origin(), -1);
    }

    boolean isAdded(NodeProto node) {
        return writers.containsKey(node.outputs().getFirst());
    }
}
