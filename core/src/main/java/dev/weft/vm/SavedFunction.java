package dev.weft.vm;

import dev.weft.WeftException;
import org.jspecify.annotations.Nullable;

/** A function with all its arguments bound. */
final class SavedFunction implements PackedFunction {
    private final String name;
    private final PackedFunction function;
    private final @Nullable Object[] bound;
    private final boolean includeReturn;

    SavedFunction(String name, PackedFunction function, @Nullable Object[] bound, boolean includeReturn) {
        this.name = name;
        this.function = function;
        this.bound = bound.clone();
        this.includeReturn = includeReturn;
    }

    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        if (arguments.length != 0) {
            throw new WeftException("saved function " + name + " takes no arguments, but got " + arguments.length);
        }
        Object result = function.call(bound);
        return includeReturn ? result : null;
    }
}
