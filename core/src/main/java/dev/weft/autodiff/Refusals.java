package dev.weft.autodiff;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Primitive;
import dev.weft.tensor.DataType;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Tells a gradient that is zero from one that does not exist. */
final class Refusals {
    private Refusals() {}

    /**
     * For a tensor that no gradient reached. If it only chooses, as a condition or a position does, zero is right. If its
     * value gets to the output as integers, as when it is quantised, zero would hide that nothing can be learnt.
     *
     * @param nodes in order, with the output last
     */
    static void requireNoIntegerPath(List<Node> nodes, Node source) {
        Set<Node> reached = new HashSet<>(List.of(source));
        Map<Node, Node> conversions = new HashMap<>();
        for (Node node : nodes) {
            boolean touched = node.operands().stream().anyMatch(reached::contains);
            for (boolean asIntegers : touched ? List.of(false, true) : List.<Boolean>of()) {
                for (Node operand : carried(node, asIntegers)) {
                    Node conversion = conversions.getOrDefault(operand, asIntegers ? node : null);
                    if (reached.contains(operand)) {
                        reached.add(node);
                        if (conversion != null) {
                            conversions.putIfAbsent(node, conversion);
                        }
                    }
                }
            }
        }
        Node conversion = conversions.get(nodes.getLast());
        if (conversion != null) {
            String name = switch (source.op()) {
                case Op.Input input -> input.name();
                case Op.Constant constant when !constant.name().isEmpty() -> constant.name();
                default -> "a tensor";
            };
            throw new WeftException(conversion
                    .origins()
                    .getFirst()
                    .describe("it has no gradient: it makes integers, and " + name
                            + " reaches the output in no other way"));
        }
    }

    /** The operands whose values go into the node's, by way of an integer or in any way. */
    private static List<Node> carried(Node node, boolean asIntegers) {
        if (!(node.op() instanceof Op.Comprehension op)) {
            boolean sorts = node.op() instanceof Primitive.Sort;
            if (asIntegers && !sorts) {
                return List.of();
            }
            return node.op() instanceof Primitive.Scatter
                    ? List.of(node.operands().getFirst(), node.operands().getLast())
                    : node.operands();
        }
        Set<Expr> any = new HashSet<>(List.of(op.body()));
        Set<Expr> whole = new HashSet<>();
        for (Expr part : Expressions.parts(op.body()).reversed()) {
            if (any.contains(part) && part instanceof Expr.Apply apply && part.type() != DataType.BOOL) {
                any.addAll(apply.arguments());
                if (whole.contains(part) || part.type().isInteger()) {
                    whole.addAll(apply.arguments());
                }
            }
        }
        return Expressions.reads(op.body()).stream()
                .filter((asIntegers ? whole : any)::contains)
                .map(read -> node.operands().get(read.operand()))
                .toList();
    }
}
