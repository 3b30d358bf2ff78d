package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Moves the division that ends a softmax behind the weighted sum that reads it, where there are far fewer elements. This
 * changes the rounding.
 */
final class LateDivision {
    private LateDivision() {}

    /** The sum, reading the exponentials in place of the weights; null unless the weights are a softmax along its terms. */
    static @Nullable Stage of(Stage weights, Stage sum, IntFunction<@Nullable Stage> writers) {
        Stage.Reduction reduction = sum.reduction();
        Expr unguarded = withoutNanGuard(weights.result());
        if (reduction == null
                || reduction.reducer() != Reducer.SUM
                || weights.reduction() != null
                || !(reduction.term() instanceof Expr.Apply term && term.operation() == Operator.MULTIPLY)
                || !(term.argument(0) instanceof Expr.Read weight && weight.operand() == weights.target())
                || sum.reads().stream()
                                .filter(read -> read.operand() == weights.target())
                                .count()
                        > 1
                || !(unguarded instanceof Expr.Apply scaled
                        && (scaled.operation() == Operator.MULTIPLY || scaled.operation() == Operator.DIVIDE))
                || !(scaled.argument(0) instanceof Expr.Read exponential)
                || !(scaled.argument(1) instanceof Expr.Read inverse)) {
            return null;
        }
        boolean divides = scaled.operation() == Operator.DIVIDE;
        Expr one = Expr.number(term.type(), 1);
        Expr total = reduction.total();
        Stage exponentials = writers.apply(exponential.operand());
        Stage inverses = writers.apply(inverse.operand());
        List<Formula> subscripts = weight.formulas();
        if (exponentials == null
                || inverses == null
                || subscripts == null
                || Softmax.of(exponentials, writers) == null
                || !Softmax.covers(inverses, Reducer.SUM, inverse, exponential, weights.shape())
                || !inverses.result().equals(divides ? total : one.over(total))
                || Expressions.reads(term.argument(1)).contains(weight)) {
            return null;
        }
        Expr factor = Expressions.withIndices(divides ? one.over(inverse) : inverse, subscripts);
        for (int index = sum.shape().size(); index < sum.domain().size(); index++) {
            if (Expressions.uses(factor, index)) {
                return null;
            }
        }
        // Without terms the factor is infinite. Otherwise a row's weights are all NaN or none is.
        Expr counts = unguarded.equals(weights.result())
                ? Expr.of(Formula.ZERO).lessThan(Expr.of(Formula.product(reduction.extents())))
                : factor.lessThan(Expr.number(term.type(), Double.POSITIVE_INFINITY));
        Expr mean = Expr.select(counts, total.times(factor), Expr.number(term.type(), 0));
        Expr newTerm = Expressions.withIndices(exponential, subscripts).times(term.argument(1));
        return new Stage(
                sum.target(),
                sum.shape(),
                new Stage.Reduction(reduction.extents(), Reducer.SUM, newTerm),
                Expressions.rewrite(sum.result(), part -> Softmax.isTotal(part) ? mean : part),
                sum.division());
    }

    /** Exporters replace the NaN of a row that sees no key with 0. */
    private static Expr withoutNanGuard(Expr expr) {
        if (expr instanceof Expr.Apply select && select.operation() == Operator.SELECT) {
            Expr value = select.argument(2);
            if (select.argument(0).equals(Expr.apply(Operator.NOT_EQUAL, value, value))
                    && select.argument(1).equals(Expr.number(value.type(), 0))) {
                return value;
            }
        }
        return expr;
    }
}
