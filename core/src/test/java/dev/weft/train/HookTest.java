package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HookTest {
    private final List<String> log = new ArrayList<>();

    private static Trainer trainer(Network network, Callback... callbacks) {
        return Trainer.builder(network).batch(4).callbacks(callbacks).build();
    }

    private static List<String> words(String text) {
        return List.of(text.strip().split("\\s+"));
    }

    /** Logs the hooks that match, with the mode's initial, the epoch and the step. */
    private Callback counting(int interval, String pattern) {
        return new HookLog(interval, (training, hook) -> {
            ExecutionContext context = training.context();
            if (hook.matches(pattern)) {
                log.add(hook + "@" + context.mode().toString().substring(0, 2) + context.epoch() + "."
                        + context.step());
            }
        });
    }

    @Test
    void everyHookComesInItsOrder() {
        Network network = Toy.network(
                        Layer.dense(4).named("f"),
                        Layer.dense(4).withoutBias().named("a"),
                        Layer.relu().named("r"),
                        Layer.dense(3).named("b"))
                .freeze("f");
        try (Trainer trainer = trainer(network, new HookLog(1, (_, hook) -> log.add(hook)))) {
            trainer.train(Phase.of(Toy.data(4)).withValidation(Toy.data(4)));
            trainer.test(Toy.data(4));
            trainer.test(Toy.data(0));
        }
        String layers = "P_begin:f P_end:f P_begin:a P_end:a P_begin:r P_end:r P_begin:b P_end:b";
        String evaluation = "batch_evaluate_begin evaluate_forward_begin " + layers.replace("P", "evaluate_forward")
                + " evaluate_forward_end batch_evaluate_end";
        assertThat(log).isEqualTo(words("""
                setup_begin setup_trainer %s setup setup_end
                train_begin epoch_begin batch_begin forward_begin %s forward_end
                backward_begin backward_begin:b backward_end:b backward_begin:r backward_end:r
                backward_begin:a backward_end:a backward_end
                optimize_begin optimize_begin:b.bias optimize_end:b.bias optimize_begin:b.weight optimize_end:b.weight
                optimize_begin:a.weight optimize_end:a.weight optimize_end batch_end epoch_end
                validation_begin %s validation_end train_end test_begin %s test_end
                """.formatted(
                        layers.replace("P", "setup"), layers.replace("P", "forward"), evaluation, evaluation)));
    }

    @Test
    void countersAdvanceBeforeTheEndHooksAlsoWhenALimitCutsAnEpochShort() {
        try (Trainer trainer =
                trainer(Toy.perceptron(), counting(1, "(batch|epoch|validation|test|train|phase)_.*end"))) {
            trainer.train(Phase.of(Toy.data(8)).withValidation(Toy.data(4)).withBatches(3));
            trainer.test(Toy.data(4));
            trainer.test(Toy.data(4));
        }
        assertThat(log).isEqualTo(words("""
                batch_end@tr0.1 batch_end@tr0.2 epoch_end@tr1.2 batch_evaluate_end@va0.1 validation_end@va1.1
                batch_end@tr1.3 epoch_end@tr2.3 batch_evaluate_end@va1.2 validation_end@va2.2 train_end@tr2.3
                batch_evaluate_end@te0.1 test_end@te1.1 batch_evaluate_end@te0.1 test_end@te1.1
                """));
    }

    @Test
    void anIntervalIsDecidedOnceABatchAndOnlyInTraining() {
        assertThat(new HookLog(-2, (_, _) -> {}).batchInterval()).isEqualTo(1);
        try (Trainer trainer = trainer(Toy.perceptron(), counting(3, "batch_.*|forward_end:r|epoch_end"))) {
            trainer.train(Phase.of(Toy.data(32)).withValidation(Toy.data(8)));
        }
        assertThat(log).isEqualTo(words("""
                batch_begin@tr0.0 forward_end:r@tr0.0 batch_end@tr0.1 batch_begin@tr0.3 forward_end:r@tr0.3 batch_end@tr0.4
                batch_begin@tr0.6 forward_end:r@tr0.6 batch_end@tr0.7 epoch_end@tr1.8
                batch_evaluate_begin@va0.0 batch_evaluate_end@va0.1 batch_evaluate_begin@va0.1 batch_evaluate_end@va0.2
                """));
    }

    @Test
    void aStopInValidationEndsAllPhases() {
        Callback stopper = new Callback() {
            @Override
            public void onValidationEnd(Training training) {
                training.context().setEarlyStop(true);
            }
        };
        Phase plain = Phase.of(Toy.data(4)).withEpochs(2);
        try (Trainer trainer = trainer(Toy.perceptron(), counting(1, "phase_end|train_.*"), stopper)) {
            trainer.train(plain, plain.withValidation(Toy.data(4)), plain);
            assertThat(trainer.train(plain).epoch()).isEqualTo(5);
        }
        assertThat(log).startsWith("train_begin@tr0.0", "phase_end@tr2.2", "phase_end@tr3.3", "train_end@tr3.3");
    }

    @Test
    void aNetworksCallbacksComeFirstAndAreCopiedWithIt() {
        Callback own = new HookLog(1, (_, hook) -> log.add("network " + hook));
        Network network = Toy.perceptron().withCallbacks(own).copy();
        assertThat(network.callbacks()).hasSize(1).doesNotContain(own);
        trainer(network, new HookLog(1, (_, hook) -> log.add("trainer " + hook)))
                .close();
        assertThat(log)
                .contains("trainer setup_trainer")
                .doesNotContain("network setup_trainer")
                .endsWith("network setup", "trainer setup", "network setup_end", "trainer setup_end");
    }

    @Test
    void aHookThatThrowsIsNamed() {
        Callback failing = new HookLog(1, (_, hook) -> {
            log.add(hook);
            if (hook.equals("backward_end:r") && !log.contains("failure")) {
                throw new IllegalStateException("no");
            }
        });
        try (Trainer trainer = trainer(Toy.perceptron(), failing)) {
            assertThatThrownBy(() -> trainer.train(Toy.data(4), 1))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("callback HookLog in onBackwardPropEnd of layer \"r\"")
                    .hasRootCauseMessage("no");
            assertThat(log).endsWith("backward_end:r", "failure");
            assertThat(trainer.train(Toy.data(4), 1).step()).isEqualTo(1);
        }
    }

    private static int programs(Callback callback) {
        try (Trainer trainer = trainer(Toy.perceptron(), callback)) {
            trainer.train(Toy.data(8), 2);
            return trainer.training().learner.engine.compilations();
        }
    }

    @Test
    void onlyHooksInsideTheStepCutIt() {
        assertThat(programs(new Callback() {
                    @Override
                    public void onForwardPropBegin(Training training) {}

                    @Override
                    public void onOptimizeEnd(Training training) {}

                    @Override
                    public void onBatchEnd(Training training) {}
                }))
                .isEqualTo(1);
        assertThat(programs(new Callback() {
                    @Override
                    public void onOptimizeBegin(Training training) {}
                }))
                .isEqualTo(2);
    }

    @Test
    void aStepCutEverywhereComputesWhatAWholeOneDoes() {
        Network whole = Network.of(
                3,
                "x",
                DataType.INT64,
                new long[] {6},
                Layer.embedding(9, 8),
                Layer.residual(Layer.layerNorm(), Layer.attention(2), Layer.dropout(0.25)),
                Layer.flatten(),
                Layer.dense(5),
                Layer.batchNorm(),
                Layer.gelu(),
                Layer.dense(3));
        Network cut = whole.copy();
        float[] before = Toy.values(whole);
        Dataset data = Dataset.of(Map.of(
                "x", Tensor.of(new Random(1).ints(48, 0, 9).toArray(), 8, 6), "target", Tensor.of(Toy.labels(8))));
        for (Network network : List.of(whole, cut)) {
            try (Trainer trainer = Trainer.builder(network)
                    .batch(4)
                    .optimizer(Optimizer.sgd(0.05, 0.9))
                    .callbacks(network.equals(cut) ? List.of(new HookLog(2, (_, _) -> {})) : List.of())
                    .build()) {
                trainer.train(data, 2);
            }
        }
        assertThat(Toy.values(cut))
                .containsExactly(Toy.values(whole), within(1e-5f))
                .isNotEqualTo(before);
    }

    @Test
    void aLayersOutputIsThatOfTheNetworkUpToIt() {
        Network network =
                Toy.network(Layer.flatten(), Layer.dense(3), Layer.relu().named("r"), Layer.flatten());
        float[] expected;
        try (Model model = network.toModel()) {
            expected = model.run(Map.of("x", Tensor.of(Toy.features(4), 4, Toy.FEATURES)))
                    .values()
                    .iterator()
                    .next()
                    .toFloatArray();
        }
        List<Tensor> seen = new ArrayList<>();
        Callback watcher = new Callback() {
            @Override
            public void onForwardPropEnd(Training training, LayerView layer) {
                seen.add(layer.output().copy());
            }
        };
        try (Trainer trainer =
                Trainer.builder(network).shuffle(false).callbacks(watcher).build()) {
            trainer.train(Toy.data(4), 1);
            assertThatThrownBy(trainer.training().layers().getFirst()::output).isInstanceOf(WeftException.class);
        }
        assertThat(seen.get(0).toFloatArray()).isEqualTo(Toy.features(4));
        assertThat(seen.get(2).toFloatArray()).containsExactly(expected, within(1e-6f));
        assertThat(seen.get(3).toFloatArray()).containsExactly(expected, within(1e-6f));
    }

    @Test
    void theUpdateUsesTheGradientAndTheRateThatAHookSet() {
        Network network = Toy.perceptron();
        float[] before = Toy.values(network);
        Consumer<Tensor> ones = tensor -> IntStream.range(0, (int) tensor.elementCount())
                .forEach(at -> tensor.data().setAtIndex(ValueLayout.JAVA_FLOAT, at, 1));
        Callback meddler = new Callback() {
            @Override
            public void onOptimizeBegin(Training training) {
                assertThat(training.recomputeObjective())
                        .isCloseTo(training.context().batchObjective(), within(1e-6));
                training.weights().forEach(weights -> ones.accept(weights.gradient()));
                training.setLearningRate(0.25);
            }
        };
        try (Trainer trainer = Trainer.builder(network)
                .optimizer(Optimizer.sgd(1))
                .callbacks(meddler)
                .build()) {
            trainer.train(Toy.data(4), 1);
        }
        IntStream.range(0, before.length).forEach(at -> before[at] -= 0.25f);
        assertThat(Toy.values(network)).isEqualTo(before);
    }
}
