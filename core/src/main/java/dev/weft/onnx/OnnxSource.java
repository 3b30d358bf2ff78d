package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.Boundaries;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.file.ModelProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Emitter;
import dev.weft.onnx.lower.Sizes;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.TensorProto;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** An ONNX file as a source of graphs. It and its data files stay open, for the weights, until this is closed. */
public final class OnnxSource implements GraphSource {
    private final ModelFile file;
    private final ModelProto model;
    private final List<Support.Resolved> nodes;
    private final Ports ports;

    private OnnxSource(ModelFile file, ImportOptions options) {
        this.file = file;
        ModelProto whole = file.readModel(options.operatorNames());
        this.model = options.outputs().isEmpty() ? whole : Boundaries.withOutputs(whole, options.outputs());
        this.nodes = Support.of(model, options).nodes(model.graph());
        this.ports = new Ports(model);
        file.openExternalData(model);
    }

    public static OnnxSource open(Path path) {
        return open(ModelFile.open(path), ImportOptions.NONE);
    }

    /** Takes the file over. Refuses one that is no valid model, or that uses anything Weft does not support. */
    public static OnnxSource open(ModelFile file, ImportOptions options) {
        OnnxSource source = null;
        try {
            source = new OnnxSource(file, options);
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

    @Override
    public Map<String, Integer> operatorCounts() {
        Map<String, Integer> counts = new TreeMap<>();
        for (Support.Resolved resolved : nodes) {
            String name = resolved.node().operator();
            counts.put(name, counts.getOrDefault(name, 0) + 1);
        }
        return counts;
    }

    /**
     * Where an input's symbol meets another or a number, the model is imported again with one spelling for both, in the
     * graph's inputs too. The caller must therefore match its tensors against the graph's inputs, not the ports.
     */
    @Override
    public Graph build(Pinning pinning) throws Underdetermined {
        List<List<Formula>> shapes = ports.inputShapes(pinning);
        Map<Atom, Formula> aliases = new HashMap<>();
        while (true) {
            int merged = aliases.size();
            GraphBuilder builder = new GraphBuilder(file.shortName());
            Emitter emitter = new Emitter(builder, file, aliases);
            Map<String, Value> values = givenValues(emitter, shapes, pinning, aliases);
            try {
                for (Support.Resolved node : nodes) {
                    lower(node, emitter, values);
                }
            } catch (WeftException e) {
                if (emitter.sizes.hasGuessed()) {
                    throw new Underdetermined();
                }
                throw new WeftException(file.name() + ": " + e.getMessage(), e);
            }
            if (aliases.size() == merged) {
                for (Port output : ports.outputs) {
                    emitter.output(output.name(), Objects.requireNonNull(values.get(output.name())));
                }
                return builder.build();
            }
        }
    }

    /** The inputs and initialisers, by name. */
    private Map<String, Value> givenValues(
            Emitter emitter, List<List<Formula>> shapes, Pinning pinning, Map<Atom, Formula> aliases) {
        Map<String, Value> values = new HashMap<>();
        for (int position = 0; position < shapes.size(); position++) {
            Port port = ports.inputs.get(position);
            List<Formula> shape = new ArrayList<>();
            for (Formula extent : shapes.get(position)) {
                shape.add(Sizes.resolve(extent, aliases));
            }
            TensorType type = new TensorType(Objects.requireNonNull(port.type()), shape);
            Value input = emitter.input(port.name(), type);
            List<Long> pinned = pinning.values().get(position);
            values.put(port.name(), pinned == null ? input : emitter.constant(type, pinned));
        }
        for (TensorProto initializer : model.graph().initializers()) {
            values.put(initializer.name(), emitter.initializer(initializer));
        }
        return values;
    }

    private static void lower(Support.Resolved resolved, Emitter emitter, Map<String, Value> values)
            throws Underdetermined {
        Call call = new Call(emitter, resolved.node(), resolved.signature(), resolved.opset(), values);
        List<String> names = resolved.node().outputs();
        try {
            List<Value> results = resolved.operator().lower(call);
            for (int position = 0; position < names.size(); position++) {
                if (!names.get(position).isEmpty()) {
                    values.put(names.get(position), call.result(results.get(position)));
                }
            }
        } catch (ArithmeticException overflow) {
            throw call.fail("a size does not fit in 64 bits");
        }
    }

    @Override
    public void close() {
        file.close();
    }
}
