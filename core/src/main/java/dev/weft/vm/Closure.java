package dev.weft.vm;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A function with captured values, which it is passed after each call's own arguments. */
final class Closure implements PackedFunction {
    final PackedFunction function;
    final @Nullable Object[] captured;

    Closure(PackedFunction function, @Nullable Object[] captured) {
        // Flattening keeps closures of closures from nesting without end.
        this.function = function instanceof Closure inner ? inner.function : function;
        this.captured = function instanceof Closure inner ? inner.withCaptured(captured) : captured;
    }

    @Nullable
    Object[] withCaptured(@Nullable Object[] arguments) {
        @Nullable Object[] all = Arrays.copyOf(arguments, arguments.length + captured.length, Object[].class);
        System.arraycopy(captured, 0, all, arguments.length, captured.length);
        return all;
    }

    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        return function.call(withCaptured(arguments));
    }
}
