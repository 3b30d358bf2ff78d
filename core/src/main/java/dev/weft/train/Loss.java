package dev.weft.train;

import dev.weft.graph.Node;
import java.util.function.Function;

/** What training minimises: a function of the network's first output and the array {@link Dataset#TARGET}. */
public final class Loss {
    private static final Loss CROSS_ENTROPY = new Loss(
            "cross-entropy",
            comparison -> comparison.labels().crossEntropy(),
            comparison -> comparison.labels().crossEntropyGradient());
    private static final Loss MEAN_SQUARED_ERROR = new Loss(
            "mse",
            comparison -> comparison.meanOfErrors(error -> error.times(error)),
            Comparison::squaredErrorGradient);

    private final String name;
    private final Function<Comparison, Tally> value;
    private final Function<Comparison, Node> gradient;

    private Loss(String name, Function<Comparison, Tally> value, Function<Comparison, Node> gradient) {
        this.name = name;
        this.value = value;
        this.gradient = gradient;
    }

    /**
     * The mean over all labels of minus the logarithm of the softmax. The output holds raw scores. The target holds class
     * numbers, in the output's shape without its last axis or without its second; or, in the output's shape, the
     * probability of each class along the last axis, as one-hot labels do.
     */
    public static Loss crossEntropy() {
        return CROSS_ENTROPY;
    }

    /** The mean over all elements. The target has the output's shape, apart from axes of size 1. */
    public static Loss meanSquaredError() {
        return MEAN_SQUARED_ERROR;
    }

    Tally value(Comparison comparison) {
        return value.apply(comparison);
    }

    /** Of the mean, with respect to the output. */
    Node gradient(Comparison comparison) {
        return gradient.apply(comparison);
    }

    @Override
    public String toString() {
        return name;
    }
}
