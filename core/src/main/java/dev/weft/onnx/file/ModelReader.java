package dev.weft.onnx.file;

import static dev.weft.onnx.file.Wire.BYTES;
import static dev.weft.onnx.file.Wire.NUMBER;

import com.google.protobuf.CodedInputStream;
import dev.weft.WeftException;
import dev.weft.graph.Origin;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Parses the messages of onnx.proto that the importer uses. */
final class ModelReader {
    /** The largest exported language models have some tens of thousands. */
    static final int MAXIMUM_NODES = 1_000_000;

    private final Wire wire;
    private final CodedInputStream in;
    private final TypeReader types;
    private int nodeCount;

    /** How many graphs are being read. */
    private int depth;

    private ModelReader(CodedInputStream in) {
        this.in = in;
        this.wire = new Wire(in);
        this.types = new TypeReader(wire);
    }

    /** The stream must be at the file's first byte. */
    static ModelProto read(InputStream stream, int length) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(stream);
        in.pushLimit(length);
        return new ModelReader(in).model();
    }

    private ModelProto model() throws IOException {
        Map<String, Long> opsets = new HashMap<>();
        long irVersion = 0;
        GraphProto graph = null;
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> irVersion = in.readInt64();
                case 7 << 3 | BYTES -> {
                    if (graph != null) {
                        throw new WeftException("not an ONNX model: it has two graphs");
                    }
                    graph = graph();
                }
                case 8 << 3 | BYTES -> opset(opsets);
                default -> wire.skip(tag);
            }
        }
        if (graph == null) {
            throw new WeftException("not an ONNX model: it has no graph");
        }
        // Opsets came with version 3 of the format. They follow the graph, so a cut may take just them.
        if (opsets.isEmpty() && irVersion >= 3) {
            throw new WeftException("the model names no opset; the file may be truncated");
        }
        if (opsets.isEmpty()) {
            opsets.put("", 1L);
        }
        NodeOrder.requireClosed(graph);
        return new ModelProto(opsets, graph);
    }

    private void opset(Map<String, Long> opsets) throws IOException {
        String domain = "";
        long version = 0;
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> domain = wire.domain();
                case 2 << 3 | NUMBER -> version = in.readInt64();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        opsets.put(domain, Math.max(version, opsets.getOrDefault(domain, version)));
    }

    GraphProto graph() throws IOException {
        Wire.checkNesting(depth++, "subgraphs");
        List<ValueInfo> inputs = new ArrayList<>();
        List<ValueInfo> outputs = new ArrayList<>();
        List<TensorProto> initializers = new ArrayList<>();
        List<SparseTensor> sparseInitializers = new ArrayList<>();
        List<NodeProto> nodes = new ArrayList<>();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> nodes.add(node(nodes.size()));
                case 5 << 3 | BYTES -> initializers.add(wire.tensor());
                case 11 << 3 | BYTES -> inputs.add(types.valueInfo());
                case 12 << 3 | BYTES -> outputs.add(types.valueInfo());
                case 15 << 3 | BYTES -> sparseInitializers.add(AttributeReader.sparseTensor(wire));
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        depth--;
        for (SparseTensor tensor : sparseInitializers) {
            String name = tensor.values().name();
            inputs.removeIf(input -> input.name().equals(name));
            nodes.add(new NodeProto(
                    new Origin.OnnxNode(name, "Constant", nodes.size()),
                    "",
                    List.of(),
                    List.of(name),
                    List.of(Attribute.of("sparse_value", tensor))));
        }
        return NodeOrder.graph(inputs, outputs, initializers, nodes);
    }

    private NodeProto node(int index) throws IOException {
        if (nodeCount++ == MAXIMUM_NODES) {
            throw new WeftException("the model has more than " + MAXIMUM_NODES + " nodes");
        }
        List<String> inputs = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        List<Attribute> attributes = new ArrayList<>();
        String name = "";
        String operator = "";
        String domain = "";
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> inputs.add(wire.text());
                case 2 << 3 | BYTES -> outputs.add(wire.text());
                case 3 << 3 | BYTES -> name = wire.text();
                case 4 << 3 | BYTES -> operator = wire.text();
                case 5 << 3 | BYTES -> attributes.add(new AttributeReader(this, wire).read());
                case 7 << 3 | BYTES -> domain = wire.domain();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new NodeProto(
                new Origin.OnnxNode(name, operator, index),
                domain,
                List.copyOf(inputs),
                List.copyOf(outputs),
                List.copyOf(attributes));
    }
}
