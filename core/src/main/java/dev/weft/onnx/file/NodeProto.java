package dev.weft.onnx.file;

import dev.weft.graph.Origin;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A node as the file has it. An empty name among the inputs or outputs is one that is left out.
 *
 * @param domain empty for the default domain
 * @param overload tells apart a model's functions of one name
 * @param opset of its domain, where that may differ from the model's, as in a function; otherwise 0
 */
public record NodeProto(
        Origin.OnnxNode origin,
        String domain,
        List<String> inputs,
        List<String> outputs,
        List<Attribute> attributes,
        String overload,
        long opset) {
    /** The first in which Constant takes a sparse value. */
    private static final int CONSTANT_OPSET = 11;

    public NodeProto(
            Origin.OnnxNode origin,
            String domain,
            List<String> inputs,
            List<String> outputs,
            List<Attribute> attributes) {
        this(origin, domain, inputs, outputs, attributes, "", 0);
    }

    /** A node that stands in for an initialiser. */
    static NodeProto constant(Origin.OnnxNode origin, String name, Attribute value) {
        return new NodeProto(origin, "", List.of(), List.of(name), List.of(value), "", CONSTANT_OPSET);
    }

    /** The operator's name, after its domain unless that is the default. */
    public String operator() {
        return domain.isEmpty() ? origin.operator() : domain + "." + origin.operator();
    }

    /** The graphs among its attributes. */
    public List<GraphProto> subgraphs() {
        List<GraphProto> graphs = new ArrayList<>();
        for (Attribute attribute : attributes) {
            graphs.addAll(attribute.graphs());
        }
        return graphs;
    }

    /** Its inputs, and then the names that its subgraphs capture. */
    public List<String> reads() {
        List<GraphProto> subgraphs = subgraphs();
        if (subgraphs.isEmpty()) {
            return inputs;
        }
        List<String> names = new ArrayList<>(inputs);
        for (GraphProto graph : subgraphs) {
            names.addAll(graph.captures());
        }
        return names;
    }

    /** A required attribute of the kind "graph". */
    public GraphProto graph(String name) {
        return Objects.requireNonNull(attribute(name)).graphs().getFirst();
    }

    public @Nullable Attribute attribute(String name) {
        for (Attribute attribute : attributes) {
            if (attribute.name().equals(name)) {
                return attribute;
            }
        }
        return null;
    }

    public long integer(String name, long absent) {
        Attribute attribute = attribute(name);
        return attribute == null ? absent : attribute.integers().getFirst();
    }

    public float number(String name, float absent) {
        Attribute attribute = attribute(name);
        return attribute == null ? absent : attribute.floats().getFirst();
    }

    public String text(String name, String absent) {
        Attribute attribute = attribute(name);
        return attribute == null ? absent : attribute.text();
    }

    /** Empty if the attribute is absent, as for the two that follow. */
    public List<Long> integers(String name) {
        Attribute attribute = attribute(name);
        return attribute == null ? List.of() : attribute.integers();
    }

    public List<Float> numbers(String name) {
        Attribute attribute = attribute(name);
        return attribute == null ? List.of() : attribute.floats();
    }

    public List<String> texts(String name) {
        Attribute attribute = attribute(name);
        return attribute == null ? List.of() : attribute.texts();
    }
}
