package dev.weft.io;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Objects;

/**
 * A file from which weights are read on demand, by any thread. It is not mapped, since truncating a mapped file crashes
 * the process, and not read through a channel, which one interrupted thread would close for all.
 */
public final class OpenFile implements ByteSource {
    /** Small enough to stay in the second-level cache between its two copies. */
    private static final int PIECE_BYTES = 1 << 16;

    private final Path path;
    private final BasicFileAttributes opened;
    private final RandomAccessFile file;
    private final long length;

    /** One for each thread that has read at the same time. Guarded by the file. */
    private final ArrayDeque<byte[]> idlePieces = new ArrayDeque<>(2);

    public OpenFile(Path path) throws IOException {
        this.path = path;
        this.opened = Files.readAttributes(path, BasicFileAttributes.class);
        if (!opened.isRegularFile()) {
            throw new IOException("not a regular file");
        }
        this.file = new RandomAccessFile(path.toFile(), "r");
        this.length = file.length();
    }

    public Path path() {
        return path;
    }

    @Override
    public String name() {
        return path.toString();
    }

    @Override
    public long length() {
        return length;
    }

    /** For one pass from the start, before any {@link #read}. It shares the descriptor, and is closed with it. */
    @Override
    public InputStream stream() throws IOException {
        return new FileInputStream(file.getFD());
    }

    /** A file that was replaced or deleted is still whole behind the open descriptor; one written in place is not. */
    private boolean isRewritten() throws IOException {
        if (!Files.exists(path)) {
            return false;
        }
        BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
        return Objects.equals(now.fileKey(), opened.fileKey())
                && !now.lastModifiedTime().equals(opened.lastModifiedTime());
    }

    @Override
    public void read(long offset, MemorySegment destination) throws IOException {
        byte[] piece;
        synchronized (file) {
            if (!file.getFD().valid()) {
                throw new IOException("its model or executable has been closed");
            }
            if (file.length() != length || isRewritten()) {
                throw new IOException("the file has changed since it was opened");
            }
            piece = idlePieces.isEmpty() ? new byte[PIECE_BYTES] : idlePieces.pop();
        }
        for (long done = 0; done < destination.byteSize(); done += piece.length) {
            int count = (int) Math.min(piece.length, destination.byteSize() - done);
            synchronized (file) {
                file.seek(offset + done);
                file.readFully(piece, 0, count);
            }
            // Outside the lock, since faulting in the destination's pages is the slow part.
            MemorySegment.copy(piece, 0, destination, ValueLayout.JAVA_BYTE, done, count);
        }
        synchronized (file) {
            idlePieces.push(piece);
        }
    }

    @Override
    public void close() {
        synchronized (file) {
            try {
                file.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
