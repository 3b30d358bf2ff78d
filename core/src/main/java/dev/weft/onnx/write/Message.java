package dev.weft.onnx.write;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import dev.weft.graph.ConstantData;
import dev.weft.io.ByteSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A protobuf message being written, as a list of pieces. Those of files and tensors are read only when it is. */
public final class Message {
    sealed interface Piece {
        long length();
    }

    record Range(ByteSource source, long offset, long length) implements Piece {}

    record Data(ConstantData data, long length) implements Piece {}

    private interface Encoding {
        void writeTo(CodedOutputStream out) throws IOException;
    }

    /** A tag and a number. */
    private static final int LONGEST_HEAD = 15;

    private final List<Piece> pieces = new ArrayList<>();
    private long length;

    public long length() {
        return length;
    }

    /** The bytes so far. Closing them closes nothing. */
    public ByteSource bytes(String name) {
        return new Splice(name, pieces);
    }

    Message add(int field, long number) {
        return encode(out -> out.writeInt64(field, number));
    }

    Message addFloat(int field, float number) {
        return encode(out -> out.writeFloat(field, number));
    }

    Message add(int field, String text) {
        return add(field, new Message().append(text.getBytes(StandardCharsets.UTF_8)));
    }

    Message add(int field, Message nested) {
        return encode(out -> {
                    out.writeTag(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
                    out.writeUInt64NoTag(nested.length);
                })
                .append(nested);
    }

    Message append(Message fields) {
        pieces.addAll(fields.pieces);
        length += fields.length;
        return this;
    }

    Message append(Piece piece) {
        if (piece instanceof Range next
                && !pieces.isEmpty()
                && pieces.getLast() instanceof Range last
                && last.source().equals(next.source())
                && last.offset() + last.length() == next.offset()) {
            pieces.set(pieces.size() - 1, new Range(last.source(), last.offset(), last.length() + next.length()));
        } else if (piece.length() > 0) {
            pieces.add(piece);
        }
        length += piece.length();
        return this;
    }

    private Message append(byte[] bytes) {
        return append(new Data(destination -> destination.copyFrom(MemorySegment.ofArray(bytes)), bytes.length));
    }

    private Message encode(Encoding encoding) {
        byte[] head = new byte[LONGEST_HEAD];
        CodedOutputStream out = CodedOutputStream.newInstance(head);
        try {
            encoding.writeTo(out);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return append(Arrays.copyOf(head, out.getTotalBytesWritten()));
    }
}
