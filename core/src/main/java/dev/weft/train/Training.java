package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The model as every hook sees it: the network in training, with its counters and statistics. */
public final class Training {
    final Learner learner;
    final Hooks hooks;
    final Loop loop;
    final Restart restart;

    List<ExecutionObserver> observers = List.of();
    Mode mode = Mode.TRAINING;

    /** Set from the fetch to the end of the batch. */
    Feed.@Nullable Batch batch;

    private final Network network;
    private final String trainerName;
    private final String modelName;
    private final List<LayerView> layers;
    private final Map<Mode, ExecutionContext> contexts = new EnumMap<>(Mode.class);
    private double learningRate;
    private boolean rateChanged;

    Training(
            Network network,
            Learner learner,
            List<Callback> callbacks,
            Loop.Batching batching,
            String trainerName,
            String modelName) {
        this.network = network;
        this.learner = learner;
        this.trainerName = trainerName;
        this.modelName = modelName;
        this.learningRate = learner.optimizer.learningRate();
        this.layers = learner.trainable.layers().stream()
                .map(layer -> new LayerView(layer.name(), layer.type()))
                .toList();
        for (Mode each : Mode.values()) {
            renewContext(each);
        }
        this.hooks = new Hooks(this, callbacks);
        this.loop = new Loop(this, batching);
        this.restart = new Restart(this);
    }

    void renewContext(Mode of) {
        contexts.put(
                of,
                new ExecutionContext(
                        of, learner.measures.stream().map(Measure::name).toList()));
    }

    /** That of the current mode. */
    public ExecutionContext context() {
        return context(mode);
    }

    public ExecutionContext context(Mode of) {
        return Objects.requireNonNull(contexts.get(of));
    }

    public double learningRate() {
        return learningRate;
    }

    /** It applies from the next update on, which may be this batch's. */
    public void setLearningRate(double rate) {
        learningRate = Optimizer.requireRate(rate);
        rateChanged = true;
    }

    /** Whether the rate has been set since this was last asked. */
    boolean takeRateChange() {
        boolean changed = rateChanged;
        rateChanged = false;
        return changed;
    }

    /** All parameters, the frozen ones too, in the network's order. */
    public List<Weights> weights() {
        return learner.weights;
    }

    /** In the order of execution. */
    public List<LayerView> layers() {
        return layers;
    }

    /** It has the present values, and can be saved or copied in any hook. */
    public Network network() {
        return network;
    }

    List<Callback> callbacks() {
        return hooks.callbacks;
    }

    public String trainerName() {
        return trainerName;
    }

    public String modelName() {
        return modelName;
    }

    /** Whether each epoch of the present phase is followed by validation. */
    public boolean hasValidation() {
        return loop.validates;
    }

    /** The arrays of this batch, from the begin of its forward pass to its end. Read them only, and only in the hook. */
    public Map<String, Tensor> batch() {
        return Collections.unmodifiableMap(fetched().arrays());
    }

    private Feed.Batch fetched() {
        if (batch == null) {
            throw new WeftException("there is a batch only from the begin of its forward pass to its end");
        }
        return batch;
    }

    /** This training batch's loss with the weights as they are now, and with the same dropout. It changes nothing. */
    public double recomputeObjective() {
        if (mode != Mode.TRAINING) {
            throw new WeftException("the objective can be recomputed only in a training batch");
        }
        try (BatchRun run = new BatchRun(this, learner.evaluating(fetched(), true, 0), fetched())) {
            run.runTo(Integer.MAX_VALUE);
            return run.readMeans()[0];
        }
    }

    /** Waits for all queued work. Each piece of a step already does so before it returns. */
    public void synchronize() {
        learner.engine.device().awaitIdle();
    }

    /** The observer watches the kernels of every step from now on. */
    public void addObserver(ExecutionObserver observer) {
        observers = Stream.concat(observers.stream(), Stream.of(Objects.requireNonNull(observer)))
                .toList();
    }

    public void removeObserver(ExecutionObserver observer) {
        observers = observers.stream().filter(other -> !other.equals(observer)).toList();
    }

    /** See {@link Restart#snapshot}. */
    Map<String, Tensor> snapshot() {
        return restart.snapshot();
    }

    /** See {@link Restart#restore}. */
    void restore(Map<String, Tensor> snapshot) {
        restart.restore(snapshot);
    }

    /** Whether the hook only repeats one that a restored snapshot had seen, so that its effects will be undone. */
    boolean isResuming() {
        return restart.hook() != null;
    }
}
