package dev.weft.train;

import dev.weft.tensor.Tensor;
import dev.weft.training.Floats;
import dev.weft.training.Settings;
import java.util.List;

final class ClipGradientNorm extends StandardCallback {
    private final double limit;
    private final boolean global;

    ClipGradientNorm(double limit, boolean global) {
        super("clip_gradient_norm", Settings.of("value", limit, "global_norm", global));
        require(limit > 0, "value", "above 0");
        this.limit = limit;
        this.global = global;
    }

    /** The checks come a hook earlier, so they see the gradients unclipped whatever the order of callbacks. */
    @Override
    public void onOptimizeBegin(Training training) {
        List<Tensor> gradients = training.weights().stream()
                .filter(weights -> !weights.isFrozen())
                .map(Weights::gradient)
                .toList();
        if (global) {
            clip(gradients);
        } else {
            gradients.forEach(gradient -> clip(List.of(gradient)));
        }
    }

    private void clip(List<Tensor> gradients) {
        double norm =
                Math.sqrt(gradients.stream().mapToDouble(Floats::sumOfSquares).sum());
        if (norm > limit) {
            gradients.forEach(gradient -> Floats.scale(gradient, limit / norm));
        }
    }
}
