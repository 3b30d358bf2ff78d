package dev.weft.vm.internal;

import dev.weft.WeftException;
import dev.weft.vm.PackedFunction;
import org.jspecify.annotations.Nullable;

/** A host function that is told who calls it. Its result holds pooled tensors only as itself or in tuples. */
@FunctionalInterface
public interface NestedFunction extends PackedFunction {
    @Nullable
    Object call(@Nullable Object[] arguments, Caller caller);

    @Override
    @SuppressWarnings("FunctionalInterfaceMethodChanged") // Its lambdas take two parameters, so no cast confuses them.
    default @Nullable Object call(@Nullable Object[] arguments) {
        throw new WeftException("this function can be called only by bytecode");
    }
}
