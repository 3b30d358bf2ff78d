package dev.weft.onnx.file;

import dev.weft.WeftException;
import dev.weft.graph.Origin;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Replaces each call of a model's function by a copy of its nodes, and gives every node inside a function or subgraph
 * an origin that says where it lies. A value {@code v} inside the call {@code c} is named {@code c/v}, with a number
 * added if that name is taken.
 */
final class FunctionExpansion {
    /** The Identity nodes that are added here take values of every kind, whatever the model's opset. */
    private static final int IDENTITY_OPSET = 16;

    /** A call's attribute. Its graphs read the names, and refer to the attributes, of the place that wrote it. */
    private record Argument(Attribute attribute, Scope scope) {}

    /** What the names and references in one graph or function body mean. */
    private static final class Scope {
        final Map<String, String> names = new HashMap<>();
        final @Nullable Scope outer;
        final Map<String, Argument> arguments;
        final Map<String, Long> opsets;

        /** Null outside functions, where names stay as they are. */
        final @Nullable String prefix;

        Scope(
                @Nullable Scope outer,
                Map<String, Argument> arguments,
                Map<String, Long> opsets,
                @Nullable String prefix) {
            this.outer = outer;
            this.arguments = arguments;
            this.opsets = opsets;
            this.prefix = prefix;
        }
    }

    private final Functions functions;
    private final Allowance allowance;
    private final Set<String> taken = new HashSet<>();
    private int calls;
    private int subgraphs;

    private FunctionExpansion(Functions functions, Allowance allowance) {
        this.functions = functions;
        this.allowance = allowance;
    }

    static GraphProto expand(GraphProto graph, Functions functions, Allowance allowance) {
        functions.checkExpansion(graph);
        FunctionExpansion expansion = new FunctionExpansion(functions, allowance);
        expansion.reserveNames(graph);
        return expansion.graph(graph, new Scope(null, Map.of(), Map.of(), null), null);
    }

    private void reserveNames(GraphProto graph) {
        taken.addAll(definedNames(graph));
        for (NodeProto node : graph.nodes()) {
            for (GraphProto body : node.subgraphs()) {
                reserveNames(body);
            }
        }
    }

    private static List<String> definedNames(GraphProto graph) {
        List<String> names = new ArrayList<>();
        for (ValueInfo input : graph.inputs()) {
            names.add(input.name());
        }
        for (TensorProto initializer : graph.initializers()) {
            names.add(initializer.name());
        }
        for (NodeProto node : graph.nodes()) {
            names.addAll(node.outputs());
        }
        return names;
    }

    private GraphProto graph(GraphProto graph, Scope outer, Origin.@Nullable OnnxNode within) {
        Wire.checkNesting(subgraphs++, "subgraphs");
        Scope scope = outer;
        List<TensorProto> initializers = graph.initializers();
        List<ValueInfo> inputs = new ArrayList<>(graph.inputs());
        List<NodeProto> nodes = new ArrayList<>();
        if (outer.prefix == null) {
            inputs.addAll(graph.defaults());
            // A graph that is passed to a function is copied for each use.
            allowance.spend(calls == 0 ? 0 : 64L * initializers.size());
        } else {
            scope = new Scope(outer, outer.arguments, outer.opsets, outer.prefix);
            define(scope, definedNames(graph));
            // A tensor carries its own name, so only a node can give it another.
            for (TensorProto tensor : initializers) {
                allowance.countNode();
                Origin.OnnxNode origin = new Origin.OnnxNode(tensor.name(), "Constant", nodes.size(), within);
                nodes.add(NodeProto.constant(origin, rename(scope, tensor.name()), Attribute.of("value", tensor)));
            }
            initializers = List.of();
        }
        for (NodeProto node : graph.nodes()) {
            add(node, scope, within, nodes);
        }
        subgraphs--;
        return NodeOrder.graph(declarations(scope, inputs), declarations(scope, graph.outputs()), initializers, nodes);
    }

