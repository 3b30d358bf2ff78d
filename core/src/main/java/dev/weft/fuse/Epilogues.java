package dev.weft.fuse;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Makes stages of comprehensions, joining a reduction with the map that finishes it. */
final class Epilogues {
    private Epilogues() {}

    /** @param numbers from the position of one of the node's operands to its number in the stage */
    static Stage stageOf(Node node, Op.Comprehension op, int target, IntUnaryOperator numbers) {
        Expr body = Expressions.withOperands(op.body(), numbers);
        Origin division = Expressions.mayDivideByZero(body) ? node.origins().getFirst() : null;
        Reducer reducer = op.reducer();
        Stage.Reduction reduction = reducer == null ? null : new Stage.Reduction(op.reduced(), reducer, body);
        return new Stage(target, node.shape(), reduction, reduction == null ? body : reduction.total(), division);
    }

    /** The two as one stage, if the map reads each element of the bare reduction at one point; otherwise null. */
    static @Nullable Stage join(Stage producer, Stage map) {
        Stage.Reduction reduction = producer.reduction();
        if (reduction == null
                || map.reduction() != null
                || producer.division() != null
                || !producer.result().equals(reduction.total())) {
            return null;
        }
        List<Expr.Read> reads = new ArrayList<>();
        for (Expr.Read read : map.reads()) {
            if (read.operand() == producer.target()) {
                reads.add(read);
            }
        }
        List<Formula> subscripts =
                reads.size() == 1 ? reads.getFirst().permutation(producer.shape(), map.shape()) : null;
        if (subscripts == null) {
            return null;
        }
        // A window is vectorised along the axis that the layout has put innermost, so a transposition stays apart.
        // So is a sum down the columns of a matrix.
        boolean columns = reduction.term() instanceof Expr.Read term
                && producer.innermost() >= 0
                && !term.subscripts().isEmpty()
                && Expressions.uses(term.subscripts().getLast(), producer.innermost());
        if ((columns || producer.slides())
                && producer.innermost() >= 0
                && !subscripts.get(producer.innermost()).uses(map.innermost())) {
            return null;
        }
        List<Formula> indices = new ArrayList<>();
        for (int axis = 0; axis < subscripts.size(); axis++) {
            indices.add(producer.shape().get(axis).is(1) ? Formula.ZERO : subscripts.get(axis));
        }
        for (int position = 0; position < reduction.extents().size(); position++) {
            indices.add(Formula.index(map.shape().size() + position));
        }
        Expr term = Expressions.withIndices(reduction.term(), indices);
        Expr result =
                Expressions.rewrite(map.result(), part -> part.equals(reads.getFirst()) ? reduction.total() : part);
        Stage joined = new Stage(
                map.target(),
                map.shape(),
                new Stage.Reduction(reduction.extents(), reduction.reducer(), term),
                result,
                map.division());
        // The two sides of a dot product cannot change places, as a transposition would have them do.
        boolean dot = term instanceof Expr.Apply apply && apply.operation() instanceof DotProduct;
        return dot && Contraction.of(joined, _ -> true) == null ? null : joined;
    }
}
