package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/**
 * Forms the groups of a graph, in three sweeps: each reduction takes in the map that finishes it, then stages that share
 * their rows form chains, and then lone stages join along lines of images or as pieces of a concatenation. Until a group is complete, its stages number tensors by their place in the graph.
 */
public final class Fusion {
    private final List<Node> nodes;
    private final boolean enabled;
    private final boolean chained;
    private final Map<Node, Integer> numbers = new HashMap<>();
    private final int[] readerCounts;
    private final BitSet constant = new BitSet();
    private final Map<Integer, List<Origin>> origins = new HashMap<>();

    /** Tensors that something outside their own chain needs. */
    private final BitSet escaping = new BitSet();

    /** Tensors that a primitive reads, each of which ends its chain. */
    private final BitSet barred = new BitSet();

    private Fusion(Graph graph, boolean enabled, boolean chained) {
        this.nodes = graph.nodes();
        this.enabled = enabled;
        this.chained = chained;
        this.readerCounts = new int[nodes.size()];
        for (Node node : nodes) {
            constant.set(numbers.size(), isConstant(node));
            numbers.put(node, numbers.size());
            for (Node operand : node.operands()) {
                readerCounts[number(operand)]++;
                if (node.op() instanceof Primitive) {
                    barred.set(number(operand.base()));
                }
            }
        }
        escaping.or(barred);
        for (Graph.Output output : graph.outputs()) {
            readerCounts[number(output.node())]++;
            escaping.set(number(output.node().base()));
        }
    }

    /**
     * The groups in an order in which they can run.
     *
     * @param enabled false gives each comprehension a group of its own
     */
    public static List<Group> fuse(Graph graph, boolean enabled) {
        return fuse(graph, enabled, enabled);
    }

