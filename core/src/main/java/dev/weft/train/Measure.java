package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import java.util.function.Function;

/** A metric: a mean that is computed in each step beside the loss, and that is only reported. */
public final class Measure {
    private final String name;
    private final Function<Comparison, Tally> value;

    private Measure(String name, Function<Comparison, Tally> value) {
        this.name = name;
        this.value = value;
    }

    /** {@code accuracy}: the share of labels that have the highest score. Of equal scores, the first counts. */
    public static Measure accuracy() {
        return new Measure("accuracy", comparison -> comparison.labels().amongBest(1));
    }

    /** Such as {@code top-5-accuracy}: the share of labels that are among that many highest scores. */
    public static Measure topAccuracy(int count) {
        if (count < 1) {
            throw new WeftException("a top accuracy needs at least 1 class, not " + count);
        }
        return new Measure(
                "top-" + count + "-accuracy", comparison -> comparison.labels().amongBest(count));
    }

    /** {@code mean-absolute-error}, over all elements of the output. */
    public static Measure meanAbsoluteError() {
        return new Measure(
                "mean-absolute-error", comparison -> comparison.meanOfErrors(error -> Expr.apply(Operator.ABS, error)));
    }

    public String name() {
        return name;
    }

    Tally value(Comparison comparison) {
        return value.apply(comparison);
    }

    @Override
    public String toString() {
        return name;
    }
}
