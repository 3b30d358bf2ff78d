package dev.weft.autodiff;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The backward pass: visits the nodes from the output back, and sums what each one's readers send it. */
public final class Gradients {
    /** @param masked whether a select has zeroed some of it, where the forward value may be infinite or NaN */
    private record Gradient(Node node, boolean masked) {}

    /** Keeps a long chain of scalings from being written out again at each of its links. */
    private static final int MOST_REPEATED_OPERATIONS = 3;

    private final GraphBuilder builder;
    private final Set<Node> active = new HashSet<>();
    private final Map<Node, Gradient> gradients = new HashMap<>();

    private Gradients(GraphBuilder builder) {
        this.builder = builder;
    }

    /** As the other form, for a caller who need not know what each node was made for. */
    public static List<Node> of(GraphBuilder builder, Node output, Node seed, List<Node> wrt) {
        return of(builder, output, seed, wrt, new HashMap<>());
    }

    /**
     * The gradient of the sum of {@code output * seed} for each of {@code wrt}, with its type; zeros if it has no effect.
     * New nodes follow the reverse order of the forward ones, and have an {@link Origin.Gradient}. The caller must set the
     * builder's origin again.
     *
     * @param seed has the output's type
     * @param wrt any nodes of floats, intermediate ones included
     * @param madeFor receives, for each new node, the forward node whose backward step made it
     * @throws WeftException naming the node, if what is asked for has no gradient
     */
    public static List<Node> of(GraphBuilder builder, Node output, Node seed, List<Node> wrt, Map<Node, Node> madeFor) {
        if (!seed.type().equals(output.type())) {
            throw new IllegalArgumentException("the seed is " + seed.type() + " and the output " + output.type());
        }
        requireFloats(output);
        wrt.forEach(Gradients::requireFloats);
        Gradients pass = new Gradients(builder);
        List<Node> needed = needed(builder, output);
        List<Node> varying = pass.activate(needed, new HashSet<>(wrt));
        if (pass.active.contains(output)) {
            pass.gradients.put(output, new Gradient(seed, false));
            Invariance invariance = new Invariance(varying);
            for (Node node : varying.reversed()) {
                if (!(mayCancel(node) && invariance.cancels(node))) {
                    pass.making(node, madeFor, () -> pass.step(node));
                }
            }
        }
        List<Node> results = new ArrayList<>();
        for (Node node : wrt) {
            Gradient gradient = pass.gradients.get(node);
            if (gradient != null) {
                results.add(gradient.node());
            } else {
                Refusals.requireNoIntegerPath(needed, node);
                Expr zero = Expr.number(node.type().element(), 0);
                pass.making(output, madeFor, () -> results.add(builder.map(List.of(), node.shape(), zero)));
            }
        }
        return results;
    }

    private static void requireFloats(Node node) {
        if (!node.type().element().isFloat()) {
            String problem = "a tensor of " + node.type().element() + " has no gradient";
            throw new WeftException(
                    node.origins().isEmpty()
                            ? problem
                            : node.origins().getFirst().describe(problem));
        }
    }

    /** What is subtracted to keep an exponential finite is an extreme, or a map of one. */
    private static boolean mayCancel(Node node) {
        return isExtreme(node)
                || (node.operands().size() == 1 && isExtreme(node.operands().getFirst()));
    }

    private static boolean isExtreme(Node node) {
        return node.op() instanceof Op.Comprehension op && (op.reducer() == Reducer.MAX || op.reducer() == Reducer.MIN);
    }

    /** What the output is computed from, in order, ending with itself. */
    private static List<Node> needed(GraphBuilder builder, Node output) {
        Set<Node> live = new HashSet<>(List.of(output));
        List<Node> needed = new ArrayList<>();
        for (Node node : builder.nodes().reversed()) {
            if (live.contains(node)) {
                live.addAll(node.operands());
                needed.add(node);
            }
        }
        return needed.reversed();
    }

    /** Those that vary smoothly with a wanted one, in order. */
    private List<Node> activate(List<Node> nodes, Set<Node> wanted) {
        List<Node> varying = new ArrayList<>();
        for (Node node : nodes) {
            boolean follows = node.type().element().isFloat()
                    && node.operands().stream().anyMatch(active::contains)
                    && (!(node.op() instanceof Op.Comprehension op)
                            || chainRule(node, op).isActive());
            if (follows || wanted.contains(node)) {
                active.add(node);
                varying.add(node);
            }
        }
        return varying;
    }

    private ChainRule chainRule(Node node, Op.Comprehension op) {
        return new ChainRule(
                op.body(), operand -> active.contains(node.operands().get(operand)));
    }

    private void making(Node forward, Map<Node, Node> madeFor, Runnable work) {
        List<Origin> origins = forward.origins().isEmpty() ? builder.origins() : forward.origins();
        builder.at(origins.stream().map(Origin.Gradient::of).toList());
        int before = builder.nodes().size();
        work.run();
        for (Node node : builder.nodes().subList(before, builder.nodes().size())) {
            madeFor.put(node, forward);
        }
    }

