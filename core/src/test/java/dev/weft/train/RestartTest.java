package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.tensor.Tensor;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class RestartTest {
    /** Has state, and changes the run in every hook in which a snapshot can be taken. */
    private static final class Meddler extends Callback {
        int calls;
        int open;

        private void meddle(Training training) {
            training.setLearningRate(training.learningRate() * (1 - 0.5 / (++calls + 4)));
        }

        @Override
        public void onEpochBegin(Training training) {
            open++;
            meddle(training);
        }

        @Override
        public void onEpochEnd(Training training) {
            assertThat(open--).isEqualTo(1);
        }

        @Override
        public void onBatchBegin(Training training) {
            meddle(training);
        }

        @Override
        public void onValidationBegin(Training training) {
            meddle(training);
        }

        @Override
        public void onPhaseEnd(Training training) {
            meddle(training);
        }

        @Override
        public void serialize(DataOutput out) throws IOException {
            super.serialize(out);
            out.writeInt(calls);
        }

        @Override
        public void deserialize(DataInput in) throws IOException {
            super.deserialize(in);
            calls = in.readInt();
        }
    }

    private static final class Saver extends Callback {
        final List<Map<String, Tensor>> saved = new ArrayList<>();
        private final @Nullable Map<String, Tensor> start;

        Saver(@Nullable Map<String, Tensor> start) {
            this.start = start;
        }

        private void save(Training training) {
            if (!training.isResuming()) {
                Map<String, Tensor> copy = new HashMap<>(training.snapshot());
                copy.replaceAll((_, tensor) -> tensor.copy());
                saved.add(copy);
            }
        }

        @Override
        public void setup(Training training) {
            if (start != null) {
                training.restore(start);
            }
        }

        @Override
        public void onEpochBegin(Training training) {
            save(training);
        }

        @Override
        public void onBatchBegin(Training training) {
            save(training);
        }

        @Override
        public void onValidationBegin(Training training) {
            save(training);
        }

        @Override
        public void onTrainEnd(Training training) {
            save(training);
        }
    }

    /** All that a run ends with. */
    private static String run(Saver saver) {
        Network network = Toy.network(Layer.batchNorm().named("n"), Layer.dropout(0.25), Layer.dense(3));
        Phase phase = Phase.of(Toy.data(8));
        try (Trainer trainer = Trainer.builder(network)
                .batch(4)
                .optimizer(Optimizer.adam(0.1))
                .callbacks(new Meddler(), saver, new Meddler())
                .build()) {
            trainer.train(phase.withFrozen("n.*"), phase.withBatches(3).withValidation(Toy.data(4)));
            trainer.train(phase);
            Training end = trainer.training();
            return Arrays.toString(Toy.values(network))
                    + end.learningRate()
                    + end.context()
                    + end.context(Mode.VALIDATION);
        }
    }

    @Test
    void aRunResumedFromAnySnapshotEndsLikeAnUnbrokenOne() {
        Saver unbroken = new Saver(null);
        String expected = run(unbroken);
        assertThat(unbroken.saved).hasSize(15);
        for (int position = 0; position < unbroken.saved.size(); position++) {
            assertThat(run(new Saver(unbroken.saved.get(position))))
                    .as("from snapshot %d", position)
                    .isEqualTo(expected);
        }
    }

    @Test
    void aFinishedRunGoesOnUnderAHigherLimitButOnlyIfItIsTheSameRun() {
        Saver saver = new Saver(null);
        Network whole = Toy.perceptron();
        try (Trainer trainer = Trainer.builder(whole).callbacks(saver).build()) {
            trainer.train(Toy.data(4), 1);
            trainer.train(Toy.data(4), 2);
        }
        Saver resuming = new Saver(saver.saved.get(2));
        Network resumed = Toy.perceptron();
        try (Trainer trainer = Trainer.builder(resumed).callbacks(resuming).build()) {
            assertThatThrownBy(() -> trainer.train(Toy.data(5), 3)).hasMessageContaining("a run on 4");
            trainer.train(Toy.data(4), 3);
        }
        assertThat(Toy.values(resumed)).isEqualTo(Toy.values(whole));

        Map.of(
                        "another model",
                        Trainer.builder(Toy.network(Layer.dense(3))),
                        "another model: for the model it",
                        Trainer.builder(Toy.network(
                                Layer.dense(3).named("a"),
                                Layer.tanh().named("r"),
                                Layer.dense(3).named("b"))),
                        "for the batch size it has 32, and this run 8",
                        Trainer.builder(Toy.perceptron()).batch(8),
                        "for the optimiser",
                        Trainer.builder(Toy.perceptron()).optimizer(Optimizer.sgd(1)))
                .forEach((message, builder) ->
                        assertThatThrownBy(builder.callbacks(resuming)::build).hasMessageContaining(message));
    }
}
