package dev.weft.graph;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks the invariants of a graph. A failure is a fault in whichever pass made it. */
public final class GraphVerifier {
    private final Graph graph;
    private final String pass;
    private final Set<Atom> symbols;
    private final Set<Node> defined = new HashSet<>();

    private GraphVerifier(Graph graph, String pass) {
        this.graph = graph;
        this.pass = pass;
        this.symbols = new HashSet<>(graph.symbols());
    }

    /** Throws an {@link IllegalStateException} that names the pass and the node. */
    public static void verify(Graph graph, String pass) {
        GraphVerifier verifier = new GraphVerifier(graph, pass);
        for (Node node : graph.nodes()) {
            verifier.verify(node);
        }
        for (Graph.Output output : graph.outputs()) {
            verifier.require(verifier.defined.contains(output.node()), output.node(), "is an output but not listed");
        }
    }

    private void verify(Node node) {
        require(defined.containsAll(node.operands()), node, "comes before an operand");
        require(node.type().element().isArithmetic(), node, "has a type that is only stored");
        for (Formula extent : node.domain()) {
            requireBound(extent, 0, node);
            require(!extent.isConstant() || extent.constant() >= 0, node, "has a negative extent");
        }
        switch (node.op()) {
            case Op.Input _ -> {
                require(graph.inputs().contains(node), node, "is an unlisted input");
                for (Formula extent : node.shape()) {
                    require(
                            extent.isConstant() || extent.asAtom() instanceof Atom.Symbol,
                            node,
                            "has a derived extent");
                }
            }
            case Op.Constant _ -> require(node.type().isStatic(), node, "is a constant of symbolic size");
            case Op.Reshape _ -> {
                Formula change = node.type()
                        .elementCount()
                        .minus(node.operands().getFirst().type().elementCount());
                require(change.is(0) || !graph.assumptions().isEmpty(), node, "changes the number of elements");
            }
            case Op.Comprehension op -> verify(node, op);
            case Primitive primitive -> {
                List<TensorType> types =
                        node.operands().stream().map(Node::type).toList();
                require(!node.origins().isEmpty(), node, "has no origin");
                require(primitive.accepts(types, node.type()), node, "is no " + primitive.kind() + " of " + types);
            }
        }
        require(defined.add(node), node, "is listed twice");
    }

    private void verify(Node node, Op.Comprehension op) {
        Reducer reducer = op.reducer();
        require(!node.origins().isEmpty(), node, "has no origin");
        require(
                op.body().type() == node.type().element(),
                node,
                "has a body of type " + op.body().type());
        require((reducer == null) == op.reduced().isEmpty(), node, "needs a reducer exactly if it reduces");
        require(reducer == null || reducer.operator().accepts(op.body().type()), node, "cannot reduce its type");
        int indexCount = node.domain().size();
        for (Expr part : Expressions.parts(op.body())) {
            if (part instanceof Expr.Indexed indexed) {
                require(indexed.type().isInteger(), node, "has an index that is not an integer");
                requireBound(indexed.formula(), indexCount, node);
            } else if (part instanceof Expr.Checked checked) {
                require(checked.subscript().type().isInteger(), node, "has a subscript that is not an integer");
            } else if (part instanceof Expr.Read read) {
                verify(node, read);
            }
        }
    }

    private void verify(Node node, Expr.Read read) {
        require(read.operand() >= 0 && read.operand() < node.operands().size(), node, "reads a missing operand");
        TensorType operand = node.operands().get(read.operand()).type();
        List<Expr> subscripts = read.subscripts();
        require(operand.element() == read.type() && operand.rank() == subscripts.size(), node, "misreads " + operand);
        for (int axis = 0; axis < subscripts.size(); axis++) {
            boolean checked = subscripts.get(axis) instanceof Expr.Checked check
                    && check.extent().equals(operand.extent(axis));
            require(checked || subscripts.get(axis).asFormula() != null, node, "has an unchecked subscript");
        }
    }

    private void requireBound(Formula formula, int indexCount, Node node) {
        for (Atom variable : formula.variables()) {
            boolean bound =
                    variable instanceof Atom.Index(int number) ? number < indexCount : symbols.contains(variable);
            require(bound, node, "uses " + variable + ", which nothing binds");
        }
    }

    private void require(boolean condition, Node node, String problem) {
        if (!condition) {
            throw new IllegalStateException("after " + pass + ": " + node + " " + problem);
        }
    }
}
