package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.device.Gpu;
import dev.weft.memory.Budget;
import dev.weft.memory.Mirror;
import dev.weft.memory.Pool;
import dev.weft.memory.Remote;
import dev.weft.memory.Storage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Where a GPU's pools get their blocks, and the owner of the results that outlive their models. The garbage collector
 * cannot feel the weight of those, so it is asked to run whenever they have doubled, or the device is full. Thread-safe.
 */
final class DeviceMemory {
    /** Results that weigh less are not worth a collection. */
    private static final long LEAST_COLLECTED_BYTES = 256L << 20;

    /** For results, and the runtime's own few bytes. It is never closed. */
    final Pool lasting = newPool(Pool.DEFAULT_IDLE_LIMIT_BYTES, new Budget(Long.MAX_VALUE));

    private final Accelerator device;
    private final ReferenceQueue<Storage> unreachable = new ReferenceQueue<>();

    // Guarded by this.
    private final Map<Reference<Storage>, Storage> results = new HashMap<>();
    private long collectAtBytes = LEAST_COLLECTED_BYTES;

    final class Block implements Remote {
        final Gpu.Buffer buffer;

        private Block(Gpu.Buffer buffer) {
            this.buffer = buffer;
        }

        Accelerator device() {
            return device;
        }

        @Override
        public void download(long offset, MemorySegment destination) {
            DeviceCall.copy(device, true, destination, queue -> queue.download(buffer, offset, destination));
        }

        @Override
        public void upload(MemorySegment source, long offset) {
            DeviceCall.copy(device, false, source, queue -> queue.upload(source, buffer, offset));
        }

        @Override
        public Storage duplicate(long offset, long bytes) {
            Storage copy = result(bytes);
            Mirror mirror = Objects.requireNonNull(copy.mirror());
            mirror.claim(true);
            device.submit(queue -> queue.copy(buffer, offset, ((Block) mirror.remote()).buffer, 0, bytes));
            return copy;
        }

        @Override
        public void free() {
            buffer.close();
        }
    }

    DeviceMemory(Accelerator device) {
        this.device = device;
    }

    /** Under a cap, or if it keeps nothing for reuse, it does not round requests up. */
    Pool newPool(long idleLimitBytes, Budget budget) {
        return new Pool(idleLimitBytes, Long.MAX_VALUE, new Source(idleLimitBytes > 0 && !budget.isCapped()), budget);
    }

    private final class Source implements Pool.Source {
        private final boolean rounds;

        Source(boolean rounds) {
            this.rounds = rounds;
        }

        @Override
        public MemorySegment allocate(Arena arena, long bytes) {
            throw new IllegalStateException("a device's pool asked for the host's memory");
        }

        @Override
        public Remote allocateRemote(long bytes) {
            try {
                return new Block(device.gpu.allocate(bytes));
            } catch (WeftException full) {
                // The pool frees its idle blocks too, and then asks once more.
                collect();
                lasting.clear();
                throw full;
            }
        }

        /** Eight sizes to a doubling, so that a cache which grows with every call finds the blocks of earlier ones. */
        @Override
        public long blockBytes(long pageRounded) {
            long step = Math.max(Pool.PAGE_BYTES, Long.highestOneBit(pageRounded) / 8);
            long rounded = Math.ceilDiv(pageRounded, step) * step;
            return rounds && rounded <= device.gpu.limits().bufferBytes() ? rounded : pageRounded;
        }

        @Override
        public Storage allocateResult(long bytes) {
            return result(bytes);
        }
    }

    private Storage result(long bytes) {
        if (isDue()) {
            collect();
        }
        Storage owned = lasting.allocate(bytes);
        Storage result = Storage.borrowed(Objects.requireNonNull(owned.mirror()));
        synchronized (this) {
            results.put(new WeakReference<>(result, unreachable), owned);
        }
        return result;
    }

    private synchronized boolean isDue() {
        for (Reference<?> gone = unreachable.poll(); gone != null; gone = unreachable.poll()) {
            release(gone);
        }
        return lasting.liveBytes() > collectAtBytes;
    }

    private synchronized void collect() {
        System.gc();
        // They reach the queue only some time later.
        for (Reference<Storage> result : List.copyOf(results.keySet())) {
            if (result.refersTo(null)) {
                release(result);
            }
        }
        collectAtBytes = Math.max(LEAST_COLLECTED_BYTES, 2 * lasting.liveBytes());
    }

    private void release(Reference<?> gone) {
        Storage owned = results.remove(gone);
        if (owned != null) {
            owned.release();
        }
    }
}
