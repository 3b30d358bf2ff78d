package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The arguments of a call to a builtin or a control function. Registers have no types, so each is checked as it is taken. */
final class Operands {
    /** The CPU, as DLPack numbers devices. */
    private static final int HOST_DEVICE_TYPE = 1;

    private final String function;
    private final @Nullable Object[] values;

    Operands(Builtin builtin, @Nullable Object[] values) {
        this(builtin.toString(), values, builtin.fewestArguments, builtin.mostArguments);
    }

    Operands(String function, @Nullable Object[] values, int fewest, int most) {
        this.function = function;
        this.values = values;
        expectCount(fewest, most);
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

    @Nullable
    Object[] between(int start, int end) {
        return Arrays.copyOfRange(values, start, end);
    }

    /** All from that index on. */
    long[] integers(int start) {
        long[] integers = new long[values.length - start];
        for (int i = 0; i < integers.length; i++) {
            integers[i] = integer(start + i);
        }
        return integers;
    }

    boolean truth(int index) {
        return get(index) instanceof Boolean truth ? truth : integer(index) != 0;
    }

    String string(int index) {
        return as(index, String.class, "a string");
    }

    VmModule module(int index) {
        return as(index, VmModule.class, "a module");
    }

    KvCache cache(int index) {
        return as(index, KvCache.class, "a KV cache");
    }

    /** Takes a device's type and id. Tensors live on no other device so far. */
    void expectHost(int typeIndex) {
        if (integer(typeIndex) != HOST_DEVICE_TYPE || integer(typeIndex + 1) != 0) {
            throw fault("there is no device of type " + integer(typeIndex) + " and id " + integer(typeIndex + 1)
                    + "; the host has type 1 and id 0");
        }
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
        return new WeftException(function + ": " + cause);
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
