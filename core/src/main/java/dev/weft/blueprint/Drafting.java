package dev.weft.blueprint;

import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.schedule.ScheduleHints;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;

/** Makes the blueprint of a fused graph, numbering its constants and naming its launches. */
public final class Drafting {
    private final Map<Routine, Routine> routines = new HashMap<>();
    private final List<Blueprint.Constant> constants = new ArrayList<>();
    private final List<Blueprint.Step> launches = new ArrayList<>();

    /** Keyed by the data of a stored constant, or by the node of a computed one. */
    private final Map<Object, Integer> positions = new HashMap<>();

    private final Map<String, Group> launched = new LinkedHashMap<>();
    private final Map<Node, Integer> results = new LinkedHashMap<>();

    public Drafting(Graph graph, List<Group> groups) {
        for (Group group : groups) {
            if (group.constant()) {
                Blueprint.Computed computed = new Blueprint.Computed(step("", group));
                positions.put(group.nodes().get(computed.outputSlot()), constants.size());
                constants.add(computed);
            } else {
                launches.add(step(group.routine().kind() + "_" + launches.size(), group));
                launched.put(launches.getLast().name(), group);
            }
        }
        for (Graph.Output output : graph.outputs()) {
            Node node = output.node().base();
            if (node.op() instanceof Op.Constant || positions.containsKey(node)) {
                results.put(node, position(node));
            }
        }
    }

    /** The groups that run on each call, in order and by name. */
    public Map<String, Group> launched() {
        return launched;
    }

    /** For each output that is a constant, its position among the constants. */
    public Map<Node, Integer> results() {
        return results;
    }

    public Blueprint finish(Boundary boundary, ScheduleHints hints, List<Formula> heap) {
        return new Blueprint(boundary, hints, List.copyOf(heap), constants, launches, List.copyOf(results.values()));
    }

    private Blueprint.Step step(String name, Group group) {
        Routine earlier = routines.putIfAbsent(group.routine(), group.routine());
        SortedMap<Integer, Integer> bound = new TreeMap<>();
        for (int slot = 0; slot < group.nodes().size(); slot++) {
            if (group.routine().isConstant(slot)) {
                bound.put(slot, position(group.nodes().get(slot).base()));
            }
        }
        return new Blueprint.Step(name, earlier == null ? group.routine() : earlier, group.origins(), bound);
    }

    private int position(Node node) {
        if (!(node.op() instanceof Op.Constant constant)) {
            return Objects.requireNonNull(positions.get(node));
        }
        Integer earlier = positions.putIfAbsent(constant.data(), constants.size());
        if (earlier != null) {
            return earlier;
        }
        constants.add(new Blueprint.Stored(node.type().byteSize().constant(), constant.data()));
        return constants.size() - 1;
    }
}
