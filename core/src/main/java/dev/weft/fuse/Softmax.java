package dev.weft.fuse;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The heart of a softmax, however it was written: a stage that is {@code exp(score - maximum)}, where the maximum is at
 * least that of the score's own row. So no exponent is positive.
 */
public record Softmax(Expr.Read scores, Stage maximum, Stage exponentials) {
    /** Null if the stage is none. The function gives the stage that writes a tensor, if there is one. */
    public static @Nullable Softmax of(Stage stage, IntFunction<@Nullable Stage> writers) {
        if (stage.reduction() != null
                || !(stage.result() instanceof Expr.Apply exp && exp.operation() == MathFunction.EXP)
                || !(exp.argument(0) instanceof Expr.Apply difference && difference.operation() == Operator.SUBTRACT)
                || !(difference.argument(0) instanceof Expr.Read scores)
                || !(difference.argument(1) instanceof Expr.Read shift)) {
            return null;
        }
        Stage maximum = writers.apply(shift.operand());
        if (maximum == null || !covers(maximum, Reducer.MAX, shift, scores, stage.shape())) {
            return null;
        }
        Expr result = maximum.result();
        boolean floored = result instanceof Expr.Apply floor && floor.operation() == Operator.MAX;
        return isTotal(floored ? ((Expr.Apply) result).argument(0) : result)
                ? new Softmax(scores, maximum, stage)
                : null;
    }

    public static @Nullable Softmax of(Stage stage, Routine routine) {
        return of(
                stage,
                slot -> routine.stages().stream()
                        .filter(writer -> writer.target() == slot)
                        .findFirst()
                        .orElse(null));
    }

    static boolean isTotal(Expr expr) {
        return expr instanceof Expr.Read read && read.operand() == Stage.TOTAL;
    }

    /** Whether, at each point of a map of this shape, the element is one of the terms of the statistic that it reads. */
    static boolean covers(Stage stage, Reducer reducer, Expr.Read statistic, Expr.Read element, List<Formula> shape) {
        Stage.Reduction reduction = stage.reduction();
        List<Formula> place = statistic.formulas();
        if (reduction == null
                || reduction.reducer() != reducer
                || place == null
                || !(reduction.term() instanceof Expr.Read term && term.operand() == element.operand())
                || term.subscripts().size() != shape.size()) {
            return false;
        }
        List<Formula> terms = term.permutation(shape, stage.domain());
        List<Formula> subscripts = element.formulas();
        boolean covers = terms != null && subscripts != null;
        for (int axis = 0; terms != null && subscripts != null && axis < shape.size(); axis++) {
            Formula subscript = subscripts.get(axis);
            if (shape.get(axis).is(1)) {
                covers &= subscript.equals(terms.get(axis)) && subscript.isConstant();
            } else {
                covers &= subscript.equals(Formula.index(axis))
                        && terms.get(axis).asAtom() instanceof Atom.Index(int number)
                        && (number >= place.size() || place.get(number).equals(subscript));
            }
        }
        return covers;
    }
}
