package dev.weft.vm;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A hook around every Call instruction of a VM, which can also skip the call. It runs on the calling thread. */
@FunctionalInterface
public interface Instrument {
    /** A hook's answer. As a packed function, a hook answers with the ordinal. */
    enum Action {
        /** Go on. */
        NO_OP,
        /** Call neither the function nor the hook again, and take null as the result. */
        SKIP_RUN
    }

    /**
     * Runs before the call with a null result and, unless the call throws, after it, when the answer is ignored.
     *
     * @param arguments as the function gets them; copy a tensor to keep it
     * @return null means {@link Action#NO_OP}
     */
    @Nullable
    Action onCall(
            PackedFunction function,
            String name,
            boolean before,
            @Nullable Object result,
            List<@Nullable Object> arguments);
}
