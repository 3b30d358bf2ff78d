package dev.weft.onnx.write;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.weft.io.ByteSource;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Where one field of a protobuf message lies in a file that has been parsed before.
 *
 * @param delimited whether it is a message, a text or bytes
 * @param integer its value, if it is a variable-length integer
 * @param start of its tag
 * @param content after its tag and its length
 */
record Field(ByteSource file, int number, boolean delimited, long integer, long start, long content, long end) {
    /** Most messages are nodes, of about a hundred bytes. */
    private static final int BUFFER_BYTES = 512;

    static Field whole(ByteSource file) {
        return new Field(file, 0, true, 0, 0, 0, file.length());
    }

    boolean holds(int wanted) {
        return number == wanted && delimited;
    }

    Message.Range bytes() {
        return new Message.Range(file, start, end - start);
    }

    Message.Range value() {
        return new Message.Range(file, content, end - content);
    }

    String text() throws IOException {
        byte[] bytes = new byte[(int) (end - content)];
        file.read(content, MemorySegment.ofArray(bytes));
        return new String(bytes, StandardCharsets.UTF_8);
    }

    /** Limited to its content. */
    CodedInputStream open() throws IOException {
        CodedInputStream in =
                CodedInputStream.newInstance(new Message().append(value()).bytes(file.name()).stream(), BUFFER_BYTES);
        in.pushLimit((int) (end - content));
        return in;
    }

    /** Those of the message that it holds. */
    List<Field> fields() throws IOException {
        List<Field> fields = new ArrayList<>();
        CodedInputStream in = open();
        long from = content;
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            int type = WireFormat.getTagWireType(tag);
            boolean nested = type == WireFormat.WIRETYPE_LENGTH_DELIMITED;
            int length = nested ? in.readRawVarint32() : 0;
            long inner = content + in.getTotalBytesRead();
            long value = 0;
            if (nested) {
                in.skipRawBytes(length);
            } else if (type == WireFormat.WIRETYPE_VARINT) {
                value = in.readInt64();
            } else {
                in.skipField(tag);
            }
            long to = content + in.getTotalBytesRead();
            fields.add(new Field(file, WireFormat.getTagFieldNumber(tag), nested, value, from, inner, to));
            from = to;
        }
        return fields;
    }

    /** Of the message that it holds, the texts with that number. */
    List<String> texts(int wanted) throws IOException {
        List<String> texts = new ArrayList<>();
        for (Field field : fields()) {
            if (field.holds(wanted)) {
                texts.add(field.text());
            }
        }
        return texts;
    }

    /** The last of {@link #texts}, or an empty one. */
    String text(int wanted) throws IOException {
        List<String> texts = texts(wanted);
        return texts.isEmpty() ? "" : texts.getLast();
    }
}
