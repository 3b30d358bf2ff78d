package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import dev.weft.train.Trainer;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TrainingBarTest {
    @Test
    void eachEpochHasABarThatEndsFull() {
        StringWriter err = new StringWriter();
        Network network = Network.of(1, "x", DataType.FLOAT32, new long[] {1}, Layer.dense(2));
        Dataset data = Dataset.of(Map.of("x", Tensor.of(new float[5], 5, 1), "target", Tensor.of(new long[5])));
        String loss;
        try (Trainer trainer = Trainer.builder(network)
                .batch(2)
                .callbacks(new TrainingBar(new PrintWriter(err)))
                .build()) {
            loss = String.format(
                    Locale.ROOT, "ms/step, loss %.4f", trainer.train(data, 2).objective());
        }
        assertThat(err.toString()).containsSubsequence("epoch 1 100%", "3/3", "epoch 2 100%", "3/3", loss);
    }
}
