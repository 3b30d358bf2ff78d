package dev.weft.vm;

import dev.weft.WeftException;
import java.util.AbstractList;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The imports of one {@link VmModule}: a read-only list that changes only through that module. Thread-safe. */
public final class Imports extends AbstractList<VmModule> {
    /** One lock for all modules, or two threads could each close half of a cycle. */
    private static final Object GRAPH_LOCK = new Object();

    private volatile List<VmModule> modules = List.of();
    private final Map<String, PackedFunction> found = new HashMap<>();

    /** An empty list, for a new module. */
    public Imports() {}

    @Override
    public VmModule get(int index) {
        return modules.get(index);
    }

    @Override
    public int size() {
        return modules.size();
    }

    /** Walks the imports as they are now, whatever happens to them meanwhile. */
    @Override
    public Iterator<VmModule> iterator() {
        return modules.iterator();
    }

    @SuppressWarnings("ReferenceEquality") // Two modules may have equal lists.
    void append(VmModule owner, VmModule module) {
        synchronized (GRAPH_LOCK) {
            for (VmModule reached : depthFirst(List.of(module), true)) {
                if (reached.imports() == this) {
                    throw new WeftException(
                            "importing " + module.typeKey() + " into " + owner.typeKey() + " would make a cycle");
                }
            }
            List<VmModule> longer = new ArrayList<>(modules);
            longer.add(module);
            modules = List.copyOf(longer);
        }
    }

    synchronized void reset() {
        synchronized (GRAPH_LOCK) {
            modules = List.of();
        }
        found.clear();
    }

    @Nullable
    PackedFunction find(String name) {
        for (VmModule module : depthFirst(modules, false)) {
            PackedFunction function = module.getFunction(name);
            if (function != null) {
                return function;
            }
        }
        return null;
    }

    synchronized @Nullable PackedFunction findInEnvironment(String name) {
        PackedFunction function = found.containsKey(name) ? found.get(name) : find(name);
        if (function == null) {
            return Registry.get(name);
        }
        found.put(name, function);
        return function;
    }

    List<VmModule> reachable() {
        return depthFirst(modules, true);
    }

    /** Each module once, however many paths lead to it. */
    private static List<VmModule> depthFirst(List<VmModule> roots, boolean unsharedToo) {
        List<VmModule> order = new ArrayList<>();
        Set<VmModule> seen = Collections.newSetFromMap(new IdentityHashMap<>(4));
        Deque<Iterator<VmModule>> path = new ArrayDeque<>();
        path.push(roots.iterator());
        while (!path.isEmpty()) {
            if (!path.element().hasNext()) {
                path.pop();
                continue;
            }
            VmModule module = path.element().next();
            if (seen.add(module)) {
                order.add(module);
                if (unsharedToo || module.sharesImports()) {
                    path.push(module.imports().iterator());
                }
            }
        }
        return order;
    }
}
