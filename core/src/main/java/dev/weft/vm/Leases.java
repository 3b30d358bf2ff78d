package dev.weft.vm;

import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The pooled storage of one invocation. It goes back to the pool when no register leads to it, or else at the end.
 *
 * <p>Liveness is found by looking through the registers, and only after a reference was dropped. Counting references
 * instead would tax every instruction of straight-line code, which drops none.
 */
final class Leases {
    private final Pool pool;

    /** With the number of the last search that found each. */
    private final IdentityHashMap<Storage, long[]> held = new IdentityHashMap<>(2);

    private long searches;
    private boolean mayHoldGarbage;
    private long resultBytes;

    Leases(Pool pool) {
        this.pool = pool;
    }

    Storage allocate(long bytes) {
        Storage storage = pool.allocate(bytes);
        held.put(storage, new long[1]);
        return storage;
    }

    /** The garbage collector owns it, and it counts against the pool's budget until the invocation ends. */
    Storage allocateResult(long bytes) {
        pool.budget().take(bytes);
        resultBytes += bytes;
        return pool.allocateResult(bytes);
    }

    void suspectGarbage() {
        mayHoldGarbage = !held.isEmpty();
    }

    void noteDropped(@Nullable Object value) {
        if (value != null && (storageOf(value) != null || itemsOf(value) != null)) {
            suspectGarbage();
        }
    }

    /** One row of a tensor in place of the last, as in a loop, frees nothing. */
    void noteReplaced(@Nullable Object old, @Nullable Object value) {
        Storage storage = storageOf(old);
        if (storage == null || (storage != storageOf(value) && held.containsKey(storage))) {
            noteDropped(old);
        }
    }

    /** An object of the host's own may wrap any of the arguments, so their storage must last as long as it does. */
    void noteHostResult(@Nullable Object result, @Nullable Object[] arguments) {
        if (result == null || held.isEmpty()) {
            return;
        }
        for (Object holder : leaves(result)) {
            if (isOpaque(holder)) {
                for (Object argument : leaves(new Tuple(arguments))) {
                    Storage storage = storageOf(argument);
                    if (storage != null) {
                        storage.retainWhileReachable(holder);
                    }
                }
            }
        }
    }

    void releaseGarbage(List<Invocation.Frame> frames) {
        if (!mayHoldGarbage) {
            return;
        }
        mayHoldGarbage = false;
        long search = ++searches;
        int unseen = held.size();
        List<@Nullable Object[]> arrays = new ArrayList<>();
        for (Invocation.Frame frame : frames) {
            arrays.add(frame.registers);
        }
        Set<Object> visited = identitySet();
        for (int next = 0; next < arrays.size(); next++) {
            for (Object value : arrays.get(next)) {
                Storage storage = storageOf(value);
                long[] found = storage == null ? null : held.get(storage);
                if (found != null && found[0] != search) {
                    found[0] = search;
                    if (--unseen == 0) {
                        return;
                    }
                }
                addItems(value, arrays, visited);
            }
        }
        for (var entries = held.entrySet().iterator(); entries.hasNext(); ) {
            Map.Entry<Storage, long[]> entry = entries.next();
            if (entry.getValue()[0] != search) {
                entry.getKey().release();
                entries.remove();
            }
        }
    }

    /** The result as the caller may keep it: what lies in this invocation's storage or in a constant is copied. */
    @Nullable
    Object handOver(@Nullable Object result) {
        @Nullable Object[] root = {result};
        IdentityHashMap<Object, Object> copies = new IdentityHashMap<>(2);
        for (@Nullable Object[] items : arraysUnder(root)) {
            for (int i = 0; i < items.length; i++) {
                Object item = items[i];
                Storage storage = storageOf(item);
                if (item != null
                        && storage != null
                        && (held.containsKey(storage) || storage.segment().isReadOnly())) {
                    if (!copies.containsKey(item)) {
                        copies.put(item, item instanceof Tensor tensor ? tensor.copy() : copyOf(storage));
                    }
                    items[i] = copies.get(item);
                }
            }
        }
        return root[0];
    }

    void releaseAll() {
        for (Storage storage : held.keySet()) {
            storage.release();
        }
        held.clear();
        if (resultBytes > 0) {
            pool.budget().giveBack(resultBytes);
            resultBytes = 0;
        }
    }

    private static Storage copyOf(Storage storage) {
        Storage copy = Storage.collected(storage.byteSize());
        copy.segment().copyFrom(storage.segment());
        return copy;
    }

    /** The value itself, or what its tuples and closures hold in the end. */
    private static List<Object> leaves(Object value) {
        if (itemsOf(value) == null) {
            return List.of(value);
        }
        List<Object> leaves = new ArrayList<>();
        for (@Nullable Object[] items : arraysUnder(new Object[] {value})) {
            for (Object item : items) {
                if (item != null && itemsOf(item) == null) {
                    leaves.add(item);
                }
            }
        }
        return leaves;
    }

    /** The array and those of all tuples and closures under it, each once. A loop can nest them too deep to recurse. */
    private static List<@Nullable Object[]> arraysUnder(@Nullable Object[] root) {
        List<@Nullable Object[]> arrays = new ArrayList<>();
        arrays.add(root);
        Set<Object> visited = identitySet();
        for (int next = 0; next < arrays.size(); next++) {
            for (Object value : arrays.get(next)) {
                addItems(value, arrays, visited);
            }
        }
        return arrays;
    }

    private static void addItems(@Nullable Object value, List<@Nullable Object[]> arrays, Set<Object> visited) {
        @Nullable Object[] items = itemsOf(value);
        if (items != null && visited.add(items)) {
            arrays.add(items);
        }
    }

    private static @Nullable Object @Nullable [] itemsOf(@Nullable Object value) {
        return value instanceof Tuple tuple ? tuple.items : value instanceof Closure closure ? closure.captured : null;
    }

    private static @Nullable Storage storageOf(@Nullable Object value) {
        return value instanceof Tensor tensor ? tensor.storage() : value instanceof Storage storage ? storage : null;
    }

    private static boolean isOpaque(Object value) {
        return !(value instanceof Tensor
                || value instanceof Storage
                || value instanceof Number
                || value instanceof Boolean
                || value instanceof String
                || value instanceof Shape
                || value instanceof KvCache
                || value instanceof Enum
                || (value.getClass().isArray() && !(value instanceof Object[])));
    }

    private static <T> Set<T> identitySet() {
        return Collections.newSetFromMap(new IdentityHashMap<>(2));
    }
}
