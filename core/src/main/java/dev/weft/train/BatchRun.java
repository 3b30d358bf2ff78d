package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.training.Step;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One batch's way through a compiled step, with the hooks that fall inside it. */
final class BatchRun implements AutoCloseable {
    private final Training training;
    private final Hooks hooks;
    private final Learner.Compiled compiled;
    private final Step step;
    private final Feed.Batch batch;
    private final List<LayerView> layers;

    /** Null until the objective has been computed. */
    private double @Nullable [] means;

    BatchRun(Training training, Learner.Compiled compiled, Feed.Batch batch) {
        this.training = training;
        this.hooks = training.hooks;
        this.compiled = compiled;
        this.step = compiled.step();
        this.batch = batch;
        this.layers = training.layers();
        batch.arrays().forEach((name, array) -> step.give(StepGraph.DATA + name, array));
    }

    /** @param updated in the order of their updates */
    void learn(List<Weights> updated) {
        int firstLayer = layers.size();
        for (Weights weights : updated) {
            weights.step = step;
            firstLayer = Math.min(firstLayer, Math.max(0, weights.variable.layer()));
        }
        training.learner.setLearningRate(updated, training.learningRate());
        forward(Hook.FORWARD_BEGIN, Hook.LAYER_FORWARD_BEGIN, Hook.LAYER_FORWARD_END, Hook.FORWARD_END, updated);
        reach(layers.size() + 1, updated);
        hooks.fire(Hook.BACKWARD_BEGIN);
        boolean eachLayer = (hooks.wanted() & Learner.LAYERS_BACKWARD) != 0;
        for (int layer = layers.size() - 1; eachLayer && layer >= firstLayer; layer--) {
            hooks.fire(Hook.LAYER_BACKWARD_BEGIN, layers.get(layer));
            reach(StepGraph.backwardSegment(layers.size(), layer) + 1, updated);
            hooks.fire(Hook.LAYER_BACKWARD_END, layers.get(layer));
        }
        reach(StepGraph.updateSegment(layers.size(), 0), updated);
        hooks.fire(Hook.BACKWARD_END);
        boolean early = means != null;
        if (early) {
            record();
        }
        hooks.fire(Hook.OPTIMIZE_BEGIN);
        for (int position = 0; position < updated.size(); position++) {
            hooks.fire(Hook.WEIGHTS_OPTIMIZE_BEGIN, updated.get(position));
            reach(StepGraph.updateSegment(layers.size(), position + 1), updated);
            hooks.fire(Hook.WEIGHTS_OPTIMIZE_END, updated.get(position));
        }
        for (Weights weights : updated) {
            weights.updates++;
        }
        if (!early) {
            record();
        }
        hooks.fire(Hook.OPTIMIZE_END);
    }

    void evaluate() {
        forward(
                Hook.EVALUATE_FORWARD_BEGIN,
                Hook.LAYER_EVALUATE_FORWARD_BEGIN,
                Hook.LAYER_EVALUATE_FORWARD_END,
                Hook.EVALUATE_FORWARD_END,
                List.of());
        reach(layers.size() + 1, List.of());
        record();
    }

    private void forward(Hook begin, Hook layerBegin, Hook layerEnd, Hook end, List<Weights> updated) {
        hooks.fire(begin);
        boolean eachLayer = layerBegin.isIn(hooks.wanted()) || layerEnd.isIn(hooks.wanted());
        for (int position = 0; eachLayer && position < layers.size(); position++) {
            int layer = position;
            LayerView view = layers.get(layer);
            hooks.fire(layerBegin, view);
            reach(layer + 1, updated);
            view.output = () -> outputOf(layer);
            try {
                hooks.fire(layerEnd, view);
            } finally {
                view.output = null;
            }
        }
        reach(layers.size(), updated);
        hooks.fire(end);
    }

    /** Runs what lies before the segment, as far as the step is cut there, and stops at a loss that is not finite. */
    private void reach(int segment, List<Weights> updated) {
        while (step.hasWorkBefore(segment)) {
            // A hook may have changed the rate.
            if (training.takeRateChange()) {
                training.learner.setLearningRate(updated, training.learningRate());
            }
            step.runNext(training.observers);
            if (means == null && step.find(compiled.means().getFirst().sum()) != null) {
                means = readMeans();
                if (!Double.isFinite(means[0])) {
                    step.finish();
                    throw new WeftException(NanTrace.explain(training, batch, means[0]));
                }
            }
        }
    }

    /** The same without hooks, observers or checks. */
    void runTo(int segment) {
        while (step.hasWorkBefore(segment)) {
            step.runNext(List.of());
        }
    }

    Tensor outputOf(int layer) {
        StepGraph.Kept kept = compiled.layerOutputs().get(layer);
        return Objects.requireNonNull(step.find(kept.name()))
                .reshape(kept.type().staticShape());
    }

    double[] readMeans() {
        double[] values = new double[compiled.means().size()];
        for (int position = 0; position < values.length; position++) {
            StepGraph.Mean mean = compiled.means().get(position);
            values[position] = Objects.requireNonNull(step.find(mean.sum())).getDouble(0) / mean.count();
        }
        return values;
    }

    private void record() {
        training.context().record(Objects.requireNonNull(means), batch.examples().length);
    }

    @Override
    public void close() {
        step.finish();
    }
}
