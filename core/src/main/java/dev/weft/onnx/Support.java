package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.ModelProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.file.SparseTensor;
import dev.weft.onnx.file.ValueInfo;
import dev.weft.onnx.file.ValueType;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.operators.Control;
import dev.weft.onnx.operators.Flexible;
import dev.weft.onnx.operators.HostOperator;
import dev.weft.onnx.operators.OnnxOperator;
import dev.weft.onnx.operators.Operators;
import dev.weft.onnx.operators.Recurrent;
import dev.weft.onnx.operators.Streaming;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.TensorProto;
import dev.weft.tc.Definition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds each node's operator, and refuses a model with a list of everything in it that Weft lacks. */
public final class Support {
    /** A node that fits the signature which its operator has in the opset of its domain. */
    public record Resolved(NodeProto node, OnnxOperator operator, Signature signature, long opset) {
        /** Whether it is neither control flow, nor a loop, nor run on the host when given numbers. */
        public boolean isDense() {
            return !(operator instanceof Control
                    || operator instanceof Recurrent
                    || operator == Streaming.LinearAttention
                    || (operator instanceof HostOperator host && host.runsOnHost(node, false)));
        }

        /** Whether it can be part of a graph, and so have a gradient. A recurrent layer can once its length is known. */
        public boolean fitsAGraph() {
            return isDense() || operator instanceof Recurrent;
        }
    }

    /** More than ONNX has operators, so only a file of nonsense is cut short. */
    private static final int MAXIMUM_LISTED = 300;

    private final Map<String, Long> opsets;

    /** By the operator's name and the opset. */
    private final Map<String, Signature> signatures = new HashMap<>();

    /** What is missing, and the first place that needs it. */
    private final Map<String, Object> missing = new TreeMap<>();

    private final IdentityHashMap<GraphProto, List<Resolved>> resolved = new IdentityHashMap<>();

    /** The user's operators, by name. */
    private final Map<String, Definition> definitions = new HashMap<>();

    private Support(Map<String, Long> opsets, ImportOptions options) {
        this.opsets = opsets;
        for (ImportOptions.Operator operator : options.operators()) {
            definitions.put(operator.name(), CustomOperator.parse(operator));
        }
    }

    static Support of(ModelProto model, ImportOptions options) {
        Support support = new Support(model.opsets(), options);
        support.checkPorts(model.graph());
        support.check(model.graph());
        if (support.missing.isEmpty()) {
            return support;
        }
        StringBuilder message = new StringBuilder("the model uses what is not supported:");
        for (Map.Entry<String, Object> entry : support.missing.entrySet()) {
            message.append("\n  ").append(entry.getKey()).append(", in ").append(entry.getValue());
        }
        throw new WeftException(message.toString());
    }

    void lack(String what, Object place) {
        if (missing.size() < MAXIMUM_LISTED) {
            missing.putIfAbsent(what, place);
        }
    }

    /** The nodes, in order, of the model's graph or of any graph within it. */
    List<Resolved> nodes(GraphProto graph) {
        return Objects.requireNonNull(resolved.get(graph));
    }

    /** Only the model's own ports: the types of a subgraph's follow from what its node is given. */
    private void checkPorts(GraphProto graph) {
        for (ValueInfo input : graph.inputs()) {
            if (!input.type().isDeclared()) {
                throw new WeftException("input \"" + input.name() + "\" has no type");
            }
            check(input.type(), "input \"" + input.name() + "\"");
        }
        for (ValueInfo output : graph.outputs()) {
            if (output.type().isDeclared()
                    && !(output.type().innermost() instanceof ValueType.TensorOf tensor && tensor.elementType() == 0)) {
                check(output.type(), "output \"" + output.name() + "\"");
            }
        }
    }

    private void check(ValueType type, String place) {
        if (!(type.innermost() instanceof ValueType.TensorOf tensor)) {
            String kind = type.innermost().kind();
            lack(kind.isEmpty() ? "a " + type.kind() + " of no type" : "type " + kind, place);
        } else if (ElementTypes.dataType(tensor.elementType()) == null) {
            lack("element type " + ElementTypes.name(tensor.elementType()), place);
        }
    }

    private void check(GraphProto graph) {
        for (TensorProto tensor : graph.initializers()) {
            String lacking = tensor.unsupported();
            if (lacking != null) {
                lack(lacking, "initialiser \"" + tensor.name() + "\"");
            } else {
                tensor.info();
            }
        }
        List<Resolved> nodes = new ArrayList<>(graph.nodes().size());
        for (NodeProto node : graph.nodes()) {
            Resolved found = resolve(node);
            for (GraphProto body : node.subgraphs()) {
                check(body);
            }
            if (found != null) {
                nodes.add(
                        found.operator() instanceof Flexible flexible
                                ? InlinedSubgraphs.bind(found, flexible, this)
                                : found);
            }
        }
        resolved.put(graph, nodes);
    }

    private @Nullable Resolved resolve(NodeProto node) {
        String name = node.operator();
        Definition definition = definitions.get(name);
        if (definition != null) {
            OnnxOperator custom = CustomOperator.of(node, definition);
            return fit(node, custom, Objects.requireNonNull(Signature.parse(custom.signatures(), 1)), 1);
        }
        OnnxOperator operator = Operators.named(name);
        if (operator == null || !operator.domain().equals(node.domain())) {
            lack("operator " + name, node.origin());
            return null;
        }
        long newest = Operators.newestOpset(node.domain());
        // Tools that fuse operators often forget to import their domain, and ONNX Runtime lets them.
        long imported = opsets.getOrDefault(node.domain(), node.domain().isEmpty() ? 0 : newest);
        long opset = node.opset() != 0 ? node.opset() : imported;
        String domain = node.domain().isEmpty() ? "the default domain" : node.domain();
        if (opset < 1) {
            throw new WeftException(node.origin().describe("the model names no opset for " + domain));
        }
        if (opset > newest) {
            lack("opset " + opset + " of " + domain + " (the newest known is " + newest + ")", node.origin());
            return null;
        }
        String key = name + " " + opset;
        Signature signature = signatures.get(key);
        signature = signature != null ? signature : Signature.parse(operator.signatures(), opset);
        if (signature == null) {
            lack("operator " + name + " in opset " + opset, node.origin());
            return null;
        }
        signatures.put(key, signature);
        return fit(node, operator, signature, opset);
    }

    private Resolved fit(NodeProto node, OnnxOperator operator, Signature signature, long opset) {
        signature.check(node);
        if (checkAttributes(node, signature)) {
            String value = operator.unsupported(node);
            if (value != null) {
                lack(node.operator() + " with " + value, node.origin());
            }
        }
        return new Resolved(node, operator, signature, opset);
    }

    /** True if the signature has them all. */
    private boolean checkAttributes(NodeProto node, Signature signature) {
        boolean known = true;
        for (Attribute attribute : node.attributes()) {
            if (!signature.hasAttribute(attribute.name())) {
                known = false;
                lack(node.operator() + " with attribute " + attribute.name(), node.origin());
                continue;
            }
            for (TensorProto tensor : attribute.tensors()) {
                check(tensor, node);
            }
            for (SparseTensor tensor : attribute.sparseTensors()) {
                check(tensor.values(), node);
                check(tensor.indices(), node);
            }
        }
        return known;
    }

    private void check(TensorProto tensor, NodeProto node) {
        String lacking = tensor.unsupported();
        if (lacking != null) {
            lack(lacking, node.origin());
            return;
        }
        try {
            tensor.info();
        } catch (WeftException e) {
            throw new WeftException(node.origin().describe(String.valueOf(e.getMessage())), e);
        }
    }
}
