package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The arguments of a call to a builtin. Registers have no types, so each is checked as it is taken. */
final class Operands {
    private final Builtin builtin;
    private final @Nullable Object[] values;

    Operands(Builtin builtin, @Nullable Object[] values) {
        this.builtin = builtin;
        this.values = values;
        expectCount(builtin.fewestArguments, builtin.mostArguments);
    }

    void expectCount(long fewest, long most) {
        if (values.length < fewest || values.length > most) {
            String expected =
                    most == fewest ? "" + most : values.length < fewest ? "at least " + fewest : "at most " + most;
            throw fault("expected " + expected + " arguments, but got " + values.length);
        }
    }

    int count() {
        return values.length;
    }

    /** Null for an optional argument that is left out. */
    @Nullable
    Object get(int index) {
        return index < values.length ? values[index] : null;
    }

    @Nullable
    Object[] from(int index) {
        return Arrays.copyOfRange(values, index, values.length);
    }

    long integer(int index) {
        if (get(index) instanceof Long integer) {
            return integer;
        }
        throw wrongKind(index, "an integer");
    }

    Tensor tensor(int index) {
        return as(index, Tensor.class, "a tensor");
    }

    long[] shape(int index) {
        return as(index, Shape.class, "a shape").sizes;
    }

    DataType dataType(int index) {
        return as(index, DataType.class, "a dtype");
    }

    Storage storage(int index) {
        return as(index, Storage.class, "a storage");
    }

    Tuple tuple(int index) {
        return as(index, Tuple.class, "a tuple");
    }

    PackedFunction function(int index) {
        return as(index, PackedFunction.class, "a function");
    }

    long[] heap(int index) {
        return as(index, long[].class, "a shape heap");
    }

    WeftException wrongKind(int index, String expected) {
        return fault("argument " + index + " must be " + expected + ", but is " + Values.describe(get(index)));
    }

    /** A fault in the bytecode. */
    WeftException fault(String cause) {
        return new WeftException(builtin + ": " + cause);
    }

    /** A value that fails a check, under the context string at that index if there is one. */
    WeftException mismatch(int contextIndex, String cause) {
        return get(contextIndex) instanceof String context && !context.isEmpty()
                ? new WeftException(context + ": " + cause)
                : fault(cause);
    }

    private <T> T as(int index, Class<T> kind, String expected) {
        Object value = get(index);
        if (value == null || !kind.isInstance(value)) {
            throw wrongKind(index, expected);
        }
        return kind.cast(value);
    }
}
