package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.profile.LoggedWarnings;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.training.Floats;
import dev.weft.training.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CallbacksTest {
    private final List<String> lines = new ArrayList<>();

    @TempDir
    Path folder;

    /**
     * Gives each validation the objective log(2 + e^level): only the bias of the last layer matters, and all labels are 0.
     * Returns the learning rate after each validation.
     */
    private static List<Double> trainAtLevels(Callback callback, double... levels) {
        List<Double> rates = new ArrayList<>();
        Callback script = new Callback() {
            @Override
            public void onValidationBegin(Training training) {
                training.weights().forEach(weights -> weights.value().data().fill((byte) 0));
                Floats.set(training.weights().getLast().value(), 1, levels[rates.size()]);
            }

            @Override
            public void onValidationEnd(Training training) {
                rates.add(training.learningRate());
            }
        };
        Dataset zeros = Dataset.of(Map.of("x", Tensor.zeros(DataType.FLOAT32, 4, 4), "target", Tensor.of(new long[4])));
        try (Trainer trainer = SmallRun.trainer(SmallRun.network(), 1, callback, script)) {
            trainer.train(Phase.of(zeros).withValidation(zeros).withEpochs(levels.length));
        }
        return rates;
    }

    @Test
    void earlyStoppingCountsValidationsInARowThatAreNoBetter() {
        assertThat(trainAtLevels(Callbacks.earlyStopping(2), 3, 4, 4, 2, 2, 5, 2, 1, 0))
                .hasSize(7);
        assertThat(trainAtLevels(Callbacks.earlyStopping(0), 3, 2, 2, 1)).hasSize(3);
    }

    @Test
    void withoutValidationTheEpochIsJudged() {
        try (Trainer trainer = SmallRun.trainer(SmallRun.network(), 0, Callbacks.earlyStopping(1))) {
            assertThat(trainer.train(SmallRun.data(1, 1), 9).epoch()).isEqualTo(3);
        }
    }

    @Test
    void thePlateauScheduleWaitsAgainAfterEachDrop() {
        assertThat(trainAtLevels(Callbacks.plateauLearningRate(1, 0.5), 3, 4, 4, 4, 4, 2, 3))
                .containsExactly(1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.25);
    }

    @Test
    void saveBestKeepsTheFirstOfTheBest() {
        Path file = folder.resolve("best.onnx");
        trainAtLevels(Callbacks.saveBest(file, "objective", false), 3, 1, 2);
        assertThat(Network.load(file, Options.defaults())
                        .parameters()
                        .get("scores.bias")
                        .toFloatArray())
                .containsExactly(0, 1, 0);
        trainAtLevels(Callbacks.saveBest(file, "accuracy", true), 3, -1, -2, 1);
        assertThat(Network.load(file, Options.defaults())
                        .parameters()
                        .get("scores.bias")
                        .toFloatArray())
                .containsExactly(0, -1, 0);
    }

    @Test
    void badFilesAndMetricsAreReportedBeforeTheFirstStep() {
        Map.of(
                        Callbacks.saveBest(folder.resolve("b.onnx"), "acc", true), "objective or one of [accuracy]",
                        Callbacks.saveBest(folder.resolve("no/b.onnx"), "accuracy", true), "a directory that exists",
                        Callbacks.history(folder.resolve("no/h.csv")), "h.csv: no such file")
                .forEach((callback, message) -> assertThatThrownBy(
                                () -> SmallRun.trainer(SmallRun.network(), 1, callback))
                        .isInstanceOf(WeftException.class)
                        .hasMessageContaining(message));
    }

    /** The rates of the four epochs' first steps, which are 0, 3, 6 and 9. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            step_learning_rate { step: 2 amt: 0.1 }                                               | 0.5 0.5 0.05 0.05
            drop_fixed_learning_rate { drop_epoch: [1, 3] amt: 0.5 }                              | 0.5 0.25 0.25 0.125
            linear_growth_learning_rate { start: 0.1 target: 0.3 num_epochs: 2 }                  | 0.1 0.2 0.3 0.3
            poly_learning_rate { start: 0.5 end_lr: 0.1 power: 2 max_iter: 6 }                    | 0.5 0.2 0.1 0.1
            cosine_decay_learning_rate { lr_max: 0.5 lr_min: 0.1 warmup_steps: 1 decay_steps: 6 } | 0.25 0.4 0.126795 0.1
            """)
    void schedulesSetTheRateThatAStepUses(String text, String expected) {
        List<Double> rates = new ArrayList<>();
        SmallRun.train(4, Callbacks.parse(text, lines::add).getFirst(), new Callback(3) {
            double before;
            double gradient;

            @Override
            public void onOptimizeBegin(Training training) {
                before = training.weights().getLast().value().getDouble(0);
                gradient = training.weights().getLast().gradient().getDouble(0);
            }

            @Override
            public void onOptimizeEnd(Training training) {
                rates.add((before - training.weights().getLast().value().getDouble(0)) / gradient);
            }
        });
        assertThat(rates.stream().mapToDouble(rate -> rate).toArray())
                .containsExactly(
                        Stream.of(expected.split(" ", -1))
                                .mapToDouble(Double::parseDouble)
                                .toArray(),
                        within(1e-4));
    }

    /** How far one step at the rate 1 moves each parameter. */
    private static double[] moves(Callback... callbacks) {
        Network network = SmallRun.network();
        Map<String, Tensor> before = network.parameters();
        try (Trainer trainer = SmallRun.trainer(network, 1, callbacks)) {
            trainer.train(Phase.of(SmallRun.DATA).withBatches(1));
        }
        return network.parameters().entrySet().stream()
                .mapToDouble(after ->
                        Math.sqrt(IntStream.range(0, (int) after.getValue().elementCount())
                                .mapToDouble(at -> after.getValue().getDouble(at)
                                        - before.get(after.getKey()).getDouble(at))
                                .map(move -> move * move)
                                .sum()))
                .toArray();
    }

    @Test
    void clippingCapsEachNormOrTheWhole() {
        double[] free = moves();
        double limit = Arrays.stream(free).average().orElseThrow();
        double whole = Math.sqrt(Arrays.stream(free).map(move -> move * move).sum());
        assertThat(moves(Callbacks.clipGradientNorm(limit, false)))
                .containsExactly(
                        Arrays.stream(free).map(move -> Math.min(move, limit)).toArray(), within(1e-6));
        assertThat(moves(Callbacks.clipGradientNorm(limit, true)))
                .containsExactly(
                        Arrays.stream(free).map(move -> move * limit / whole).toArray(), within(1e-6));
    }

    /** Changes the second element of the gradient of the last weights, in step 1. */
    private static Callback spoiler(double value) {
        return new Callback() {
            @Override
            public void onBackwardPropEnd(Training training) {
                if (training.context().step() == 1) {
                    Floats.set(training.weights().getLast().gradient(), 1, value);
                }
            }
        };
    }

    @Test
    void theNanCheckSaysWhere() {
        assertThat(SmallRun.train(1, Callbacks.checkNan(1))).isEqualTo(1);
        assertThatThrownBy(() -> SmallRun.train(1, spoiler(Double.NaN), Callbacks.checkNan(1)))
                .hasMessageContainingAll(
                        "check_nan", "the gradient of \"scores.bias\" has NaN at [1] in training step 1");
        assertThatThrownBy(() -> SmallRun.train(1, Callbacks.checkNan(1), spoiler(Double.POSITIVE_INFINITY)))
                .hasMessageContaining("the updated value of \"scores.bias\" has -Infinity at [1]");

        float[] x = new float[16];
        x[8] = Float.NaN;
        Dataset bad = Dataset.of(Map.of("x", Tensor.of(x, 4, 4), "target", Tensor.of(new long[4])));
        try (Trainer trainer = SmallRun.trainer(SmallRun.network(), 1, Callbacks.checkNan(1))) {
            assertThatThrownBy(() -> trainer.test(bad))
                    .hasMessageContaining("the output of layer \"hidden\" has NaN at [2, 0] in testing step 0");
        }
    }

    @Test
    void theGradientCheckFindsAWrongGradient() {
        assertThatThrownBy(() -> SmallRun.train(1, spoiler(2), Callbacks.checkGradients(1e-3, true, 1)))
                .hasMessageContaining("the gradient of \"scores.bias\" at [1] in step 1 is 2.00000, but finite");
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            SmallRun.train(1, spoiler(2), Callbacks.checkGradients(1e-3, false, 1));
            assertThat(warnings.messages).hasSize(1);
        }
    }

    @Test
    void theGradientCheckPassesKinksAndDropoutAndChangesNothing() {
        Random random = new Random(3);
        float[] images = new float[8 * 64];
        for (int at = 0; at < images.length; at++) {
            images[at] = random.nextFloat();
        }
        Dataset data = Dataset.of(
                Map.of("x", Tensor.of(images, 8, 1, 8, 8), "target", Tensor.of(new long[] {0, 1, 2, 0, 1, 2, 0, 1})));
        List<float[]> results = new ArrayList<>();
        for (double step : new double[] {1e-3, 1e-4}) {
            Network network = Network.of(
                    1,
                    "x",
                    DataType.FLOAT32,
                    new long[] {1, 8, 8},
                    Layer.convolution(4, 3),
                    Layer.batchNorm(),
                    Layer.relu(),
                    Layer.maxPool(2),
                    Layer.flatten(),
                    Layer.dropout(0.3),
                    Layer.dense(3).named("scores"));
            try (Trainer trainer = SmallRun.trainer(network, 0.1, Callbacks.checkGradients(step, true, 1))) {
                trainer.train(data, 3);
            }
            results.add(network.parameters().get("scores.weight").toFloatArray());
        }
        assertThat(results.getFirst()).isEqualTo(results.getLast());
    }

    @Test
    void statisticsAndHistoryReportEachPass() throws IOException {
        Path file = folder.resolve("history.csv");
        ExecutionContext test;
        try (Trainer trainer = SmallRun.trainer(
                SmallRun.network(),
                0.5,
                Callbacks.stepLearningRate(1, 0.5),
                Callbacks.statistics(lines::add),
                Callbacks.history(file))) {
            trainer.train(
                    Phase.of(SmallRun.DATA).withValidation(SmallRun.VALIDATION).withEpochs(2));
            test = trainer.test(SmallRun.DATA);
        }
        assertThat(lines)
                .map(line -> line.split(":", -1)[0])
                .containsExactly(
                        "training epoch 1", "validation epoch 1", "training epoch 2", "validation epoch 2", "test");
        assertThat(lines.getLast())
                .isEqualTo(String.format(
                        Locale.ROOT, "test: objective %.4f, accuracy %.4f", test.objective(), test.metric("accuracy")));
        assertThat(Files.readAllLines(file))
                .endsWith("testing,2,6,," + test.objective() + "," + test.metric("accuracy"))
                .map(row -> row.replaceFirst("(,[0-9.E-]+){2}$", ""))
                .containsExactly(
                        "mode,epoch,step,learning_rate,objective,accuracy",
                        "training,1,3,0.5",
                        "validation,1,3,",
                        "training,2,6,0.25",
                        "validation,2,6,",
                        "testing,2,6,");
    }

    @Test
    void theTimerLeavesOutTheWarmUpOfEachMode() {
        long[] nanos = {0};
        Callback work = new Callback() {
            @Override
            public void onBatchBegin(Training training) {
                nanos[0] += 2_000_000 * (1 + training.context().step());
            }

            @Override
            public void onBatchEvaluateBegin(Training training) {
                nanos[0] += 5_000_000;
            }
        };
        SmallRun.train(2, new PassTimer(1, lines::add, () -> nanos[0]), work);
        assertThat(lines)
                .containsExactly(
                        "training epoch 1: 0.012 s; 2 batches, mean 5.000 ms, least 4.000, most 6.000, deviation 1.000",
                        "validation epoch 1: 0.005 s",
                        "training epoch 2: 0.030 s; 3 batches, mean 10.000 ms, least 8.000, most 12.000, deviation 1.633",
                        "validation epoch 2: 0.005 s; 1 batch, mean 5.000 ms, least 5.000, most 5.000, deviation 0.000");
    }

    @Test
    void progressComesAfterTheBatchesThatAreDue() {
        SmallRun.train(2, Callbacks.progress(2, progress -> lines.add(progress.toString())));
        assertThat(lines)
                .map(line -> line.replaceFirst(", [0-9.]+ ms a step, objective [0-9.]+$", ""))
                .containsExactly(
                        "epoch 1 [======              ] 1/3",
                        "epoch 1 [====================] 3/3",
                        "epoch 2 [=============       ] 2/3");
    }

    /** Returns what the run leaves: its count of epochs, its history and its best model. */
    private List<Object> run(Path directory, String periods, boolean checkpointFirst, long failingStep)
            throws IOException {
        Files.createDirectories(directory);
        List<Callback> callbacks = new ArrayList<>(List.of(
                Callbacks.history(directory.resolve("history.csv")),
                Callbacks.saveBest(directory.resolve("best.onnx"), "objective", false),
                Callbacks.plateauLearningRate(1, 0.9),
                Callbacks.stepLearningRate(2, 0.99),
                Callbacks.earlyStopping(4),
                new Callback() {
                    @Override
                    public void onBatchEnd(Training training) {
                        if (training.context().step() == failingStep) {
                            throw new IllegalStateException("power cut");
                        }
                    }
                }));
        String text = "checkpoint { checkpoint_dir: " + Settings.literal(directory) + " " + periods + " }";
        callbacks.add(
                checkpointFirst ? 0 : callbacks.size(),
                Callbacks.parse(text, lines::add).getFirst());
        return List.of(
                SmallRun.train(50, callbacks.toArray(Callback[]::new)),
                Files.readString(directory.resolve("history.csv")),
                HexFormat.of().formatHex(Files.readAllBytes(directory.resolve("best.onnx"))));
    }

    @ParameterizedTest
    @CsvSource({"checkpoint_steps: 7, true", "checkpoint_steps: 7, false", "checkpoint_epochs: 3, true"})
    void aRestartNeitherLosesNorRepeatsAnything(String periods, boolean checkpointFirst) throws IOException {
        List<Object> unbroken = run(folder.resolve("unbroken"), "", true, -1);
        long epochs = (Long) unbroken.getFirst();
        assertThat(epochs).isBetween(6L, 49L);

        Path broken = folder.resolve("broken");
        for (long step : new long[] {13, 3 * epochs - 1}) {
            assertThatThrownBy(() -> run(broken, periods, checkpointFirst, step))
                    .hasMessageContaining("power cut");
        }
        assertThat(run(broken, periods, checkpointFirst, -1)).isEqualTo(unbroken);
    }
}
