package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CheckpointTest {
    /** Three batches, of which the last is short. */
    private static final Dataset DATA = data(11);

    private static final Phase TWO_EPOCHS =
            Phase.of(DATA).withValidation(data(4)).withEpochs(2);

    @TempDir
    Path root;

    private static Dataset data(int examples) {
        Random random = new Random(examples);
        float[] x = new float[examples * 3];
        for (int position = 0; position < x.length; position++) {
            x[position] = random.nextFloat();
        }
        long[] labels = random.longs(examples, 0, 2).toArray();
        return Dataset.of(Map.of("x", Tensor.of(x, examples, 3), Dataset.TARGET, Tensor.of(labels)));
    }

    private static Network network(Layer... layers) {
        return Network.of(1, "x", DataType.FLOAT32, new long[] {3}, layers);
    }

    private static Network plain() {
        return network(Layer.dense(2));
    }

    private static Network withAllKindsOfState() {
        return network(Layer.dense(4), Layer.relu(), Layer.batchNorm(), Layer.dropout(0.25), Layer.dense(2));
    }

    private static Trainer.Builder builder(Network network, Callback... callbacks) {
        return Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.adam(0.05))
                .batch(4)
                .seed(7)
                .callbacks(callbacks);
    }

    /** The weights, running statistics, counters and figures that a run ends with. */
    private static List<Number> train(Trainer.Builder builder, Phase... phases) {
        try (Trainer trainer = builder.build()) {
            trainer.train(phases);
            Training training = trainer.training();
            List<Number> result = new ArrayList<>(List.of(training.learningRate()));
            for (Mode mode : List.of(Mode.TRAINING, Mode.VALIDATION)) {
                ExecutionContext context = training.context(mode);
                result.addAll(List.of(context.epoch(), context.step(), context.objective()));
            }
            Stream.of(training.network().parameters(), training.network().statistics())
                    .flatMap(tensors -> tensors.values().stream())
                    .forEach(tensor -> Arrays.stream(tensor.to(DataType.FLOAT64).toDoubleArray())
                            .forEach(result::add));
            return result;
        }
    }

    private static final class Batches extends Callback {
        long count;

        @Override
        public void onBatchEnd(Training training) {
            count++;
        }
    }

    private Path latest() {
        return root.resolve("trainer0/sgd.last.shared.checkpoint");
    }

    private List<String> saved() throws IOException {
        try (Stream<Path> entries = Files.list(root.resolve("trainer0"))) {
            return entries.filter(Files::isDirectory)
                    .map(folder -> folder.getFileName().toString().replaceFirst("^sgd\\.shared\\.", ""))
                    .toList();
        }
    }

    private void makeLatest(String place) throws IOException {
        Files.writeString(
                latest(), place.replaceFirst("(\\w+).epoch.(\\d+).step.(\\d+)", "hook=$1 epoch=$2 step=$3\n"));
    }

    private Path state(String place) {
        return root.resolve("trainer0/sgd.shared." + place).resolve("state.npz");
    }

    @Test
    void savesAtMultiplesOfTheEpochs() throws IOException {
        train(builder(plain(), new Checkpoint(root).withEpochs(1)), TWO_EPOCHS);
        assertThat(saved())
                .containsExactlyInAnyOrder(
                        "validation_begin.epoch.1.step.3",
                        "epoch_begin.epoch.1.step.3",
                        "validation_begin.epoch.2.step.6",
                        "training_end.epoch.2.step.6");
        assertThat(latest()).hasContent("hook=training_end epoch=2 step=6");
    }

    @Test
    void savesAtMultiplesOfTheSteps() throws IOException {
        train(
                builder(plain(), new Checkpoint(root).withSteps(2)),
                Phase.of(DATA).withBatches(5));
        assertThat(saved())
                .containsExactlyInAnyOrder(
                        "training_batch_begin.epoch.0.step.2", "training_batch_begin.epoch.1.step.4");
    }

    @Test
    void savesWhenTheTimeHasPassed() throws IOException {
        train(builder(plain(), new Checkpoint(root).withSeconds(1e6)), Phase.of(DATA));
        assertThat(saved()).isEmpty();
        train(builder(plain(), new Checkpoint(root).withSeconds(1e-12)), Phase.of(DATA));
        assertThat(saved()).contains("training_batch_begin.epoch.0.step.1", "training_end.epoch.1.step.3");
    }

    /** Halves the rate in the hooks that a restart fires again, so that a lost or doubled call shows. */
    private static final class Halving extends Callback {
        @Override
        public void onTrainBegin(Training training) {
            training.setLearningRate(training.learningRate() / 2);
        }

        @Override
        public void onEpochBegin(Training training) {
            onTrainBegin(training);
        }

        @Override
        public void onBatchBegin(Training training) {
            onTrainBegin(training);
        }

        @Override
        public void onValidationBegin(Training training) {
            onTrainBegin(training);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyCheckpointLeadsToTheSameEnd(boolean comesFirst) throws IOException {
        Phase[] phases = {
            TWO_EPOCHS.withBatches(5), Phase.of(DATA).withBatches(2).withLearningRate(0.1)
        };
        List<Number> unbroken = train(builder(withAllKindsOfState(), new Halving()), phases);
        assertThat(train(amongOthers(new Checkpoint(root).withSteps(1), new Batches(), comesFirst), phases))
                .isEqualTo(unbroken);
        assertThat(saved()).hasSizeGreaterThan(10);
        for (String place : saved()) {
            makeLatest(place);
            Batches batches = new Batches();
            assertThat(train(amongOthers(new Checkpoint(root), batches, comesFirst), phases))
                    .as(place)
                    .isEqualTo(unbroken);
            assertThat(batches.count).as(place).isEqualTo(7 - Long.parseLong(place.replaceFirst(".*\\.", "")));
        }
    }

    private static Trainer.Builder amongOthers(Checkpoint checkpoint, Batches batches, boolean comesFirst) {
        List<Callback> callbacks = Arrays.asList(checkpoint, batches, new Halving());
        if (!comesFirst) {
            Collections.reverse(callbacks);
        }
        return builder(withAllKindsOfState(), callbacks.toArray(Callback[]::new));
    }

    @Test
    void aFinishedRunGoesOnToAHigherLimit() {
        train(builder(plain(), new Checkpoint(root).withEpochs(1)), TWO_EPOCHS);
        Batches batches = new Batches();
        assertThat(train(builder(plain(), new Checkpoint(root), batches), TWO_EPOCHS.withEpochs(3)))
                .isEqualTo(train(builder(plain()), TWO_EPOCHS.withEpochs(3)));
        assertThat(batches.count).isEqualTo(3);
    }

    @Test
    void earlyStoppingRemembersItsPatience() throws IOException {
        // Without learning, only the first validation is the best so far.
        Phase idle = TWO_EPOCHS.withEpochs(9).withLearningRate(0);
        List<Number> unbroken =
                train(builder(plain(), Callbacks.earlyStopping(2), new Checkpoint(root).withEpochs(1)), idle);
        for (String place : List.of("epoch_begin.epoch.3.step.9", "training_end.epoch.4.step.12")) {
            makeLatest(place);
            assertThat(train(builder(plain(), Callbacks.earlyStopping(2), new Checkpoint(root)), idle))
                    .isEqualTo(unbroken);
        }
    }

    @Test
    void restartsFromOneDirectoryAndSavesToAnother(@TempDir Path earlier) throws IOException {
        train(builder(plain(), new Checkpoint(earlier).withEpochs(1)), Phase.of(DATA));
        Checkpoint checkpoint =
                new Checkpoint(root).withRestartDirectory(earlier).withSteps(2);
        train(builder(plain(), checkpoint), Phase.of(DATA).withBatches(5));
        assertThat(saved()).containsExactly("training_batch_begin.epoch.1.step.4");
    }

    @Test
    void keepsTheLatestAndWhatIsNotItsOwn() throws IOException {
        Path notes = state("training_batch_begin.epoch.0.step.1").resolveSibling("notes.txt");
        Path leftByAKill = state("training_end.epoch.2.step.6").resolveSibling(".weft-1");
        for (Path file : List.of(notes, leftByAKill)) {
            Files.createDirectories(file.getParent());
            Files.createFile(file);
        }
        train(builder(plain(), new Checkpoint(root).withSteps(1).withKeep(2)), TWO_EPOCHS);
        assertThat(saved().stream().filter(place -> Files.exists(state(place))))
                .containsExactlyInAnyOrder("validation_begin.epoch.2.step.6", "training_end.epoch.2.step.6");
        assertThat(saved()).hasSize(3);
        assertThat(notes).exists();
        assertThat(leftByAKill).doesNotExist();
    }

    @Test
    void aFailedSaveLeavesThePreviousCheckpoint() throws IOException {
        Path obstacle = Files.createDirectories(state("training_batch_begin.epoch.1.step.4"));
        Checkpoint checkpoint = new Checkpoint(root).withSteps(2).withKeep(1);
        assertThatThrownBy(() -> train(builder(plain(), checkpoint), TWO_EPOCHS))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("checkpoint", obstacle.toString());
        assertThat(latest()).hasContent("hook=training_batch_begin epoch=0 step=2");
        assertThat(train(builder(plain(), new Checkpoint(root)), TWO_EPOCHS))
                .isEqualTo(train(builder(plain()), TWO_EPOCHS));
    }

    private void assertRefused(Network network, UnaryOperator<Trainer.Builder> change, Phase phase, String... words) {
        Batches batches = new Batches();
        assertThatThrownBy(() -> train(change.apply(builder(network, new Checkpoint(root), batches)), phase))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll(words);
        assertThat(batches.count).isZero();
    }

    @Test
    void refusesTheCheckpointOfAnotherRun() {
        train(builder(network(Layer.dense(2), Layer.relu()), new Checkpoint(root).withSteps(4)), TWO_EPOCHS);
        Network same = network(Layer.dense(2), Layer.relu());
        assertRefused(network(Layer.dense(3), Layer.relu()), b -> b, TWO_EPOCHS, "state.npz", "another model");
        assertRefused(network(Layer.dense(2), Layer.tanh()), b -> b, TWO_EPOCHS, "state.npz", "another model");
        assertRefused(same, b -> b.optimizer(Optimizer.sgd(0.05)), TWO_EPOCHS, "state.npz", "SGD");
        assertRefused(same, b -> b.batch(5), TWO_EPOCHS, "state.npz", "batch");
        assertRefused(same, b -> b.seed(8), TWO_EPOCHS, "state.npz", "seed");
        assertRefused(same, b -> b, Phase.of(data(12)).withEpochs(2), "11", "12");
    }

    @Test
    void reportsDamage() throws IOException {
        train(builder(plain(), new Checkpoint(root).withSteps(4)), TWO_EPOCHS);
        Path file = state("training_batch_begin.epoch.1.step.4");
        Map<String, Tensor> state = TensorFiles.readAll(file);
        for (String name : state.keySet()) {
            Map<String, Tensor> changed = new HashMap<>(state);
            changed.put(name, Tensor.of(new byte[] {1, 2, 3}));
            TensorFiles.writeAll(file, changed);
            assertRefused(plain(), b -> b, TWO_EPOCHS, "state.npz");
        }
        TensorFiles.writeAll(file, state);
        byte[] bytes = Files.readAllBytes(file);
        bytes[100] ^= 1;
        for (int length : List.of(bytes.length, bytes.length / 2, 0)) {
            Files.write(file, Arrays.copyOf(bytes, length));
            assertRefused(plain(), b -> b, TWO_EPOCHS, "damaged", "state.npz");
        }
        Files.delete(file);
        assertRefused(plain(), b -> b, TWO_EPOCHS, "damaged", "no such file");
        Files.writeString(latest(), "hook=../elsewhere epoch=1 step=4");
        assertRefused(plain(), b -> b, TWO_EPOCHS, "damaged", "sgd.last.shared.checkpoint");
    }

    @Test
    void refusesALaterVersion() {
        train(builder(plain(), new Checkpoint(root).withSteps(4)), TWO_EPOCHS);
        Path file = state("training_batch_begin.epoch.1.step.4");
        Map<String, Tensor> state = TensorFiles.readAll(file);
        state.get("progress").data().asByteBuffer().putInt(0, 2);
        TensorFiles.writeAll(file, state);
        assertRefused(plain(), b -> b, TWO_EPOCHS, "state.npz", "has format version 2", "reads only version 1");
    }

    @Test
    void refusesADirectoryThatCannotBeMade() throws IOException {
        Checkpoint checkpoint = new Checkpoint(Files.createFile(root.resolve("file"))).withEpochs(1);
        assertThatThrownBy(() -> builder(plain(), checkpoint).build())
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(root.resolve("file").toString());
    }

    @Test
    void continuesFromVersion1() {
        List<Number> unbroken = train(builder(withAllKindsOfState(), Callbacks.earlyStopping(3)), TWO_EPOCHS);
        Checkpoint fixture = new Checkpoint(Path.of("src/test/resources/dev/weft/train/checkpoint-1"));
        Batches batches = new Batches();
        List<Number> resumed =
                train(builder(withAllKindsOfState(), Callbacks.earlyStopping(3), fixture, batches), TWO_EPOCHS);
        assertThat(batches.count).isEqualTo(2);
        // It may have been made on a target that rounds differently.
        for (int position = 0; position < unbroken.size(); position++) {
            assertThat(resumed.get(position).doubleValue())
                    .isCloseTo(unbroken.get(position).doubleValue(), within(1e-4));
        }
    }

    @Test
    void hasATextForm() {
        String text = "checkpoint { checkpoint_dir: \"a\" restart_dir: \"b\" checkpoint_epochs: 1 checkpoint_steps: 2"
                + " checkpoint_secs: 3.5 keep: 4 }";
        assertThat(Callbacks.parse(text, _ -> {}).getFirst().copy().asText()).isEqualTo(text);
        assertThatThrownBy(() -> new Checkpoint(root).withSteps(-1)).hasMessageContaining("checkpoint_steps");
        assertThatThrownBy(() -> new Checkpoint(root).withSeconds(Double.NaN)).hasMessageContaining("checkpoint_secs");
    }

    @Test
    void pathsNameTheTrainerTheContextAndTheModel() {
        List<String> paths = new ArrayList<>();
        Callback recorder = new Callback() {
            @Override
            public void onValidationEnd(Training training) {
                paths.add(TrainingPaths.multiTrainerPath(training, ""));
                paths.add(TrainingPaths.multiTrainerModelPath(training, "out/"));
                paths.add(TrainingPaths.multiTrainerEcModelPath(training, root.toString()));
            }
        };
        train(builder(plain(), recorder), TWO_EPOCHS.withEpochs(1));
        assertThat(paths)
                .containsExactly(
                        "./trainer0/",
                        "out/trainer0/model0/",
                        root + "/trainer0/sgd.validation.epoch.1.step.1/model0/");
        assertThat(root).isEmptyDirectory();
    }

    @ParameterizedTest
    @ValueSource(strings = {"..", ".", "", "../up", "/top", "a\\b", "a\0"})
    void aNameCannotLeadOutOfTheRoot(String name) {
        for (Trainer.Builder builder :
                List.of(builder(plain()).name(name), builder(plain()).modelName(name))) {
            assertThatThrownBy(() -> {
                        try (Trainer trainer = builder.build()) {
                            TrainingPaths.multiTrainerModelPath(trainer.training(), "out");
                        }
                    })
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("name");
        }
    }
}
