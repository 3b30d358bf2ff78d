package dev.weft.onnx.file;

import dev.weft.WeftException;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gives a model other outputs or inputs than its file declares. */
public final class Boundaries {
    private Boundaries() {}

    /** With these values as its outputs, and without what they do not need, which Weft then need not support. */
    public static ModelProto withOutputs(ModelProto model, List<String> names) {
        GraphProto graph = model.graph();
        Map<String, ValueInfo> declared = new HashMap<>();
        for (ValueInfo output : graph.outputs()) {
            declared.put(output.name(), output);
        }
        List<ValueInfo> outputs = new ArrayList<>();
        for (String name : names) {
            outputs.add(declared.getOrDefault(name, new ValueInfo(name, ValueType.undeclared())));
        }
        Set<String> needed = new HashSet<>(names);
        List<NodeProto> nodes = new ArrayList<>();
        for (NodeProto node : graph.nodes().reversed()) {
            if (node.outputs().stream().anyMatch(name -> !name.isEmpty() && needed.contains(name))) {
                needed.addAll(node.reads());
                nodes.add(node);
            }
        }
        List<TensorProto> initializers = new ArrayList<>(graph.initializers());
        initializers.removeIf(tensor -> !needed.contains(tensor.name()));
        List<ValueInfo> inputs = new ArrayList<>(graph.inputs());
        graph.defaults().stream().filter(input -> needed.contains(input.name())).forEach(inputs::add);
        GraphProto cut = NodeOrder.graph(inputs, outputs, initializers, new ArrayList<>(nodes.reversed()));
        if (!cut.captures().isEmpty()) {
            throw new WeftException("the model has no value \"" + cut.captures().getFirst()
                    + "\" to give as an output; those inside a branch or a loop cannot be asked for. Its own outputs are "
                    + graph.outputs().stream().map(ValueInfo::name).limit(10).toList());
        }
        return new ModelProto(model.opsets(), cut);
    }

    /** With these of its {@link GraphProto#defaults} as inputs, after the others. It shares the nodes. */
    public static ModelProto withInputs(ModelProto model, Set<String> names) {
        GraphProto graph = model.graph();
        List<ValueInfo> inputs = new ArrayList<>(graph.inputs());
        List<ValueInfo> defaults = new ArrayList<>();
        for (ValueInfo input : graph.defaults()) {
            (names.contains(input.name()) ? inputs : defaults).add(input);
        }
        List<TensorProto> initializers = new ArrayList<>(graph.initializers());
        initializers.removeIf(tensor -> names.contains(tensor.name()));
        return new ModelProto(
                model.opsets(),
                new GraphProto(inputs, defaults, graph.outputs(), initializers, graph.nodes(), graph.captures()));
    }
}
