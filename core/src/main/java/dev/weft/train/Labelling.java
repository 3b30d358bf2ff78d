package dev.weft.train;

import dev.weft.tensor.Tensor;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How the loss and the metrics read the target, and so which values it may hold.
 *
 * @param classes 0 if any value will do
 * @param probabilities whether it has one for each class, and not a class's number
 */
record Labelling(long classes, boolean probabilities) {
    static final Labelling NONE = new Labelling(0, false);

    /** Allows for probabilities that were stored as float16. */
    private static final double SUM_TOLERANCE = 1e-3;

    /** @param example gives the number in the data set of a row of the target */
    @Nullable
    String faultIn(Tensor target, LongUnaryOperator example) {
        long count = classes == 0 ? 0 : target.elementCount();
        for (long position = 0; position < count; position += probabilities ? classes : 1) {
            if (probabilities ? !isDistribution(target, position) : !isClass(target.getDouble(position))) {
                return describe(target, position, example.applyAsLong(position / (count / target.size(0))));
            }
        }
        return null;
    }

    private boolean isClass(double label) {
        return label >= 0 && label < classes && label == Math.rint(label);
    }

    private boolean isDistribution(Tensor target, long first) {
        double sum = 0;
        for (long position = first; position < first + classes; position++) {
            if (target.getDouble(position) < 0) {
                return false;
            }
            sum += target.getDouble(position);
        }
        return Math.abs(sum - 1) <= SUM_TOLERANCE;
    }

    private String describe(Tensor target, long position, long example) {
        double label = target.getDouble(position);
        if (probabilities) {
            return "the target of example " + example + " is neither one-hot nor probabilities that add up to 1; "
                    + Comparison.REGRESSION;
        } else if (label != Math.rint(label)) {
            return "the label " + label + " of example " + example + " is not a whole number";
        }
        return "the label " + (target.type().isFloat() ? (long) label : target.getLong(position)) + " of example "
                + example + " is out of range: the network scores " + classes + " classes, 0 to " + (classes - 1);
    }
}
