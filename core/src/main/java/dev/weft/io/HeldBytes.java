package dev.weft.io;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/** What a stream held, kept off the heap and outside its limits. It is freed when closed, or else as garbage. */
public final class HeldBytes implements ByteSource {
    private static final Cleaner CLEANER = Cleaner.create();

    /** A stream's length is not known, and pieces need no copying as it grows. */
    private static final int PIECE_BYTES = 1 << 18;

    private final String name;
    private final Arena arena;
    private final Cleaner.Cleanable cleanable;
    private final List<MemorySegment> pieces = new ArrayList<>();
    private long length;

    @SuppressWarnings("MustBeClosedChecker") // The cleanable closes the arena.
    private HeldBytes(String name) {
        this.name = name;
        this.arena = Arena.ofShared();
        this.cleanable = CLEANER.register(this, arena::close);
    }

    /** Reads the stream to its end, and leaves it open. */
    public static HeldBytes read(String name, InputStream in, long maximumBytes) throws IOException {
        HeldBytes held = new HeldBytes(name);
        try {
            held.fill(in, maximumBytes);
            return held;
        } catch (IOException | RuntimeException | Error failure) {
            held.close();
            throw failure;
        }
    }

    private void fill(InputStream in, long maximumBytes) throws IOException {
        byte[] piece = new byte[PIECE_BYTES];
        for (int count = PIECE_BYTES; count == PIECE_BYTES; ) {
            count = in.readNBytes(piece, 0, PIECE_BYTES);
            length += count;
            if (length > maximumBytes) {
                throw new IOException("it is longer than the limit of " + maximumBytes + " bytes");
            }
            pieces.add(arena.allocate(count));
            MemorySegment.copy(piece, 0, pieces.getLast(), ValueLayout.JAVA_BYTE, 0, count);
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public void read(long offset, MemorySegment destination) throws IOException {
        try {
            for (long done = 0; done < destination.byteSize(); ) {
                long within = (offset + done) % PIECE_BYTES;
                long count = Math.min(PIECE_BYTES - within, destination.byteSize() - done);
                MemorySegment.copy(pieces.get((int) ((offset + done) / PIECE_BYTES)), within, destination, done, count);
                done += count;
            }
        } catch (IllegalStateException closed) {
            throw new IOException("its model has been closed", closed);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public void close() {
        cleanable.clean();
    }
}
