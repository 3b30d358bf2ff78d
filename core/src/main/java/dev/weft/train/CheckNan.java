package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.training.Floats;
import java.util.Map;

final class CheckNan extends StandardCallback {
    CheckNan(int batchInterval) {
        super("check_nan", Map.of(), batchInterval, _ -> {});
    }

    @Override
    public void onForwardPropEnd(Training training, LayerView layer) {
        check(training, "the output of layer", layer.name(), layer.output());
    }

    @Override
    public void onEvaluateForwardPropEnd(Training training, LayerView layer) {
        onForwardPropEnd(training, layer);
    }

    /** In the order of the backward pass, so that the first to go wrong is named. */
    @Override
    public void onBackwardPropEnd(Training training) {
        for (Weights weights : training.weights().reversed()) {
            if (!weights.isFrozen()) {
                check(training, "the gradient of", weights.name(), weights.gradient());
            }
        }
    }

    @Override
    public void onOptimizeEnd(Training training) {
        for (Weights weights : training.weights().reversed()) {
            if (!weights.isFrozen()) {
                check(training, "the updated value of", weights.name(), weights.value());
            }
        }
    }

    private static void check(Training training, String what, String name, Tensor tensor) {
        long index = Floats.firstNotFinite(tensor);
        if (index >= 0) {
            ExecutionContext context = training.context();
            throw new WeftException(what + " \"" + name + "\" has " + tensor.getDouble(index) + " at "
                    + Floats.place(tensor, index) + " in " + context.mode() + " step " + context.step());
        }
    }
}
