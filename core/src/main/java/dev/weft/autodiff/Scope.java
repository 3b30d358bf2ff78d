package dev.weft.autodiff;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** One numbering of operands for all the nodes that differentiate a node. It extends that node's own. */
final class Scope {
    final GraphBuilder builder;

    private final List<Node> operands;

    Scope(GraphBuilder builder, List<Node> operands) {
        this.builder = builder;
        this.operands = new ArrayList<>(operands);
    }

    Node operand(int number) {
        return operands.get(number);
    }

    private int number(Node node) {
        if (!operands.contains(node)) {
            operands.add(node);
        }
        return operands.indexOf(node);
    }

    /** At the first indices. */
    Expr read(Node node) {
        return read(node, Formula.indices(node.type().rank()));
    }

    Expr read(Node node, List<Formula> subscripts) {
        return Expr.read(node.type().element(), number(node), subscripts);
    }

    Expr gather(Node node, Expr... subscripts) {
        return new Expr.Read(node.type().element(), number(node), List.of(subscripts));
    }

    /** The body of a map, in place of a read of it at the first indices. */
    Expr body(Node map) {
        return Expressions.withOperands(
                ((Op.Comprehension) map.op()).body(),
                position -> number(map.operands().get(position)));
    }

    /** Makes no copy of a tensor that exists. */
    Node map(List<Formula> shape, Expr body) {
        if (body instanceof Expr.Read read
                && read.formulas() != null
                && operand(read.operand()).shape().equals(shape)) {
            List<Formula> subscripts = Objects.requireNonNull(read.formulas());
            boolean same = true;
            for (int axis = 0; axis < shape.size(); axis++) {
                same &= shape.get(axis).is(1) || subscripts.get(axis).equals(Formula.index(axis));
            }
            if (same) {
                return operand(read.operand());
            }
        }
        return builder.map(operands, shape, body);
    }

    Node reduce(List<Formula> shape, Reducer reducer, List<Formula> reduced, Expr body) {
        return reduced.isEmpty() ? map(shape, body) : builder.reduce(operands, shape, reducer, reduced, body);
    }
}
