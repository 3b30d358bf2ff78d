package dev.weft.training;

import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Primitive;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToIntFunction;

/**
 * A computation of fixed sizes whose nodes lie in numbered segments, and which can be cut between any two of them into
 * graphs that run one after another. Those pass tensors on by name: an input takes the latest output of its name.
 */
public final class Segments {
    /** The graph of the segments from {@code start} up to {@code end}. */
    public record Piece(Graph graph, int start, int end) {}

    private record Output(String name, Node node, int segment) {}

    /** Of an input, and of what any piece that reads it makes for itself: a view, or what follows from constants. */
    private static final int NONE = -1;

    private final Map<Node, Integer> segments = new HashMap<>();
    private final Set<Node> constant = new HashSet<>();
    private final Map<Node, String> names = new HashMap<>();
    private final List<Output> outputs = new ArrayList<>();

    /**
     * Places the root and all that it needs, as far as they have no place yet. A node goes to the segment that is wished
     * for it, or to the latest of its operands' if that is later.
     */
    public void place(Node root, ToIntFunction<Node> wish) {
        Deque<Node> pending = new ArrayDeque<>(List.of(root));
        while (!pending.isEmpty()) {
            Node node = pending.peek();
            int waiting = pending.size();
            for (Node operand : node.operands().reversed()) {
                if (!segments.containsKey(operand)) {
                    pending.push(operand);
                }
            }
            if (pending.size() == waiting && !segments.containsKey(pending.pop())) {
                segments.put(node, segmentFor(node, wish));
            }
        }
    }

    private int segmentFor(Node node, ToIntFunction<Node> wish) {
        if (node.op() instanceof Op.Input input) {
            names.put(node, input.name());
            return NONE;
        }
        if (!(node.op() instanceof Primitive.Random) && constant.containsAll(node.operands())) {
            constant.add(node);
            return NONE;
        }
        if (node.op() instanceof Op.Reshape) {
            return NONE;
        }
        int segment = Math.max(0, wish.applyAsInt(node));
        for (Node operand : node.operands()) {
            segment = Math.max(segment, segmentOf(operand));
        }
        return segment;
    }

    private int segmentOf(Node node) {
        return Objects.requireNonNull(segments.get(node.base()));
    }

    public boolean isPlaced(Node node) {
        return segments.containsKey(node);
    }

    /** Makes the node an output with memory of its own, of this segment or the first after it that can give it. */
    public void output(String name, Node node, int segment) {
        place(node, _ -> segment);
        outputs.add(new Output(name, node, Math.max(segment, segmentOf(node))));
    }

    /** Keeps the node's elements to the end of this segment, under the returned name and maybe another shape. */
    public String keep(Node node, int segment) {
        output(nameOf(node.base()), node.base(), segment);
        return nameOf(node.base());
    }

    private String nameOf(Node node) {
        return names.computeIfAbsent(node, _ -> "%" + names.size());
    }

    /** For each output, the last segment in which it is asked for. */
    public Map<String, Integer> lastKept() {
        Map<String, Integer> last = new HashMap<>();
        outputs.forEach(output -> last.merge(output.name, output.segment, Math::max));
        return last;
    }

    /**
     * The pieces that have something to do, in order.
     *
     * @param source what made the nodes, whose order each piece keeps
     * @param cuts the segments that start a piece
     * @param count the number of segments
     */
    public List<Piece> cut(String name, GraphBuilder source, BitSet cuts, int count) {
        Map<Integer, Map<String, Node>> wanted = new TreeMap<>();
        for (Output output : outputs) {
            boolean kept = output.name.equals(names.get(output.node));
            if (!kept || !(output.node.op() instanceof Op.Input)) {
                int segment = kept && !constant.contains(output.node) ? segmentOf(output.node) : output.segment;
                wanted.computeIfAbsent(start(cuts, segment), _ -> new LinkedHashMap<>())
                        .put(output.name, output.node);
            }
        }
        Map<Node, Integer> order = new HashMap<>();
        source.nodes().forEach(node -> order.put(node, order.size()));
        // From the last piece to the first, since what one reads is wanted of those before it.
        List<Piece> pieces = new ArrayList<>();
        for (int end = count; end > 0; end = start(cuts, end - 1)) {
            int start = start(cuts, end - 1);
            Map<String, Node> results = wanted.get(start);
            if (results == null) {
                continue;
            }
            GraphBuilder builder = new GraphBuilder(name);
            Map<Node, Node> copies = new HashMap<>();
            for (Node node : needed(results, start, order)) {
                if (node.op() instanceof Op.Input || !isMadeBefore(node, start)) {
                    copies.put(
                            node,
                            builder.copy(
                                    node,
                                    node.operands().stream().map(copies::get).toList()));
                } else {
                    builder.at(node.origins());
                    copies.put(node, builder.input(nameOf(node), node.type()));
                    wanted.computeIfAbsent(start(cuts, segmentOf(node)), _ -> new LinkedHashMap<>())
                            .put(nameOf(node), node);
                }
            }
            results.forEach((result, node) -> builder.output(result, Objects.requireNonNull(copies.get(node))));
            pieces.add(new Piece(builder.build(), start, end));
        }
        return List.copyOf(pieces.reversed());
    }

    private static int start(BitSet cuts, int segment) {
        return Math.max(0, cuts.previousSetBit(segment));
    }

    private boolean isMadeBefore(Node node, int start) {
        int segment = Objects.requireNonNull(segments.get(node));
        return segment != NONE && segment < start;
    }

    private List<Node> needed(Map<String, Node> results, int start, Map<Node, Integer> order) {
        Map<Integer, Node> found = new TreeMap<>();
        Deque<Node> pending = new ArrayDeque<>(results.values());
        while (!pending.isEmpty()) {
            Node node = pending.pop();
            if (found.put(Objects.requireNonNull(order.get(node)), node) == null && !isMadeBefore(node, start)) {
                pending.addAll(node.operands());
            }
        }
        return List.copyOf(found.values());
    }
}