    private void add(NodeProto node, Scope scope, Origin.@Nullable OnnxNode within, List<NodeProto> nodes) {
        if (calls > 0) {
            allowance.countNode();
            allowance.spend(64L * node.attributes().size());
        }
        Origin.OnnxNode own = node.origin();
        Origin.OnnxNode origin = new Origin.OnnxNode(own.name(), own.operator(), own.index(), within);
        List<String> inputs = rename(scope, node.inputs());
        List<String> outputs = rename(scope, node.outputs());
        FunctionProto function = functions.calledBy(node);
        Map<String, Argument> arguments = new HashMap<>();
        List<Attribute> attributes = new ArrayList<>();
        for (Attribute attribute : node.attributes()) {
            Argument argument = attribute.reference().isEmpty()
                    ? new Argument(attribute, scope)
                    : scope.arguments.get(attribute.reference());
            if (argument != null && function != null) {
                arguments.put(attribute.name(), argument);
            } else if (argument != null) {
                List<GraphProto> bodies = new ArrayList<>();
                for (GraphProto body : argument.attribute.graphs()) {
                    bodies.add(graph(body, argument.scope, origin));
                }
                attributes.add(argument.attribute.with(attribute.name(), List.copyOf(bodies)));
            } else if (scope.prefix == null) {
                throw new WeftException(origin.describe(
                        "its attribute " + attribute.name() + " refers to a function's, but it is in no function"));
            }
        }
        long opset = node.opset() != 0 ? node.opset() : scope.opsets.getOrDefault(node.domain(), 0L);
        NodeProto copy = new NodeProto(origin, node.domain(), inputs, outputs, List.copyOf(attributes), "", opset);
        if (function == null) {
            nodes.add(copy);
        } else {
            call(copy, function, arguments, nodes);
        }
    }

    private void call(NodeProto call, FunctionProto function, Map<String, Argument> arguments, List<NodeProto> nodes) {
        Functions.checkDepth(call, ++calls);
        Origin.OnnxNode origin = call.origin();
        if (call.inputs().size() > function.inputs().size()
                || call.outputs().size() > function.outputs().size()) {
            throw new WeftException(origin.describe("it has " + call.inputs().size() + " inputs and "
                    + call.outputs().size() + " outputs, but the function " + function.key() + " has "
                    + function.inputs().size() + " and " + function.outputs().size()));
        }
        allowance.spend(8L * (function.inputs().size() + function.defaults().size()));
        String prefix = (origin.name().isEmpty() ? origin.operator() : origin.name()) + "/";
        Scope scope = new Scope(null, arguments, function.opsets(), prefix);
        for (Attribute attribute : function.defaults()) {
            arguments.putIfAbsent(attribute.name(), new Argument(attribute, scope));
        }
        for (int position = 0; position < function.inputs().size(); position++) {
            String given = position < call.inputs().size() ? call.inputs().get(position) : "";
            scope.names.put(function.inputs().get(position), given);
        }
        for (int position = 0; position < call.outputs().size(); position++) {
            String wanted = call.outputs().get(position);
            String earlier = wanted.isEmpty()
                    ? null
                    : scope.names.putIfAbsent(function.outputs().get(position), wanted);
            // The function returns an input, or one value twice.
            if (earlier != null) {
                allowance.countNode();
                Origin.OnnxNode copy = new Origin.OnnxNode("", "Identity", position, origin);
                nodes.add(new NodeProto(copy, "", List.of(earlier), List.of(wanted), List.of(), "", IDENTITY_OPSET));
            }
        }
        for (NodeProto node : function.nodes()) {
            define(scope, node.outputs());
        }
        for (NodeProto node : function.nodes()) {
            add(node, scope, origin, nodes);
        }
        calls--;
    }

    private void define(Scope scope, List<String> names) {
        for (String name : names) {
            if (!name.isEmpty() && !scope.names.containsKey(name)) {
                scope.names.put(name, fresh(scope.prefix + name));
            }
        }
    }

    private String fresh(String wish) {
        String name = wish;
        for (int number = taken.size(); !taken.add(name); number++) {
            name = wish + "#" + number;
        }
        return allowance.spendOn(name);
    }

    /** A name that the function does not define gets one that nothing defines, to be refused as any other. */
    private String rename(Scope scope, String name) {
        if (scope.prefix == null || name.isEmpty()) {
            return name;
        }
        for (Scope around = scope; around != null; around = around.outer) {
            String renamed = around.names.get(name);
            if (renamed != null) {
                return renamed;
            }
        }
        return fresh(scope.prefix + name);
    }

    private List<String> rename(Scope scope, List<String> names) {
        allowance.spend(8L * names.size());
        List<String> renamed = new ArrayList<>(names.size());
        for (String name : names) {
            renamed.add(rename(scope, name));
        }
        return List.copyOf(renamed);
    }

    private List<ValueInfo> declarations(Scope scope, List<ValueInfo> declared) {
        allowance.spend(32L * declared.size());
        List<ValueInfo> renamed = new ArrayList<>();
        for (ValueInfo value : declared) {
            renamed.add(new ValueInfo(rename(scope, value.name()), value.type()));
        }
        return renamed;
    }
}
