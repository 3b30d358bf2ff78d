package dev.weft.onnx.file;

import static com.google.protobuf.WireFormat.WIRETYPE_FIXED32;
import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.weft.WeftException;
import dev.weft.graph.Origin;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Parses the messages of onnx.proto that the importer uses. Each case is a whole tag, the field's number and its wire
 * type, so a field of the wrong type is skipped as unknown, which is what protobuf's own parsers do.
 */
final class ModelReader {
    /** The largest exported language models have some tens of thousands. */
    static final int MAXIMUM_NODES = 1_000_000;

    private static final int NUMBER = WIRETYPE_VARINT;
    private static final int BYTES = WIRETYPE_LENGTH_DELIMITED;
    private static final int FLOAT = WIRETYPE_FIXED32;

    /** By the code of AttributeProto.AttributeType. */
    private static final String[] ATTRIBUTE_KINDS = ("undefined float int string tensor graph floats ints strings"
                    + " tensors graphs sparse_tensor sparse_tensors type_proto type_protos")
            .split(" ", -1);

    private final CodedInputStream in;
    private final Map<String, Long> opsets = new HashMap<>();
    private final List<ValueInfo> inputs = new ArrayList<>();
    private final List<ValueInfo> outputs = new ArrayList<>();
    private final List<TensorProto> initializers = new ArrayList<>();
    private final List<String> sparseInitializers = new ArrayList<>();
    private final List<NodeProto> nodes = new ArrayList<>();

    private ModelReader(CodedInputStream in) {
        this.in = in;
    }