    private void step(Node node) {
        Gradient gradient = gradients.get(node);
        if (gradient == null
                || node.domain().contains(Formula.ZERO)
                || node.operands().stream().noneMatch(active::contains)) {
            return;
        }
        Scope scope = new Scope(builder, node.operands());
        switch (node.op()) {
            case Op.Input _, Op.Constant _ -> {}
            case Op.Reshape _ ->
                send(node.base(), builder.reshape(gradient.node(), node.base().shape()), gradient.masked());
            case Op.Comprehension op -> step(scope, node, op, gradient);
            case Primitive _ -> {
                for (int position = 0; position < node.operands().size(); position++) {
                    Node operand = node.operands().get(position);
                    if (active.contains(operand)) {
                        send(operand, new Primitives(scope, node, gradient.node()).ofOperand(position), true);
                    }
                }
            }
        }
    }

    private void step(Scope scope, Node node, Op.Comprehension op, Gradient gradient) {
        ChainRule chainRule = chainRule(node, op);
        if (!chainRule.isActive()) {
            return;
        }
        boolean maps = op.reducer() == null;
        Expr incoming = maps && isCheap(gradient.node()) ? scope.body(gradient.node()) : scope.read(gradient.node());
        Term seed = Reductions.share(scope, node, op, Term.of(incoming));
        Set<Expr> unconditional = Expressions.unconditionalParts(op.body());
        Reads reads = new Reads(scope, node.domain(), builder.origins().getFirst());
        chainRule.backward(seed, maps ? scope.read(node) : op.body()).forEach((read, given) -> {
            Node operand = node.operands().get(read.operand());
            if (operand.shape().contains(Formula.ZERO)) {
                return;
            }
            boolean contracts = !maps && Summation.isProductOfReads(given.value());
            boolean masked = gradient.masked() && !contracts;
            // A select in a later node leaves zeros, which must stay zeros whatever they are multiplied by.
            Term term = masked && readsOtherData(scope, given.value(), incoming)
                    ? given.within(List.of(Derivatives.nonZero(incoming)))
                    : given;
            boolean conditional = !unconditional.contains(read);
            masked |= maps && conditional && skipsElements(node, read, given);
            send(operand, reads.transpose(read, term, conditional), masked);
        });
    }

    private static boolean readsOtherData(Scope scope, Expr value, Expr incoming) {
        List<Expr.Read> reads = Expressions.reads(value);
        reads.removeAll(Expressions.reads(incoming));
        return reads.stream().anyMatch(read -> !(scope.operand(read.operand()).op() instanceof Op.Constant));
    }

    /** Whether the guards do more than keep the read in range, as those of padding and concatenation do. */
    private static boolean skipsElements(Node node, Expr.Read read, Term term) {
        List<Formula> subscripts = Objects.requireNonNullElse(read.formulas(), List.of());
        List<Expr> inRange = new ArrayList<>();
        for (int axis = 0; axis < subscripts.size(); axis++) {
            inRange.addAll(Guards.inRange(
                    subscripts.get(axis),
                    node.operands().get(read.operand()).type().extent(axis)));
        }
        return !term.guards().stream().allMatch(guard -> Guards.follows(guard, inRange, node.domain()));
    }

    /**
     * Whether it is a product with at most one factor of its own size. Writing that out again reads no more memory, and
     * shows a later sum which factors it can leave outside.
     */
    private static boolean isCheap(Node gradient) {
        if (!(gradient.op() instanceof Op.Comprehension op) || op.reducer() != null) {
            return false;
        }
        List<Expr> parts = Expressions.parts(op.body());
        int large = 0;
        int operations = 0;
        for (Expr part : parts) {
            if (part instanceof Expr.Apply apply) {
                operations++;
                if (apply.operation() != Operator.MULTIPLY && apply.operation() != Operator.NEGATE) {
                    return false;
                }
            } else if (part instanceof Expr.Read read) {
                if (read.formulas() == null) {
                    return false;
                }
                Formula count = gradient.operands().get(read.operand()).type().elementCount();
                large += count.equals(gradient.type().elementCount()) ? 1 : 0;
            }
        }
        return large <= 1 && operations <= MOST_REPEATED_OPERATIONS;
    }

    private void send(Node to, Node part, boolean masked) {
        if (Cancellation.isZero(part)) {
            return;
        }
        gradients.merge(to, new Gradient(part, masked), (earlier, later) -> {
            Scope scope = new Scope(builder, List.of());
            Node sum = scope.map(to.shape(), scope.read(earlier.node()).plus(scope.read(later.node())));
            return new Gradient(sum, earlier.masked() && later.masked());
        });
    }
}
