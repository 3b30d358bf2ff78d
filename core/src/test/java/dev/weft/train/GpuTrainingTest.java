package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Options;
import dev.weft.device.Devices;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class GpuTrainingTest {
    private static final int EPOCHS = 4;

    /** Notes the losses and the copies of each batch, and changes a weight from the host after the second epoch. */
    private static final class Watcher extends Callback implements ExecutionObserver {
        final List<Double> losses = new ArrayList<>();
        final List<List<String>> copies = new ArrayList<>();

        @Override
        public void onTrainBegin(Training training) {
            training.addObserver(this);
        }

        @Override
        public void onBatchBegin(Training training) {
            copies.add(new ArrayList<>());
        }

        @Override
        public void onEpochEnd(Training training) {
            losses.add(training.context().objective());
            if (losses.size() == 2) {
                training.weights().getFirst().value().data().set(ValueLayout.JAVA_FLOAT, 0, 3);
            }
        }

        @Override
        public Type type() {
            return Type.PROFILE;
        }

        @Override
        public void handleJobBegin(Job job) {}

        @Override
        public void handleJobEnd(Job job) {
            if (job.name().startsWith("copy_to_")) {
                copies.getLast().add(job.name() + " " + job.arguments().getFirst());
            }
        }
    }

    private static float[] train(String target, Watcher watcher) {
        Network network = Toy.network(Layer.dense(Toy.CLASSES));
        try (Trainer trainer = Trainer.builder(network)
                .batch(4)
                .optimizer(Optimizer.adam(0.1))
                .callbacks(watcher)
                .options(Options.defaults().withTarget(target))
                .build()) {
            trainer.train(Toy.data(8), EPOCHS);
        }
        return Toy.values(network);
    }

    private static void matchesTheProcessor(String target) {
        Watcher host = new Watcher();
        Watcher device = new Watcher();
        assertThat(train(target, device)).containsExactly(train("auto", host), within(1e-4f));
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
            assertThat(device.losses.get(epoch)).isCloseTo(host.losses.get(epoch), within(1e-5));
        }
        // The matrix and its moments have 60 bytes, and nothing else has.
        String matrix = "uint8[" + Float.BYTES * Toy.FEATURES * Toy.CLASSES + "]";
        assertThat(device.copies.get(4)).containsOnlyOnce("copy_to_device " + matrix);
        assertThat(device.copies.getLast()).isNotEmpty().noneMatch(copy -> copy.endsWith(matrix));
    }

    /** Launches do not wait, so the update could otherwise run on after the failure, over the old values. */
    private static void aBadIndexChangesNothing(String target) {
        Network network = Network.of(1, "x", DataType.INT64, new long[] {1}, Layer.embedding(3, 3), Layer.flatten());
        float[] before = Toy.values(network);
        Dataset data =
                Dataset.of(Map.of("x", Tensor.of(new long[] {0, 7, 2, 0}, 4, 1), "target", Tensor.of(Toy.labels(4))));
        try (Trainer trainer = Trainer.builder(network)
                .options(Options.defaults().withTarget(target))
                .build()) {
            assertThatThrownBy(() -> trainer.train(data, 1)).hasMessageContaining("index 7 is out of bounds");
        }
        assertThat(Toy.values(network)).isEqualTo(before);
    }

    @Test
    void onOpenClAFailedStepLeavesTheWeights() {
        Devices.openCl();
        aBadIndexChangesNothing("opencl");
    }

    @Test
    void onOpenClTheStateStaysOnTheDeviceAndTheLossesAreTheProcessors() {
        Devices.openCl();
        matchesTheProcessor("opencl");
    }

    @Test
    @Tag("cuda")
    void onCudaToo() {
        Devices.cuda();
        matchesTheProcessor("cuda");
        aBadIndexChangesNothing("cuda");
    }
}
