package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.lower.Value;
import dev.weft.onnx.operators.Flexible;
import dev.weft.onnx.operators.Fragment;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Turns a dense node with subgraphs into an ordinary one, which takes what they capture as further inputs. */
final class InlinedSubgraphs {
    private InlinedSubgraphs() {}

    /** @param firstCapture where among the node's inputs its captures start */
    private record Body(GraphProto graph, List<Resolved> nodes, int firstCapture) implements Flexible.Modifier {
        @Override
        public Value apply(Call call, Value argument) throws Underdetermined {
            Map<String, Value> scope = new HashMap<>();
            for (String name : graph.captures()) {
                scope.put(name, call.input(firstCapture + scope.size()));
            }
            for (TensorProto tensor : graph.initializers()) {
                scope.put(tensor.name(), call.emitter().initializer(tensor));
            }
            scope.put(graph.inputs().getFirst().name(), argument);
            for (Resolved node : nodes) {
                Lowering.lower(node, call.emitter(), scope);
            }
            call.emitter().at(call.node().origin());
            return Objects.requireNonNull(scope.get(graph.outputs().getFirst().name()));
        }
    }

    static Resolved bind(Resolved resolved, Flexible operator, Support support) {
        NodeProto node = resolved.node();
        List<String> inputs = new ArrayList<>(node.inputs());
        List<Attribute> others = new ArrayList<>();
        Map<String, Flexible.Modifier> bodies = new HashMap<>();
        for (Attribute attribute : node.attributes()) {
            if (attribute.graphs().isEmpty()) {
                others.add(attribute);
                continue;
            }
            GraphProto graph = attribute.graphs().getFirst();
            if (graph.inputs().size() != 1 || graph.outputs().size() != 1) {
                throw new WeftException(
                        node.origin().describe("its " + attribute.name() + " must have one input and one output"));
            }
            for (Resolved inner : support.nodes(graph)) {
                if (!inner.isDense() || inner.operator().isRandom()) {
                    support.lack(
                            operator.name() + " with " + inner.node().operator() + " in a subgraph", node.origin());
                }
            }
            bodies.put(attribute.name(), new Body(graph, support.nodes(graph), inputs.size()));
            inputs.addAll(graph.captures());
        }
        Fragment whole = new Fragment("1: Q K V captured?*", call -> operator.lower(call, bodies));
        return new Resolved(
                new NodeProto(node.origin(), node.domain(), inputs, node.outputs(), others),
                whole,
                Objects.requireNonNull(Signature.parse(whole.signatures(), 1)),
                resolved.opset());
    }
}
