package dev.weft.training;

import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.proto.TensorProto;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** Finds the weights that an exporter wrote as nodes, so that they can become initialisers. */
final class HiddenWeights {
    private HiddenWeights() {}

    /** By the names of those nodes' results. */
    static Map<String, TensorProto> of(OnnxSource source, String producer) {
        return producer.equals("pytorch") ? duplicates(source) : constants(source);
    }

    /**
     * PyTorch stores equal tensors once, and gives the others their names by Identity nodes. In a fresh model every
     * norm's scale and every running variance is such a copy. Weights that are really tied share one name instead.
     */
    private static Map<String, TensorProto> duplicates(OnnxSource source) {
        Map<String, TensorProto> stored = new HashMap<>();
        source.graph().initializers().forEach(tensor -> stored.put(tensor.name(), tensor));
        Map<String, TensorProto> found = new LinkedHashMap<>();
        for (NodeProto node : source.graph().nodes()) {
            if (node.operator().equals("Identity") && node.origin().within() == null) {
                TensorProto tensor = stored.get(node.inputs().getFirst());
                if (tensor != null && tensor.info().type().isFloat()) {
                    found.put(node.outputs().getFirst(), tensor);
                }
            }
        }
        return found;
    }

    /** Paddle writes every weight as a Constant. Where there are initialisers to train, constants are meant as such. */
    private static Map<String, TensorProto> constants(OnnxSource source) {
        Map<String, TensorProto> found = new LinkedHashMap<>();
        for (NodeProto node : source.graph().nodes()) {
            Attribute value = node.attribute("value");
            if (node.operator().equals("Constant") && node.origin().within() == null && value != null) {
                value.tensors().forEach(tensor -> found.put(node.outputs().getFirst(), tensor));
            }
        }
        if (found.isEmpty() || Roles.of(source, source.graph().initializers()).containsValue(Roles.Role.PARAMETER)) {
            return Map.of();
        }
        found.keySet().retainAll(Roles.of(source, found).keySet());
        return found;
    }
}
