package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.onnx.Lowering;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Lowers a model once as the importer does, but with given nodes for its variables, and in a mode. */
final class ForwardLowering {
    /** In which BatchNormalization has the attribute training_mode. */
    private static final int SWITCHING_OPSET = 15;

    /** The origin of what belongs to no layer. */
    private static final Origin VARIABLES = new Origin.OnnxNode("", "initializer", 0);

    private final Structure structure;
    private final OnnxSource source;
    private final GraphBuilder builder;
    private final boolean training;
    private final Dropout dropout;
    private final Lowering lowering;
    private final Map<String, Node> statistics = new LinkedHashMap<>();

    /** The model lowered for the size of batch that its file fixes, if that is not the present one. */
    private final @Nullable ForwardLowering declared;

    ForwardLowering(
            Structure structure,
            GraphBuilder builder,
            boolean training,
            Dropout dropout,
            @Nullable ForwardLowering declared) {
        this.declared = declared;
        this.structure = structure;
        this.source = structure.source;
        this.builder = builder;
        this.training = training;
        this.dropout = dropout;
        this.lowering = source.lowerInto(builder);
        lowering.emitter.at(VARIABLES);
    }

    Forward lower(List<Node> inputs, Map<String, Node> variables) {
        synchronized (source.file()) {
            try {
                bind(inputs, variables);
                source.nodes(source.graph()).forEach(this::lower);
            } catch (WeftException e) {
                String advice = declared == null
                        ? ""
                        : "; the model was exported for batches of " + declared.batch() + ", and this one has "
                                + batch() + " examples: export it with a dynamic batch axis";
                throw new WeftException(source.file().name() + ": " + e.getMessage() + advice, e);
            }
            return new Forward(
                    node(source.outputs().getFirst().name()),
                    statistics,
                    structure.layers.outputs.stream().map(this::node).toList(),
                    structure.layers.positions);
        }
    }

    private void bind(List<Node> inputs, Map<String, Node> variables) {
        for (int position = 0; position < inputs.size(); position++) {
            Port port = source.inputs().get(position);
            define(port.name(), inputs.get(position), Objects.requireNonNull(port.type()));
        }
        for (TensorProto tensor : source.graph().initializers()) {
            Node variable = variables.get(tensor.name());
            if (variable != null) {
                define(tensor.name(), variable, tensor.info().type());
            } else {
                lowering.values.put(tensor.name(), lowering.emitter.initializer(tensor));
            }
        }
    }

    private void define(String name, Node node, DataType logical) {
        lowering.values.put(name, lowering.emitter.given(node, logical));
    }

    private Node node(String name) {
        return lowering.emitter.node(lowering.value(name));
    }

    private void lower(Resolved resolved) {
        NodeProto node = resolved.node();
        boolean switched = training && structure.layers.isAdded(node);
        boolean updates = TrainingSwitches.updatesStatistics(node, structure::isStatistic);
        try {
            if (!lowering.canLower(resolved)) {
                throw new WeftException(node.origin().describe("it cannot be trained on strings"));
            } else if (node.operator().equals("Dropout") && (switched || dropsAsWritten(resolved))) {
                drop(node);
            } else if (node.operator().equals("Reshape") && followsTheBatch(node)) {
                reshapeEachExample(node);
            } else {
                lowering.lower(resolved);
                if ((switched && node.operator().equals("BatchNormalization")) || (training && updates)) {
                    normalizeByBatch(resolved);
                } else if (updates) {
                    normalize(resolved, false, List.of(node.outputs().getFirst()));
                }
            }
        } catch (Underdetermined _) {
            throw new WeftException(
                    node.origin().describe("it cannot be trained, since a shape or a setting depends on the data"));
        }
    }

    /**
     * An export for one size of batch writes that size into its reshapes. Where the first axis is the batch, as its two
     * sizes show, and the reshape leaves it alone, each example is reshaped as in the file.
     */
    private boolean followsTheBatch(NodeProto node) {
        if (declared == null) {
            return false;
        }
        List<Formula> now = lowering.value(node.inputs().getFirst()).shape();
        List<Formula> before = declared.lowering.value(node.inputs().getFirst()).shape();
        List<Formula> after = declared.lowering.value(node.outputs().getFirst()).shape();
        return !before.isEmpty()
                && !after.isEmpty()
                && before.getFirst().equals(declared.batch())
                && after.getFirst().equals(declared.batch())
                && now.equals(withFirst(before, batch()));
    }

