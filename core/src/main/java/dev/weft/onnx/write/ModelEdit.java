package dev.weft.onnx.write;

import static dev.weft.onnx.write.Messages.ATTRIBUTE_NAME;
import static dev.weft.onnx.write.Messages.GRAPH_INITIALIZER;
import static dev.weft.onnx.write.Messages.GRAPH_INPUT;
import static dev.weft.onnx.write.Messages.GRAPH_NODE;
import static dev.weft.onnx.write.Messages.GRAPH_OUTPUT;
import static dev.weft.onnx.write.Messages.IR_FUNCTIONS;
import static dev.weft.onnx.write.Messages.IR_PLAIN_INITIALIZERS;
import static dev.weft.onnx.write.Messages.MODEL_FUNCTION;
import static dev.weft.onnx.write.Messages.MODEL_GRAPH;
import static dev.weft.onnx.write.Messages.MODEL_IR_VERSION;
import static dev.weft.onnx.write.Messages.MODEL_OPSET;
import static dev.weft.onnx.write.Messages.MODEL_PRODUCER;
import static dev.weft.onnx.write.Messages.NODE_ATTRIBUTE;
import static dev.weft.onnx.write.Messages.NODE_INPUT;
import static dev.weft.onnx.write.Messages.NODE_OUTPUT;
import static dev.weft.onnx.write.Messages.OPSET_DOMAIN;
import static dev.weft.onnx.write.Messages.PORT_NAME;
import static dev.weft.onnx.write.Messages.TENSOR_NAME;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.graph.GraphSource.Port;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.ModelFile;
import dev.weft.tensor.TensorInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Changes to the main graph of a model that has been read. All else, its metadata included, stays byte for byte. */
public final class ModelEdit {
    private record Initializer(TensorInfo info, ConstantData data) {}

    /** How many of its inputs and outputs a node keeps, and the attribute that it loses. */
    public record Trim(int inputs, int outputs, String attribute) {}

    private final ModelFile file;
    private final Map<String, Trim> trims = new HashMap<>();
    private final Map<String, Initializer> initializers = new LinkedHashMap<>();
    private final List<Port> inputs = new ArrayList<>();
    private final List<Message> nodes = new ArrayList<>();
    private final List<Message> functions = new ArrayList<>();
    private final Set<String> domains = new TreeSet<>();
    private @Nullable List<Port> outputs;

    /** The results of the nodes, and the initialisers, that remain. Null for all. */
    private @Nullable Set<String> kept;

    public ModelEdit(ModelFile file) {
        this.file = file;
    }

