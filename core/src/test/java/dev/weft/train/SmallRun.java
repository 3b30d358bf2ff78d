package dev.weft.train;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Map;
import java.util.Random;

/** A network and data that train in milliseconds: an epoch is three batches of four examples. */
final class SmallRun {
    static final Dataset DATA = data(1, 12);
    static final Dataset VALIDATION = data(2, 4);

    private SmallRun() {}

    static Dataset data(long seed, int examples) {
        Random random = new Random(seed);
        float[] x = new float[4 * examples];
        long[] labels = new long[examples];
        for (int at = 0; at < x.length; at++) {
            labels[at / 4] = at / 4 % 3;
            x[at] = (float) random.nextGaussian() + (at % 4 == labels[at / 4] ? 1 : 0);
        }
        return Dataset.of(Map.of("x", Tensor.of(x, examples, 4), "target", Tensor.of(labels)));
    }

    static Network network() {
        return Network.of(
                1,
                "x",
                DataType.FLOAT32,
                new long[] {4},
                Layer.dense(5).named("hidden"),
                Layer.relu().named("relu"),
                Layer.dense(3).named("scores"));
    }

    static Trainer trainer(Network network, double learningRate, Callback... callbacks) {
        return Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.sgd(learningRate))
                .batch(4)
                .seed(1)
                .callbacks(callbacks)
                .build();
    }

    /** Trains with validation at a rate of 0.5, and returns the epochs that were completed. */
    static long train(int epochs, Callback... callbacks) {
        try (Trainer trainer = trainer(network(), 0.5, callbacks)) {
            return trainer.train(Phase.of(DATA).withValidation(VALIDATION).withEpochs(epochs))
                    .epoch();
        }
    }
}
