package dev.weft.vm;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The inputs and the last result that one VM keeps for each of its functions. Plain invocations touch neither. */
final class StatefulCalls {
    /** How deep {@link #outputs} follows tuples. */
    private static final int MAX_DEPTH = 200;

    private final Map<String, @Nullable Object[]> inputs = new ConcurrentHashMap<>();
    private final Map<String, Optional<Object>> results = new ConcurrentHashMap<>();

    /** The arguments in the order of the parameters. Those without a name fill, in order, the places that are left. */
    static @Nullable Object[] arrange(
            FunctionInfo function, Map<String, ? extends @Nullable Object> named, @Nullable Object[] others) {
        List<String> names = function.parameterNames();
        @Nullable Object[] arguments = new Object[named.size() + others.length];
        for (String name : named.keySet()) {
            if (!names.contains(name)) {
                throw new WeftException(function.name() + " has no parameter " + name + " among " + names);
            }
        }
        function.checkArgumentCount(arguments.length);
        int next = 0;
        for (int i = 0; i < arguments.length; i++) {
            boolean isNamed = !named.isEmpty() && named.containsKey(names.get(i)) && names.indexOf(names.get(i)) == i;
            arguments[i] = isNamed ? named.get(names.get(i)) : others[next++];
        }
        return arguments;
    }

    void setInputs(String function, @Nullable Object[] arguments) {
        inputs.put(function, arguments);
    }

    boolean hasInputs(String function) {
        return inputs.containsKey(function);
    }

    @Nullable
    Object[] inputs(String function) {
        @Nullable Object[] arguments = inputs.get(function);
        if (arguments == null) {
            throw new WeftException("function " + function + " has no inputs; call setInput (set_input) first");
        }
        return arguments;
    }

    void run(String name, PackedFunction function) {
        @Nullable Object[] arguments = inputs(name);
        // If this run fails, the result of an earlier one must not pass for its own.
        results.remove(name);
        results.put(name, Optional.ofNullable(function.call(arguments)));
    }

    int outputArity(String function, long[] path) {
        return at(function, path) instanceof Tuple tuple ? tuple.size() : -1;
    }

    @Nullable
    Object output(String function, long[] path) {
        Object value = at(function, path);
        if (value instanceof Tuple) {
            throw new WeftException(place(function, path, path.length) + " is " + value + "; give one more index");
        }
        return value;
    }

    @Nullable
    Object outputs(String function) {
        return asLists(at(function, new long[0]), 0, new IdentityHashMap<>());
    }

    private @Nullable Object at(String function, long[] path) {
        Optional<Object> result = results.getOrDefault(function, Optional.empty());
        if (result.isEmpty() && !results.containsKey(function)) {
            throw new WeftException(
                    "function " + function + " has no output; call invokeStateful (invoke_stateful) first");
        }
        Object value = result.orElse(null);
        for (int depth = 0; depth < path.length; depth++) {
            if (!(value instanceof Tuple tuple) || path[depth] < 0 || path[depth] >= tuple.size()) {
                throw new WeftException(place(function, path, depth) + " is " + Values.describe(value)
                        + ", which has no index " + path[depth]);
            }
            value = tuple.get((int) path[depth]);
        }
        return value;
    }

    private static String place(String function, long[] path, int depth) {
        return "the output of " + function + (depth == 0 ? "" : " at " + Arrays.toString(Arrays.copyOf(path, depth)));
    }

    private static @Nullable Object asLists(@Nullable Object value, int depth, IdentityHashMap<Tuple, Object> done) {
        if (!(value instanceof Tuple tuple)) {
            return value;
        }
        if (depth == MAX_DEPTH) {
            throw new WeftException("the output's tuples nest more than " + MAX_DEPTH + " deep");
        }
        if (!done.containsKey(tuple)) {
            List<@Nullable Object> items = new ArrayList<>();
            for (Object item : tuple.items) {
                items.add(asLists(item, depth + 1, done));
            }
            done.put(tuple, Collections.unmodifiableList(items));
        }
        return done.get(tuple);
    }
}
