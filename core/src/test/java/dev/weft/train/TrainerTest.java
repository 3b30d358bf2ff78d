package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainerTest {
    private static Trainer.Builder builder(Network network) {
        return Trainer.builder(network).batch(4);
    }

    private static float[] trained(Trainer.Builder builder, Phase... phases) {
        try (Trainer trainer = builder.build()) {
            trainer.train(phases);
            return Toy.values(trainer.training().network());
        }
    }

    private static Dataset source(long size, Function<long[], Map<String, Tensor>> batches) {
        return new Dataset() {
            @Override
            public long size() {
                return size;
            }

            @Override
            public Map<String, Tensor> batch(long[] examples) {
                return batches.apply(examples);
            }
        };
    }

    @Test
    void arraysFilesAndOwnSourcesGiveTheSameBitsOnAnyThreads(@TempDir Path folder) {
        Dataset arrays = Toy.data(10);
        Path file = folder.resolve("data.npz");
        TensorFiles.writeAll(file, arrays.batch(LongStream.range(0, 10).toArray()));
        float[] expected = trained(builder(Toy.perceptron()), Phase.of(arrays));
        assertThat(trained(builder(Toy.perceptron()), Phase.of(Dataset.read(file))))
                .isEqualTo(expected);
        assertThat(trained(
                        builder(Toy.perceptron()).options(Options.defaults().withThreads(1)),
                        Phase.of(source(10, arrays::batch))))
                .isEqualTo(expected);
        assertThat(trained(builder(Toy.perceptron()).seed(1), Phase.of(arrays))).isNotEqualTo(expected);
    }

    @Test
    void eachEpochTakesEveryExampleOnceInAnotherOrder() {
        List<Long> asked = new ArrayList<>();
        Dataset data = source(10, examples -> {
            Arrays.stream(examples).forEach(asked::add);
            return Toy.data(10).batch(examples);
        });
        trained(builder(Toy.perceptron()), Phase.of(data).withEpochs(2));
        List<Long> first = asked.subList(asked.size() - 20, asked.size() - 10);
        List<Long> second = asked.subList(asked.size() - 10, asked.size());
        assertThat(first).doesNotHaveDuplicates().isNotEqualTo(second).containsExactlyInAnyOrderElementsOf(second);
    }

    @Test
    void aPhaseFreezesWeightsWhoseOptimiserThenStartsAfresh() {
        Network network = Toy.perceptron();
        Function<String, float[]> value = name -> network.parameters().entrySet().stream()
                .filter(entry -> entry.getKey().equals(name))
                .findAny()
                .orElseThrow()
                .getValue()
                .toFloatArray();
        float[] first = value.apply("a.weight");
        float[] head = value.apply("b.weight");
        try (Trainer trainer = builder(network).build()) {
            trainer.train(Phase.of(Toy.data(4)).withEpochs(5).withFrozen("a.*"));
            assertThat(value.apply("a.weight")).isEqualTo(first);
            assertThat(value.apply("b.weight")).isNotEqualTo(head);
            trainer.train(Phase.of(Toy.data(4)).withLearningRate(0.5));
        }
        // Adam's first update has the size of the rate, wherever there is a gradient.
        float[] last = value.apply("a.weight");
        for (int at = 0; at < last.length; at++) {
            assertThat(Math.round(Math.abs(last[at] - first[at]) * 1000)).isIn(0, 500);
        }
        assertThat(last).isNotEqualTo(first);
    }

    @Test
    void validationTestsAndSpentLimitsChangeNothing() {
        Network network = Toy.network(Layer.batchNorm(), Layer.dropout(0.5), Layer.dense(3));
        Phase phase = Phase.of(Toy.data(8)).withEpochs(2);
        float[] expected = trained(builder(network.copy()), phase);
        try (Trainer trainer = builder(network).build()) {
            trainer.train(phase.withSeconds(0), phase.withBatches(0), phase.withValidation(Toy.data(4)));
            assertThat(trainer.test(Toy.data(4)).objective())
                    .isEqualTo(trainer.training().context(Mode.VALIDATION).objective());
        }
        assertThat(Toy.values(network)).isEqualTo(expected);
    }

    @Test
    void badDataAreReportedBeforeTheFirstHook() {
        Tensor features = Tensor.of(Toy.features(9), 9, Toy.FEATURES);
        Tensor labels = Tensor.of(Toy.labels(9));
        List<String> hooks = new ArrayList<>();
        try (Trainer trainer = builder(Toy.perceptron())
                .callbacks(new HookLog(1, (_, hook) -> hooks.add(hook)))
                .build()) {
            hooks.clear();
            Map.of(
                            "the label 3 of example 6 is out of range: the network scores 3 classes",
                            Map.of("x", features, "target", Tensor.of(new long[] {0, 0, 0, 0, 0, 0, 3, 0, 0})),
                            "the label -1 of example 0",
                            Map.of("x", features, "target", Tensor.of(new long[] {-1, 0, 0, 0, 0, 0, 0, 0, 0})),
                            "\"target\" has 8 examples and \"x\" has 9",
                            Map.of("x", features, "target", Tensor.of(Toy.labels(8))),
                            "the validation data: there is no array \"target\"",
                            Map.of("x", features, "y", labels),
                            "there is no array \"x\"",
                            Map.of("target", labels),
                            "\"x\" is float32[9,4], but the network takes the shape [batch, 5]",
                            Map.of("x", Tensor.zeros(DataType.FLOAT32, 9, 4), "target", labels),
                            "the label 0.5 of example 1 is not a whole number",
                            Map.of("x", features, "target", Tensor.of(new double[] {0, 0.5, 0, 0, 0, 0, 0, 0, 0})),
                            "example 0 is neither one-hot nor probabilities",
                            Map.of("x", features, "target", Tensor.zeros(DataType.FLOAT32, 9, 3)),
                            "must have the shape of the output without its axis of classes",
                            Map.of("x", features, "target", Tensor.zeros(DataType.INT64, 9, 2)),
                            "training needs numbers",
                            Map.of("x", features, "target", Tensor.zeros(DataType.STRING, 9)))
                    .forEach((message, arrays) -> assertThatThrownBy(
                                    () -> trainer.train(Phase.of(Toy.data(4)).withValidation(Dataset.of(arrays))))
                            .isInstanceOf(WeftException.class)
                            .hasMessageContaining(message));
            assertThatThrownBy(() -> trainer.train(Toy.data(0), 1)).hasMessageContaining("there are no examples");
            assertThatThrownBy(() -> trainer.train(source(9, _ -> Map.of("x", features, "target", labels)), 1))
                    .hasMessageContaining("4 examples were asked for");
            assertThatThrownBy(() -> trainer.train(Phase.of(Toy.data(4)).withFrozen("*")))
                    .hasMessageContaining("nothing to train");
            assertThat(hooks).isEmpty();
        }
        assertThatThrownBy(() -> Optimizer.adam(Double.NaN)).hasMessageContaining("the learning rate must be");
    }

    @Test
    void aNanLossNamesTheFirstLayerAndLeavesTheValuesOfTheStepBefore() {
        Network network = Toy.network(
                Layer.comprehension("def root(float(B,N) X) -> (Y) { Y(b,n) = sqrt(X(b,n) + 50) }")
                        .named("root"),
                Layer.dense(3),
                Layer.batchNorm(),
                Layer.dense(3));
        float[] features = Toy.features(12);
        features[9 * Toy.FEATURES] = -100;
        Dataset data = Toy.data(features, Toy.labels(12));
        float[] expected =
                trained(builder(network.copy()).shuffle(false), Phase.of(data).withBatches(2));
        try (Trainer trainer = builder(network).shuffle(false).build()) {
            assertThatThrownBy(() -> trainer.train(data, 1))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("the loss is NaN at training step 2, in epoch 1: layer \"root\"");
            features[9 * Toy.FEATURES] = Float.NaN;
            assertThatThrownBy(() -> trainer.test(Toy.data(features, Toy.labels(12))))
                    .hasMessageContaining("the array \"x\" holds NaN in example 9");
        }
        assertThat(Toy.values(network)).isEqualTo(expected);
    }

    @Test
    void aBadIndexLeavesTheValuesOfTheStepBefore() {
        Network network = Network.of(
                1, "x", DataType.INT64, new long[] {1}, Layer.embedding(3, 3), Layer.flatten(), Layer.dense(3));
        Dataset data = Dataset.of(
                Map.of("x", Tensor.of(new long[] {0, 1, 2, 0, 1, 7, 0, 0}, 8, 1), "target", Tensor.of(Toy.labels(8))));
        Phase good = Phase.of(data).withBatches(1);
        float[] expected = trained(builder(network.copy()).shuffle(false), good, good);
        try (Trainer trainer = builder(network).shuffle(false).build()) {
            assertThatThrownBy(() -> trainer.train(data, 1)).hasMessageContaining("index 7 is out of bounds");
            trainer.train(good);
        }
        assertThat(Toy.values(network)).isEqualTo(expected);
    }

    private static ExecutionObserver beforeEachKernel(Consumer<Job> action) {
        return new ExecutionObserver() {
            @Override
            public Type type() {
                return Type.TRACING;
            }

            @Override
            public void handleJobBegin(Job job) {
                action.accept(job);
            }

            @Override
            public void handleJobEnd(Job job) {}
        };
    }

    @Test
    void anInterruptTakesEffectAfterTheStep() {
        Network network = Toy.perceptron();
        float[] expected =
                trained(builder(network.copy()), Phase.of(Toy.data(8)).withBatches(1));
        try (Trainer trainer = builder(network).build()) {
            trainer.training()
                    .addObserver(beforeEachKernel(_ -> Thread.currentThread().interrupt()));
            assertThatThrownBy(() -> trainer.train(Toy.data(8), 1)).hasMessageContaining("interrupted");
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThat(Toy.values(network)).isEqualTo(expected);
    }

    @Test
    void halfAnUpdateIsNeverTakenForWeights() {
        Network network = Toy.perceptron();
        int[] left = {0};
        try (Trainer trainer = builder(network).build()) {
            trainer.training().addObserver(beforeEachKernel(_ -> {
                if (--left[0] == 0) {
                    throw new IllegalStateException("the last kernel");
                }
            }));
            trainer.train(Toy.data(4), 1);
            left[0] = -left[0];
            assertThatThrownBy(() -> trainer.train(Toy.data(4), 1)).hasMessageContaining("the last kernel");
        }
        assertThatThrownBy(network::parameters).hasMessageContaining("the weights were lost");
    }
}
