package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * A use of one operator inside the lowering of another, which is how the operators that ONNX defines as functions are
 * written:
 *
 * <pre>Value p = Expansion.of(call, "Softmax").with("axis", -1).on(x);</pre>
 *
 * <p>The operator has its newest meaning whatever the model's opset. An argument is given by its name in the signature,
 * whether it is an input or an attribute. The outer node stays the origin of all nodes and errors.
 */
public final class Expansion {
    private final Call call;
    private final OnnxOperator operator;
    private final Signature signature;
    private final TreeMap<Integer, Value> inputs = new TreeMap<>();
    private final List<Attribute> attributes = new ArrayList<>();

    private Expansion(Call call, OnnxOperator operator) {
        this.call = call;
        this.operator = operator;
        this.signature = Objects.requireNonNull(Signature.parse(operator.signatures(), Operators.NEWEST_OPSET));
    }

    public static Expansion of(Call call, String operator) {
        return new Expansion(call, Objects.requireNonNull(Operators.named(operator), operator));
    }

    public Expansion with(String name, Value input) {
        int position = signature.position(name);
        if (position < 0) {
            throw new IllegalArgumentException(operator.name() + " has no input " + name);
        }
        inputs.put(position, input);
        return this;
    }

    public Expansion with(String name, long integer) {
        return signature.hasAttribute(name)
                ? with(name, "int", List.of(integer), List.of(), "")
                : with(name, call.known(List.of(), Formula.listOf(integer)));
    }

    /** A list of integers. */
    public Expansion with(String name, List<? extends Number> integers) {
        List<Long> longs = new ArrayList<>();
        List<Formula> formulas = new ArrayList<>();
        for (Number integer : integers) {
            longs.add(integer.longValue());
            formulas.add(Formula.of(integer.longValue()));
        }
        return signature.hasAttribute(name) ? with(name, "ints", longs, List.of(), "") : withSizes(name, formulas);
    }

    /** An input that lists sizes or positions. */
    public Expansion withSizes(String name, List<Formula> sizes) {
        return with(name, call.known(Formula.listOf(sizes.size()), sizes));
    }

    public Expansion with(String name, float number) {
        return signature.hasAttribute(name)
                ? with(name, "float", List.of(), List.of(number), "")
                : with(name, call.step(List.of()).map(Expr.number(DataType.FLOAT32, number)));
    }

    public Expansion with(String name, String text) {
        return with(name, "string", List.of(), List.of(), text);
    }

    /** Hands on those of these attributes that the outer node has. */
    public Expansion passing(String... names) {
        for (String name : names) {
            Attribute attribute = call.node().attribute(name);
            if (attribute != null) {
                add(attribute);
            }
        }
        return this;
    }

    private Expansion with(String name, String kind, List<Long> integers, List<Float> floats, String text) {
        add(Attribute.of(name, kind, integers, floats, text));
        return this;
    }

    private void add(Attribute attribute) {
        if (!signature.hasAttribute(attribute.name())) {
            throw new IllegalArgumentException(operator.name() + " has no attribute " + attribute.name());
        }
        attributes.add(attribute);
    }

    /** The first output, given the first inputs. */
    public Value on(Value... leading) throws Underdetermined {
        return outputs(1, leading).getFirst();
    }

    /** The first outputs, given the first inputs. */
    public List<Value> outputs(int count, Value... leading) throws Underdetermined {
        TreeMap<Integer, Value> all = new TreeMap<>(inputs);
        for (int position = 0; position < leading.length; position++) {
            all.put(position, leading[position]);
        }
        List<String> names = new ArrayList<>(Collections.nCopies(all.isEmpty() ? 0 : all.lastKey() + 1, ""));
        Map<String, Value> values = new HashMap<>();
        for (Map.Entry<Integer, Value> input : all.entrySet()) {
            String name = call.nameOf(input.getValue());
            name = name != null ? name : "operand " + input.getKey() + " of its " + operator.name();
            names.set(input.getKey(), name);
            values.put(name, input.getValue());
        }
        NodeProto node = new NodeProto(call.node().origin(), "", names, Collections.nCopies(count, "Y"), attributes);
        signature.check(node);
        String lacking = operator.unsupported(node);
        if (lacking != null) {
            throw call.fail(lacking + " is not supported");
        }
        return operator.lower(call.nested(node, signature, Operators.NEWEST_OPSET, values))
                .subList(0, count);
    }
}