    /** The stream must be at the file's first byte. */
    static ModelProto read(InputStream stream, int length) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(stream);
        in.pushLimit(length);
        return new ModelReader(in).model();
    }

    private ModelProto model() throws IOException {
        long irVersion = 0;
        boolean hasGraph = false;
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> irVersion = in.readInt64();
                case 7 << 3 | BYTES -> {
                    hasGraph = true;
                    graph();
                }
                case 8 << 3 | BYTES -> opset();
                default -> skip(tag);
            }
        }
        if (!hasGraph) {
            throw new WeftException("not an ONNX model: it has no graph");
        }
        // Opsets came with version 3 of the format. They follow the graph, so a cut may take just them.
        if (opsets.isEmpty() && irVersion >= 3) {
            throw new WeftException("the model names no opset; the file may be truncated");
        }
        if (opsets.isEmpty()) {
            opsets.put("", 1L);
        }
        return assemble();
    }

    private ModelProto assemble() {
        List<String> given = new ArrayList<>(sparseInitializers);
        for (TensorProto initializer : initializers) {
            given.add(initializer.name());
        }
        Set<String> constants = new HashSet<>(given);
        List<ValueInfo> trueInputs = new ArrayList<>();
        for (ValueInfo input : inputs) {
            if (!constants.contains(input.name())) {
                trueInputs.add(input);
                given.add(input.name());
            }
        }
        List<NodeProto> sorted = NodeOrder.sort(nodes, given, outputs);
        return new ModelProto(opsets, trueInputs, outputs, initializers, sparseInitializers, sorted);
    }

    private void opset() throws IOException {
        String domain = "";
        long version = 0;
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> domain = domain();
                case 2 << 3 | NUMBER -> version = in.readInt64();
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        opsets.put(domain, Math.max(version, opsets.getOrDefault(domain, version)));
    }

    private String domain() throws IOException {
        String domain = in.readString();
        return domain.equals("ai.onnx") ? "" : domain;
    }

    private void graph() throws IOException {
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> nodes.add(node());
                case 5 << 3 | BYTES -> initializers.add(tensor());
                case 11 << 3 | BYTES -> inputs.add(valueInfo());
                case 12 << 3 | BYTES -> outputs.add(valueInfo());
                case 15 << 3 | BYTES -> sparseInitializers.add(sparseTensorName());
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
    }

    private NodeProto node() throws IOException {
        if (nodes.size() == MAXIMUM_NODES) {
            throw new WeftException("the graph has more than " + MAXIMUM_NODES + " nodes");
        }
        List<String> nodeInputs = new ArrayList<>();
        List<String> nodeOutputs = new ArrayList<>();
        List<Attribute> attributes = new ArrayList<>();
        String name = "";
        String operator = "";
        String domain = "";
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> nodeInputs.add(in.readString());
                case 2 << 3 | BYTES -> nodeOutputs.add(in.readString());
                case 3 << 3 | BYTES -> name = in.readString();
                case 4 << 3 | BYTES -> operator = in.readString();
                case 5 << 3 | BYTES -> attributes.add(attribute());
                case 7 << 3 | BYTES -> domain = domain();
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        return new NodeProto(
                new Origin.OnnxNode(name, operator, nodes.size()),
                domain,
                List.copyOf(nodeInputs),
                List.copyOf(nodeOutputs),
                List.copyOf(attributes));
    }

    private Attribute attribute() throws IOException {
        String name = "";
        int code = 0;
        // The first version of the format had no type field.
        String kind = "undefined";
        long integer = 0;
        float number = 0;
        List<Long> integers = new ArrayList<>();
        List<Float> floats = new ArrayList<>();
        String text = "";
        TensorProto tensor = null;
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> name = in.readString();
                case 20 << 3 | NUMBER -> code = in.readEnum();
                case 2 << 3 | FLOAT -> {
                    number = in.readFloat();
                    kind = "float";
                }
                case 3 << 3 | NUMBER -> {
                    integer = in.readInt64();
                    kind = "int";
                }
                case 4 << 3 | BYTES -> {
                    text = in.readString();
                    kind = "string";
                }
                case 5 << 3 | BYTES -> {
                    tensor = tensor();
                    kind = "tensor";
                }
                case 7 << 3 | FLOAT -> floats.add(in.readFloat());
                case 7 << 3 | BYTES -> packedFloats(floats);
                case 8 << 3 | NUMBER -> integers.add(in.readInt64());
                case 8 << 3 | BYTES -> packedIntegers(integers);
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        if (code > 0 && code < ATTRIBUTE_KINDS.length) {
            kind = ATTRIBUTE_KINDS[code];
        } else if (!integers.isEmpty() || !floats.isEmpty()) {
            kind = integers.isEmpty() ? "floats" : "ints";
        }
        return new Attribute(
                name,
                kind.equals("tensor") && tensor == null ? "undefined" : kind,
                kind.equals("int") ? List.of(integer) : List.copyOf(integers),
                kind.equals("float") ? List.of(number) : List.copyOf(floats),
                text,
                tensor);
    }

    private void packedFloats(List<Float> values) throws IOException {
        int outer = enter();
        while (in.getBytesUntilLimit() > 0) {
            values.add(in.readFloat());
        }
        in.popLimit(outer);
    }

    private void packedIntegers(List<Long> values) throws IOException {
        int outer = enter();
        while (in.getBytesUntilLimit() > 0) {
            values.add(in.readInt64());
        }
        in.popLimit(outer);
    }

    private TensorProto tensor() throws IOException {
        int outer = enter();
        TensorProto tensor = TensorProto.read(in);
        in.popLimit(outer);
        return tensor;
    }

    private String sparseTensorName() throws IOException {
        String name = "";
        int outer = enter();
        while (seek(1 << 3 | BYTES)) {
            name = tensor().name();
        }
        in.popLimit(outer);
        return name;
    }

    private ValueInfo valueInfo() throws IOException {
        String name = "";
        ValueInfo type = new ValueInfo("", "", 0, null);
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> name = in.readString();
                case 2 << 3 | BYTES -> type = type();
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueInfo(name, type.kind(), type.elementType(), type.shape());
    }

    /** A declaration without its name. */
    private ValueInfo type() throws IOException {
        ValueInfo type = new ValueInfo("", "", 0, null);
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == (1 << 3 | BYTES)) {
                type = tensorType();
                continue;
            }
            String kind = switch (tag) {
                case 4 << 3 | BYTES -> "sequence";
                case 5 << 3 | BYTES -> "map";
                case 7 << 3 | BYTES -> "opaque";
                case 8 << 3 | BYTES -> "sparse tensor";
                case 9 << 3 | BYTES -> "optional";
                default -> type.kind();
            };
            type = new ValueInfo("", kind, type.elementType(), type.shape());
            skip(tag);
        }
        in.popLimit(outer);
        return type;
    }

    private ValueInfo tensorType() throws IOException {
        int elementType = 0;
        List<ValueInfo.Dimension> shape = null;
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> elementType = in.readInt32();
                case 2 << 3 | BYTES -> shape = shape();
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueInfo("", "tensor", elementType, shape);
    }

    private List<ValueInfo.Dimension> shape() throws IOException {
        List<ValueInfo.Dimension> shape = new ArrayList<>();
        int outer = enter();
        while (seek(1 << 3 | BYTES)) {
            if (shape.size() == TensorProto.MAX_RANK) {
                throw new WeftException("a declared shape has more than " + TensorProto.MAX_RANK + " axes");
            }
            shape.add(dimension());
        }
        in.popLimit(outer);
        return shape;
    }

    private ValueInfo.Dimension dimension() throws IOException {
        long size = -1;
        String name = "";
        int outer = enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> size = in.readInt64();
                case 2 << 3 | BYTES -> name = in.readString();
                default -> skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueInfo.Dimension(size, name);
    }

    /** Limits the stream to the nested message that follows, and returns the limit to restore. */
    private int enter() throws IOException {
        return in.pushLimit(in.readRawVarint32());
    }

    /** Skips to the next field with this tag; false at the message's end. */
    private boolean seek(int wanted) throws IOException {
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == wanted) {
                return true;
            }
            skip(tag);
        }
        return false;
    }

    private void skip(int tag) throws IOException {
        if (!in.skipField(tag)) {
            throw new InvalidProtocolBufferException("a group ends that never began");
        }
    }
}
