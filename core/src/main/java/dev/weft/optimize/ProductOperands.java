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
import org.jspecify.annotations.Nullable;

/**
 * Moves two kinds of map that {@link Inlining} leaves into the sums that read them. Both make a tensor that is several
 * times the size of what it is made from.
 *
 * <ul>
 *   <li>A weight made of {@link ScaledCodes}. That evaluates it once for each row, but the schedule can then keep the
 *       codes, and the floats never exist.
 *   <li>Repeated matrices behind a reshape, as when heads share their keys. The sum finds its matrix by a division.
 * </ul>
 */
final class ProductOperands {
    private final Set<Node> coded = new HashSet<>();

    private ProductOperands(Graph graph) {
        Set<Node> constants = new HashSet<>();
        for (Node node : graph.nodes()) {
            if (!(node.op() instanceof Op.Input) && node.type().isStatic() && constants.containsAll(node.operands())) {
                constants.add(node);
                if (node.op() instanceof Op.Comprehension op
                        && op.reducer() == null
                        && ScaledCodes.of(op.body()) != null
                        && !Expressions.mayDivideByZero(op.body())) {
                    coded.add(node);
                }
            }
        }
    }

    static Graph inline(Graph graph) {
        ProductOperands pass = new ProductOperands(graph);
        if (graph.nodes().stream().noneMatch(pass::mayAbsorb)) {
            return graph;
        }
        GraphCopy copy = new GraphCopy(graph);
        for (Node node : graph.nodes()) {
            copy.replace(node, pass.mayAbsorb(node) ? pass.absorb(copy, node) : copy.unchanged(node));
        }
        return copy.finish();
    }

    private boolean mayAbsorb(Node node) {
        return node.op() instanceof Op.Comprehension op
                && op.reducer() == Reducer.SUM
                && op.reduced().size() == 1
                && node.operands().stream().anyMatch(operand -> coded.contains(operand.base()) || repeats(operand));
    }

    private static boolean repeats(Node view) {
        Node base = view.base();
        if (base.equals(view)
                || !(base.op() instanceof Op.Comprehension op
                        && op.reducer() == null
                        && op.body() instanceof Expr.Read read
                        && read.formulas() != null)) {
            return false;
        }
        for (int axis = 0; axis < base.type().rank(); axis++) {
            if (!base.type().extent(axis).is(1) && !Expressions.uses(read, axis)) {
                return true;
            }
        }
        return false;
    }

    private Node absorb(GraphCopy copy, Node sum) {
        Op.Comprehension op = (Op.Comprehension) sum.op();
        List<Node> operands = new ArrayList<>(sum.operands());
        Set<Origin> origins = new LinkedHashSet<>(sum.origins());
        Expr term = Expressions.rewrite(op.body(), part -> {
            if (!(part instanceof Expr.Read read)) {
                return part;
            }
            Node view = operands.get(read.operand());
            Expr element = element(sum, view, read);
            if (element == null) {
                return part;
            }
            int first = operands.size();
            operands.addAll(view.base().operands());
            origins.addAll(view.base().origins());
            return Expressions.withOperands(element, position -> first + position);
        });
        copy.builder().at(List.copyOf(origins));
        Op.Comprehension merged = new Op.Comprehension(op.reduced(), op.reducer(), term);
        return copy.builder().trusted(copy.replacementsOf(operands), sum.shape(), merged);
    }

    /** What the read comes to, in terms of the map's own operands; null if it should stay a read. */
    private @Nullable Expr element(Node sum, Node view, Expr.Read read) {
        List<Formula> subscripts = read.formulas();
        boolean isCoded = coded.contains(view.base());
        if (subscripts == null || !(isCoded || repeats(view))) {
            return null;
        }
        Expr element = Expressions.withIndices(((Op.Comprehension) view.base().op()).body(), inBase(view, subscripts));
        int column = sum.type().rank() - 1;
        while (column >= 0 && sum.type().extent(column).is(1)) {
            column--;
        }
        if (isCoded) {
            // Only a product's right side, which varies along the column, is packed.
            return Expressions.uses(read, column) ? element : null;
        }
        // The row, the column and the depth must keep their strides.
        for (int index = Math.max(Math.min(column, sum.type().rank() - 2), 0);
                index < sum.domain().size();
                index++) {
            for (Expr part : Expressions.parts(element)) {
                if (part instanceof Expr.Indexed indexed && indexed.formula().stride(index) == null) {
                    return null;
                }
            }
        }
        return element;
    }

    /** The subscripts of the same element in the source of a view. Axes that the reshape keeps apart stay apart. */
    private static List<Formula> inBase(Node view, List<Formula> subscripts) {
        List<Formula> extents = view.base().shape();
        List<Formula> own = new ArrayList<>();
        int axis = 0;
        while (own.size() < extents.size()) {
            // The shortest runs of both shapes with equally many elements, or else all that is left.
            int end = extents.size();
            int viewEnd = subscripts.size();
            for (int a = extents.size(); a > own.size(); a--) {
                for (int b = subscripts.size(); b >= axis; b--) {
                    if (Formula.product(extents.subList(own.size(), a))
                            .equals(Formula.product(view.shape().subList(axis, b)))) {
                        end = a;
                        viewEnd = b;
                    }
                }
            }
            Formula flat = Formula.ZERO;
            for (; axis < viewEnd; axis++) {
                flat = flat.times(view.type().extent(axis)).plus(subscripts.get(axis));
            }
            int start = own.size();
            for (int inner = end - 1; inner > start; inner--) {
                own.add(start, flat.modulo(extents.get(inner)));
                flat = flat.dividedBy(extents.get(inner));
            }
            own.add(start, flat);
        }
        return own;
    }
}
