package dev.weft.onnx.file;

import dev.weft.graph.Origin;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node as the file has it. An empty name among the inputs or outputs is one that is left out.
 *
 * @param domain empty for the default domain
 */
public record NodeProto(
        Origin.OnnxNode origin, String domain, List<String> inputs, List<String> outputs, List<Attribute> attributes) {
    /** The operator's name, after its domain unless that is the default. */
    public String operator() {
        return domain.isEmpty() ? origin.operator() : domain + "." + origin.operator();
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
}
