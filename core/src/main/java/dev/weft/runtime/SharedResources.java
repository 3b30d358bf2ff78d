package dev.weft.runtime;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Things with off-heap parts, shared by key. One is released once no program holds it, so a model that sees endless new
 * shapes stays bounded without anybody counting references. Thread-safe.
 */
final class SharedResources<V> implements AutoCloseable {
    private static final class Entry<V> extends WeakReference<V> {
        final Object key;
        final Runnable release;

        Entry(Object key, V value, Runnable release, ReferenceQueue<V> queue) {
            super(value, queue);
            this.key = key;
            this.release = release;
        }
    }

    private final Map<Object, Entry<V>> byKey = new HashMap<>();
    private final Set<Entry<V>> unreleased = new HashSet<>();
    private final ReferenceQueue<V> unreachable = new ReferenceQueue<>();
    private boolean closed;

    synchronized @Nullable V get(Object key) {
        Entry<V> entry = byKey.get(key);
        return entry == null ? null : entry.get();
    }

    /** Neither the key nor the action may refer to the value. */
    synchronized void put(Object key, V value, Runnable release) {
        if (closed) {
            // Only work that a failed load left behind arrives this late.
            release.run();
            return;
        }
        for (Reference<?> gone = unreachable.poll(); gone instanceof Entry<?> entry; gone = unreachable.poll()) {
            byKey.remove(entry.key, entry);
            unreleased.remove(entry);
            entry.release.run();
        }
        Entry<V> entry = new Entry<>(key, value, release, unreachable);
        byKey.put(key, entry);
        unreleased.add(entry);
    }

    @Override
    public synchronized void close() {
        closed = true;
        for (Entry<V> entry : unreleased) {
            entry.release.run();
        }
        unreleased.clear();
        byKey.clear();
    }
}
