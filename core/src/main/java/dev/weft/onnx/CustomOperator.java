package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.graph.Assumption;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.onnx.operators.OnnxOperator;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * A node type that the user defines by a def. A parameter takes the node's attribute of its name if there is one, and
 * otherwise the next input. The def's comprehensions join the model's graph as those of any other operator do.
 */
record CustomOperator(String domain, String name, Definition definition, String signatures) implements OnnxOperator {
    private static final Set<String> NUMERIC_KINDS = Set.of("int", "ints", "float", "floats", "tensor");

    /** The def with the operator's name, or else the only one. */
    static Definition parse(ImportOptions.Operator operator) {
        List<Definition> definitions = Definition.parseAll(operator.name(), operator.source());
        for (Definition definition : definitions) {
            if (definitions.size() == 1 || definition.name().equals(operator.type())) {
                return definition;
            }
        }
        throw new WeftException(
                "the source of operator " + operator.name() + " must hold one def, or one named " + operator.type());
    }

    /** Which parameters are attributes may differ from node to node. */
    static CustomOperator of(NodeProto node, Definition definition) {
        StringBuilder signature =
                new StringBuilder("1: ->").append(definition.outputs().size());
        for (Port parameter : definition.inputs()) {
            Attribute attribute = node.attribute(parameter.name());
            signature.append(' ').append(parameter.name());
            if (attribute != null) {
                signature.append('=').append(NUMERIC_KINDS.contains(attribute.kind()) ? attribute.kind() : "numbers");
            }
        }
        return new CustomOperator(node.domain(), node.origin().operator(), definition, signature.toString());
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        List<Value> arguments = new ArrayList<>();
        List<TensorType> types = new ArrayList<>();
        for (Port parameter : definition.inputs()) {
            arguments.add(argument(call, parameter));
            types.add(arguments.getLast().type());
        }
        List<Long> pinned = new ArrayList<>();
        for (int position : definition.pinnedInputs()) {
            if (!(call.elements(arguments.get(position)).getFirst() instanceof Expr.Literal literal)) {
                throw new Underdetermined();
            }
            pinned.add(literal.bits());
        }
        Graph graph;
        try {
            graph = Specialization.graph(definition, types, pinned);
        } catch (WeftException misfit) {
            throw new WeftException(call.node().origin().describe(String.valueOf(misfit.getMessage())), misfit);
        }
        return inline(call, graph, arguments);
    }

    private static Value argument(Call call, Port parameter) {
        DataType type = Objects.requireNonNull(parameter.type());
        String name = parameter.name();
        Value value = Objects.requireNonNull(parameter.shape()).isEmpty() ? call.scalar(name) : call.get(name);
        if (call.node().attribute(name) == null) {
            return call.require(value, value.logical() != DataType.STRING);
        }
        if (value.element().isFloat() && !type.isFloat()) {
            throw call.fail("its attribute " + name + " is a float, but the def takes " + type);
        }
        return call.cast(value, type);
    }

    private static List<Value> inline(Call call, Graph graph, List<Value> arguments) {
        for (Assumption assumption : graph.assumptions()) {
            call.equate(assumption.left(), assumption.right(), "match the sizes of the def");
        }
        Map<Node, Value> values = new HashMap<>();
        for (int position = 0; position < arguments.size(); position++) {
            values.put(graph.inputs().get(position), arguments.get(position));
        }
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Comprehension op) {
                Step step = call.step(node.shape());
                Expr body = Expressions.rewrite(op.body(), part -> switch (part) {
                    case Expr.Read read ->
                        read(
                                step,
                                Objects.requireNonNull(
                                        values.get(node.operands().get(read.operand()))),
                                read);
                    case Expr.Checked checked -> blamingNode(call, checked);
                    default -> part;
                });
                Reducer reducer = op.reducer();
                values.put(node, reducer == null ? step.map(body) : step.reduce(reducer, op.reduced(), body));
            }
        }
        List<Value> results = new ArrayList<>();
        for (Graph.Output output : graph.outputs()) {
            results.add(Objects.requireNonNull(values.get(output.node())));
        }
        return results;
    }

    /** An attribute becomes a literal. */
    private static Expr read(Step step, Value value, Expr.Read read) {
        return read.subscripts().isEmpty() ? step.read(value, List.of()) : step.gather(value, read.subscripts());
    }

    private static Expr blamingNode(Call call, Expr.Checked checked) {
        Expr.Site site = new Expr.Site(
                call.node().origin(), checked.site().tensor(), checked.site().axis());
        return new Expr.Checked(checked.subscript(), checked.extent(), checked.fromEnd(), site);
    }
}
