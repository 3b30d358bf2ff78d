package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Losses, metrics and optimisers against their formulas in double precision. */
class StepArithmeticTest {
    private static final int EXAMPLES = 11;
    private static final int BATCH = 4;
    private static final double RATE = 0.05;

    /** The product with a matrix, which starts as the network's. */
    private static final class Reference {
        final float[] features = Toy.features(EXAMPLES);
        final long[] labels = Toy.labels(EXAMPLES);
        final double[] weights;
        final double[] mean = new double[Toy.FEATURES * Toy.CLASSES];
        final double[] square = new double[mean.length];
        double lossSum;
        int right;
        int steps;

        Reference(Network network) {
            weights = network.parameters().values().iterator().next().toDoubleArray();
        }

        double[] gradient(int start, int end, boolean squared) {
            double[] gradient = new double[weights.length];
            for (int example = start; example < end; example++) {
                double[] scores = new double[Toy.CLASSES];
                double total = 0;
                int best = 0;
                for (int unit = 0; unit < Toy.CLASSES; unit++) {
                    for (int feature = 0; feature < Toy.FEATURES; feature++) {
                        scores[unit] +=
                                features[example * Toy.FEATURES + feature] * weights[unit * Toy.FEATURES + feature];
                    }
                    total += Math.exp(scores[unit]);
                    best = scores[unit] > scores[best] ? unit : best;
                }
                right += best == labels[example] ? 1 : 0;
                for (int unit = 0; unit < Toy.CLASSES; unit++) {
                    double wanted = unit == labels[example] ? 1 : 0;
                    double probability = Math.exp(scores[unit]) / total;
                    double error = scores[unit] - wanted;
                    lossSum += squared ? error * error / Toy.CLASSES : -wanted * Math.log(probability);
                    double slope = squared ? 2 * error / Toy.CLASSES : probability - wanted;
                    for (int feature = 0; feature < Toy.FEATURES; feature++) {
                        gradient[unit * Toy.FEATURES + feature] +=
                                slope * features[example * Toy.FEATURES + feature] / (end - start);
                    }
                }
            }
            return gradient;
        }

        void update(double[] gradient, String kind, double momentum, double decay) {
            steps++;
            for (int at = 0; at < weights.length; at++) {
                double slope = gradient[at] + (kind.equals("adamw") ? 0 : decay * weights[at]);
                if (kind.equals("sgd")) {
                    mean[at] = momentum * mean[at] + slope;
                    weights[at] -= RATE * mean[at];
                } else {
                    weights[at] *= kind.equals("adamw") ? 1 - RATE * decay : 1;
                    mean[at] = momentum * mean[at] + (1 - momentum) * slope;
                    square[at] = 0.95 * square[at] + 0.05 * slope * slope;
                    weights[at] -= RATE
                            * mean[at]
                            / (1 - Math.pow(momentum, steps))
                            / (Math.sqrt(square[at] / (1 - Math.pow(0.95, steps))) + 1e-3);
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"sgd,0,0,false", "sgd,0.9,0.1,true", "adam,0.8,0.1,false", "adamw,0.9,0.3,false"})
    void trainingFollowsTheFormulas(String kind, double momentum, double decay, boolean squared) {
        Network network = Toy.network(Layer.dense(Toy.CLASSES).withoutBias());
        Reference reference = new Reference(network);
        for (int epoch = 0; epoch < 3; epoch++) {
            reference.lossSum = 0;
            reference.right = 0;
            for (int start = 0; start < EXAMPLES; start += BATCH) {
                reference.update(
                        reference.gradient(start, Math.min(EXAMPLES, start + BATCH), squared), kind, momentum, decay);
            }
        }
        float[] oneHot = new float[EXAMPLES * Toy.CLASSES];
        IntStream.range(0, EXAMPLES).forEach(row -> oneHot[row * Toy.CLASSES + (int) reference.labels[row]] = 1);
        Dataset data = Dataset.of(Map.of(
                "x",
                Tensor.of(reference.features, EXAMPLES, Toy.FEATURES).to(DataType.FLOAT64),
                "target",
                squared
                        ? Tensor.of(oneHot, EXAMPLES, Toy.CLASSES)
                        : Tensor.of(reference.labels).to(DataType.UINT8)));
        Optimizer optimizer = kind.equals("sgd")
                ? Optimizer.sgd(RATE, momentum)
                : (kind.equals("adam") ? Optimizer.adam(RATE) : Optimizer.adamW(RATE))
                        .withBetas(momentum, 0.95)
                        .withEpsilon(1e-3);
        try (Trainer trainer = Trainer.builder(network)
                .loss(squared ? Loss.meanSquaredError() : Loss.crossEntropy())
                .optimizer(optimizer.withWeightDecay(decay))
                .batch(BATCH)
                .shuffle(false)
                .build()) {
            ExecutionContext context = trainer.train(data, 3);
            assertThat(context.step()).isEqualTo(9);
            assertThat(context.objective()).isCloseTo(reference.lossSum / EXAMPLES, within(1e-6));
            assertThat(context.metrics())
                    .isEqualTo(squared ? Map.of() : Map.of("accuracy", reference.right / (double) EXAMPLES));
        }
        assertThat(Tensor.of(Toy.values(network)).toDoubleArray()).containsExactly(reference.weights, within(1e-6));
    }

    private static ExecutionContext score(Tensor output, Tensor target, Loss loss, Measure... measures) {
        long[] shape = Arrays.copyOfRange(output.shape(), 1, output.rank());
        try (Trainer trainer = Trainer.builder(Network.of(0, "x", DataType.FLOAT32, shape, Layer.relu()))
                .loss(loss)
                .metrics(measures)
                .build()) {
            return trainer.test(Dataset.of(Map.of("x", output, "target", target)));
        }
    }

    @Test
    void theFirstOfEqualScoresCountsAndLargeScoresDoNotOverflow() {
        Tensor scores = Tensor.of(new float[] {900, 900, 0, 900, 900, 0, 3, 2, 1}, 3, 3);
        ExecutionContext result = score(
                scores,
                Tensor.of(new int[] {0, 1, 2}, 3, 1),
                Loss.crossEntropy(),
                Measure.accuracy(),
                Measure.topAccuracy(2));
        assertThat(result.metrics())
                .containsExactly(Map.entry("accuracy", 1 / 3.0), Map.entry("top-2-accuracy", 2 / 3.0));
        assertThat(result.objective())
                .isCloseTo((2 * Math.log(2) + Math.log(1 + Math.E + Math.E * Math.E)) / 3, within(1e-6));
    }

    @Test
    void classesLieAlongTheLastAxisOrTheSecond() {
        float[] scores = {1, 0, 0, 0, 2, 3};
        for (var test : List.of(Map.entry(new long[] {0, 2}, 1.0), Map.entry(new long[] {0, 1, 0}, 2 / 3.0))) {
            Tensor labels = Tensor.of(test.getKey(), 1, test.getKey().length);
            assertThat(score(Tensor.of(scores, 1, 2, 3), labels, Loss.crossEntropy(), Measure.accuracy())
                            .metric("accuracy"))
                    .isEqualTo(test.getValue());
        }
    }

    @Test
    void aVectorOfTargetsFitsAColumnOfOutputs() {
        ExecutionContext result = score(
                Tensor.of(new float[] {1, 2}, 2, 1),
                Tensor.of(new double[] {2, -1}),
                Loss.meanSquaredError(),
                Measure.meanAbsoluteError());
        assertThat(result.objective()).isEqualTo(5);
        assertThat(result.metric("mean-absolute-error")).isEqualTo(2);
    }
}
