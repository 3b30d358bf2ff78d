package dev.weft.memory;

import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where the bytes of a storage on a device are valid. Nobody can tell when a segment is written, so once one has been
 * given out for writing the host's copy is the only valid one, until the storage's owner says otherwise. Thread-safe.
 */
public final class Mirror {
    private enum Valid {
        /** Nothing has been written, so whichever side comes first need not copy. */
        NOWHERE,
        DEVICE,
        BOTH,
        HOST
    }

    private final Remote remote;
    private final long offset;
    final long bytes;

    private Valid valid = Valid.NOWHERE;
    private @Nullable MemorySegment host;

    Mirror(Remote remote, long offset, long bytes) {
        this.remote = remote;
        this.offset = offset;
        this.bytes = bytes;
    }

    public Remote remote() {
        return remote;
    }

    /** Where the storage starts in {@link #remote}. */
    public long offset() {
        return offset;
    }

    /** Whether the device may use its copy. If it may and is going to write, the host's is dropped. */
    public synchronized boolean claim(boolean writing) {
        if (valid == Valid.HOST) {
            return false;
        }
        if (writing) {
            valid = Valid.DEVICE;
            host = null;
        }
        return true;
    }

    synchronized MemorySegment fetch(boolean writing) {
        if (host == null) {
            MemorySegment fetched = Storage.collect(bytes);
            if (valid == Valid.DEVICE) {
                remote.download(offset, fetched);
            }
            host = fetched;
            valid = valid == Valid.DEVICE ? Valid.BOTH : Valid.HOST;
        }
        valid = writing ? Valid.HOST : valid;
        return host;
    }

    synchronized void send() {
        if (valid == Valid.HOST) {
            remote.upload(Objects.requireNonNull(host), offset);
            valid = Valid.BOTH;
        }
    }

    synchronized void forget() {
        valid = Valid.NOWHERE;
        host = null;
    }
}
