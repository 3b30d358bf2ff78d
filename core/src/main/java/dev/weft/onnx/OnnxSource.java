package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource;
import dev.weft.onnx.file.Boundaries;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.file.ModelProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/** An ONNX file as a source of graphs. It and its data files stay open, for the weights, until this is closed. */
public final class OnnxSource implements GraphSource {
    private final ModelFile file;
    private final ModelProto model;
    private final ImportOptions options;
    private final Support support;
    private final Ports ports;

    private OnnxSource(ModelFile file, ModelProto model, ImportOptions options) {
        this.file = file;
        this.model = model;
        this.options = options;
        this.support = Support.of(model, options);
        this.ports = new Ports(model);
    }

    public static OnnxSource open(Path path) {
        return open(ModelFile.open(path), ImportOptions.NONE);
    }

    /** Takes the file over. Refuses one that is no valid model, or that uses anything Weft does not support. */
    public static OnnxSource open(ModelFile file, ImportOptions options) {
        OnnxSource source = null;
        try {
            ModelProto whole = file.readModel(options.operatorNames());
            ModelProto model = options.outputs().isEmpty() ? whole : Boundaries.withOutputs(whole, options.outputs());
            OnnxSource supported = new OnnxSource(file, model, options);
            file.openExternalData(model);
            source = supported;
            return source;
        } catch (WeftException e) {
            throw new WeftException(file.name() + ": " + e.getMessage(), e);
        } finally {
            if (source == null) {
                file.close();
            }
        }
    }

    @Override
    public List<Port> inputs() {
        return ports.inputs;
    }

    @Override
    public List<Port> outputs() {
        return ports.outputs;
    }

    /** The inputs that have an initialiser, and so are constants unless {@link #overriding} names them. */
    public List<Port> overridableInputs() {
        return ports.overridable;
    }

    /** With these initialisers as further inputs. It borrows this source's file, and needs no closing. */
    public OnnxSource overriding(Set<String> names) {
        return new OnnxSource(file, Boundaries.withInputs(model, names), options);
    }

    /** With only that one of its outputs, and what it needs. It borrows this source's file, and needs no closing. */
    public OnnxSource giving(String output) {
        return new OnnxSource(file, Boundaries.withOutputs(model, List.of(output)), options);
    }

    /** Of the default domain, or 0 if the model names none. */
    public long opset() {
        return model.opsets().getOrDefault("", 0L);
    }

    public ModelFile file() {
        return file;
    }

    public ImportOptions options() {
        return options;
    }

    public GraphProto graph() {
        return model.graph();
    }

    /** Of the model's graph, or of any graph within it. */
    public List<Support.Resolved> nodes(GraphProto graph) {
        return support.nodes(graph);
    }

    /** Subgraphs included. */
    @Override
    public Map<String, Integer> operatorCounts() {
        Map<String, Integer> counts = new TreeMap<>();
        count(graph(), counts);
        return counts;
    }

    private static void count(GraphProto graph, Map<String, Integer> counts) {
        for (NodeProto node : graph.nodes()) {
            counts.put(node.operator(), counts.getOrDefault(node.operator(), 0) + 1);
            for (GraphProto body : node.subgraphs()) {
                count(body, counts);
            }
        }
    }

    /** Whether it takes and gives tensors of numbers, and has neither control flow nor an operator that is not dense. */
    public boolean isDense() {
        return fitsAGraph() && nodes(graph()).stream().allMatch(Support.Resolved::isDense);
    }

    /** Whether it is dense but for recurrent layers, which a graph has unrolled. */
    public boolean fitsAGraph() {
        for (List<Port> side : List.of(ports.inputs, ports.outputs)) {
            for (Port port : side) {
                if (!port.kind().equals(Port.TENSOR) || port.type() == DataType.STRING) {
                    return false;
                }
            }
        }
        for (Support.Resolved resolved : nodes(graph())) {
            if (!resolved.fitsAGraph()) {
                return false;
            }
        }
        return true;
    }

    /** The whole of a model that {@link #fitsAGraph}. No pinning helps one that turns out to need strings. */
    @Override
    public Graph build(Pinning pinning) throws Underdetermined {
        List<List<Formula>> shapes = ports.inputShapes(pinning);
        try {
            return lower(lowering -> write(lowering, shapes, pinning)).build();
        } catch (WeftException e) {
            throw new WeftException(file.name() + ": " + e.getMessage(), e);
        }
    }

    /** Lowers any of its nodes into a graph of their own. */
    public Lowering lower(Lowering.Script script) throws Underdetermined {
        synchronized (file) {
            return Lowering.of(file.shortName(), file, script);
        }
    }

    /** For lowering its nodes, with sizes that are numbers, into a larger graph. The caller holds the file's lock. */
    public Lowering lowerInto(GraphBuilder builder) {
        return new Lowering(builder, file, new HashMap<>());
    }

    private void write(Lowering lowering, List<List<Formula>> shapes, Pinning pinning) throws Underdetermined {
        for (int position = 0; position < shapes.size(); position++) {
            Port port = ports.inputs.get(position);
            lowering.input(port.name(), Objects.requireNonNull(port.type()), shapes.get(position));
            List<Long> pinned = pinning.values().get(position);
            if (pinned != null) {
                lowering.pin(port.name(), pinned);
            }
        }
        for (TensorProto initializer : graph().initializers()) {
            lowering.values.put(initializer.name(), lowering.emitter.initializer(initializer));
        }
        for (Support.Resolved node : nodes(graph())) {
            if (!lowering.canLower(node)) {
                throw new Underdetermined();
            }
            lowering.lower(node);
        }
        for (Port output : ports.outputs) {
            if (lowering.value(output.name()).logical() == DataType.STRING) {
                throw new Underdetermined();
            }
            lowering.output(output.name());
        }
    }

    @Override
    public void close() {
        file.close();
    }
}
