package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/** Checks what bytecode passes to a program's host functions. It may have been patched, or come from an edited file. */
final class HostArguments {
    private HostArguments() {}

    static void requireCount(String function, @Nullable Object[] arguments, int count) {
        if (arguments.length != count) {
            throw new WeftException(function + " takes " + count + " arguments, but got " + arguments.length);
        }
    }

    static Tensor tensor(String function, @Nullable Object[] arguments, int position) {
        if (arguments[position] instanceof Tensor tensor) {
            return tensor;
        }
        throw fault(function, position, "must be a tensor");
    }

    /** A tensor of that size which can be written. */
    static Tensor output(String function, @Nullable Object[] arguments, int position, long bytes) {
        Tensor tensor = tensor(function, arguments, position);
        if (tensor.byteSize() != bytes) {
            throw fault(function, position, "must have " + bytes + " bytes, but is " + tensor);
        }
        if (TensorAccess.storageOf(tensor).isReadOnly()) {
            throw fault(function, position, "is read-only");
        }
        return tensor;
    }

    static WeftException fault(String function, int position, String problem) {
        return new WeftException(function + ": argument " + position + " " + problem);
    }
}
