package dev.weft.format;

import dev.weft.WeftException;
import dev.weft.io.OpenFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The part of a .weft file that holds the blocks. */
public sealed interface DataArea extends AutoCloseable {
    long byteSize();

    void read(long offset, MemorySegment destination);

    @Override
    void close();

    /** Left in the file, so that a weight is resident only in the layout that its kernel reads. */
    record InFile(OpenFile file, long start, long byteSize) implements DataArea {
        @Override
        public void read(long offset, MemorySegment destination) {
            try {
                file.read(start + offset, destination);
            } catch (IOException failure) {
                throw new WeftException(file.path() + ": cannot read a tensor: " + failure.getMessage(), failure);
            }
        }

        @Override
        public void close() {
            file.close();
        }
    }

    /** Read from a stream in pieces, each allocated only once the one before it has arrived whole. */
    record InMemory(List<MemorySegment> pieces, long byteSize) implements DataArea {
        static final int PIECE_BYTES = 1 << 22;

        @Override
        public void read(long offset, MemorySegment destination) {
            for (long done = 0; done < destination.byteSize(); ) {
                MemorySegment piece = pieces.get((int) ((offset + done) / PIECE_BYTES));
                long within = (offset + done) % PIECE_BYTES;
                long count = Math.min(piece.byteSize() - within, destination.byteSize() - done);
                MemorySegment.copy(piece, within, destination, done, count);
                done += count;
            }
        }

        /** The pieces belong to the garbage collector. */
        @Override
        public void close() {}
    }
}
