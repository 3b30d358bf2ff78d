package dev.weft.optimize;

import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Substitutes maps into the comprehensions that read them, so that their tensors never exist.
 *
 * <p>A map that only moves data goes into every reader, and one of the {@link Expansions} into every map. One that computes goes into its reader if it has just one, and
 * that evaluates no more elements than the map has. Nodes are visited last to first, so the branches of a diamond have
 * merged into one reader by the time its top is considered.
 */
final class Inlining {
    /** Bounds the size of a kernel, and the time that this pass spends on a long chain. */
    private static final int MAXIMUM_PARTS = 400;

    /** A library function is later expanded into a chain of operations, and what walks a kernel recurses. */
    private static final int FUNCTION_PARTS = 8;

    private static final Set<Operation> CHEAP = Set.of(Operator.MULTIPLY, Operator.CAST, Operator.REINTERPRET);

    /** A comprehension that is absorbing others. Its reads number operands by their place in the whole graph. */
    private static final class Draft {
        final Node node;
        final Set<Origin> origins;
        Expr body;
        int parts;

        Draft(Node node, Expr body) {
            this.node = node;
            this.origins = new LinkedHashSet<>(node.origins());
            this.body = body;
            for (Expr part : Expressions.parts(body)) {
                parts += part instanceof Expr.Apply apply && apply.operation() instanceof MathFunction
                        ? FUNCTION_PARTS
                        : 1;
            }
        }
    }

    private final Graph graph;
    private final Map<Node, Integer> numbers = new HashMap<>();
    private final List<Set<Draft>> readers = new ArrayList<>();
    private final Set<Node> stored = new HashSet<>();
    private final Map<Node, Integer> readerCounts = new HashMap<>();
    private final Set<Node> fedByReduction = new HashSet<>();
    private final Set<Node> expansions;
    private final Map<Node, Draft> drafts = new HashMap<>();

