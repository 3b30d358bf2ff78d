package dev.weft.onnx.file;

import dev.weft.proto.TensorProto;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node's attribute. A single value is a list of one, and the lists of the other kinds are empty.
 *
 * @param kind ONNX's name for its type, in lower case: "int", "floats", "tensor", "graph", "type_proto" and so on
 * @param reference in a function's body, the function's attribute that gives the value; otherwise empty
 */
public record Attribute(
        String name,
        String kind,
        List<Long> integers,
        List<Float> floats,
        List<String> texts,
        List<TensorProto> tensors,
        List<SparseTensor> sparseTensors,
        List<GraphProto> graphs,
        List<ValueType> types,
        String reference) {
    /** An attribute of numbers, or of one string. */
    public static Attribute of(String name, String kind, List<Long> integers, List<Float> floats, String text) {
        List<String> texts = kind.equals("string") ? List.of(text) : List.of();
        return new Attribute(name, kind, integers, floats, texts, List.of(), List.of(), List.of(), List.of(), "");
    }

    static Attribute of(String name, TensorProto tensor) {
        return new Attribute(
                name, "tensor", List.of(), List.of(), List.of(), List.of(tensor), List.of(), List.of(), List.of(), "");
    }

    static Attribute of(String name, SparseTensor tensor) {
        return new Attribute(
                name,
                "sparse_tensor",
                List.of(),
                List.of(),
                List.of(),
                List.of(),
                List.of(tensor),
                List.of(),
                List.of(),
                "");
    }

    public String text() {
        return texts.isEmpty() ? "" : texts.getFirst();
    }

    public @Nullable TensorProto tensor() {
        return tensors.isEmpty() ? null : tensors.getFirst();
    }

    Attribute with(String newName, List<GraphProto> newGraphs) {
        return new Attribute(
                newName, kind, integers, floats, texts, tensors, sparseTensors, newGraphs, types, reference);
    }
}
