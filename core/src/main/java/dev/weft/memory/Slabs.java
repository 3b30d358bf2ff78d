package dev.weft.memory;

import org.jspecify.annotations.Nullable;

/**
 * Packs small requests into shared blocks of a pool. On its own each would take a page, and a handshake with every
 * thread to free it. A block goes back once all its parts have, and this is closed. Thread-safe.
 */
public final class Slabs implements AutoCloseable {
    private static final long LARGEST_PART_BYTES = 1 << 14;
    private static final long LARGEST_SLAB_BYTES = 1 << 20;

    private final Pool pool;
    private @Nullable Storage slab;
    private long usedBytes;
    private long totalBytes;

    public Slabs(Pool pool) {
        this.pool = pool;
    }

    /** As {@link Pool#allocate}. */
    public Storage allocate(long bytes) {
        return bytes > LARGEST_PART_BYTES || bytes < 0 ? pool.allocate(bytes) : part(bytes);
    }

    private synchronized Storage part(long bytes) {
        long aligned = Math.ceilDiv(bytes, Storage.ALIGNMENT) * Storage.ALIGNMENT;
        Storage current = slab;
        if (current == null || aligned > current.byteSize() - usedBytes) {
            // They grow with the demand, so that a small model wastes little.
            long size = Math.clamp(totalBytes / 2, Math.max(aligned, 1), LARGEST_SLAB_BYTES);
            current = pool.allocate(Math.ceilDiv(size, Pool.PAGE_BYTES) * Pool.PAGE_BYTES);
            close();
            slab = current;
            usedBytes = 0;
        }
        Storage part = current.part(usedBytes, bytes);
        usedBytes += aligned;
        totalBytes += aligned;
        return part;
    }

    @Override
    public synchronized void close() {
        if (slab != null) {
            slab.release();
            slab = null;
        }
    }
}
