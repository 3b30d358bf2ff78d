package dev.weft.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Moves bytes between segments and files in pieces, because buffers and arrays end at 2 GiB. */
public final class Transfers {
    private static final int CHANNEL_PIECE_BYTES = 1 << 26;
    private static final int STREAM_PIECE_BYTES = 1 << 16;

    private Transfers() {}

    /** Fills the destination from a position in a file, or throws {@link EOFException}. */
    public static void read(FileChannel file, long position, MemorySegment destination) throws IOException {
        long done = 0;
        while (done < destination.byteSize()) {
            long piece = Math.min(CHANNEL_PIECE_BYTES, destination.byteSize() - done);
            ByteBuffer buffer = destination.asSlice(done, piece).asByteBuffer();
            int count = file.read(buffer, position + done);
            if (count < 0) {
                throw endsEarly(done, destination);
            }
            done += count;
        }
    }

    /** Fills the destination from a stream, or throws {@link EOFException}. */
    public static void read(InputStream in, MemorySegment destination) throws IOException {
        byte[] piece = new byte[(int) Math.min(STREAM_PIECE_BYTES, destination.byteSize())];
        long done = 0;
        while (done < destination.byteSize()) {
            int count = in.read(piece, 0, (int) Math.min(piece.length, destination.byteSize() - done));
            if (count < 0) {
                throw endsEarly(done, destination);
            }
            MemorySegment.copy(piece, 0, destination, JAVA_BYTE, done, count);
            done += count;
        }
    }

    public static void write(MemorySegment source, OutputStream out) throws IOException {
        byte[] piece = new byte[(int) Math.min(STREAM_PIECE_BYTES, source.byteSize())];
        for (long done = 0; done < source.byteSize(); done += piece.length) {
            int count = (int) Math.min(piece.length, source.byteSize() - done);
            MemorySegment.copy(source, JAVA_BYTE, done, piece, 0, count);
            out.write(piece, 0, count);
        }
    }

    /** Files may spell true as any byte but 0; kernels count on 1. */
    public static void normalizeBooleans(MemorySegment data) {
        for (long i = 0; i < data.byteSize(); i++) {
            if (data.get(JAVA_BYTE, i) != 0) {
                data.set(JAVA_BYTE, i, (byte) 1);
            }
        }
    }

    private static EOFException endsEarly(long done, MemorySegment destination) {
        return new EOFException("the data ends after " + done + " of " + destination.byteSize() + " bytes");
    }
}
