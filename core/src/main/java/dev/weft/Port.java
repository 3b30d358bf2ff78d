package dev.weft;

import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An input or output of a model, as its file declares it. */
public final class Port {
    /** What {@link Model#runValues} takes or gives for a port. Later releases may add constants. */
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

    private final String name;
    private final @Nullable DataType type;
    private final @Nullable List<String> shape;
    private final Kind kind;

    /** A port for a tensor. */
    public Port(String name, @Nullable DataType type, @Nullable List<String> shape) {
        this(name, type, shape, Kind.TENSOR);
    }

    Port(String name, @Nullable DataType type, @Nullable List<String> shape, Kind kind) {
        this.name = name;
        this.type = type;
        this.shape = shape == null ? null : List.copyOf(shape);
        this.kind = kind;
    }

    public String name() {
        return name;
    }

    /** Null if none is declared. For what is not a tensor, this and the shape are of the tensors inside. */
    public @Nullable DataType type() {
        return type;
    }

    /** Each extent is a decimal number or the name of a size. Null if not even the rank is declared. */
    public @Nullable List<String> shape() {
        return shape;
    }

    public Kind kind() {
        return kind;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Port that
                && name.equals(that.name)
                && type == that.type
                && Objects.equals(shape, that.shape)
                && kind == that.kind;
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, type, shape, kind);
    }

    /** Such as {@code input_ids: int64[batch,128]}, for people to read. */
    @Override
    public String toString() {
        String tensor = Objects.toString(type, "?") + (shape == null ? "" : "[" + String.join(",", shape) + "]");
        return name + ": " + (kind == Kind.TENSOR ? "" : kind.name().toLowerCase(Locale.ROOT) + " of ") + tensor;
    }
}