    /** Unless chained, each stage has a group of its own, with its epilogue. */
    public static List<Group> fuse(Graph graph, boolean enabled, boolean chained) {
        Fusion fusion = new Fusion(graph, enabled, chained);
        // Each runs at the place of its last node.
        Map<Integer, Group> groups = new TreeMap<>();
        List<Stage> lone = new ArrayList<>();
        for (RowChain chain : fusion.chains(fusion.stages())) {
            if (chain.stages().size() == 1) {
                lone.add(chain.stages().getFirst());
            } else {
                groups.put(chain.stages().getLast().target(), fusion.complete(chain.stages(), chain.rowAxes()));
            }
        }
        for (List<Stage> chain : fusion.loneChains(lone)) {
            groups.put(chain.getLast().target(), fusion.complete(chain, Collections.nCopies(chain.size(), List.of())));
        }
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Primitive primitive) {
                groups.put(fusion.number(node), fusion.alone(node, primitive));
            }
        }
        return RunOrder.of(graph, groups.values());
    }

    private int number(Node node) {
        return Objects.requireNonNull(numbers.get(node));
    }

    private boolean isConstant(Node node) {
        if (node.op() instanceof Op.Input || node.op() instanceof Primitive.Random) {
            return false;
        }
        if (node.op() instanceof Op.Comprehension && node.operands().isEmpty() && node.isBackward()) {
            // The zeros that a table's gradient starts from would otherwise be kept for ever.
            return false;
        }
        for (Node operand : node.operands()) {
            if (!constant.get(number(operand))) {
                return false;
            }
        }
        return Formula.allConstant(node.domain())
                && (!(node.op() instanceof Op.Comprehension op)
                        || Expressions.symbols(op.body()).isEmpty());
    }

    private List<Stage> stages() {
        Map<Integer, Stage> stages = new LinkedHashMap<>();
        for (Node node : nodes) {
            if (!(node.op() instanceof Op.Comprehension op)) {
                continue;
            }
            Stage stage = Epilogues.stageOf(
                    node, op, number(node), at -> number(node.operands().get(at)));
            List<Origin> merged = new ArrayList<>(node.origins());
            for (Node operand : node.operands()) {
                int source = number(operand);
                Stage producer = stages.get(source);
                boolean free =
                        enabled && readerCounts[source] == 1 && constant.get(source) == constant.get(number(node));
                Stage joined = producer != null && free ? Epilogues.join(producer, stage) : null;
                if (joined != null) {
                    stages.remove(source);
                    merged.addAll(0, operand.origins());
                    stage = joined;
                }
            }
            stages.put(stage.target(), stage);
            origins.put(stage.target(), merged);
        }
        for (Stage stage : enabled ? List.copyOf(stages.values()) : List.<Stage>of()) {
            divideLate(stage, stages);
        }
        return new ArrayList<>(stages.values());
    }

    private void divideLate(Stage sum, Map<Integer, Stage> stages) {
        if (sum.reduction() == null || sum.reads().isEmpty()) {
            return;
        }
        int source = sum.reads().getFirst().operand();
        Stage weights = stages.get(source);
        Stage late = weights != null && readerCounts[source] == 1 ? LateDivision.of(weights, sum, stages::get) : null;
        if (late != null && constant.get(source) == constant.get(sum.target())) {
            stages.remove(source);
            stages.put(sum.target(), late);
            Objects.requireNonNull(origins.get(sum.target())).addAll(0, Objects.requireNonNull(origins.get(source)));
        }
    }

    /**
     * A chain stays open until something outside reads it. Nothing depends on an open chain, so it may take in a stage
     * and move to that stage's place in the order.
     */
    private Set<RowChain> chains(List<Stage> stages) {
        Set<RowChain> order = new LinkedHashSet<>();
        Set<RowChain> closed = new HashSet<>();
        Map<Integer, RowChain> chainOf = new HashMap<>();
        for (Stage stage : stages) {
            Set<Integer> sources = new LinkedHashSet<>();
            for (Expr.Read read : stage.reads()) {
                int source = number(nodes.get(read.operand()).base());
                RowChain chain = chainOf.get(source);
                sources.add(source);
                if (chain != null && (source != read.operand() || constant.get(source))) {
                    closed.add(chain);
                }
            }
            List<RowChain> open = sources.stream()
                    .map(chainOf::get)
                    .filter(chain -> chain != null && !closed.contains(chain))
                    .distinct()
                    .toList();
            RowChain home = chained && open.size() == 2 ? open.getFirst().joined(open.getLast(), stage) : null;
            if (home != null) {
                // As the two moments of an optimiser's update, which then read the gradient once.
                open.forEach(order::remove);
                for (Stage member : home.stages()) {
                    chainOf.put(member.target(), home);
                }
            }
            for (int source : sources) {
                RowChain chain = chainOf.get(source);
                if (chained && home == null && chain != null && !closed.contains(chain) && chain.add(stage)) {
                    home = chain;
                }
            }
            for (int source : sources) {
                RowChain chain = chainOf.get(source);
                if (chain != null && !chain.equals(home)) {
                    closed.add(chain);
                    escaping.set(source);
                }
            }
            home = home == null ? new RowChain(stage, constant::get) : home;
            chainOf.put(stage.target(), home);
            order.add(home);
            if (barred.get(stage.target()) || (home.stages().size() == 1 && isBestAlone(stage))) {
                closed.add(home);
            }
        }
        return order;
    }

    /**
     * Whether it gives a weight's gradient faster than it would in the chain of the update: as a sum of products over the
     * batch, which is then cut into blocks for the cache, or as a transposition, which is then copied in squares.
     */
    private boolean isBestAlone(Stage stage) {
        if (!nodes.get(stage.target()).isBackward()) {
            return false;
        }
        Contraction product = Contraction.of(stage, constant::get);
        if (product != null) {
            return !Expressions.uses(product.right(), 0)
                    && Expressions.reads(product.left()).stream()
                            .noneMatch(read -> !read.subscripts().isEmpty()
                                    && Expressions.uses(read.subscripts().getFirst(), 0));
        }
        return stage.reduction() == null
                && stage.result() instanceof Expr.Read read
                && stage.innermost() > 0
                && !read.subscripts().isEmpty()
                && Expressions.uses(read.subscripts().getLast(), 0);
    }

    private Collection<List<Stage>> loneChains(List<Stage> stages) {
        Map<Integer, List<Stage>> byResult = new LinkedHashMap<>();
        stages.forEach(stage -> byResult.put(stage.target(), List.of(stage)));
        if (chained) {
            joinLines(stages, byResult);
            stages.forEach(stage -> joinPieces(stage, byResult));
        }
        return byResult.values();
    }

    private void joinPieces(Stage stage, Map<Integer, List<Stage>> byResult) {
        Concatenation whole = Concatenation.of(stage);
        if (whole == null) {
            return;
        }
        List<Stage> joined = new ArrayList<>();
        for (Expr.Read read : stage.reads()) {
            int source = read.operand();
            List<Stage> own = byResult.getOrDefault(source, List.of());
            if (own.size() == 1
                    && readerCounts[source] == 1
                    && !constant.get(source)
                    && whole.takes(own.getFirst(), constant::get)) {
                joined.addAll(own);
                byResult.remove(source);
                escaping.clear(source);
            }
        }
        joined.add(stage);
        byResult.put(stage.target(), joined);
    }

    /** Windows take in their producers first, since that saves the larger tensor, and then their readers. */
    private void joinLines(List<Stage> stages, Map<Integer, List<Stage>> byResult) {
        for (boolean windows : List.of(true, false)) {
            for (Stage stage : stages) {
                List<Stage> own = byResult.get(stage.target());
                if (own == null || own.size() > 1 || stage.overlaps() != windows) {
                    continue;
                }
                for (Expr.Read read : stage.reads()) {
                    int source = read.operand();
                    List<Stage> joined = new ArrayList<>(byResult.getOrDefault(source, List.of()));
                    joined.add(stage);
                    if (joined.size() > 1
                            && readerCounts[source] == 1
                            && !constant.get(source)
                            && LineChain.isValid(joined, constant::get)
                            && LineChain.pays(joined, constant::get)) {
                        byResult.remove(source);
                        byResult.put(stage.target(), joined);
                        escaping.clear(source);
                        break;
                    }
                }
            }
        }
    }

    private Group alone(Node node, Primitive primitive) {
        List<Routine.Slot> slots = new ArrayList<>();
        List<Node> slotNodes = new ArrayList<>(node.operands());
        for (Node operand : node.operands()) {
            slots.add(new Routine.Slot(
                    operand.type(), constant.get(number(operand)) ? Routine.Role.CONSTANT : Routine.Role.INPUT));
        }
        slots.add(new Routine.Slot(node.type(), Routine.Role.OUTPUT));
        slotNodes.add(node);
        return new Group(new Routine(slots, primitive), slotNodes, node.origins(), constant.get(number(node)));
    }

    private Group complete(List<Stage> chain, List<List<Integer>> rowAxes) {
        Map<Integer, Integer> slotOf = new LinkedHashMap<>();
        List<Stage> stages = new ArrayList<>();
        Set<Integer> written = new HashSet<>();
        Set<Origin> merged = new LinkedHashSet<>();
        for (Stage stage : chain) {
            stages.add(stage.renumbered(number -> slotOf.computeIfAbsent(number, _ -> slotOf.size())));
            written.add(stage.target());
            merged.addAll(Objects.requireNonNull(origins.get(stage.target())));
        }
        List<Routine.Slot> slots = new ArrayList<>();
        List<Node> slotNodes = new ArrayList<>();
        for (int number : slotOf.keySet()) {
            Routine.Role role = written.contains(number)
                    ? (escaping.get(number) || stages.size() == 1 ? Routine.Role.OUTPUT : Routine.Role.LOCAL)
                    : (constant.get(number) ? Routine.Role.CONSTANT : Routine.Role.INPUT);
            slots.add(new Routine.Slot(nodes.get(number).type(), role));
            slotNodes.add(nodes.get(number));
        }
        Routine routine = new Routine(List.copyOf(slots), List.copyOf(stages), rowAxes);
        return new Group(
                routine,
                slotNodes,
                List.copyOf(merged),
                constant.get(chain.getFirst().target()));
    }
}
