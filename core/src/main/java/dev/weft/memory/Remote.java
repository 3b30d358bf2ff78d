package dev.weft.memory;

import java.lang.foreign.MemorySegment;

/** A block of a device's memory, which the host reaches only by copying. Offsets are in bytes. Thread-safe. */
public interface Remote {
    /** Waits for all the work that the device has been given. */
    void download(long offset, MemorySegment destination);

    /** The source is free again on return. */
    void upload(MemorySegment source, long offset);

    /** A copy of some of the bytes on the same device, which the garbage collector frees. */
    Storage duplicate(long offset, long bytes);

    void free();
}
