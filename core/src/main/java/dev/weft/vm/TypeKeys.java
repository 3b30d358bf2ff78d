package dev.weft.vm;

import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Names for the kinds of value in a register. Unlike the names of their classes, they stay from release to release. */
public final class TypeKeys {
    private TypeKeys() {}

    /** Such as {@code weft.Tensor}. A module gives its own key, and any object of the host's is {@code weft.Object}. */
    public static String of(@Nullable Object value) {
        return switch (Values.normalized(value)) {
            case null -> "null";
            case Long _ -> "int";
            case Double _ -> "float";
            case Boolean _ -> "bool";
            case String _ -> "str";
            case DataType _ -> "weft.DataType";
            case Tensor _ -> "weft.Tensor";
            case Shape _ -> "weft.Shape";
            case long[] _ -> "weft.ShapeHeap";
            case Tuple _ -> "weft.Tuple";
            case Storage _ -> "weft.Storage";
            case KvCache _ -> "weft.KvCache";
            case VmModule module -> module.typeKey();
            case Closure _ -> "weft.Closure";
            case PackedFunction _ -> "weft.PackedFunction";
            default -> "weft.Object";
        };
    }
}