    /** The tool that says it wrote the model. */
    public static String producer(ModelFile file) {
        try {
            return Field.whole(file.bytes()).text(MODEL_PRODUCER);
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    /** Adds an initialiser, in place of the one or of the node that defines that name. */
    public void initializer(String name, TensorInfo info, ConstantData data) {
        initializers.put(name, new Initializer(info, data));
    }

    /** Of the node whose first result has that name. It must hold no tensor. */
    public void trim(String result, Trim trim) {
        trims.put(result, trim);
    }

    public void input(Port port) {
        inputs.add(port);
    }

    public void append(NodeWriter writer) {
        nodes.addAll(writer.nodes());
    }

    /** Imports version 1 of a domain, unless the model has it. */
    public void use(String domain) {
        domains.add(domain);
    }

    public void function(Message function) {
        functions.add(function);
    }

    /** Replaces the outputs, and drops the file's nodes and initialisers that are not in that part of its graph. */
    public void outputs(List<Port> ports, GraphProto needed) {
        Set<String> names = new HashSet<>();
        needed.initializers().forEach(tensor -> names.add(tensor.name()));
        needed.nodes().forEach(node -> names.addAll(node.outputs()));
        names.remove("");
        outputs = List.copyOf(ports);
        kept = names;
    }

    /** The changed model, whose external data lies where the file's does. */
    public Message write() {
        return write(TensorPlacement.unchanged());
    }

    public Message write(TensorPlacement placement) {
        try {
            return model(placement);
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    private static WeftException unreadable(ModelFile file, IOException cause) {
        return new WeftException(file.name() + ": cannot be read: " + cause.getMessage(), cause);
    }

    private Message model(TensorPlacement placement) throws IOException {
        List<Field> fields = Field.whole(file.bytes()).fields();
        long version = 0;
        boolean hasFunctions = false;
        boolean hasOpset = false;
        Set<String> missing = new TreeSet<>(domains);
        for (Field field : fields) {
            version = field.number() == MODEL_IR_VERSION ? field.integer() : version;
            hasFunctions |= field.holds(MODEL_FUNCTION);
            if (field.holds(MODEL_OPSET)) {
                hasOpset = true;
                missing.remove(field.text(OPSET_DOMAIN));
            }
        }
        Message model = new Message()
                .add(MODEL_IR_VERSION, Math.max(version, functions.isEmpty() ? IR_PLAIN_INITIALIZERS : IR_FUNCTIONS));
        for (Field field : fields) {
            if (field.holds(MODEL_GRAPH)) {
                // What is needed was found with the calls expanded, so it may lack what a call merely passes.
                Set<String> needed = hasFunctions ? null : kept;
                model.add(MODEL_GRAPH, graph(field, needed, version < IR_PLAIN_INITIALIZERS, placement));
            } else if (field.number() != MODEL_IR_VERSION) {
                placement.copy(field, TensorPlacement.Holder.MODEL, model);
            }
        }
        if (!hasOpset) {
            model.add(MODEL_OPSET, Messages.opset("", 1));
        }
        missing.forEach(domain -> model.add(MODEL_OPSET, Messages.opset(domain, 1)));
        functions.forEach(function -> model.add(MODEL_FUNCTION, function));
        return model;
    }

    /** @param old whether the format made it list its initialisers as inputs, which would now mean that they may vary */
    private Message graph(Field original, @Nullable Set<String> needed, boolean old, TensorPlacement placement)
            throws IOException {
        List<Field> fields = original.fields();
        Set<String> unlisted = new HashSet<>();
        for (Field field : fields) {
            if (field.holds(GRAPH_INITIALIZER)) {
                String name = field.text(TENSOR_NAME);
                if (old || (needed != null && !needed.contains(name))) {
                    unlisted.add(name);
                }
            }
        }
        Message graph = new Message();
        Set<String> written = new HashSet<>();
        for (Field field : fields) {
            boolean stays = true;
            if (field.holds(GRAPH_INITIALIZER)) {
                String name = field.text(TENSOR_NAME);
                stays = (needed == null || needed.contains(name)) && !initializers.containsKey(name);
                addInitializer(name, graph, written, placement);
            } else if (field.holds(GRAPH_NODE)) {
                List<String> results = field.texts(NODE_OUTPUT);
                stays = (needed == null || !Collections.disjoint(needed, results))
                        && Collections.disjoint(initializers.keySet(), results);
                Trim trim = results.isEmpty() ? null : trims.get(results.getFirst());
                if (stays && trim != null) {
                    graph.add(GRAPH_NODE, trimmed(field, trim));
                    stays = false;
                }
            } else if (field.holds(GRAPH_INPUT)) {
                stays = !unlisted.contains(field.text(PORT_NAME));
            } else if (field.holds(GRAPH_OUTPUT)) {
                stays = outputs == null;
            }
            if (stays) {
                placement.copy(field, TensorPlacement.Holder.GRAPH, graph);
            }
        }
        nodes.forEach(node -> graph.add(GRAPH_NODE, node));
        initializers.keySet().forEach(name -> addInitializer(name, graph, written, placement));
        inputs.forEach(port -> graph.add(GRAPH_INPUT, Messages.port(port)));
        if (outputs != null) {
            outputs.forEach(port -> graph.add(GRAPH_OUTPUT, Messages.port(port)));
        }
        return graph;
    }

    private static Message trimmed(Field node, Trim trim) throws IOException {
        Message rest = new Message();
        int inputs = 0;
        int outputs = 0;
        for (Field field : node.fields()) {
            inputs += field.holds(NODE_INPUT) ? 1 : 0;
            outputs += field.holds(NODE_OUTPUT) ? 1 : 0;
            boolean goes = (field.holds(NODE_INPUT) && inputs > trim.inputs)
                    || (field.holds(NODE_OUTPUT) && outputs > trim.outputs)
                    || (field.holds(NODE_ATTRIBUTE)
                            && field.text(ATTRIBUTE_NAME).equals(trim.attribute));
            if (!goes) {
                rest.append(field.bytes());
            }
        }
        return rest;
    }

    private void addInitializer(String name, Message graph, Set<String> written, TensorPlacement placement) {
        Initializer tensor = initializers.get(name);
        if (tensor != null && written.add(name)) {
            graph.add(
                    GRAPH_INITIALIZER,
                    placement.place(
                            Messages.tensorHead(name, tensor.info()), Messages.elements(tensor.info(), tensor.data())));
        }
    }
}
