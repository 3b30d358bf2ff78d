package dev.weft.vm;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a VM's allocator holds, in whole pages. */
public final class MemoryUse {
    private final long liveBytes;
    private final long idleBytes;
    private final long peakBytes;

    MemoryUse(long liveBytes, long idleBytes, long peakBytes) {
        this.liveBytes = liveBytes;
        this.idleBytes = idleBytes;
        this.peakBytes = peakBytes;
    }

    /** In use now. */
    public long liveBytes() {
        return liveBytes;
    }

    /** Kept for reuse. */
    public long idleBytes() {
        return idleBytes;
    }

    /** The most that has been in use at once. */
    public long peakBytes() {
        return peakBytes;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof MemoryUse that
                && liveBytes == that.liveBytes
                && idleBytes == that.idleBytes
                && peakBytes == that.peakBytes;
    }

    @Override
    public int hashCode() {
        return Objects.hash(liveBytes, idleBytes, peakBytes);
    }

    @Override
    public String toString() {
        return liveBytes + " bytes live, " + idleBytes + " idle, " + peakBytes + " at the peak";
    }
}
