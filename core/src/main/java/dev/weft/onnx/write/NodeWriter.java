package dev.weft.onnx.write;

import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes nodes with one output each, spelled as an opset wants them. A method returns the name of its result. */
public final class NodeWriter {
    private final String prefix;
    private final long opset;
    private final List<Message> nodes = new ArrayList<>();
    private final List<String> results = new ArrayList<>();

    /** Nodes and their results get names that start with the prefix and a slash. */
    public NodeWriter(String prefix, long opset) {
        this.prefix = prefix;
        this.opset = opset;
    }

    public long opset() {
        return opset;
    }

    List<Message> nodes() {
        return nodes;
    }

    public List<String> results() {
        return List.copyOf(results);
    }

    public String node(String operator, String... inputs) {
        return node(operator, Map.of(), inputs);
    }

    /** The operator's name comes after its domain, unless that is the default. */
    public String node(String operator, Map<String, ?> attributes, String... inputs) {
        return write(prefix + "/" + typeOf(operator) + "_" + nodes.size(), operator, attributes, inputs);
    }

    /** Gives a value another name. */
    public String alias(String value, String name) {
        return write(name, "Identity", Map.of(), value);
    }

    private static String typeOf(String operator) {
        return operator.substring(operator.lastIndexOf('.') + 1);
    }

    private String write(String result, String operator, Map<String, ?> attributes, String... inputs) {
        Message node = new Message();
        for (String input : inputs) {
            node.add(1, input);
        }
        node.add(Messages.NODE_OUTPUT, result).add(3, result).add(4, typeOf(operator));
        new TreeMap<>(attributes).forEach((name, value) -> node.add(5, Messages.attribute(name, value)));
        if (operator.contains(".")) {
            node.add(7, operator.substring(0, operator.lastIndexOf('.')));
        }
        nodes.add(node);
        results.add(result);
        return result;
    }

    public String constant(Tensor value) {
        return node("Constant", Map.of("value", value));
    }

    /** A float32 scalar. */
    public String number(double value) {
        return constant(Tensor.scalar((float) value));
    }

    /** An int64 vector. */
    public String integers(long... values) {
        return constant(Tensor.of(values));
    }

    public String cast(String value, DataType type) {
        return node("Cast", Map.of("to", ElementTypes.code(type)), value);
    }

    /** An extent of 0 is the input's, and one of -1 what remains. */
    public String reshape(String value, long... shape) {
        return node("Reshape", value, integers(shape));
    }

    public String transpose(String value, long... order) {
        return node("Transpose", Map.of("perm", order), value);
    }

    public String unsqueeze(String value, long... axes) {
        return axes.length == 0 ? value : withAxes("Unsqueeze", 13, Map.of(), value, axes);
    }

    public String squeeze(String value, long... axes) {
        return axes.length == 0 ? value : withAxes("Squeeze", 13, Map.of(), value, axes);
    }

    /** The kind is Sum, Mean, Prod, Min or Max. */
    public String reduce(String kind, String value, boolean keep, long... axes) {
        return withAxes("Reduce" + kind, kind.equals("Sum") ? 13 : 18, Map.of("keepdims", keep ? 1 : 0), value, axes);
    }

    /** The axes were an attribute until that opset made them an input. */
    private String withAxes(String operator, int since, Map<String, ?> attributes, String value, long[] axes) {
        if (opset >= since) {
            return node(operator, attributes, value, integers(axes));
        }
        Map<String, Object> all = new TreeMap<>(attributes);
        all.put("axes", axes);
        return node(operator, all, value);
    }
}
