package dev.weft.vm;

import org.jspecify.annotations.Nullable;

/** A function that bytecode can call: a builtin, a kernel, a closure or Java code of the user's own. */
@FunctionalInterface
public interface PackedFunction {
    /**
     * Runs the function. Integers arrive as {@link Long} and floats as {@link Double}. A tensor among the arguments may
     * lie in pooled memory: return it, or {@link dev.weft.tensor.Tensor#copy copy} it, to keep it after the call.
     */
    @Nullable
    Object call(@Nullable Object[] arguments);
}
