package dev.weft.train;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Seeded examples of five features and three classes, and networks for them. */
final class Toy {
    static final int FEATURES = 5;
    static final int CLASSES = 3;

    private Toy() {}

    static Network network(Layer... layers) {
        return Network.of(7, "x", DataType.FLOAT32, new long[] {FEATURES}, layers);
    }

    /** The layers "a", "r" and "b". */
    static Network perceptron() {
        return network(
                Layer.dense(CLASSES).named("a"),
                Layer.relu().named("r"),
                Layer.dense(CLASSES).named("b"));
    }

    static float[] features(int examples) {
        Random random = new Random(1);
        float[] values = new float[examples * FEATURES];
        for (int position = 0; position < values.length; position++) {
            values[position] = (float) random.nextGaussian();
        }
        return values;
    }

    static long[] labels(int examples) {
        return new Random(2).longs(examples, 0, CLASSES).toArray();
    }

    static Dataset data(int examples) {
        return data(features(examples), labels(examples));
    }

    static Dataset data(float[] features, long[] labels) {
        return Dataset.of(Map.of("x", Tensor.of(features, labels.length, FEATURES), "target", Tensor.of(labels)));
    }

    /** Every parameter and statistic, in order. */
    static float[] values(Network network) {
        List<Tensor> tensors = new ArrayList<>(network.parameters().values());
        tensors.addAll(network.statistics().values());
        float[] all =
                new float[(int) tensors.stream().mapToLong(Tensor::elementCount).sum()];
        int filled = 0;
        for (Tensor tensor : tensors) {
            for (float value : tensor.toFloatArray()) {
                all[filled++] = value;
            }
        }
        return all;
    }
}
