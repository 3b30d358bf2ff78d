package dev.weft.fuse;

import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs a group that writes only results of the graph as soon as its operands exist. That takes no memory, finds them in
 * the cache and ends their lives: a weight's update follows its gradient.
 */
final class RunOrder {
    private RunOrder() {}

    /** @param groups in an order in which they can run */
    static List<Group> of(Graph graph, Collection<Group> groups) {
        Set<Node> results = new HashSet<>();
        graph.outputs().forEach(output -> results.add(output.node().base()));
        // Each holds a group that keeps its place, and then those that have moved up to it.
        List<List<Group>> places = new ArrayList<>();
        Map<Node, Integer> placeOf = new HashMap<>();
        for (Group group : groups) {
            List<Node> written = new ArrayList<>();
            int place = -1;
            for (int slot = 0; slot < group.nodes().size(); slot++) {
                Node node = group.nodes().get(slot);
                if (group.routine().slots().get(slot).role() == Routine.Role.OUTPUT) {
                    written.add(node);
                }
                place = Math.max(place, placeOf.getOrDefault(node.base(), -1));
            }
            if (place < 0 || !results.containsAll(written)) {
                place = places.size();
                places.add(new ArrayList<>());
            }
            places.get(place).add(group);
            for (Node node : written) {
                placeOf.put(node, place);
            }
        }
        List<Group> order = new ArrayList<>();
        places.forEach(order::addAll);
        return order;
    }
}
