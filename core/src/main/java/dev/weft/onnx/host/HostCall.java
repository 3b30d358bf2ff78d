package dev.weft.onnx.host;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The inputs of one run of a node, by position. They must not be written to, but results may share them. */
public final class HostCall {
    private final @Nullable Object[] values;
    private final Threads threads;

    /** For work on the caller's thread alone. */
    public HostCall(@Nullable Object[] values) {
        this(values, (count, body) -> IntStream.range(0, count).forEach(body));
    }

    public HostCall(@Nullable Object[] values, Threads threads) {
        this.values = values;
        this.threads = threads;
    }

    public Threads threads() {
        return threads;
    }

    public int count() {
        return values.length;
    }

    /** False for an input that is left out, and for an empty optional. */
    public boolean has(int position) {
        return position < values.length && values[position] != null;
    }

    public Object value(int position) {
        return as(Object.class, "a value", position);
    }

    public Tensor tensor(int position) {
        return as(Tensor.class, "a tensor", position);
    }

    public List<?> sequence(int position) {
        return as(List.class, "a sequence", position);
    }

    /** The keys are {@code Long}s or {@code String}s, and the values {@code Number}s or {@code String}s. */
    public Map<?, ?> map(int position) {
        return as(Map.class, "a map", position);
    }

    /** The element of an integer tensor that has just one. */
    public long integer(int position) {
        Tensor tensor = tensor(position);
        if (!tensor.type().isInteger() || tensor.elementCount() != 1) {
            throw new WeftException("input " + position + " must be one integer, but is " + tensor);
        }
        return tensor.getLong(0);
    }

    private <T> T as(Class<T> kind, String wanted, int position) {
        Object value = position < values.length ? values[position] : null;
        if (value == null || !kind.isInstance(value)) {
            throw new WeftException("input " + position + " must be " + wanted + ", but is " + describe(value));
        }
        return kind.cast(value);
    }

    /** For the end of a message. */
    public static String describe(@Nullable Object value) {
        return switch (value) {
            case null -> "an empty optional";
            case Tensor tensor -> "the tensor " + tensor;
            case List<?> sequence -> "a sequence of " + sequence.size();
            case Map<?, ?> _ -> "a map";
            default -> "of class " + value.getClass().getSimpleName();
        };
    }
}
