package dev.weft.onnx.file;

import dev.weft.WeftException;
import dev.weft.proto.TensorProto;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks that a graph defines each name once, puts each node after those it reads from, and finds the captures. */
final class NodeOrder {
    private static final int GIVEN = -1;

    private NodeOrder() {}

    /** @param declared the inputs, with those that are initialisers too */
    static GraphProto graph(
            List<ValueInfo> declared, List<ValueInfo> outputs, List<TensorProto> initializers, List<NodeProto> nodes) {
        List<String> given = new ArrayList<>();
        for (TensorProto initializer : initializers) {
            given.add(initializer.name());
        }
        Set<String> constants = new HashSet<>(given);
        List<ValueInfo> inputs = new ArrayList<>();
        List<ValueInfo> defaults = new ArrayList<>();
        for (ValueInfo input : declared) {
            if (constants.contains(input.name())) {
                defaults.add(input);
            } else {
                inputs.add(input);
                given.add(input.name());
            }
        }
        Map<String, Integer> producers = producers(nodes, given);
        Set<String> captures = new LinkedHashSet<>();
        List<NodeProto> sorted = sort(nodes, producers, captures);
        for (ValueInfo output : outputs) {
            if (!producers.containsKey(output.name())) {
                captures.add(output.name());
            }
        }
        return new GraphProto(
                List.copyOf(inputs),
                List.copyOf(defaults),
                List.copyOf(outputs),
                List.copyOf(initializers),
                List.copyOf(sorted),
                List.copyOf(captures));
    }

    /** Refuses a graph that reads a name which it does not define, naming the reader. */
    static void requireClosed(GraphProto graph) {
        if (!graph.captures().isEmpty()) {
            throw undefined(graph, graph.captures().getFirst(), null);
        }
    }

    private static WeftException undefined(GraphProto graph, String name, @Nullable NodeProto owner) {
        for (NodeProto node : graph.nodes()) {
            if (!name.isEmpty() && node.inputs().contains(name)) {
                return fault(node, "nothing defines its input \"" + name + "\"");
            }
            for (GraphProto body : node.subgraphs()) {
                if (body.captures().contains(name)) {
                    return undefined(body, name, node);
                }
            }
        }
        String problem = "nothing defines the output \"" + name + "\"";
        return owner == null ? new WeftException(problem) : fault(owner, problem + " of its subgraph");
    }

    /** Nodes that are in order already keep their order. */
    private static List<NodeProto> sort(List<NodeProto> nodes, Map<String, Integer> producers, Set<String> captures) {
        List<NodeProto> sorted = new ArrayList<>(nodes.size());
        List<List<String>> reads = new ArrayList<>(nodes.size());
        for (NodeProto node : nodes) {
            reads.add(node.reads());
        }
        // Depth first without recursion. A node that has been entered and is not done lies on the current path.
        int[] visited = new int[nodes.size()];
        boolean[] done = new boolean[nodes.size()];
        ArrayDeque<Integer> path = new ArrayDeque<>();
        for (int root = 0; root < nodes.size(); root++) {
            if (!done[root]) {
                path.push(root);
            }
            while (!path.isEmpty()) {
                int current = path.getFirst();
                NodeProto node = nodes.get(current);
                if (visited[current] == reads.get(current).size()) {
                    done[path.pop()] = true;
                    sorted.add(node);
                    continue;
                }
                boolean isInput = visited[current] < node.inputs().size();
                String name = reads.get(current).get(visited[current]++);
                Integer producer = producers.get(name);
                if (producer == null && !(isInput && name.isEmpty())) {
                    captures.add(name);
                }
                if (producer != null && producer != GIVEN && !done[producer]) {
                    if (visited[producer] > 0) {
                        throw fault(node, "the graph has a cycle through its input \"" + name + "\"");
                    }
                    path.push(producer);
                }
            }
        }
        return sorted;
    }

    private static Map<String, Integer> producers(List<NodeProto> nodes, List<String> given) {
        Map<String, Integer> producers = new HashMap<>();
        for (String name : given) {
            if (name.isEmpty()) {
                throw new WeftException("an input or initialiser has no name");
            }
            if (producers.put(name, GIVEN) != null) {
                throw new WeftException("the input or initialiser \"" + name + "\" is defined twice");
            }
        }
        for (int position = 0; position < nodes.size(); position++) {
            for (String name : nodes.get(position).outputs()) {
                Integer earlier = name.isEmpty() ? null : producers.put(name, position);
                if (earlier != null) {
                    Object other = earlier == GIVEN
                            ? "an input or initialiser"
                            : nodes.get(earlier).origin();
                    throw fault(nodes.get(position), "\"" + name + "\" is already defined by " + other);
                }
            }
        }
        return producers;
    }

    private static WeftException fault(NodeProto node, String problem) {
        return new WeftException(node.origin().describe(problem));
    }
}