    private Inlining(Graph graph) {
        this.graph = graph;
        this.expansions = Expansions.in(graph);
        for (Node node : graph.nodes()) {
            numbers.put(node, numbers.size());
            readers.add(new LinkedHashSet<>());
            for (Node operand : node.operands()) {
                readerCounts.merge(operand, 1, Integer::sum);
            }
        }
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Comprehension op && (op.reducer() != null || continuesReduction(node))) {
                fedByReduction.add(node);
            }
        }
        for (Graph.Output output : graph.outputs()) {
            stored.add(output.node());
        }
    }

    static Graph inline(Graph graph) {
        Inlining inlining = new Inlining(graph);
        for (Node node : graph.nodes().reversed()) {
            inlining.visit(node);
        }
        return inlining.rebuild();
    }

    private boolean continuesReduction(Node map) {
        for (Node operand : map.operands()) {
            if (fedByReduction.contains(operand)
                    && readerCounts.getOrDefault(operand, 0) == 1
                    && operand.type().elementCount().equals(map.type().elementCount())) {
                return true;
            }
        }
        return false;
    }

    private int number(Node node) {
        return Objects.requireNonNull(numbers.get(node));
    }

    private void visit(Node node) {
        Draft draft = draftOf(node);
        Set<Draft> remaining = readers.get(number(node));
        if (draft != null && node.domain().size() == node.type().rank() && !Expressions.mayDivideByZero(draft.body)) {
            boolean moves = onlyMoves(draft.body, node.type().rank());
            boolean cheap = isCheaperThanAKernel(node) || (expansions.contains(node) && !stored.contains(node));
            boolean parted = isPartedAmongReductions(node, remaining);
            for (Draft reader : transposesFilters(node, remaining) ? List.<Draft>of() : List.copyOf(remaining)) {
                boolean sole = (parted || remaining.size() == 1) && !stored.contains(node);
                boolean free = moves
                        || ((cheap || (sole && repeats(draft.body)))
                                && reader.node.domain().equals(reader.node.shape()));
                if ((free || sole) && absorb(reader, draft, free)) {
                    remaining.remove(reader);
                }
            }
        } else if (draft == null && node.op() instanceof Op.Reshape) {
            remaining.removeIf(reader -> readsAround(reader, node));
        }
        if (remaining.isEmpty() && !stored.contains(node)) {
            return;
        }
        stored.add(node);
        if (draft != null && node.op() instanceof Op.Comprehension) {
            drafts.put(node, draft);
            registerReads(draft, node);
        } else {
            stored.addAll(node.operands());
        }
    }

    /** Whether it is one of {@link Layout}'s copies of filters or of their gradient, which several readers share. */
    private static boolean transposesFilters(Node map, Set<Draft> readers) {
        if (readers.size() < 2
                || map.type().rank() < 3
                || !(map.op() instanceof Op.Comprehension op && op.body() instanceof Expr.Read read)
                || read.subscripts().isEmpty()
                || read.permutation(map.operands().getFirst().shape(), map.shape()) == null
                || Expressions.uses(read.subscripts().getLast(), map.type().rank() - 1)) {
            return false;
        }
        return map.operands().getFirst().op() instanceof Op.Input
                ? readers.stream().allMatch(reader -> InnerAxes.isConvolution(reader.node))
                : map.isBackward() && readers.stream().noneMatch(reader -> reader.node.isBackward());
    }

    /** Whether its readers are reductions that together have no more terms than it has elements. */
    private static boolean isPartedAmongReductions(Node map, Set<Draft> readers) {
        Formula terms = Formula.ZERO;
        for (Draft reader : readers) {
            if (readers.size() == 1
                    || reader.node.domain().size() == reader.node.type().rank()) {
                return false;
            }
            terms = terms.plus(Formula.product(reader.node.domain()));
        }
        return Bounds.isAtMost(terms, map.type().elementCount());
    }

    /** The node as a comprehension, if it is one or is a reshape that is worth treating as one. */
    private @Nullable Draft draftOf(Node node) {
        if (node.op() instanceof Op.Comprehension op) {
            return new Draft(
                    node,
                    Expressions.withOperands(
                            op.body(), at -> number(node.operands().get(at))));
        }
        List<Formula> subscripts = node.op() instanceof Op.Reshape ? Reshapes.split(node) : null;
        return subscripts == null
                ? null
                : new Draft(node, Expr.read(node.type().element(), number(node.base()), subscripts));
    }

    /** Makes a reader that parts the axes which a reshape has merged read its source. False if it does not part them. */
    private boolean readsAround(Draft reader, Node reshape) {
        Bounds bounds = new Bounds(reader.node.domain(), List.of());
        Map<Expr, Expr> direct = new HashMap<>();
        for (Expr.Read read : Expressions.reads(reader.body)) {
            if (read.operand() == number(reshape)) {
                List<Formula> subscripts = Reshapes.parted(reshape, read, bounds);
                if (subscripts == null) {
                    return false;
                }
                direct.put(read, Expr.read(read.type(), number(reshape.base()), subscripts));
            }
        }
        reader.body = Expressions.rewrite(reader.body, part -> direct.getOrDefault(part, part));
        registerReads(reader, reshape);
        return true;
    }

    private void registerReads(Draft reader, Node of) {
        for (Node operand : of.operands()) {
            readers.get(number(operand)).add(reader);
        }
    }

    private boolean absorb(Draft reader, Draft producer, boolean moves) {
        int operand = number(producer.node);
        int places = 0;
        for (Expr.Read read : Expressions.reads(reader.body)) {
            if (read.operand() == operand) {
                places++;
                if (read.formulas() == null) {
                    return false;
                }
            }
        }
        boolean repeatsWork = !Bounds.isAtMost(
                Formula.product(reader.node.domain()).times(places),
                producer.node.type().elementCount());
        int added = producer.parts * (moves ? 1 : places);
        boolean wanted = moves
                ? !gathersForWindows(producer, reader, operand)
                : !(repeatsWork
                        || finishesReduction(producer.node, reader, operand)
                        || losesChecks(producer, reader, operand));
        if (!wanted || reader.parts + added > MAXIMUM_PARTS) {
            return false;
        }
        reader.body = Expressions.rewrite(
                reader.body,
                part -> part instanceof Expr.Read read && read.operand() == operand
                        ? Expressions.withIndices(producer.body, Objects.requireNonNull(read.formulas()))
                        : part);
        reader.parts += added;
        // The reader's own origin stays first: it is the place of a division by zero.
        reader.origins.addAll(producer.origins);
        registerReads(reader, producer.node);
        return true;
    }

    /** True if the map brings scattered elements together in vectors, which this reader would each load several times. */
    private boolean gathersForWindows(Draft map, Draft reader, int operand) {
        int last = map.node.type().rank() - 1;
        if (last < 0 || !InnerAxes.fillsVector(map.node.shape().getLast()) || !(map.body instanceof Expr.Read source)) {
            return false;
        }
        List<Integer> looped =
                AxisGroup.looped(graph.nodes().get(source.operand()).shape());
        List<Formula> subscripts = Objects.requireNonNull(source.formulas());
        return !looped.isEmpty()
                && Expressions.uses(source, last)
                && !Formula.ONE.equals(subscripts.get(looped.getLast()).stride(last))
                && Expressions.reads(reader.body).stream()
                        .anyMatch(read -> read.operand() == operand
                                && Expressions.overlaps(read, reader.node.type().rank(), reader.node.domain()));
    }

    /**
     * True if the map is fed by a reduction, in whose kernel it could run for free, and would lose that place by moving
     * into this reader.
     */
    private boolean finishesReduction(Node map, Draft reader, int operand) {
        if (!fedByReduction.contains(map)) {
            return false;
        }
        for (Expr.Read read : Expressions.reads(reader.body)) {
            if (read.operand() == operand) {
                return reader.node.domain().size() > reader.node.type().rank()
                        || read.permutation(map.shape(), reader.node.shape()) == null;
            }
        }
        return false;
    }

    /**
     * True if the map checks or guards its reads, and this reader would evaluate only some of it. An error would then
     * depend on fusion, and guards inside guards multiply the code.
     */
    private static boolean losesChecks(Draft map, Draft reader, int operand) {
        boolean checks = false;
        boolean guards = false;
        for (Expr part : Expressions.parts(map.body)) {
            checks |= part instanceof Expr.Checked;
            guards |= part instanceof Expr.Apply apply
                    && apply.type() == DataType.BOOL
                    && apply.arguments().stream().anyMatch(Expr.Indexed.class::isInstance);
        }
        if (!checks && !guards) {
            return false;
        }
        for (Expr part : Expressions.unconditionalParts(reader.body)) {
            if (part instanceof Expr.Read read && read.operand() == operand) {
                return checks && read.permutation(map.node.shape(), reader.node.domain()) == null;
            }
        }
        return true;
    }

    /** One read that steps evenly along the last axis of its tensor, however it picks the others. */
    private static boolean repeats(Expr body) {
        List<Formula> subscripts = body instanceof Expr.Read read ? read.formulas() : null;
        return subscripts != null
                && !subscripts.isEmpty()
                && subscripts.getLast().asAtom() instanceof Atom.Index;
    }

    /** Whether the map converts one number of the run, or multiplies it by a vector of weights or by another number. */
    private static boolean isCheaperThanAKernel(Node map) {
        if (!(map.op() instanceof Op.Comprehension op && op.body() instanceof Expr.Apply apply)
                || !CHEAP.contains(apply.operation())
                || map.type().rank() > 1) {
            return false;
        }
        boolean varies = false;
        for (Expr argument : apply.arguments()) {
            if (argument instanceof Expr.Read read && read.formulas() != null) {
                boolean weight = Factors.isWeight(map.operands().get(read.operand()));
                varies |= !weight;
                if (!weight && !Factors.isScalar(read)) {
                    return false;
                }
            } else if (!(argument instanceof Expr.Literal)) {
                return false;
            }
        }
        return varies;
    }

    /** A literal, or one read that steps evenly along every axis. */
    private static boolean onlyMoves(Expr body, int rank) {
        List<Formula> subscripts = body instanceof Expr.Read read ? read.formulas() : null;
        if (subscripts == null) {
            return body instanceof Expr.Literal;
        }
        for (Formula subscript : subscripts) {
            for (int index = 0; index < rank; index++) {
                if (subscript.stride(index) == null) {
                    return false;
                }
            }
        }
        return true;
    }

    private Graph rebuild() {
        GraphCopy copy = new GraphCopy(graph);
        for (Node node : graph.nodes()) {
            Draft draft = drafts.get(node);
            if (draft != null && node.op() instanceof Op.Comprehension op) {
                List<Node> operands = new ArrayList<>();
                Expr body = Expressions.withOperands(draft.body, number -> {
                    Node operand = graph.nodes().get(number);
                    if (!operands.contains(operand)) {
                        operands.add(operand);
                    }
                    return operands.indexOf(operand);
                });
                copy.builder().at(List.copyOf(draft.origins));
                Op.Comprehension merged = new Op.Comprehension(op.reduced(), op.reducer(), body);
                copy.replace(node, copy.builder().trusted(copy.replacementsOf(operands), node.shape(), merged));
            } else if (stored.contains(node) || node.op() instanceof Op.Input) {
                copy.replace(node, copy.unchanged(node));
            }
        }
        return copy.finish();
    }
}
