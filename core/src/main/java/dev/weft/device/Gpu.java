package dev.weft.device;

import java.lang.foreign.MemorySegment;

/**
 * One device, opened once for the process by {@link Driver#open}. Any thread may use it, a virtual one too. What is
 * missing or too small is a {@link dev.weft.WeftException}; a call that the driver rejects is an {@link
 * IllegalStateException}. Closing anything twice does nothing, and using it once closed is an error, not a crash.
 */
public interface Gpu {
    Driver driver();

    /** As the driver gives it. */
    String name();

    Limits limits();

    /** Device memory with undefined content, aligned to at least 128 bytes. There is no pool here. Zero bytes are allowed. */
    Buffer allocate(long bytes);

    /** Compiles source in the driver's dialect, or takes it from the disk cache. Threads may build at the same time. */
    Module build(String source);

    Queue newQueue();

    /**
     * What schedules must fit.
     *
     * @param multiprocessors OpenCL's compute units
     * @param sharedBytes the most that one block may have
     * @param bufferBytes the most that one buffer may have
     * @param computeCapability 80 for sm_80, and 0 on OpenCL
     */
    record Limits(
            int threadsPerBlock,
            int multiprocessors,
            long sharedBytes,
            long memoryBytes,
            long bufferBytes,
            boolean float64,
            int computeCapability) {}

    interface Buffer extends AutoCloseable {
        long bytes();

        /** Commands that are already queued may still use it. */
        @Override
        void close();
    }

    interface Module extends AutoCloseable {
        /** The kernel of that name, which in CUDA is {@code extern "C"}. It lives as long as the module. */
        Function function(String name);

        /** Launches that are already queued still run. */
        @Override
        void close();
    }

    interface Function {
        /** It is below the device's limit when the kernel needs many registers. */
        int threadsPerBlock();
    }

    /** A moment on a queue, by the device's clock. */
    interface Event extends AutoCloseable {
        /** Waits until the device has reached it. It does not read the clock, which not every driver keeps for a mark. */
        void await();

        /** Waits until the device has reached both. The earlier one may be from another queue of the same device. */
        long nanosecondsSince(Event earlier);

        @Override
        void close();
    }

    /** Commands run in the order given, and in no order with those of other queues. One thread at a time may use it. */
    interface Queue extends AutoCloseable {
        /** Waits for the copy, so that the source, on or off the heap, is free on return. Offsets are in bytes. */
        void upload(MemorySegment source, Buffer destination, long offset);

        /** Waits for the copy, and so for all earlier commands. */
        void download(Buffer source, long offset, MemorySegment destination);

        /** Does not wait. The ranges must not overlap. */
        void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long bytes);

        /** Does not wait. */
        void fill(Buffer destination, long offset, long bytes, byte value);

        /**
         * Does not wait, and keeps neither array. The kernel's parameters are the buffers as global pointers, and then
         * the scalars as 64-bit integers. With no blocks nothing runs.
         *
         * @param dynamicSharedBytes the size of CUDA's {@code extern __shared__} array. OpenCL ignores it, since its
         *     kernels declare {@code __local} arrays of any size themselves.
         */
        void launch(
                Function function, long blocks, int threads, long dynamicSharedBytes, Buffer[] buffers, long[] scalars);

        /** Does not wait. The event happens when all earlier commands have ended. */
        Event mark();

        /** Waits for all commands. */
        void finish();

        /** Waits for all commands too. */
        @Override
        void close();
    }
}