    private void reshapeEachExample(NodeProto node) {
        lowering.emitter.at(node.origin());
        String result = node.outputs().getFirst();
        Value x = lowering.value(node.inputs().getFirst());
        List<Formula> shape =
                Objects.requireNonNull(declared).lowering.value(result).shape();
        define(result, builder.reshape(lowering.emitter.node(x), withFirst(shape, batch())), x.logical());
    }

    private Formula batch() {
        return lowering.value(source.inputs().getFirst().name()).shape().getFirst();
    }

    static List<Formula> withFirst(List<Formula> shape, Formula extent) {
        List<Formula> changed = new ArrayList<>(shape);
        changed.set(0, extent);
        return changed;
    }

    private boolean dropsAsWritten(Resolved resolved) {
        List<String> inputs = resolved.node().inputs();
        if (resolved.opset() < 7) {
            return resolved.node().integer("is_test", 0) == 0;
        }
        return inputs.size() > 2
                && !inputs.get(2).isEmpty()
                && Expr.bool(true).equals(lowering.value(inputs.get(2)).splat());
    }

    private void drop(NodeProto node) {
        lowering.emitter.at(node.origin());
        Value x = lowering.value(node.inputs().getFirst());
        if (!training) {
            lowering.values.put(node.outputs().getFirst(), x);
            if (node.outputs().size() > 1) {
                define(node.outputs().get(1), builder.map(List.of(), x.shape(), Expr.bool(true)), DataType.BOOL);
            }
            return;
        }
        Node ratio = node.inputs().size() > 1 && !node.inputs().get(1).isEmpty()
                ? node(node.inputs().get(1))
                : builder.map(List.of(), List.of(), Expr.number(DataType.FLOAT32, node.number("ratio", 0.5f)));
        if (!x.element().isFloat()
                || !ratio.type().element().isFloat()
                || !ratio.type().elementCount().is(1)) {
            throw new WeftException(node.origin().describe("it takes floats, and one float as its ratio"));
        }
        ratio = builder.reshape(ratio, List.of());
        Node mask = dropout.mask(structure.layers.of(node), x.shape(), ratio);
        define(node.outputs().getFirst(), dropout.apply(lowering.emitter.node(x), mask, ratio), x.logical());
        if (node.outputs().size() > 1) {
            define(node.outputs().get(1), mask, DataType.BOOL);
        }
    }

    /** Lowers the node again, in a mode and with these results. */
    private void normalize(Resolved resolved, boolean byBatch, List<String> outputs) throws Underdetermined {
        NodeProto node = resolved.node();
        List<Attribute> attributes = new ArrayList<>(node.attributes());
        attributes.addFirst(Attribute.of("training_mode", "int", List.of(byBatch ? 1L : 0L), List.of(), ""));
        lowering.lower(new Resolved(
                new NodeProto(node.origin(), node.domain(), node.inputs(), outputs, attributes),
                resolved.operator(),
                Objects.requireNonNull(Signature.parse(resolved.operator().signatures(), SWITCHING_OPSET)),
                SWITCHING_OPSET));
    }

    /** The running variance is of the population, as in PyTorch, where ONNX's operator would keep the batch's own. */
    private void normalizeByBatch(Resolved resolved) throws Underdetermined {
        NodeProto node = resolved.node();
        String result = node.outputs().getFirst();
        List<String> outputs = List.of(result, result + ".mean", "", "", result + ".variance");
        normalize(resolved, true, outputs);
        Node running = node(node.inputs().get(4));
        double count = (double) node(result).type().elementCount().constant()
                / running.type().elementCount().constant();
        double momentum = node.number("momentum", 0.9f);
        DataType type = running.type().element();
        List<Formula> channel = Formula.indices(1);
        Expr moved = Expr.read(type, 0, channel)
                .times(Expr.number(type, momentum))
                .plus(Expr.read(type, 1, channel)
                        .times(Expr.number(type, (1 - momentum) * count / Math.max(count - 1, 1))));
        statistics.put(node.inputs().get(3), node(outputs.get(1)));
        statistics.put(
                node.inputs().get(4), builder.map(List.of(running, node(outputs.get(4))), running.shape(), moved));
    }
}
