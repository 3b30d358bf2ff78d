package dev.weft.cli;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;

/** Writes protobuf messages without their schema, for made-up models. */
public final class Messages {
    private Messages() {}

    /** Takes each field's number, and then its value: an integer, a text or a message. */
    public static ByteString message(Object... fields) throws IOException {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes, 64);
        for (int position = 0; position < fields.length; position += 2) {
            int number = (Integer) fields[position];
            switch (fields[position + 1]) {
                case Integer value -> out.writeInt32(number, value);
                case String text -> out.writeString(number, text);
                case Object nested -> out.writeBytes(number, (ByteString) nested);
            }
        }
        out.flush();
        return bytes.toByteString();
    }
}
