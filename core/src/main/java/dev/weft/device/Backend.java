package dev.weft.device;

/**
 * A driver's side of {@link Gpu}, on bare handles and addresses. {@link CheckedGpu} has checked every argument, asks
 * for nothing empty, and releases each handle once, so that as little as possible differs between drivers.
 */
interface Backend {
    /** The binary is what {@link #load} takes, or empty. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Built(long module, byte[] binary) {}

    String name();

    Gpu.Limits limits();

    /** Everything but the source that a binary depends on: the device, the compiler's version and its options. */
    String toolchain();

    /** 0 if memory is short. */
    long allocate(long bytes);

    void free(long buffer);

    /** Asking OpenCL for the binary may compile the kernel once more. */
    Built build(String source, boolean wantsBinary);

    /** 0 if the driver does not take the binary. */
    long load(byte[] binary);

    void unload(long module);

    long function(long module, String name);

    int threadsPerBlock(long function);

    void releaseFunction(long function);

    long newQueue();

    void releaseQueue(long queue);

    void upload(long queue, long address, long buffer, long offset, long bytes);

    void download(long queue, long buffer, long offset, long address, long bytes);

    void copy(long queue, long source, long sourceOffset, long destination, long destinationOffset, long bytes);

    void fill(long queue, long buffer, long offset, long bytes, byte value);

    /**
     * Never called for one function by two threads at once.
     *
     * @param arguments the handles of the buffers and then the scalars, eight bytes each
     */
    void launch(long queue, long function, long blocks, int threads, long dynamicSharedBytes, long[] arguments);

    long mark(long queue);

    void await(long event);

    /** Both have happened. */
    long nanosecondsBetween(long earlier, long later);

    void releaseEvent(long event);

    void finish(long queue);
}
