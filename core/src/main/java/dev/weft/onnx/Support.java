package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.ModelProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.file.ValueInfo;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.operators.OnnxOperator;
import dev.weft.onnx.operators.Operators;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Finds each node's operator, and refuses a model with a list of everything in it that Weft lacks. */
final class Support {
    /** A node that fits the signature which its operator has in the model's opset. */
    record Resolved(NodeProto node, OnnxOperator operator, Signature signature, long opset) {}

    /** More than ONNX has operators, so only a file of nonsense is cut short. */
    private static final int MAXIMUM_LISTED = 300;

    private final long opset;
    private final Map<String, Signature> signatures = new HashMap<>();

    /** What is missing, and the first place that needs it. */
    private final Map<String, Object> missing = new TreeMap<>();

    private final List<Resolved> resolved = new ArrayList<>();

    private Support(long opset) {
        this.opset = opset;
    }

    static List<Resolved> resolve(ModelProto model) {
        Support support = new Support(model.opsets().getOrDefault("", 0L));
        support.check(model);
        if (support.missing.isEmpty()) {
            return support.resolved;
        }
        StringBuilder message = new StringBuilder("the model uses what is not supported:");
        for (Map.Entry<String, Object> entry : support.missing.entrySet()) {
            message.append("\n  ").append(entry.getKey()).append(", in ").append(entry.getValue());
        }
        throw new WeftException(message.toString());
    }

    private void lack(String what, Object place) {
        if (missing.size() < MAXIMUM_LISTED) {
            missing.putIfAbsent(what, place);
        }
    }

    private void check(ModelProto model) {
        for (ValueInfo input : model.inputs()) {
            if (input.kind().isEmpty()) {
                throw new WeftException("input \"" + input.name() + "\" has no type");
            }
            check(input, "input");
        }
        for (ValueInfo output : model.outputs()) {
            if (!output.kind().isEmpty() && !(output.kind().equals("tensor") && output.elementType() == 0)) {
                check(output, "output");
            }
        }
        for (TensorProto tensor : model.initializers()) {
            String lacking = tensor.unsupported();
            if (lacking != null) {
                lack(lacking, "initialiser \"" + tensor.name() + "\"");
            } else {
                tensor.info();
            }
        }
        for (String name : model.sparseInitializers()) {
            lack("sparse data", "initialiser \"" + name + "\"");
        }
        for (NodeProto node : model.nodes()) {
            check(node);
        }
    }

    private void check(ValueInfo port, String role) {
        String place = role + " \"" + port.name() + "\"";
        if (!port.kind().equals("tensor")) {
            lack("type " + port.kind(), place);
        } else if (ElementTypes.dataType(port.elementType()) == null) {
            lack("element type " + ElementTypes.name(port.elementType()), place);
        }
    }

    private void check(NodeProto node) {
        String name = node.operator();
        OnnxOperator operator = Operators.BY_NAME.get(name);
        if (operator == null) {
            lack("operator " + name, node.origin());
            return;
        }
        if (opset < 1) {
            throw new WeftException(node.origin().describe("the model names no opset for the default domain"));
        }
        if (opset > Operators.NEWEST_OPSET) {
            lack("opset " + opset + " (the newest known is " + Operators.NEWEST_OPSET + ")", node.origin());
            return;
        }
        Signature signature = signatures.get(name);
        signature = signature != null ? signature : Signature.parse(operator.signatures(), opset);
        if (signature == null) {
            lack("operator " + name + " in opset " + opset, node.origin());
            return;
        }
        signatures.put(name, signature);
        signature.check(node);
        if (checkAttributes(node, signature)) {
            String value = operator.unsupported(node);
            if (value != null) {
                lack(name + " with " + value, node.origin());
            }
        }
        resolved.add(new Resolved(node, operator, signature, opset));
    }

    /** True if the signature has them all. */
    private boolean checkAttributes(NodeProto node, Signature signature) {
        boolean known = true;
        for (Attribute attribute : node.attributes()) {
            TensorProto tensor = attribute.tensor();
            if (!signature.hasAttribute(attribute.name())) {
                known = false;
                lack(node.operator() + " with attribute " + attribute.name(), node.origin());
            } else if (tensor != null) {
                check(tensor, node);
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
