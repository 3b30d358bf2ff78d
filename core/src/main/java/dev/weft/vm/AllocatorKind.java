package dev.weft.vm;

import dev.weft.memory.Pool;

/** How a VM gets the memory for its storage. */
public enum AllocatorKind {
    /** Frees each buffer as soon as it is unused. Its code in {@code vm_initialization} is 1. */
    NAIVE,
    /** Keeps unused buffers for the next request of their size. The default; its code is 2. */
    POOLED;

    Pool newPool() {
        return this == NAIVE ? new Pool(0, Long.MAX_VALUE) : new Pool();
    }
}
