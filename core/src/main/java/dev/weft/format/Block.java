package dev.weft.format;

import java.lang.foreign.MemorySegment;

/** The bytes of a tensor, fetched only when they are needed. */
public interface Block {
    long byteSize();

    /** Fills a destination of exactly that size. Any thread may call this, any number of times. */
    void copyTo(MemorySegment destination);
}
