package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/** Shorthand for the bodies of comprehensions, so that a lowering reads like its formula. */
final class Algebra {
    private Algebra() {}

    /** A number of the same type. */
    static Expr like(Expr other, double value) {
        return Expr.number(other.type(), value);
    }

    static Expr plus(Expr x, double addend) {
        return x.plus(like(x, addend));
    }

    static Expr times(Expr x, double factor) {
        return x.times(like(x, factor));
    }

    /** A size or an index as a number of this type. */
    static Expr as(DataType type, Formula formula) {
        return Expr.of(formula).cast(type);
    }

    static Expr floor(Expr x) {
        return Expr.apply(Operator.FLOOR, x);
    }

    static Expr ceil(Expr x) {
        return Expr.apply(Operator.CEIL, x);
    }

    static Expr abs(Expr x) {
        return Expr.apply(Operator.ABS, x);
    }

    static Expr sqrt(Expr x) {
        return Expr.apply(Operator.SQRT, x);
    }

    static Expr min(Expr a, Expr b) {
        return Expr.apply(Operator.MIN, a, b);
    }

    static Expr max(Expr a, Expr b) {
        return Expr.apply(Operator.MAX, a, b);
    }

    static Expr equal(Expr a, Expr b) {
        return Expr.apply(Operator.EQUAL, a, b);
    }

    static Expr atMost(Expr a, Expr b) {
        return Expr.apply(Operator.LESS_EQUAL, a, b);
    }

    static Expr and(Expr a, Expr b) {
        return a.equals(Expr.bool(true)) ? b : Expr.apply(Operator.AND, a, b);
    }

    /** The value where the condition holds, else 0. */
    static Expr where(Expr condition, Expr value) {
        return Expr.select(condition, value, like(value, 0));
    }

    /** Whether a position, whole or not, lies between the first and the last element of an axis. */
    static Expr isWithin(Expr position, Formula extent) {
        return and(atMost(like(position, 0), position), atMost(position, as(position.type(), extent.plus(-1))));
    }

    /** The subscript of an axis that is nearest to a whole position. */
    static Expr clamp(Expr position, Formula extent) {
        return max(min(position.cast(DataType.INT64), Expr.of(extent.plus(-1))), Expr.of(Formula.ZERO));
    }

    /** Subscripts for a gather, in a list that the caller may change. */
    static List<Expr> subscripts(List<Formula> formulas) {
        List<Expr> subscripts = new ArrayList<>();
        for (Formula formula : formulas) {
            subscripts.add(Expr.of(formula));
        }
        return subscripts;
    }

    /** A copy with one entry replaced. */
    static <T> List<T> replacing(List<T> list, int position, T entry) {
        List<T> copy = new ArrayList<>(list);
        copy.set(position, entry);
        return copy;
    }

    /** The row-major number of a position in a shape. */
    static Formula flatten(List<Formula> position, List<Formula> shape) {
        Formula flat = Formula.ZERO;
        for (int axis = 0; axis < shape.size(); axis++) {
            flat = flat.times(shape.get(axis)).plus(position.get(axis));
        }
        return flat;
    }
}
