package dev.weft.train;

import java.util.function.BiConsumer;

/** Passes on the name of every hook. */
final class HookLog extends Callback {
    private final BiConsumer<Training, String> listener;

    HookLog(int batchInterval, BiConsumer<Training, String> listener) {
        super(batchInterval);
        this.listener = listener;
    }

    private void note(Training training, String hook) {
        listener.accept(training, hook);
    }

    @Override
    public Callback copy() {
        return new HookLog(batchInterval(), listener);
    }

    @Override
    public void setup(Trainer trainer) {
        note(trainer.training(), "setup_trainer");
    }

    @Override
    public void onFailure(Training training, Throwable failure) {
        note(training, "failure");
    }

    @Override
    public void onSetupBegin(Training training) {
        note(training, "setup_begin");
    }

    @Override
    public void onSetupBegin(Training training, LayerView layer) {
        note(training, "setup_begin:" + layer.name());
    }

    @Override
    public void onSetupEnd(Training training, LayerView layer) {
        note(training, "setup_end:" + layer.name());
    }

    @Override
    public void setup(Training training) {
        note(training, "setup");
    }

    @Override
    public void onSetupEnd(Training training) {
        note(training, "setup_end");
    }

    @Override
    public void onTrainBegin(Training training) {
        note(training, "train_begin");
    }

    @Override
    public void onTrainEnd(Training training) {
        note(training, "train_end");
    }

    @Override
    public void onPhaseEnd(Training training) {
        note(training, "phase_end");
    }

    @Override
    public void onEpochBegin(Training training) {
        note(training, "epoch_begin");
    }

    @Override
    public void onEpochEnd(Training training) {
        note(training, "epoch_end");
    }

    @Override
    public void onBatchBegin(Training training) {
        note(training, "batch_begin");
    }

    @Override
    public void onBatchEnd(Training training) {
        note(training, "batch_end");
    }

    @Override
    public void onForwardPropBegin(Training training) {
        note(training, "forward_begin");
    }

    @Override
    public void onForwardPropBegin(Training training, LayerView layer) {
        note(training, "forward_begin:" + layer.name());
    }

    @Override
    public void onForwardPropEnd(Training training, LayerView layer) {
        note(training, "forward_end:" + layer.name());
    }

    @Override
    public void onForwardPropEnd(Training training) {
        note(training, "forward_end");
    }

    @Override
    public void onBackwardPropBegin(Training training) {
        note(training, "backward_begin");
    }

    @Override
    public void onBackwardPropBegin(Training training, LayerView layer) {
        note(training, "backward_begin:" + layer.name());
    }

    @Override
    public void onBackwardPropEnd(Training training, LayerView layer) {
        note(training, "backward_end:" + layer.name());
    }

    @Override
    public void onBackwardPropEnd(Training training) {
        note(training, "backward_end");
    }

    @Override
    public void onOptimizeBegin(Training training) {
        note(training, "optimize_begin");
    }

    @Override
    public void onOptimizeBegin(Training training, Weights weights) {
        note(training, "optimize_begin:" + weights.name());
    }

    @Override
    public void onOptimizeEnd(Training training, Weights weights) {
        note(training, "optimize_end:" + weights.name());
    }

    @Override
    public void onOptimizeEnd(Training training) {
        note(training, "optimize_end");
    }

    @Override
    public void onValidationBegin(Training training) {
        note(training, "validation_begin");
    }

    @Override
    public void onValidationEnd(Training training) {
        note(training, "validation_end");
    }

    @Override
    public void onTestBegin(Training training) {
        note(training, "test_begin");
    }

    @Override
    public void onTestEnd(Training training) {
        note(training, "test_end");
    }

    @Override
    public void onBatchEvaluateBegin(Training training) {
        note(training, "batch_evaluate_begin");
    }

    @Override
    public void onBatchEvaluateEnd(Training training) {
        note(training, "batch_evaluate_end");
    }

    @Override
    public void onEvaluateForwardPropBegin(Training training) {
        note(training, "evaluate_forward_begin");
    }

    @Override
    public void onEvaluateForwardPropBegin(Training training, LayerView layer) {
        note(training, "evaluate_forward_begin:" + layer.name());
    }

    @Override
    public void onEvaluateForwardPropEnd(Training training, LayerView layer) {
        note(training, "evaluate_forward_end:" + layer.name());
    }

    @Override
    public void onEvaluateForwardPropEnd(Training training) {
        note(training, "evaluate_forward_end");
    }
}
