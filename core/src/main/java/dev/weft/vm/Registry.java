package dev.weft.vm;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The functions that every VM of the process can call: the builtins, and those registered here. A VM looks here for
 * what its imports lack. Prefer an import where one will do, since it affects one executable only. Thread-safe.
 */
public final class Registry {
    private static final Map<String, PackedFunction> FUNCTIONS = new ConcurrentHashMap<>();

    private Registry() {}

    /**
     * Adds a function.
     *
     * @throws WeftException if the name is taken
     */
    public static void register(String name, PackedFunction function) {
        if (Builtin.named(name) != null || FUNCTIONS.putIfAbsent(name, function) != null) {
            throw new WeftException("the registry has a function " + name + " already");
        }
    }

    /** Says whether the name was registered. Builtins stay, and a VM keeps what it has bound. */
    public static boolean remove(String name) {
        return FUNCTIONS.remove(name) != null;
    }

    /** Null if there is none. */
    public static @Nullable PackedFunction get(String name) {
        PackedFunction function = FUNCTIONS.get(name);
        return function != null ? function : Builtin.named(name);
    }

    /** All names, sorted. */
    public static List<String> names() {
        List<String> names = new ArrayList<>(FUNCTIONS.keySet());
        for (Builtin builtin : Builtin.values()) {
            names.add(builtin.toString());
        }
        names.sort(null);
        return List.copyOf(names);
    }

    static PackedFunction require(String name) {
        PackedFunction function = get(name);
        if (function == null) {
            throw new WeftException("the registry has no function " + name);
        }
        return function;
    }
}
