package dev.weft.onnx.lower;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Primitive;
import dev.weft.graph.Scalars;
import dev.weft.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the elements of a tensor that an operator needs at import but that folding did not reach. */
final class Demand {
    /** About a second of the interpreter's time. */
    static final int MAXIMUM_POINTS = 1 << 22;

    private Demand() {}

    /**
     * Null if that would take more than {@link #MAXIMUM_POINTS} steps.
     *
     * @throws Underdetermined if they depend on the values of inputs, or on sizes in a way that no formula says
     */
    static @Nullable List<Expr> elements(Node wanted, List<Node> inputs, Sizes sizes) throws Underdetermined {
        Set<Node> needed = ancestors(wanted);
        for (Node node : needed) {
            if (node.op() instanceof Primitive.Random random) {
                throw new WeftException(random.origin().describe("a shape or an axis depends on its random values"));
            }
        }
        int[] positions = new int[inputs.size()];
        int found = 0;
        for (int position = 0; position < inputs.size(); position++) {
            if (needed.contains(inputs.get(position))) {
                positions[found++] = position;
            }
        }
        if (found > 0) {
            throw new Underdetermined(Arrays.copyOf(positions, found));
        }
        long points = 0;
        for (Node node : needed) {
            if (usesSymbols(node)) {
                return formulas(needed, sizes);
            }
            // An empty reduction still fills its output.
            int outputs = Value.count(node.shape(), MAXIMUM_POINTS);
            int count = Value.count(node.domain(), MAXIMUM_POINTS);
            points += outputs < 0 || count < 0 ? MAXIMUM_POINTS + 1 : Math.max(outputs, count);
        }
        return points > MAXIMUM_POINTS ? null : evaluate(needed, wanted);
    }

    /** The node and all that it reads, each after its operands. */
    private static Set<Node> ancestors(Node wanted) {
        Set<Node> ordered = new LinkedHashSet<>();
        ArrayDeque<Node> pending = new ArrayDeque<>(List.of(wanted));
        while (!pending.isEmpty()) {
            Node node = pending.getFirst();
            if (ordered.containsAll(node.operands())) {
                ordered.add(pending.pop());
            } else {
                node.operands().forEach(pending::push);
            }
        }
        return ordered;
    }

    private static boolean usesSymbols(Node node) {
        boolean uses = !node.domain().stream().allMatch(extent -> extent.isConstant());
        if (node.op() instanceof Op.Comprehension op) {
            for (Expr part : Expressions.parts(op.body())) {
                uses |= part instanceof Expr.Indexed indexed
                        && indexed.formula().variables().stream().anyMatch(Atom.Symbol.class::isInstance);
            }
        }
        return uses;
    }

    private static List<Expr> evaluate(Set<Node> ordered, Node wanted) {
        Map<Node, Tensor> tensors = new HashMap<>();
        for (Node node : ordered) {
            List<Tensor> operands = new ArrayList<>();
            for (Node operand : node.operands()) {
                operands.add(Objects.requireNonNull(tensors.get(operand)));
            }
            tensors.put(node, Interpreter.evaluate(node, operands, Map.of()));
        }
        return literals(Objects.requireNonNull(tensors.get(wanted)));
    }

    /** Of the last node. Unlike folding, this makes assumptions freely: without an answer, every size would be compiled on its own. */
    private static List<Expr> formulas(Set<Node> ordered, Sizes sizes) throws Underdetermined {
        Map<Node, Value> values = new HashMap<>();
        List<Expr> elements = null;
        for (Node node : ordered) {
            List<Value> operands = new ArrayList<>();
            for (Node operand : node.operands()) {
                operands.add(Objects.requireNonNull(values.get(operand)));
            }
            elements = Value.count(node.shape(), Value.MAXIMUM_KNOWN) < 0 ? null : expressions(node, operands, sizes);
            if (elements == null) {
                throw new Underdetermined();
            }
            values.put(node, new Value(node.type(), null, elements, null));
        }
        SizeArithmetic arithmetic = new SizeArithmetic(sizes);
        List<Expr> formulas = new ArrayList<>();
        for (Expr element : Objects.requireNonNull(elements)) {
            Expr formula = arithmetic.simplify(element);
            if (formula == null) {
                throw new Underdetermined();
            }
            formulas.add(formula);
        }
        return formulas;
    }

    private static @Nullable List<Expr> expressions(Node node, List<Value> operands, Sizes sizes) {
        if (node.op() instanceof Op.Comprehension op) {
            return Folder.fold(sizes, operands, node.shape(), op, true);
        }
        if (node.op() instanceof Op.Reshape) {
            return operands.getFirst().elements;
        }
        return node.op() instanceof Op.Constant ? literals(node.loadConstant()) : null;
    }

    private static List<Expr> literals(Tensor tensor) {
        List<Expr> elements = new ArrayList<>();
        for (long element = 0; element < tensor.elementCount(); element++) {
            elements.add(new Expr.Literal(tensor.type(), Scalars.load(tensor.data(), tensor.type(), element)));
        }
        return elements;
    }
}
