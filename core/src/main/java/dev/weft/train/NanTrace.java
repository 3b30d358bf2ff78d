package dev.weft.train;

import dev.weft.tensor.Tensor;
import dev.weft.training.Floats;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds where a loss that is not finite came from, by running the batch again layer by layer. */
final class NanTrace {
    private NanTrace() {}

    /** The step that computed the loss has changed nothing. */
    static String explain(Training training, Feed.Batch batch, double loss) {
        ExecutionContext context = training.context();
        // The context counts the epochs that are complete, and the lines that users see number them from 1.
        String symptom = "the loss is " + (Double.isNaN(loss) ? "NaN" : "infinite") + " at " + context.mode() + " step "
                + context.step() + ", in epoch " + (context.epoch() + 1) + ": ";
        List<LayerView> layers = training.layers();
        Learner.Compiled compiled = training.learner.evaluating(
                batch, context.mode() == Mode.TRAINING, Hook.LAYER_EVALUATE_FORWARD_END.bit);
        // An infinity may be a mask's. It is to blame only if there is no NaN, and it lasts to the output.
        int firstInfinite = -1;
        try (BatchRun run = new BatchRun(training, compiled, batch)) {
            for (int layer = 0; layer < layers.size(); layer++) {
                run.runTo(layer + 1);
                Tensor output = run.outputOf(layer);
                if (Floats.firstNotFinite(output, Double::isNaN) >= 0) {
                    return symptom + layers.get(layer) + " was the first to produce NaN"
                            + cause(training, batch, layer);
                }
                firstInfinite = Floats.firstNotFinite(output, Double::isInfinite) < 0
                        ? -1
                        : firstInfinite < 0 ? layer : firstInfinite;
            }
        }
        if (firstInfinite >= 0) {
            return symptom + layers.get(firstInfinite) + " was the first to produce an infinity"
                    + cause(training, batch, firstInfinite);
        }
        String data = faultIn(batch);
        return symptom + "no layer's output is at fault; "
                + Objects.requireNonNullElse(data, "the loss itself overflowed");
    }

    private static String cause(Training training, Feed.Batch batch, int layer) {
        String advice = training.context(Mode.TRAINING).step() > 0 ? "; a lower learning rate may help" : "";
        for (Weights weights : training.weights()) {
            if (weights.variable.layer() == layer && Floats.firstNotFinite(weights.value()) >= 0) {
                return "; its " + weights + " are not finite" + advice;
            }
        }
        String data = faultIn(batch);
        return data == null ? advice : "; " + data;
    }

    private static @Nullable String faultIn(Feed.Batch batch) {
        for (Map.Entry<String, Tensor> entry : batch.arrays().entrySet()) {
            Tensor array = entry.getValue();
            long position = Floats.firstNotFinite(array);
            if (position >= 0) {
                return "the array \"" + entry.getKey() + "\" holds " + array.getDouble(position) + " in example "
                        + batch.examples()[(int) (position / (array.elementCount() / array.size(0)))];
            }
        }
        return null;
    }
}
