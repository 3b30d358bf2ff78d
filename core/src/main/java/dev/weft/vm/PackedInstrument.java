package dev.weft.vm;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A hook written as a packed function of (function, name, before, result, arguments...). */
record PackedInstrument(PackedFunction hook) implements Instrument {
    static Instrument from(@Nullable Object hook) {
        return switch (hook) {
            case Instrument instrument -> instrument;
            case PackedFunction function -> new PackedInstrument(function);
            case null, default ->
                throw new WeftException("an instrument must be a function, but is " + Values.describe(hook));
        };
    }

    @Override
    public Action onCall(
            PackedFunction function,
            String name,
            boolean before,
            @Nullable Object result,
            List<@Nullable Object> arguments) {
        List<@Nullable Object> all = new ArrayList<>(Arrays.<@Nullable Object>asList(function, name, before, result));
        all.addAll(arguments);
        Object answer = Values.normalized(hook.call(all.toArray()));
        return answer == Action.SKIP_RUN || (answer instanceof Long code && code == 1) ? Action.SKIP_RUN : Action.NO_OP;
    }
}
