package dev.weft.device;

import dev.weft.WeftException;
import dev.weft.memory.Shortage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** What both drivers share: ranges, lifetimes, the count of memory, copies from the heap and the disk cache. */
final class CheckedGpu implements Gpu {
    /** The heap has no addresses, so it is copied through this much native memory at a time. */
    static final long STAGING_BYTES = 1 << 22;

    private final Driver driver;
    private final Backend backend;
    private final KernelCache cache;

    /** OpenCL may promise memory that it lacks, and only fail at its first use. */
    private final AtomicLong heldBytes = new AtomicLong();

    CheckedGpu(Driver driver, Backend backend, KernelCache cache) {
        this.driver = driver;
        this.backend = backend;
        this.cache = cache;
    }

    @Override
    public Driver driver() {
        return driver;
    }

    @Override
    public String name() {
        return backend.name();
    }

    @Override
    public Limits limits() {
        return backend.limits();
    }

    @Override
    public String toString() {
        return name();
    }

    @Override
    public Buffer allocate(long bytes) {
        if (bytes < 0) {
            throw new IllegalArgumentException("a buffer of " + bytes + " bytes");
        }
        if (bytes > limits().bufferBytes()) {
            throw shortOfMemory(bytes, "it allows " + limits().bufferBytes() + " in one buffer");
        }
        long before = heldBytes.getAndAdd(bytes);
        long buffer = 0;
        try {
            if (before + bytes <= limits().memoryBytes()) {
                // Neither driver has empty buffers.
                buffer = backend.allocate(Math.max(bytes, 1));
            }
        } finally {
            if (buffer == 0) {
                heldBytes.addAndGet(-bytes);
            }
        }
        if (buffer == 0) {
            throw shortOfMemory(bytes, "it has " + limits().memoryBytes() + ", of which Weft holds " + before);
        }
        return new CheckedBuffer(buffer, bytes);
    }

    private WeftException shortOfMemory(long bytes, String reason) {
        return new Shortage(name() + " lacks the memory for " + bytes + " bytes: " + reason
                + ". Use smaller inputs, close other models, or choose another device with "
                + Settings.variable(driver.deviceSetting()));
    }

    @Override
    public Module build(String source) {
        String key = backend.toolchain() + "\0" + source;
        long module = cache.read(key).map(backend::load).orElse(0L);
        if (module == 0) {
            Backend.Built built = backend.build(source, cache.isOn());
            module = built.module();
            cache.write(key, built.binary());
        }
        return new CheckedModule(module);
    }

    @Override
    public Queue newQueue() {
        return new CheckedQueue(backend.newQueue());
    }

    private long handleOf(Object object) {
        if (!(object instanceof Handle handle) || !handle.belongsTo(backend)) {
            throw new IllegalArgumentException("it belongs to another device than " + name());
        }
        return handle.get();
    }

    private long handleOf(Buffer buffer, long offset, long bytes) {
        Objects.checkFromIndexSize(offset, bytes, buffer.bytes());
        return handleOf(buffer);
    }

    private abstract class Handle implements AutoCloseable {
        private final long value;
        private final AtomicBoolean closed = new AtomicBoolean();

        Handle(long value) {
            this.value = value;
        }

        abstract void release(long handle);

        final boolean belongsTo(Backend other) {
            return backend.equals(other);
        }

        final long get() {
            if (closed.get()) {
                throw new IllegalStateException("a closed object of " + name() + " was used");
            }
            return value;
        }

        @Override
        public final void close() {
            if (!closed.getAndSet(true)) {
                release(value);
            }
        }
    }

    private final class CheckedBuffer extends Handle implements Buffer {
        private final long bytes;

        CheckedBuffer(long handle, long bytes) {
            super(handle);
            this.bytes = bytes;
        }

        @Override
        public long bytes() {
            return bytes;
        }

        @Override
        void release(long handle) {
            backend.free(handle);
            heldBytes.addAndGet(-bytes);
        }
    }

    private final class CheckedModule extends Handle implements Module {
        private final Map<String, CheckedFunction> functions = new HashMap<>();

        CheckedModule(long handle) {
            super(handle);
        }

        @Override
        public synchronized Function function(String name) {
            long module = get();
            return functions.computeIfAbsent(name, _ -> new CheckedFunction(backend.function(module, name)));
        }

        @Override
        synchronized void release(long handle) {
            functions.values().forEach(Handle::close);
            backend.unload(handle);
        }
    }

    private final class CheckedFunction extends Handle implements Function {
        private final int threadsPerBlock;

        CheckedFunction(long handle) {
            super(handle);
            this.threadsPerBlock = Math.min(backend.threadsPerBlock(handle), limits().threadsPerBlock());
        }

        @Override
        public int threadsPerBlock() {
            return threadsPerBlock;
        }

        synchronized void launch(long queue, long blocks, int threads, long sharedBytes, long[] arguments) {
            backend.launch(queue, get(), blocks, threads, sharedBytes, arguments);
        }

