package dev.weft.onnx.file;

import dev.weft.WeftException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Checks that every name is defined exactly once, and puts each node after those it reads from. */
final class NodeOrder {
    private static final int GIVEN = -1;

    private NodeOrder() {}

    /**
     * Nodes that are in order already keep their order.
     *
     * @param given the names of the inputs and initialisers
     */
    static List<NodeProto> sort(List<NodeProto> nodes, List<String> given, List<ValueInfo> outputs) {
        Map<String, Integer> producers = producers(nodes, given);
        for (ValueInfo output : outputs) {
            if (!producers.containsKey(output.name())) {
                throw new WeftException("nothing defines the output \"" + output.name() + "\"");
            }
        }
        List<NodeProto> sorted = new ArrayList<>(nodes.size());
        // Depth first without recursion. A node that has been entered and is not done lies on the current path.
        int[] inputsVisited = new int[nodes.size()];
        boolean[] done = new boolean[nodes.size()];
        ArrayDeque<Integer> path = new ArrayDeque<>();
        for (int root = 0; root < nodes.size(); root++) {
            if (!done[root]) {
                path.push(root);
            }
            while (!path.isEmpty()) {
                int current = path.getFirst();
                NodeProto node = nodes.get(current);
                if (inputsVisited[current] == node.inputs().size()) {
                    done[path.pop()] = true;
                    sorted.add(node);
                    continue;
                }
                String input = node.inputs().get(inputsVisited[current]++);
                Integer producer = producers.get(input);
                if (producer == null && !input.isEmpty()) {
                    throw fault(node, "nothing defines its input \"" + input + "\"");
                }
                if (producer != null && producer != GIVEN && !done[producer]) {
                    if (inputsVisited[producer] > 0) {
                        throw fault(node, "the graph has a cycle through its input \"" + input + "\"");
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
