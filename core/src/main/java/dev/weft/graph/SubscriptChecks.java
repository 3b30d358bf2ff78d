package dev.weft.graph;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/** Gives a run-time check to every subscript of an expression that is not proved in range. */
public abstract class SubscriptChecks {
    /** A shared part is visited again under each new guard, which nested guards can make exponential. */
    private static final int MAXIMUM_VISITS = 1 << 21;

    private int visits;

    protected abstract Formula extent(int operand, int axis);

    protected abstract Expr.Site site(int operand, int axis);

    public final Expr check(Expr expr, Bounds bounds) {
        return check(expr, bounds, new IdentityHashMap<>());
    }

    /** {@code done} belongs to the bounds: under other guards the same read may need another answer. */
    @SuppressWarnings("ReferenceEquality")
    private Expr check(Expr expr, Bounds bounds, IdentityHashMap<Expr, Expr> done) {
        if (expr instanceof Expr.Indexed || expr instanceof Expr.Literal) {
            return expr;
        }
        Expr result = done.get(expr);
        if (result != null) {
            return result;
        }
        if (++visits > MAXIMUM_VISITS) {
            throw new WeftException("an expression has too many conditions for its subscripts to be checked");
        }
        List<Expr> children = new ArrayList<>();
        for (Expr child : Expressions.children(expr)) {
            int position = children.size();
            Bounds inner = position > 0 && expr instanceof Expr.Apply apply && apply.operation() == Operator.SELECT
                    ? bounds.assuming(apply.argument(0), position == 1)
                    : bounds;
            Expr checked = check(child, inner, inner == bounds ? done : new IdentityHashMap<>());
            children.add(
                    expr instanceof Expr.Read read ? subscript(checked, read.operand(), position, bounds) : checked);
        }
        result = Expressions.withChildren(expr, children);
        done.put(expr, result);
        return result;
    }

    private Expr subscript(Expr subscript, int operand, int axis, Bounds bounds) {
        Formula extent = extent(operand, axis);
        Formula formula = subscript.asFormula();
        if (formula != null && bounds.isInRange(formula, extent)) {
            // Kept if it has that form already, so that its read and all above it are not built again.
            return subscript.type() == DataType.INT64 && formula.isConstant() == subscript instanceof Expr.Literal
                    ? subscript
                    : Expr.of(formula);
        }
        if (subscript instanceof Expr.Checked checked && checked.extent().equals(extent)) {
            return subscript;
        }
        return new Expr.Checked(subscript, extent, false, site(operand, axis));
    }
}
