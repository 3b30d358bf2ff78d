package dev.weft.proto;

import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads the SequenceProto, OptionalProto and MapProto of ONNX's test data. The first two number their fields alike. */
public final class ValueProto {
    private static final int MAXIMUM_NESTING = 64;

    private static final int TENSOR = 3;
    private static final int SPARSE_TENSOR = 4;
    private static final int SEQUENCE = 5;
    private static final int MAP = 6;
    private static final int OPTIONAL = 7;

    private static final int INTEGER_KEY = (3 << 3) | WIRETYPE_VARINT;
    private static final int PACKED_INTEGER_KEYS = (3 << 3) | WIRETYPE_LENGTH_DELIMITED;
    private static final int STRING_KEY = (4 << 3) | WIRETYPE_LENGTH_DELIMITED;
    private static final int VALUES = (5 << 3) | WIRETYPE_LENGTH_DELIMITED;

    private ValueProto() {}

    /** Tensors and maps, or lists and optionals of them, up to the stream's current limit. */
    public static List<Object> readSequence(CodedInputStream in) throws IOException {
        return elements(in, 0);
    }

    public static Optional<Object> readOptional(CodedInputStream in) throws IOException {
        return only(elements(in, 0));
    }

    public static Map<Object, Object> readMap(CodedInputStream in) throws IOException {
        return entries(in, 0);
    }

    private static Map<Object, Object> entries(CodedInputStream in, int depth) throws IOException {
        List<Object> keys = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == INTEGER_KEY) {
                keys.add(in.readInt64());
            } else if (tag == STRING_KEY) {
                keys.add(in.readString());
            } else if (tag == PACKED_INTEGER_KEYS || tag == VALUES) {
                int outer = in.pushLimit(in.readRawVarint32());
                if (tag == VALUES) {
                    values.addAll(elements(in, depth));
                }
                while (!in.isAtEnd()) {
                    keys.add(in.readInt64());
                }
                in.popLimit(outer);
            } else if (!in.skipField(tag)) {
                throw new InvalidProtocolBufferException("a group ends that never began");
            }
        }
        if (keys.size() != values.size()) {
            throw new WeftException("a map has " + keys.size() + " keys but " + values.size() + " values");
        }
        Map<Object, Object> entries = new LinkedHashMap<>();
        for (int i = 0; i < keys.size(); i++) {
            if (entries.put(keys.get(i), boxed(values.get(i))) != null) {
                throw new WeftException("a map has the key " + keys.get(i) + " twice");
            }
        }
        return Collections.unmodifiableMap(entries);
    }

    private static Object boxed(Object value) {
        if (!(value instanceof Tensor tensor) || tensor.elementCount() != 1) {
            throw new WeftException("each value of a map must be one number or string");
        }
        if (tensor.type() == DataType.STRING) {
            return tensor.getString(0);
        }
        if (tensor.type() == DataType.FLOAT64) {
            return tensor.getDouble(0);
        }
        if (tensor.type().isFloat()) {
            return (float) tensor.getDouble(0);
        }
        return tensor.getLong(0);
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
            if (field == SPARSE_TENSOR) {
                throw new WeftException("sparse tensors are not supported in test data");
            }
            if (field >= TENSOR && field <= OPTIONAL) {
                int outer = in.pushLimit(in.readRawVarint32());
                elements.add(
                        switch (field) {
                            case TENSOR -> TensorProto.readWhole(in).toTensor(null);
                            case SEQUENCE -> elements(in, depth + 1);
                            case MAP -> entries(in, depth + 1);
                            default -> only(elements(in, depth + 1));
                        });
                in.popLimit(outer);
            }
        }
        return List.copyOf(elements);
    }
}
