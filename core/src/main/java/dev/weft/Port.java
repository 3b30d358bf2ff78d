package dev.weft;

import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An input or output of a model, as its file declares it.
 *
 * @param type null if none is declared; for what is not a tensor, this and the shape are of the tensors inside
 * @param shape each extent a decimal number or the name of a size; null if not even the rank is declared
 */
public record Port(
        String name, @Nullable DataType type, @Nullable List<String> shape, Kind kind) {
    /** What {@link Model#runValues} takes or gives for a port. */
    public enum Kind {
        /** A {@link dev.weft.tensor.Tensor}. An output that declares no type counts as one. */
        TENSOR,
        /** A {@link List}, of tensors or of maps. */
        SEQUENCE,
        /** A {@link java.util.Map} from {@code Long}s or strings to numbers or strings. */
        MAP,
        /** An {@link java.util.Optional} of a tensor or a sequence. */
        OPTIONAL
    }

    /** A port for a tensor. */
    public Port(String name, @Nullable DataType type, @Nullable List<String> shape) {
        this(name, type, shape, Kind.TENSOR);
    }
}
