package dev.weft.onnx.file;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A declared type: ONNX's TypeProto. Element types are ONNX's codes, and 0 where none is declared. */
public sealed interface ValueType {
    static ValueType undeclared() {
        return new Other("");
    }

    default boolean isDeclared() {
        return !(this instanceof Other other && other.name().isEmpty());
    }

    /** For messages: "tensor", "sequence" and so on; empty if no type is declared. */
    default String kind() {
        return switch (this) {
            case TensorOf _ -> "tensor";
            case SequenceOf _ -> "sequence";
            case OptionalOf _ -> "optional";
            case MapOf _ -> "map";
            case Other other -> other.name();
        };
    }

    /** What lies inside all its sequences, optionals and maps. */
    default ValueType innermost() {
        return switch (this) {
            case SequenceOf sequence -> sequence.element().innermost();
            case OptionalOf optional -> optional.element().innermost();
            case MapOf map -> map.value().innermost();
            case TensorOf _, Other _ -> this;
        };
    }

    /** Its shape is null if not even the rank is declared. */
    record TensorOf(int elementType, @Nullable List<Dimension> shape) implements ValueType {}

    record SequenceOf(ValueType element) implements ValueType {}

    record OptionalOf(ValueType element) implements ValueType {}

    record MapOf(int keyType, ValueType value) implements ValueType {}

    /** An opaque type, a sparse tensor, or no type at all. */
    record Other(String name) implements ValueType {}

    /** A size, or where that is negative a name, which may be empty. */
    record Dimension(long size, String name) {}
}
