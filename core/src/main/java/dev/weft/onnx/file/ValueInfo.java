package dev.weft.onnx.file;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A declared input or output.
 *
 * @param kind "tensor", "sequence" and so on; empty if no type is declared
 * @param elementType ONNX's code, or 0
 * @param shape null if not even the rank is declared
 */
public record ValueInfo(
        String name, String kind, int elementType, @Nullable List<Dimension> shape) {
    /** A size, or where that is negative a name, which may be empty. */
    public record Dimension(long size, String name) {}
}
