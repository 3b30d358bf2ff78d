package dev.weft.onnx.ml;

import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Threads;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;

/** SVMRegressor. As a detector of outliers it gives only the sign of its value. */
public final class SupportVectorRegressor implements Predictor {
    private final SupportVectors vectors;
    private final float[] coefficients;
    private final float intercept;
    private final boolean signOnly;
    private final PostTransform transform;

    public SupportVectorRegressor(NodeProto node) {
        long count = node.integer("n_supports", 0);
        this.vectors = count == 0 ? SupportVectors.linear(node, 1) : SupportVectors.of(node, count);
        this.coefficients = count == 0 ? new float[] {1} : Attributes.floats(node.numbers("coefficients"));
        Attributes.requireLength("coefficients", coefficients.length, vectors.count());
        Attributes.requireLength("rho", node.numbers("rho").size(), 1);
        this.intercept = node.numbers("rho").getFirst();
        this.signOnly = node.integer("one_class", 0) != 0;
        this.transform = Attributes.choice(node, "post_transform", PostTransform.NONE);
    }

    @Override
    public List<Tensor> predict(Tensor input, Threads threads) {
        int rows = vectors.rows(input);
        Scores scores = new Scores(DataType.FLOAT32, transform, rows, 1);
        threads.forRows(rows, vectors.blockRows(), (first, end) -> predict(input, first, end, scores));
        return List.of(scores.finish());
    }

    private void predict(Tensor input, int first, int end, Scores scores) {
        double[] kernels = new double[vectors.count()];
        for (int row = first; row < end; row++) {
            vectors.compare(input, row, kernels);
            double value = intercept;
            for (int i = 0; i < kernels.length; i++) {
                value += coefficients[i] * kernels[i];
            }
            scores.set(row, new double[] {signOnly ? (value > 0 ? 1 : -1) : value});
        }
    }
}
