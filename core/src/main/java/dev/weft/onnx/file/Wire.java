package dev.weft.onnx.file;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.weft.WeftException;
import dev.weft.proto.TensorProto;
import java.io.IOException;

/**
 * A position in a model's bytes. Its readers switch on whole tags, the field's number and its wire type, so a field of
 * the wrong type is skipped as unknown, which is what protobuf's own parsers do.
 */
final class Wire {
    static final int NUMBER = WireFormat.WIRETYPE_VARINT;
    static final int BYTES = WireFormat.WIRETYPE_LENGTH_DELIMITED;
    static final int FLOAT = WireFormat.WIRETYPE_FIXED32;

    /** Twice what protobuf's own parsers take. Whatever descends into subgraphs may therefore recurse. */
    static final int MAXIMUM_NESTING = 64;

    /** About what the record and lists for one message take on the heap. */
    private static final int MESSAGE_BYTES = 80;

    final CodedInputStream in;
    final Allowance allowance = new Allowance();

    /** Operators, attribute names and a tree's node modes repeat, and a value's name mostly recurs soon. */
    private final String[] recentTexts = new String[1024];

    Wire(CodedInputStream in) {
        this.in = in;
    }

    static void checkNesting(int depth, String what) {
        if (depth > MAXIMUM_NESTING) {
            throw new WeftException(what + " are nested more than " + MAXIMUM_NESTING + " deep");
        }
    }

    /** Limits the stream to the nested message that follows, and returns the limit to restore. */
    int enter() throws IOException {
        allowance.spend(MESSAGE_BYTES);
        return in.pushLimit(in.readRawVarint32());
    }

    /** Skips to the next field with this tag; false at the message's end. */
    boolean seek(int wanted) throws IOException {
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == wanted) {
                return true;
            }
            skip(tag);
        }
        return false;
    }

    void skip(int tag) throws IOException {
        if (!in.skipField(tag)) {
            throw new InvalidProtocolBufferException("a group ends that never began");
        }
    }

    String text() throws IOException {
        String text = in.readString();
        int slot = text.hashCode() & (recentTexts.length - 1);
        if (!text.equals(recentTexts[slot])) {
            recentTexts[slot] = allowance.spendOn(text);
        }
        allowance.spend(Long.BYTES);
        return recentTexts[slot];
    }

    String domain() throws IOException {
        String domain = text();
        return domain.equals("ai.onnx") ? "" : domain;
    }

    TensorProto tensor() throws IOException {
        int outer = enter();
        int length = in.getBytesUntilLimit();
        TensorProto tensor = TensorProto.read(in);
        allowance.spend(MESSAGE_BYTES + (tensor.fileOffset() < 0 ? length : 0L));
        in.popLimit(outer);
        return tensor;
    }
}
