package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.training.Floats;
import dev.weft.training.Settings;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Compares some elements of each gradient with central differences, each of which costs two forward passes. */
final class CheckGradients extends StandardCallback {
    private static final int RANDOM_ELEMENTS = 7;
    private static final double RELATIVE_TOLERANCE = 0.01;

    /** The rounding error that a float32 objective is taken to have. */
    private static final int OBJECTIVE_ULPS = 4;

    private record Slopes(double left, double right) {
        double central() {
            return (left + right) / 2;
        }
    }

    private final double stepSize;
    private final boolean errorOnFailure;

    CheckGradients(double stepSize, boolean errorOnFailure, int batchInterval) {
        super(
                "check_gradients",
                Settings.of("step_size", stepSize, "error_on_failure", errorOnFailure),
                batchInterval,
                _ -> {});
        require(stepSize >= 1e-6, "step_size", "at least 1e-6");
        this.stepSize = stepSize;
        this.errorOnFailure = errorOnFailure;
    }

    @Override
    public void onBackwardPropEnd(Training training) {
        double objective = training.recomputeObjective();
        SplittableRandom random = new SplittableRandom(training.context().step());
        for (Weights weights : training.weights().reversed()) {
            if (weights.isFrozen() || weights.value().elementCount() == 0) {
                continue;
            }
            Tensor gradient = weights.gradient();
            long[] elements = LongStream.concat(
                            LongStream.of(largest(gradient)), random.longs(RANDOM_ELEMENTS, 0, gradient.elementCount()))
                    .distinct()
                    .toArray();
            for (long index : elements) {
                if (!agrees(training, weights, index, objective)) {
                    break;
                }
            }
        }
    }

    private static long largest(Tensor gradient) {
        long largest = 0;
        for (long index = 1; index < gradient.elementCount(); index++) {
            if (Math.abs(gradient.getDouble(index)) > Math.abs(gradient.getDouble(largest))) {
                largest = index;
            }
        }
        return largest;
    }

    private boolean agrees(Training training, Weights weights, long index, double objective) {
        double gradient = weights.gradient().getDouble(index);
        double step = stepSize * Math.max(1, Math.abs(weights.value().getDouble(index)));
        Slopes slopes = slopes(training, weights, index, step, objective);
        // Across a kink, such as a ReLU's, the two sides differ, and the derivative may be either.
        double tolerance = RELATIVE_TOLERANCE * Math.abs(slopes.central())
                + Math.abs(slopes.right - slopes.left)
                + OBJECTIVE_ULPS * Math.ulp((float) Math.max(1, Math.abs(objective))) / step;
        // Kinks on both sides can hide each other. A shorter step crosses fewer.
        if (Math.abs(gradient - slopes.central()) <= tolerance
                || Math.abs(gradient
                                - slopes(training, weights, index, step / 4, objective)
                                        .central())
                        <= tolerance) {
            return true;
        }
        String message = String.format(
                Locale.ROOT,
                "the gradient of \"%s\" at %s in step %d is %.6g, but finite differences give %.6g, give or take %.2g",
                weights.name(),
                Floats.place(weights.value(), index),
                training.context().step(),
                gradient,
                slopes.central(),
                tolerance);
        if (errorOnFailure) {
            throw new WeftException(message);
        }
        Advice.warn(message);
        return false;
    }

    private static Slopes slopes(Training training, Weights weights, long index, double step, double objective) {
        return new Slopes(
                slope(training, weights.value(), index, -step, objective),
                slope(training, weights.value(), index, step, objective));
    }

    private static double slope(Training training, Tensor value, long index, double step, double objective) {
        double original = value.getDouble(index);
        try {
            Floats.set(value, index, original + step);
            // The step that was taken, after rounding.
            return (training.recomputeObjective() - objective) / (value.getDouble(index) - original);
        } finally {
            Floats.set(value, index, original);
        }
    }
}
