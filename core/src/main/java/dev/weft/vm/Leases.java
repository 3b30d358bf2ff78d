package dev.weft.vm;

import dev.weft.RunStoppedException;
import dev.weft.WeftException;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The pooled storage of one invocation. It goes back to the pool when no register leads to it, or else at the end.
 *
 * <p>Liveness is found by looking through the registers, and only after a reference was dropped. Counting references
 * instead would tax every instruction of straight-line code, which drops none.
 */
final class Leases {
    /** To look for garbage and go to the pool for a block this small takes as long as the kernel that fills it. */
    private static final long SMALL_BYTES = 1 << 14;

    /** How many pages of small blocks are handed out between two searches: few enough to stay in cache. */
    private static final long SMALL_PAGES = 48;

    /** Each of that many registers allows a page more, so that searches take linear time in a long function. */
    private static final long REGISTERS_PER_PAGE = 32;

    private static final class Lease {
        final Storage storage;

        /** Garbage that is lazy waits for a search, and then serves this invocation again. */
        final boolean isLazy;

        boolean isSpare;
        long lastSearch;
        long call;

        Lease(Storage storage, boolean isLazy) {
            this.storage = storage;
            this.isLazy = isLazy;
        }
    }

    private final Pool pool;
    private final List<Invocation.Frame> frames;
    private final Tally tally;
    private final IdentityHashMap<Storage, Lease> held = new IdentityHashMap<>(2);
    private final Map<Long, List<Lease>> sparesBySize = new HashMap<>();
    private @Nullable Storage lent;
    private long searches;
    private long calls;
    private long smallPages;
    private boolean mayHoldGarbage;

    Leases(Pool pool, List<Invocation.Frame> frames, @Nullable Object[] inputs) {
        this.pool = pool;
        this.frames = frames;
        this.tally = new Tally(pool.budget(), frames, inputs);
    }

    Storage allocate(long bytes) {
        return hold(pool.allocate(bytes), false);
    }

    /** For Weft's own functions, which keep no storage that the registers do not show. */
    Storage recycle(long bytes) {
        if (bytes > SMALL_BYTES) {
            return hold(reclaiming(() -> pool.allocate(bytes)), false);
        }
        if (smallPages >= SMALL_PAGES + frames.getLast().registers.length / REGISTERS_PER_PAGE) {
            releaseGarbage();
        }
        smallPages += 1 + bytes / Pool.PAGE_BYTES;
        List<Lease> spares = sparesBySize.get(bytes);
        if (spares == null || spares.isEmpty()) {
            return hold(reclaiming(() -> pool.allocate(bytes)), true);
        }
        Lease lease = spares.removeLast();
        lease.isSpare = false;
        lease.storage.forget();
        lease.call = calls;
        return lease.storage;
    }

    private Storage hold(Storage storage, boolean isLazy) {
        Lease lease = new Lease(storage, isLazy);
        lease.call = calls;
        held.put(storage, lease);
        return storage;
    }

    MemorySegment borrow(long bytes) {
        if (lent != null && lent.byteSize() < bytes) {
            lent.release();
            lent = null;
        }
        if (lent == null) {
            lent = reclaiming(() -> pool.allocate(bytes));
        }
        return lent.segment();
    }

    /** The garbage collector owns it, and it counts against the pool's budget until the invocation ends. */
    Storage allocateResult(long bytes) {
        tally.take(bytes);
        return pool.allocateResult(bytes);
    }

    /** As {@link #allocateResult}, but only while a register leads to it. */
    Storage allocateCounted(long bytes) {
        count(bytes);
        return pool.allocateResult(bytes);
    }

    <T> T makingTensors(Supplier<T> work) {
        return Storage.forRun(pool, pool.budget().isCapped() ? this::count : _ -> {}, work);
    }

    private void count(long bytes) {
        if (tally.isDue()) {
            tally.recount();
        }
        reclaiming(() -> {
            tally.take(bytes);
            return bytes;
        });
    }

    /** Garbage must not be why a request is refused. */
    private <T> T reclaiming(Supplier<T> request) {
        try {
            return request.get();
        } catch (RunStoppedException stopped) {
            throw stopped;
        } catch (WeftException refused) {
            // The second search releases what the first made spare.
            releaseGarbage();
            releaseGarbage();
            tally.recount();
            return request.get();
        }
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
        if (storage != null) {
            mayHoldGarbage |= storage != storageOf(value) && isEager(storage);
            return;
        }
        @Nullable Object[] items = itemsOf(old);
        for (int position = 0; items != null && position < items.length && !mayHoldGarbage; position++) {
            Storage inner = storageOf(items[position]);
            mayHoldGarbage = inner != null ? isEager(inner) : itemsOf(items[position]) != null && !held.isEmpty();
        }
    }

    private boolean isEager(Storage storage) {
        Lease lease = held.get(storage);
        return lease != null && !lease.isLazy;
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

    /** The call's result is in its register. */
    void endCall() {
        calls++;
        tally.endCall();
        if (mayHoldGarbage) {
            releaseGarbage();
        }
    }

    private void releaseGarbage() {
        mayHoldGarbage = false;
        smallPages = 0;
        if (markReachable(++searches)) {
            return;
        }
        sparesBySize.values().removeIf(List::isEmpty);
        sparesBySize.values().forEach(List::clear);
        for (var leases = held.values().iterator(); leases.hasNext(); ) {
            Lease lease = leases.next();
            // What the call under way has allocated is in no register yet.
            if (lease.lastSearch == searches || lease.call == calls) {
                continue;
            }
            if (lease.isLazy && !lease.isSpare) {
                lease.isSpare = true;
                sparesBySize
                        .computeIfAbsent(lease.storage.byteSize(), _ -> new ArrayList<>())
                        .add(lease);
            } else {
                lease.storage.release();
                leases.remove();
            }
        }
    }

    /** True if that is all. */
    private boolean markReachable(long search) {
        int unseen = held.size();
        List<@Nullable Object[]> arrays = new ArrayList<>();
        for (Invocation.Frame frame : frames) {
            arrays.add(frame.registers);
        }
        Set<Object> visited = identitySet();
        for (int next = 0; next < arrays.size(); next++) {
            for (Object value : arrays.get(next)) {
                Storage storage = storageOf(value);
                Lease found = storage == null ? null : held.get(storage);
                if (found != null && found.lastSearch != search) {
                    found.lastSearch = search;
                    if (--unseen == 0) {
                        return true;
                    }
                }
                addItems(value, arrays, visited);
            }
        }
        return false;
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
                if (item != null && storage != null && (held.containsKey(storage) || storage.isReadOnly())) {
                    if (!copies.containsKey(item)) {
                        copies.put(
                                item,
                                item instanceof Tensor tensor
                                        ? TensorAccess.copy(tensor, pool)
                                        : pool.copyResult(storage, 0, storage.byteSize()));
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
        if (lent != null) {
            lent.release();
        }
        tally.keep(0);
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
        return value instanceof Tensor tensor
                ? TensorAccess.storageOf(tensor)
                : value instanceof Storage storage ? storage : null;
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
