package dev.weft.autodiff;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sums that are zero in exact arithmetic. Computing one costs a pass over a tensor and gives only rounding errors. */
final class Cancellation {
    private Cancellation() {}

    static boolean isZero(Node node) {
        return node.op() instanceof Op.Comprehension op
                && op.reducer() == null
                && op.body().equals(Expr.number(node.type().element(), 0));
    }

    /** Whether the term is a deviation from the mean over just the indices from {@code rank} on. */
    static boolean sumsToZero(Scope scope, Expr term, List<Formula> domain, int rank) {
        Expr.Apply difference = ChainRule.as(Operator.SUBTRACT, term);
        if (difference == null || !(difference.argument(1) instanceof Expr.Read mean)) {
            return false;
        }
        List<Formula> reduced = domain.subList(rank, domain.size());
        Formula count = Formula.product(reduced);
        Expr.Apply quotient = ChainRule.as(Operator.DIVIDE, expand(scope, mean, domain, rank, null));
        return quotient != null
                && count.isConstant()
                && quotient.argument(1) instanceof Expr.Literal(DataType type, long bits)
                && Scalars.toDouble(type, bits) == (double) count.constant()
                && quotient.argument(0) instanceof Expr.Read sum
                && expand(scope, sum, domain, rank, Reducer.SUM).equals(difference.argument(0));
    }

    /** The body of what is read, if that reduces so over the same extents and the read is the same in all terms. */
    private static Expr expand(Scope scope, Expr.Read read, List<Formula> domain, int rank, @Nullable Reducer reducer) {
        Node node = scope.operand(read.operand());
        List<Formula> subscripts = read.formulas();
        if (subscripts == null || !(node.op() instanceof Op.Comprehension op) || op.reducer() != reducer) {
            return read;
        }
        List<Formula> indices = new ArrayList<>(subscripts);
        int next = rank;
        for (Formula extent : op.reduced()) {
            if (!extent.is(1) && (next == domain.size() || !domain.get(next).equals(extent))) {
                return read;
            }
            indices.add(extent.is(1) ? Formula.ZERO : Formula.index(next++));
        }
        for (int index = rank; index < domain.size(); index++) {
            if (Expressions.uses(read, index) || (reducer != null && index >= next)) {
                return read;
            }
        }
        return Expressions.withIndices(scope.body(node), indices);
    }
}
