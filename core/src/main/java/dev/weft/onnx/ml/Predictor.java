package dev.weft.onnx.ml;

import dev.weft.onnx.host.Threads;
import dev.weft.tensor.Tensor;
import java.util.List;

/** A fitted model. Many threads may use it at once. */
@FunctionalInterface
public interface Predictor {
    /** For a matrix with a row of features for each example: a classifier's labels and scores, or a regressor's values. */
    List<Tensor> predict(Tensor input, Threads threads);
}
