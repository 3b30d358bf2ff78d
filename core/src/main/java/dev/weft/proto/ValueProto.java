package dev.weft.proto;

import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.weft.WeftException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the SequenceProto and OptionalProto of ONNX's test data, which number their fields alike. */
public final class ValueProto {
    private static final int MAXIMUM_NESTING = 64;

    private static final int TENSOR = 3;
    private static final int SPARSE_TENSOR = 4;
    private static final int SEQUENCE = 5;
    private static final int MAP = 6;
    private static final int OPTIONAL = 7;

    private ValueProto() {}

    /** Tensors, or lists and optionals of them, up to the stream's current limit. */
    public static List<Object> readSequence(CodedInputStream in) throws IOException {
        return elements(in, 0);
    }

    public static Optional<Object> readOptional(CodedInputStream in) throws IOException {
        return only(elements(in, 0));
    }

    private static Optional<Object> only(List<Object> elements) {
        if (elements.size() > 1) {
            throw new WeftException("an optional cannot hold " + elements.size() + " values");
        }
        return elements.stream().findFirst();
    }

    private static List<Object> elements(CodedInputStream in, int depth) throws IOException {
        if (depth > MAXIMUM_NESTING) {
            throw new WeftException("values are nested more than " + MAXIMUM_NESTING + " deep");
        }
        List<Object> elements = new ArrayList<>();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            int field = WireFormat.getTagFieldNumber(tag);
            boolean isMessage = WireFormat.getTagWireType(tag) == WIRETYPE_LENGTH_DELIMITED;
            // The name is a string and the kind of element a number. A TensorProto starts the other way round.
            if ((field <= OPTIONAL && isMessage == (field == 2))
                    || ((field < TENSOR || field > OPTIONAL) && !in.skipField(tag))) {
                throw new InvalidProtocolBufferException("field " + field + " has the wrong wire type");
            }
            if (field == SPARSE_TENSOR || field == MAP) {
                throw new WeftException("maps and sparse tensors are not supported in test data");
            }
            if (field >= TENSOR && field <= OPTIONAL) {
                int outer = in.pushLimit(in.readRawVarint32());
                elements.add(
                        switch (field) {
                            case TENSOR -> TensorProto.readWhole(in).toTensor(null);
                            case SEQUENCE -> elements(in, depth + 1);
                            default -> only(elements(in, depth + 1));
                        });
                in.popLimit(outer);
            }
        }
        return List.copyOf(elements);
    }
}
