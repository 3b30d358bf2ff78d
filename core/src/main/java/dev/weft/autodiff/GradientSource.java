package dev.weft.autodiff;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A model with further outputs: the gradients of the sum of its first output. */
public final class GradientSource implements GraphSource {
    private static final String PREFIX = "grad.";

    private final GraphSource source;
    private final List<Port> wanted = new ArrayList<>();
    private final List<Port> outputs;

    /**
     * @param weights the model's named constants
     * @param names of inputs and weights
     */
    public GradientSource(GraphSource source, List<Port> weights, List<String> names) {
        this.source = source;
        List<Port> all = new ArrayList<>(source.outputs());
        if (all.isEmpty()) {
            throw new WeftException("the model has no output to take a gradient of");
        }
        requireFloats(
                "the first output, " + all.getFirst().name() + ",",
                all.getFirst().type());
        for (String name : names) {
            Port port = Objects.requireNonNullElseGet(find(source.inputs(), name), () -> weight(weights, name));
            requireFloats(name, port.type());
            if (find(all, PREFIX + name) != null) {
                throw new WeftException("the model has an output " + PREFIX + name + " already");
            }
            wanted.add(port);
            all.add(new Port(PREFIX + name, port.type(), port.shape()));
        }
        this.outputs = List.copyOf(all);
    }

    private Port weight(List<Port> weights, String name) {
        Port port = find(weights, name);
        if (port == null) {
            throw new WeftException("no input or weight is named " + name + ", so it has no gradient; the inputs are "
                    + source.inputs().stream().map(Port::name).toList());
        }
        return port;
    }

    private static @Nullable Port find(List<Port> ports, String name) {
        return ports.stream()
                .filter(port -> port.name().equals(name))
                .findFirst()
                .orElse(null);
    }

    private static void requireFloats(String what, @Nullable DataType type) {
        if (type != null && !(type.isFloat() && type.isArithmetic())) {
            throw new WeftException(what + " is " + type + ", and gradients need float32 or float64");
        }
    }

    @Override
    public List<Port> inputs() {
        return source.inputs();
    }

    @Override
    public List<Port> outputs() {
        return outputs;
    }

    @Override
    public Map<String, Integer> operatorCounts() {
        return source.operatorCounts();
    }

    @Override
    public Graph build(Pinning pinning) throws Underdetermined {
        Graph graph = forward(pinning);
        GraphBuilder builder = new GraphBuilder(graph.name());
        graph.assumptions().forEach(builder::assume);
        Map<Node, Node> copies = new HashMap<>();
        Map<String, Node> named = new HashMap<>();
        for (Node node : graph.nodes()) {
            Node copy =
                    builder.copy(node, node.operands().stream().map(copies::get).toList());
            copies.put(node, copy);
            if (node.op() instanceof Op.Input input) {
                named.put(input.name(), copy);
            } else if (node.op() instanceof Op.Constant constant) {
                named.putIfAbsent(constant.name(), copy);
            }
        }
        for (Graph.Output output : graph.outputs()) {
            builder.output(output.name(), Objects.requireNonNull(copies.get(output.node())), output.declared());
        }
        Graph.Output first = graph.outputs().getFirst();
        requireFloats("the first output, " + first.name() + ",", first.declared());
        Node output = Objects.requireNonNull(copies.get(first.node()));
        // An output that is an input or a weight comes from no node.
        Origin origin = output.origins().isEmpty()
                ? new Origin.OnnxNode(first.name(), "Identity", 0)
                : output.origins().getFirst();
        builder.at(Origin.Gradient.of(origin));
        List<Node> wrt = new ArrayList<>();
        for (Port port : wanted) {
            Node node = named.get(port.name());
            // A weight that no output needs is not in the graph.
            wrt.add(node != null ? node : filled(builder, port.type(), port.shape(), 0));
        }
        List<Node> gradients = Gradients.of(builder, output, filled(builder, first.declared(), output.shape(), 1), wrt);
        for (int position = 0; position < wanted.size(); position++) {
            Port port = wanted.get(position);
            builder.output(PREFIX + port.name(), (named.containsKey(port.name()) ? gradients : wrt).get(position));
        }
        return builder.build();
    }

    private static Node filled(
            GraphBuilder builder, @Nullable DataType type, @Nullable List<Formula> shape, int value) {
        return builder.map(List.of(), Objects.requireNonNull(shape), Expr.number(Objects.requireNonNull(type), value));
    }

    private Graph forward(Pinning pinning) throws Underdetermined {
        for (int position : pinning.values().keySet()) {
            if (wanted.contains(inputs().get(position))) {
                throw new WeftException("input " + inputs().get(position).name()
                        + " has no gradient: its value is compiled into the model, as a size is");
            }
        }
        try {
            return source.build(pinning);
        } catch (Underdetermined need) {
            boolean exact = pinning.shapes().size() == inputs().size()
                    && pinning.shapes().values().stream().noneMatch(shape -> shape.contains(Pinning.FREE));
            if (exact && Arrays.stream(need.valuesWanted()).allMatch(pinning.values()::containsKey)) {
                throw new WeftException(
                        "the model has no gradient: it computes with strings, or a shape from its data");
            }
            throw need;
        }
    }

    @Override
    public void close() {
        source.close();
    }
}
