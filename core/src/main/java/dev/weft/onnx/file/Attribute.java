package dev.weft.onnx.file;

import dev.weft.proto.TensorProto;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node's attribute. A single number is a list of one.
 *
 * @param kind ONNX's name for its type, in lower case: "int", "floats", "tensor" and so on
 */
public record Attribute(
        String name,
        String kind,
        List<Long> integers,
        List<Float> floats,
        String text,
        @Nullable TensorProto tensor) {}
