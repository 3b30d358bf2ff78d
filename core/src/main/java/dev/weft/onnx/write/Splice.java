package dev.weft.onnx.write;

import dev.weft.io.ByteSource;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** The pieces of a {@link Message}, none of them empty, as one run of bytes. */
final class Splice implements ByteSource {
    private final String name;
    private final List<Message.Piece> pieces;

    /** Of each piece, and then of the end. */
    private final long[] starts;

    /** A tensor gives all its bytes at once, and a stream asks for them a few at a time. */
    private MemorySegment held = MemorySegment.NULL;

    private int heldPiece = -1;

    Splice(String name, List<Message.Piece> pieces) {
        this.name = name;
        this.pieces = List.copyOf(pieces);
        this.starts = new long[pieces.size() + 1];
        for (int piece = 0; piece < pieces.size(); piece++) {
            starts[piece + 1] = starts[piece] + pieces.get(piece).length();
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public long length() {
        return starts[pieces.size()];
    }

    @Override
    public void read(long offset, MemorySegment destination) throws IOException {
        int found = Arrays.binarySearch(starts, offset);
        int piece = found >= 0 ? found : -found - 2;
        for (long done = 0; done < destination.byteSize(); piece++) {
            long within = offset + done - starts[piece];
            long count = Math.min(pieces.get(piece).length() - within, destination.byteSize() - done);
            MemorySegment part = destination.asSlice(done, count);
            switch (pieces.get(piece)) {
                case Message.Range range -> range.source().read(range.offset() + within, part);
                case Message.Data data
                when count == data.length() -> data.data().copyTo(part);
                case Message.Data data -> part.copyFrom(hold(piece, data).asSlice(within, count));
            }
            done += count;
        }
    }

    private synchronized MemorySegment hold(int piece, Message.Data data) {
        if (heldPiece != piece) {
            MemorySegment bytes = MemorySegment.ofArray(new long[Math.toIntExact(data.length() / Long.BYTES + 1)])
                    .asSlice(0, data.length());
            data.data().copyTo(bytes);
            held = bytes;
            heldPiece = piece;
        }
        return held;
    }

    @Override
    public void close() {}
}
