package dev.weft.graph;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds a graph. Equal nodes are made once, and subscripts that cannot be proved in range are given a check. */
public final class GraphBuilder {
    private record Key(Op op, List<Node> operands, TensorType type) {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Key that
                    && operands.equals(that.operands)
                    && type.equals(that.type)
                    && op.equals(that.op);
        }

        @Override
        public int hashCode() {
            return (op.hashCode() * 31 + operands.hashCode()) * 31 + type.hashCode();
        }
    }

    /**
     * Compiling holds about 1,750 bytes for each node at its peak, on chains of maps and of small dense layers. Past three
     * quarters of the heap, the collector would run for minutes before it gave up.
     */
    private static final long MAXIMUM_NODES = Runtime.getRuntime().maxMemory() / 4 * 3 / 1750;

    private final String name;
    private final List<Node> inputs = new ArrayList<>();
    private final List<Node> nodes = new ArrayList<>();
    private final List<Graph.Output> outputs = new ArrayList<>();
    private final List<Assumption> assumptions = new ArrayList<>();
    private final List<Formula> facts = new ArrayList<>();
    private final Map<Key, Node> interned = new HashMap<>();
    private final Map<Node, String> labels = new HashMap<>();
    private final Map<Formula, Boolean> searched = new HashMap<>();
    private List<Origin> origins = List.of();

    public GraphBuilder(String name) {
        this.name = name;
    }

    /** Sets the origin of the nodes and assumptions that follow. */
    public void at(Origin origin) {
        origins = List.of(origin);
    }

    public void at(List<Origin> merged) {
        origins = merged;
    }

    /** The origins of the nodes that follow. */
    public List<Origin> origins() {
        return origins;
    }

    /** A view of the nodes so far, each after its operands. */
    public List<Node> nodes() {
        return Collections.unmodifiableList(nodes);
    }

    /** Gives the name by which errors in later reads of a node call it. Inputs and constants have theirs already. */
    public void label(Node node, String label) {
        labels.put(node, label);
    }

    public Node input(String inputName, TensorType type) {
        return input(inputName, type, type.element());
    }

    /** The bits of a tensor that the caller gives as the declared type, which has the same width. */
    public Node input(String inputName, TensorType type, DataType declared) {
        Node node = add(new Op.Input(inputName, declared), List.of(), type);
        inputs.add(node);
        label(node, inputName);
        return node;
    }

    public Node constant(String constantName, TensorType type, ConstantData data) {
        Node node = add(new Op.Constant(constantName, data), List.of(), type);
        if (!constantName.isEmpty()) {
            label(node, constantName);
        }
        return node;
    }

    public Node constant(Tensor value) {
        return constant("", TensorType.of(value), ConstantData.of(value));
    }

    /** The element counts must be equal, as formulas or by an assumption. */
    public Node reshape(Node source, List<Formula> shape) {
        Node base = source.base();
        if (base.shape().equals(shape)) {
            return base;
        }
        TensorType type = new TensorType(base.type().element(), shape);
        if (base.type().isStatic() && !type.isStatic()) {
            // The base may be a weight, which a kernel can take only with fixed sizes.
            Node flat = reshape(base, List.of(base.type().elementCount()));
            return map(List.of(flat), shape, Expr.read(type.element(), 0, List.of(type.flatIndex())));
        }
        return add(new Op.Reshape(), List.of(base), type);
    }

    /** A comprehension that reduces nothing. Reads refer to the operands by position. */
    public Node map(List<Node> operands, List<Formula> shape, Expr body) {
        return comprehension(operands, shape, new Op.Comprehension(List.of(), null, body));
    }

    public Node reduce(List<Node> operands, List<Formula> shape, Reducer reducer, List<Formula> reduced, Expr body) {
        return comprehension(operands, shape, new Op.Comprehension(reduced, reduced.isEmpty() ? null : reducer, body));
    }

    public Node comprehension(List<Node> operands, List<Formula> shape, Op.Comprehension op) {
        List<Formula> domain = new ArrayList<>(shape);
        domain.addAll(op.reduced());
        Expr body = withoutUnitIndices(op.body(), domain);
        SubscriptChecks checks = new SubscriptChecks() {
            @Override
            protected Formula extent(int operand, int axis) {
                return operands.get(operand).type().extent(axis);
            }

            @Override
            protected Expr.Site site(int operand, int axis) {
                return new Expr.Site(
                        origins.getFirst(), labels.getOrDefault(operands.get(operand), "its operand"), axis);
            }
        };
        body = checks.check(body, new Bounds(domain, facts, searched));
        return trusted(operands, shape, new Op.Comprehension(op.reduced(), op.reducer(), body));
    }

    /**
     * For passes, whose subscripts are in range because those that they were composed from were. The prover may be
     * unable to see that in the result.
     */
    public Node trusted(List<Node> operands, List<Formula> shape, Op.Comprehension op) {
        // Operands are listed once each, in order of first use, so that equal computations look equal.
        List<Node> used = new ArrayList<>();
        boolean renumbered = false;
        for (Expr.Read read : Expressions.reads(op.body())) {
            Node operand = operands.get(read.operand());
            if (!used.contains(operand)) {
                used.add(operand);
            }
            renumbered |= used.indexOf(operand) != read.operand();
        }
        Expr body = renumbered
                ? Expressions.withOperands(op.body(), position -> used.indexOf(operands.get(position)))
                : op.body();
        return add(new Op.Comprehension(op.reduced(), op.reducer(), body), used, new TensorType(body.type(), shape));
    }

    /** The primitive must accept the types. */
    public Node primitive(Primitive primitive, List<Node> operands, TensorType type) {
        if (primitive instanceof Primitive.Random) {
            nodes.add(new Node(primitive, operands, type, origins));
            return nodes.getLast();
        }
        return add(primitive, operands, type);
    }

    /** A node like one of another graph, with other operands. */
    public Node copy(Node node, List<Node> operands) {
        at(node.origins());
        return switch (node.op()) {
            case Op.Input(String inputName, DataType declared) -> input(inputName, node.type(), declared);
            case Op.Constant(String constantName, ConstantData data) -> constant(constantName, node.type(), data);
            case Op.Reshape _ -> reshape(operands.getFirst(), node.shape());
            case Op.Comprehension op -> add(op, operands, node.type());
            case Primitive primitive -> primitive(primitive, operands, node.type());
        };
    }

    /** Makes the graph depend on two sizes being equal. Proofs for later nodes use that. */
    public void assumeEqual(Formula left, Formula right) {
        assume(new Assumption(left, right, origins.getFirst()));
    }

    public void assume(Assumption assumption) {
        Formula difference = assumption.left().minus(assumption.right());
        if (!difference.is(0) && !facts.contains(difference)) {
            assumptions.add(assumption);
            facts.add(difference);
            facts.add(difference.times(-1));
        }
    }

    public void output(String outputName, Node node) {
        output(outputName, node, node.type().element());
    }

    /** The caller gets the node's bits as the declared type, which has the same width. */
    public void output(String outputName, Node node, DataType declared) {
        outputs.add(new Graph.Output(outputName, node, declared));
    }

    /** Drops what no output needs. */
    public Graph build() {
        Set<Node> live = new HashSet<>(inputs);
        for (Graph.Output output : outputs) {
            live.add(output.node());
        }
        List<Node> kept = new ArrayList<>();
        for (Node node : nodes.reversed()) {
            if (live.contains(node)) {
                live.addAll(node.operands());
                kept.add(node);
            }
        }
        return new Graph(name, inputs, outputs, kept.reversed(), assumptions);
    }

    private Node add(Op op, List<Node> operands, TensorType type) {
        Key key = new Key(op, operands, type);
        Node node = interned.get(key);
        if (node == null) {
            if (nodes.size() >= MAXIMUM_NODES) {
                throw new WeftException("the graph has more than " + MAXIMUM_NODES
                        + " tensors, which is the limit that the heap sets; raise -Xmx");
            }
            node = new Node(op, operands, type, origins);
            interned.put(key, node);
            nodes.add(node);
        }
        return node;
    }

    /** An index of extent 1 is 0. Saying so gives reads with and without broadcasting one form. */
    private static Expr withoutUnitIndices(Expr body, List<Formula> domain) {
        if (!domain.contains(Formula.ONE)) {
            return body;
        }
        List<Formula> indices = new ArrayList<>();
        for (Formula extent : domain) {
            indices.add(extent.is(1) ? Formula.ZERO : Formula.index(indices.size()));
        }
        return Expressions.withIndices(body, indices);
    }
}
