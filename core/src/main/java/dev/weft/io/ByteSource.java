package dev.weft.io;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;

/** Bytes that any thread may read from any position until they are closed: a file, or a copy in memory. */
public interface ByteSource extends AutoCloseable {
    /** What errors call it. */
    String name();

    long length();

    /** Fills the destination. The range must lie within the length. */
    void read(long offset, MemorySegment destination) throws IOException;

    /** From the start. Skipping reads nothing, and the stream needs no closing. */
    default InputStream stream() throws IOException {
        return new InputStream() {
            private long position;

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] bytes, int offset, int wanted) throws IOException {
                long start = position;
                int count = (int) skip(wanted);
                ByteSource.this.read(start, MemorySegment.ofArray(bytes).asSlice(offset, count));
                return count == 0 && wanted > 0 ? -1 : count;
            }

            @Override
            public long skip(long wanted) {
                long count = Math.clamp(wanted, 0, length() - position);
                position += count;
                return count;
            }
        };
    }

    @Override
    void close();
}
