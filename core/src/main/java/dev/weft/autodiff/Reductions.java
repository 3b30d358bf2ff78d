package dev.weft.autodiff;

import static dev.weft.autodiff.Derivatives.equal;
import static dev.weft.autodiff.Derivatives.like;
import static dev.weft.autodiff.Derivatives.nonZero;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;

/** The share that each term of a reduction has in the gradient of its result. */
final class Reductions {
    private Reductions() {}

    static Term share(Scope scope, Node node, Op.Comprehension op, Term gradient) {
        Reducer reducer = op.reducer();
        if (reducer == null) {
            return gradient;
        }
        Expr term = op.body();
        return switch (reducer) {
            case SUM -> gradient;
            case MIN, MAX -> {
                Formula count = Formula.product(op.reduced());
                DataType type =
                        count.isConstant() && count.constant() < Integer.MAX_VALUE ? DataType.INT32 : DataType.INT64;
                Formula place = Formula.ZERO;
                for (int index = node.type().rank(); index < node.domain().size(); index++) {
                    place = place.times(node.domain().get(index)).plus(Formula.index(index));
                }
                Expr own = Expr.of(type, place);
                Expr candidate = Expr.select(attains(term, scope.read(node)), own, Reducer.MIN.identity(type));
                Node first = scope.reduce(node.shape(), Reducer.MIN, op.reduced(), candidate);
                yield gradient.where(equal(scope.read(first), own));
            }
            case PRODUCT -> {
                Node zeros = scope.reduce(node.shape(), Reducer.SUM, op.reduced(), oneIfZero(term));
                Node rest = scope.reduce(node.shape(), Reducer.PRODUCT, op.reduced(), withoutZero(term));
                yield ofFactor(gradient, term, scope.read(zeros), scope.read(rest));
            }
        };
    }

    /** Whether the term is the minimum or maximum, which a NaN always is. */
    static Expr attains(Expr term, Expr extreme) {
        return Expr.apply(Operator.OR, equal(term, extreme), Derivatives.isNaN(term));
    }

    static Expr oneIfZero(Expr factor) {
        return Expr.select(nonZero(factor), like(factor, 0), like(factor, 1));
    }

    static Expr withoutZero(Expr factor) {
        return Expr.select(nonZero(factor), factor, like(factor, 1));
    }

    /**
     * The gradient times the product of the other factors, which is zero if any of them is.
     *
     * @param zeros how many of all the factors are zero
     * @param rest the product of those that are not
     */
    static Term ofFactor(Term gradient, Expr factor, Expr zeros, Expr rest) {
        return gradient.where(equal(zeros, oneIfZero(factor))).times(rest.over(withoutZero(factor)));
    }
}
