package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.ScaledCodes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Moves the map that makes a weight from {@link ScaledCodes} into the sums that read it, although that evaluates it once
 * for each row. The schedule can then keep the codes, and the floats never exist. It follows inlining, which has made
 * one map of the steps of that decoding.
 */
final class CodedWeights {
    private CodedWeights() {}

    static Graph inline(Graph graph) {
        Set<Node> constants = new HashSet<>();
        Set<Node> coded = new HashSet<>();
        for (Node node : graph.nodes()) {
            if (!(node.op() instanceof Op.Input) && node.type().isStatic() && constants.containsAll(node.operands())) {
                constants.add(node);
                if (node.op() instanceof Op.Comprehension op && isDecoding(op)) {
                    coded.add(node);
                }
            }
        }
        if (coded.isEmpty()) {
            return graph;
        }
        GraphCopy copy = new GraphCopy(graph);
        for (Node node : graph.nodes()) {
            boolean reads = node.op() instanceof Op.Comprehension op
                    && op.reducer() == Reducer.SUM
                    && op.reduced().size() == 1
                    && node.operands().stream().anyMatch(operand -> coded.contains(operand.base()));
            copy.replace(node, reads ? withDecoding(copy, node, coded) : copy.unchanged(node));
        }
        return copy.finish();
    }

    private static boolean isDecoding(Op.Comprehension op) {
        return op.reducer() == null && !Expressions.mayDivideByZero(op.body()) && ScaledCodes.of(op.body()) != null;
    }

    private static Node withDecoding(GraphCopy copy, Node sum, Set<Node> coded) {
        Op.Comprehension op = (Op.Comprehension) sum.op();
        List<Node> operands = new ArrayList<>(sum.operands());
        Set<Origin> origins = new LinkedHashSet<>(sum.origins());
        int column = lastLooped(sum.shape());
        Expr term = Expressions.rewrite(op.body(), part -> {
            if (!(part instanceof Expr.Read read)) {
                return part;
            }
            Node view = operands.get(read.operand());
            Node weight = view.base();
            List<Formula> subscripts = read.formulas();
            if (subscripts == null || !coded.contains(weight) || !Expressions.uses(read, column)) {
                return part;
            }
            int first = operands.size();
            operands.addAll(weight.operands());
            origins.addAll(weight.origins());
            Expr body = Expressions.withOperands(((Op.Comprehension) weight.op()).body(), position -> first + position);
            return Expressions.withIndices(body, view.equals(weight) ? subscripts : inBase(view, subscripts));
        });
        copy.builder().at(List.copyOf(origins));
        return copy.builder()
                .trusted(
                        copy.replacementsOf(operands),
                        sum.shape(),
                        new Op.Comprehension(op.reduced(), op.reducer(), term));
    }

    /** Only a product's right side, which varies along this axis, is packed. */
    private static int lastLooped(List<Formula> shape) {
        int axis = shape.size() - 1;
        while (axis >= 0 && shape.get(axis).is(1)) {
            axis--;
        }
        return axis;
    }

    /** The subscripts of the same element in the source of a reshape. */
    private static List<Formula> inBase(Node view, List<Formula> subscripts) {
        Formula flat = Formula.ZERO;
        for (int axis = 0; axis < subscripts.size(); axis++) {
            flat = flat.times(view.type().extent(axis)).plus(subscripts.get(axis));
        }
        List<Formula> own = new ArrayList<>();
        for (Formula extent : view.base().shape().reversed()) {
            own.addFirst(flat.modulo(extent));
            flat = flat.dividedBy(extent);
        }
        return own;
    }
}