        @Override
        synchronized void release(long handle) {
            backend.releaseFunction(handle);
        }
    }

    private final class CheckedEvent extends Handle implements Event {
        CheckedEvent(long handle) {
            super(handle);
        }

        @Override
        public void await() {
            backend.await(get());
        }

        @Override
        public long nanosecondsSince(Event earlier) {
            earlier.await();
            await();
            return backend.nanosecondsBetween(handleOf(earlier), get());
        }

        @Override
        void release(long handle) {
            backend.releaseEvent(handle);
        }
    }

    private final class CheckedQueue extends Handle implements Queue {
        CheckedQueue(long handle) {
            super(handle);
        }

        /** The driver sees only an address, so the checks that Java would make are made here. */
        private static boolean hasAddress(MemorySegment segment) {
            if (!segment.scope().isAlive()) {
                throw new IllegalStateException("the host's memory has been freed");
            }
            return segment.isNative();
        }

        @Override
        public void upload(MemorySegment source, Buffer destination, long offset) {
            long bytes = source.byteSize();
            long buffer = handleOf(destination, offset, bytes);
            if (bytes == 0) {
                return;
            }
            if (hasAddress(source)) {
                try {
                    backend.upload(get(), source.address(), buffer, offset, bytes);
                } finally {
                    Reference.reachabilityFence(source);
                }
                return;
            }
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment staging = arena.allocate(Math.min(bytes, STAGING_BYTES));
                for (long done = 0; done < bytes; done += STAGING_BYTES) {
                    long count = Math.min(bytes - done, STAGING_BYTES);
                    MemorySegment.copy(source, done, staging, 0, count);
                    backend.upload(get(), staging.address(), buffer, offset + done, count);
                }
            }
        }

        @Override
        public void download(Buffer source, long offset, MemorySegment destination) {
            long bytes = destination.byteSize();
            long buffer = handleOf(source, offset, bytes);
            if (destination.isReadOnly()) {
                throw new IllegalArgumentException("the destination is read-only");
            }
            if (bytes == 0) {
                finish();
                return;
            }
            if (hasAddress(destination)) {
                try {
                    backend.download(get(), buffer, offset, destination.address(), bytes);
                } finally {
                    Reference.reachabilityFence(destination);
                }
                return;
            }
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment staging = arena.allocate(Math.min(bytes, STAGING_BYTES));
                for (long done = 0; done < bytes; done += STAGING_BYTES) {
                    long count = Math.min(bytes - done, STAGING_BYTES);
                    backend.download(get(), buffer, offset + done, staging.address(), count);
                    MemorySegment.copy(staging, 0, destination, done, count);
                }
            }
        }

        @Override
        public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long bytes) {
            long from = handleOf(source, sourceOffset, bytes);
            long to = handleOf(destination, destinationOffset, bytes);
            if (from == to && Math.abs(sourceOffset - destinationOffset) < bytes) {
                throw new IllegalArgumentException("the ranges of a copy overlap");
            }
            if (bytes > 0) {
                backend.copy(get(), from, sourceOffset, to, destinationOffset, bytes);
            }
        }

        @Override
        public void fill(Buffer destination, long offset, long bytes, byte value) {
            long buffer = handleOf(destination, offset, bytes);
            if (bytes > 0) {
                backend.fill(get(), buffer, offset, bytes, value);
            }
        }

        @Override
        public void launch(
                Function function,
                long blocks,
                int threads,
                long dynamicSharedBytes,
                Buffer[] buffers,
                long[] scalars) {
            handleOf(function);
            if (blocks < 0 || blocks > Integer.MAX_VALUE || threads < 1 || dynamicSharedBytes < 0) {
                throw new IllegalArgumentException(
                        blocks + " blocks of " + threads + " threads and " + dynamicSharedBytes + " shared bytes");
            }
            if (threads > function.threadsPerBlock()) {
                throw new WeftException(name() + " runs this kernel with at most " + function.threadsPerBlock()
                        + " threads in a block, not " + threads);
            }
            if (dynamicSharedBytes > limits().sharedBytes()) {
                throw new WeftException(name() + " has " + limits().sharedBytes()
                        + " bytes of shared memory for a block, not " + dynamicSharedBytes);
            }
            long[] arguments = new long[buffers.length + scalars.length];
            for (int i = 0; i < buffers.length; i++) {
                arguments[i] = handleOf(buffers[i]);
            }
            System.arraycopy(scalars, 0, arguments, buffers.length, scalars.length);
            if (blocks > 0) {
                ((CheckedFunction) function).launch(get(), blocks, threads, dynamicSharedBytes, arguments);
            }
        }

        @Override
        public Event mark() {
            return new CheckedEvent(backend.mark(get()));
        }

        @Override
        public void finish() {
            backend.finish(get());
        }

        @Override
        void release(long handle) {
            try {
                backend.finish(handle);
            } finally {
                backend.releaseQueue(handle);
            }
        }
    }
}
