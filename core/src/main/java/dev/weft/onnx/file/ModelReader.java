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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Parses the messages of onnx.proto that the importer uses. */
final class ModelReader {
    private final Wire wire;
    private final CodedInputStream in;
    private final TypeReader types;
    private int graphCount;

    /** How many graphs are being read. */
    private int depth;

    private ModelReader(CodedInputStream in) {
        this.in = in;
        this.wire = new Wire(in);
        this.types = new TypeReader(wire);
    }

    /** The stream must be at the file's first byte. */
    static ModelProto read(InputStream stream, int length, Set<String> defined) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(stream);
        in.pushLimit(length);
        return new ModelReader(in).model(defined);
    }

    private ModelProto model(Set<String> defined) throws IOException {
        Map<String, Long> opsets = new HashMap<>();
        List<FunctionProto> functions = new ArrayList<>();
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
                case 25 << 3 | BYTES -> functions.add(function());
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
        if (graphCount > 1 || !functions.isEmpty()) {
            graph = FunctionExpansion.expand(graph, new Functions(functions, defined), wire.allowance);
        }
        NodeOrder.requireClosed(graph);
        return new ModelProto(opsets, graph);
    }

    private FunctionProto function() throws IOException {
        String name = "";
        String domain = "";
        String overload = "";
        List<String> inputs = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        List<Attribute> defaults = new ArrayList<>();
        List<NodeProto> nodes = new ArrayList<>();
        Map<String, Long> opsets = new HashMap<>();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> name = wire.text();
                case 4 << 3 | BYTES -> inputs.add(wire.text());
                case 5 << 3 | BYTES -> outputs.add(wire.text());
                case 7 << 3 | BYTES -> nodes.add(node(nodes.size()));
                case 9 << 3 | BYTES -> opset(opsets);
                case 10 << 3 | BYTES -> domain = wire.domain();
                case 11 << 3 | BYTES -> defaults.add(new AttributeReader(this, wire).read());
                case 13 << 3 | BYTES -> overload = wire.text();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new FunctionProto(
                new FunctionProto.Key(domain, name, overload), inputs, outputs, defaults, opsets, nodes);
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
        graphCount++;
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
        Set<String> sparseNames = new HashSet<>();
        for (SparseTensor tensor : sparseInitializers) {
            wire.allowance.countNode();
            String name = tensor.values().name();
            sparseNames.add(name);
            Origin.OnnxNode origin = new Origin.OnnxNode(name, "Constant", nodes.size());
            nodes.add(NodeProto.constant(origin, name, Attribute.of("sparse_value", tensor)));
        }
        if (!sparseNames.isEmpty()) {
            inputs.removeIf(input -> sparseNames.contains(input.name()));
        }
        // Tools that merge or quantise models repeat shared weights, and ONNX Runtime takes the last of a name.
        Map<String, TensorProto> byName = new LinkedHashMap<>();
        for (TensorProto tensor : initializers) {
            byName.put(tensor.name(), tensor);
        }
        return NodeOrder.graph(inputs, outputs, new ArrayList<>(byName.values()), nodes);
    }

    private NodeProto node(int index) throws IOException {
        wire.allowance.countNode();
        List<String> inputs = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        List<Attribute> attributes = new ArrayList<>();
        String name = "";
        String operator = "";
        String domain = "";
        String overload = "";
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> inputs.add(wire.text());
                case 2 << 3 | BYTES -> outputs.add(wire.text());
                case 3 << 3 | BYTES -> name = wire.text();
                case 4 << 3 | BYTES -> operator = wire.text();
                case 5 << 3 | BYTES -> attributes.add(new AttributeReader(this, wire).read());
                case 7 << 3 | BYTES -> domain = wire.domain();
                case 8 << 3 | BYTES -> overload = wire.text();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new NodeProto(
                new Origin.OnnxNode(name, operator, index),
                domain,
                List.copyOf(inputs),
                List.copyOf(outputs),
                List.copyOf(attributes),
                overload,
                0);
    }
}
