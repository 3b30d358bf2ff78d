package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.profile.LoggedWarnings;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Labels and data in the forms that people keep them in. */
class TargetsTest {
    private static final int EXAMPLES = 8;
    private static final Tensor LABELS = Tensor.of(Toy.labels(EXAMPLES));

    private static Map<String, Tensor> arrays(Tensor target) {
        return new HashMap<>(Map.of("x", Tensor.of(Toy.features(EXAMPLES), EXAMPLES, Toy.FEATURES), "target", target));
    }

    /** The loss, the accuracy, and the values after one step. */
    private static double[] step(Map<String, Tensor> arrays) {
        Network network = Toy.perceptron();
        try (Trainer trainer =
                Trainer.builder(network).optimizer(Optimizer.sgd(0.5)).build()) {
            ExecutionContext context = trainer.train(Dataset.of(arrays), 1);
            float[] values = Toy.values(network);
            double[] all = new double[values.length + 2];
            all[0] = context.objective();
            all[1] = context.metric("accuracy");
            for (int position = 0; position < values.length; position++) {
                all[position + 2] = values[position];
            }
            return all;
        }
    }

    private static Tensor shares(double ofLabel, double ofFirstClass) {
        double[] shares = new double[EXAMPLES * Toy.CLASSES];
        for (int row = 0; row < EXAMPLES; row++) {
            shares[row * Toy.CLASSES] = ofFirstClass;
            shares[row * Toy.CLASSES + (int) LABELS.getLong(row)] += ofLabel;
        }
        return Tensor.of(shares, EXAMPLES, Toy.CLASSES);
    }

    @Test
    void floatAndOneHotLabelsTrainAsClassNumbersDo() {
        double[] expected = step(arrays(LABELS));
        for (Tensor target :
                List.of(LABELS.to(DataType.FLOAT64), shares(1, 0), shares(1, 0).to(DataType.BOOL))) {
            assertThat(step(arrays(target))).containsExactly(expected, within(1e-6));
        }
    }

    @Test
    void probabilitiesMixTheLossesOfTheirClassesAndTheLikeliestIsRight() {
        double[] expected = step(arrays(LABELS));
        double[] first = step(arrays(Tensor.of(new long[EXAMPLES])));
        for (int position = 0; position < expected.length; position++) {
            expected[position] = position == 1 ? expected[1] : 0.75 * expected[position] + 0.25 * first[position];
        }
        assertThat(step(arrays(shares(0.75, 0.25)))).containsExactly(expected, within(1e-6));
    }

    @Test
    void arraysThatTheNetworkDoesNotTakeMayHaveAnyShape() {
        Map<String, Tensor> arrays = arrays(LABELS);
        arrays.put("classes", Tensor.zeros(DataType.STRING, 3));
        arrays.put("mean", Tensor.zeros(DataType.FLOAT32));
        assertThat(step(arrays)).containsExactly(step(arrays(LABELS)));
        assertThat(Dataset.of(arrays).batch(new long[] {7})).containsOnlyKeys("x", "target");
    }

    @Test
    void oneScoreIsNoClassifier() {
        try (Trainer trainer = Trainer.builder(Toy.network(Layer.dense(1))).build()) {
            assertThatThrownBy(() -> trainer.check(Dataset.of(arrays(Tensor.of(new long[EXAMPLES])))))
                    .hasMessageContainingAll("two or more classes", "mean squared error");
        }
    }

    @Test
    void aSoftmaxBeforeCrossEntropyGetsAWarning() {
        Network network = Toy.network(Layer.dense(3), Layer.softmax());
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            Trainer.builder(network).loss(Loss.meanSquaredError()).build().close();
            assertThat(warnings.messages).isEmpty();
            Trainer.builder(network).build().close();
            assertThat(warnings.messages).singleElement().asString().contains("\"softmax1\" is a softmax");
        }
    }
}
