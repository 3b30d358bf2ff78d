package dev.weft.onnx.lower;

import dev.weft.WeftException;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The inputs, attributes and outputs that an operator has in one opset. An operator gives all of its signatures as one
 * text, oldest first:
 *
 * <pre>1: data axes=ints keepdims=int 13: data axes? keepdims=int</pre>
 *
 * <p>{@code 13:} starts the signature that holds from that opset on. A bare name is an input, optional after {@code ?}
 * and one or more after {@code *}; {@code ?*} is any number, of which any may be left out. {@code name=kind} is an
 * attribute, required after {@code !}; the kinds are those of {@link Attribute}. {@code ->3} allows up to three outputs
 * and {@code ->*} any number; the default is one.
 */
public final class Signature {
    private final List<String> inputs = new ArrayList<>();
    private final Map<String, String> attributeKinds = new LinkedHashMap<>();
    private final List<String> requiredAttributes = new ArrayList<>();
    private final List<Boolean> optionalInputs = new ArrayList<>();
    private boolean variadic;
    private int maximumOutputs = 1;

    private Signature() {}

    /** Null if the operator is newer than the opset. */
    public static @Nullable Signature parse(String history, long opset) {
        Signature signature = null;
        for (String word : history.split(" ", -1)) {
            if (word.endsWith(":")) {
                if (Integer.parseInt(word, 0, word.length() - 1, 10) > opset) {
                    break;
                }
                signature = new Signature();
            } else if (signature != null) {
                signature.add(word);
            }
        }
        return signature;
    }

    private void add(String word) {
        char mark = word.charAt(word.length() - 1);
        String bare = "?*!".indexOf(mark) >= 0 ? word.substring(0, word.length() - 1) : word;
        int equals = bare.indexOf('=');
        if (word.startsWith("->")) {
            maximumOutputs = mark == '*' ? Integer.MAX_VALUE : Integer.parseInt(word.substring(2));
        } else if (equals >= 0) {
            attributeKinds.put(bare.substring(0, equals), bare.substring(equals + 1));
            if (mark == '!') {
                requiredAttributes.add(bare.substring(0, equals));
            }
        } else {
            inputs.add(bare.replace("?", ""));
            optionalInputs.add(word.contains("?"));
            variadic = mark == '*';
        }
    }

    public boolean hasAttribute(String name) {
        return attributeKinds.containsKey(name);
    }

    /** The position of an input, or -1. */
    public int position(String input) {
        return inputs.indexOf(input);
    }

    /** Refuses a node that does not fit. Attributes that the signature lacks are the caller's to report. */
    public void check(NodeProto node) {
        List<String> given = node.inputs();
        if (!variadic && given.size() > inputs.size()) {
            throw fault(node, "it has " + given.size() + " inputs, but takes at most " + inputs.size());
        }
        for (int position = 0; position < Math.max(inputs.size(), given.size()); position++) {
            int formal = Math.min(position, inputs.size() - 1);
            if (!optionalInputs.get(formal)
                    && (position >= given.size() || given.get(position).isEmpty())) {
                throw fault(node, "its input " + inputs.get(formal) + " is missing");
            }
        }
        if (node.outputs().isEmpty() || node.outputs().size() > maximumOutputs) {
            throw fault(node, "it cannot have " + node.outputs().size() + " outputs");
        }
        for (String name : requiredAttributes) {
            if (node.attribute(name) == null) {
                throw fault(node, "its attribute " + name + " is missing");
            }
        }
        List<String> seen = new ArrayList<>();
        for (Attribute attribute : node.attributes()) {
            String kind = attributeKinds.get(attribute.name());
            if (kind == null) {
                continue;
            }
            if (!kind.equals(attribute.kind())) {
                throw fault(
                        node, "its attribute " + attribute.name() + " must be " + kind + ", not " + attribute.kind());
            }
            if (seen.contains(attribute.name())) {
                throw fault(node, "its attribute " + attribute.name() + " is given twice");
            }
            seen.add(attribute.name());
        }
    }

    private static WeftException fault(NodeProto node, String problem) {
        return new WeftException(node.origin().describe(problem));
    }
}
