package dev.weft.spark;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The models of this executor, each shared by its tasks. Spark does not tell an executor that a job was the last, so a
 * model is closed when no task has held it for a while.
 */
final class LoadedModels {
    private static final Logger LOG = LoggerFactory.getLogger(LoadedModels.class);

    /** Also guards each entry's counts. */
    private static final Map<Object, Entry> ENTRIES = new HashMap<>();

    private LoadedModels() {}

    /** The caller must {@link Entry#release} it. Nothing is loaded yet. */
    static Entry hold(Object key, String name) {
        synchronized (ENTRIES) {
            Entry entry = ENTRIES.computeIfAbsent(key, _ -> new Entry(key, name));
            entry.holders++;
            entry.holds++;
            return entry;
        }
    }

    static final class Entry {
        private final Object key;
        private final String name;
        private int holders;
        private long holds;
        private @Nullable AutoCloseable model;

        private Entry(Object key, String name) {
            this.key = key;
            this.name = name;
        }

        /** The first task loads while the others wait. If it fails or is killed, the next one tries. */
        @SuppressWarnings("unchecked") // The key says what is loaded.
        synchronized <M extends AutoCloseable> M model(Supplier<M> loader) {
            if (model == null) {
                model = loader.get();
                LOG.info("Loaded the model {}", name);
            }
            return (M) model;
        }

        void release(long idleMillis) {
            synchronized (ENTRIES) {
                if (--holders == 0) {
                    long holdsSoFar = holds;
                    CompletableFuture.delayedExecutor(idleMillis, TimeUnit.MILLISECONDS)
                            .execute(() -> closeUnlessHeldSince(holdsSoFar));
                }
            }
        }

        private void closeUnlessHeldSince(long holdsThen) {
            synchronized (ENTRIES) {
                if (holds != holdsThen) {
                    return;
                }
                ENTRIES.remove(key);
            }
            close();
        }

        private synchronized void close() {
            try {
                if (model != null) {
                    model.close();
                    model = null;
                    LOG.info("Freed the model {}", name);
                }
            } catch (Exception failure) {
                LOG.warn("The model {} did not close", name, failure);
            }
        }
    }
}
