package dev.weft.train;

import dev.weft.Options;
import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Trains and tests a network. The network follows the training, and keeps its last values when the trainer closes. One
 * thread at a time uses a trainer; others wait.
 */
public final class Trainer implements AutoCloseable {
    /** The settings of a trainer. Each has a default. */
    public static final class Builder {
        private final Network network;
        private final List<Callback> callbacks = new ArrayList<>();
        private Loss loss = Loss.crossEntropy();
        private Optimizer optimizer = Optimizer.adam(1e-3);
        private @Nullable List<Measure> measures;
        private int batch = 32;
        private long seed;
        private boolean shuffle = true;
        private String name = "trainer0";
        private String modelName = "model0";
        private Options options = Options.defaults();

        private Builder(Network network) {
            this.network = Objects.requireNonNull(network);
        }

        /** Cross-entropy by default. */
        public Builder loss(Loss value) {
            loss = Objects.requireNonNull(value);
            return this;
        }

        /** Adam at 1e-3 by default. */
        public Builder optimizer(Optimizer value) {
            optimizer = Objects.requireNonNull(value);
            return this;
        }

        /** By default accuracy with cross-entropy, and otherwise none. */
        public Builder metrics(Measure... values) {
            List<Measure> given = List.of(values);
            if (given.stream().map(Measure::name).distinct().count() < given.size()) {
                throw new WeftException("a metric is given twice: " + given);
            }
            measures = given;
            return this;
        }

        /** The examples in a batch, 32 by default. The last batch of a pass has those that are left. */
        public Builder batch(int size) {
            if (size < 1) {
                throw new WeftException("a batch must have at least 1 example, not " + size);
            }
            batch = size;
            return this;
        }

        /** Decides the order of the examples, and dropout. 0 by default. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /** Whether each epoch takes the examples in another order, as it does by default. */
        public Builder shuffle(boolean value) {
            shuffle = value;
            return this;
        }

        /** For paths; {@code trainer0} by default. */
        public Builder name(String value) {
            name = Objects.requireNonNull(value);
            return this;
        }

        /** For paths; {@code model0} by default. */
        public Builder modelName(String value) {
            modelName = Objects.requireNonNull(value);
            return this;
        }

        /** Adds them. The trainer closes them when it closes. */
        public Builder callbacks(Callback... added) {
            return callbacks(List.of(added));
        }

        public Builder callbacks(List<? extends Callback> added) {
            callbacks.addAll(List.copyOf(added));
            return this;
        }

        /** The threads, the target, the memory limit and the tuning cache. */
        public Builder options(Options value) {
            options = Objects.requireNonNull(value);
            return this;
        }

        /** Runs the hooks of set-up. A step is compiled when its first batch comes. */
        public Trainer build() {
            List<Measure> metrics = Objects.requireNonNullElse(
                    measures, loss.equals(Loss.crossEntropy()) ? List.of(Measure.accuracy()) : List.of());
            Advice.on(network.trainable(), loss);
            Learner learner = new Learner(network.trainable(), loss, optimizer, metrics, seed, options);
            List<Callback> all = new ArrayList<>(network.callbacks());
            all.addAll(callbacks);
            Trainer trainer = new Trainer(
                    new Training(network, learner, all, new Loop.Batching(batch, shuffle, seed), name, modelName));
            try {
                trainer.run(() -> trainer.setUp(callbacks));
                return trainer;
            } catch (RuntimeException | Error failure) {
                try (trainer) {
                    throw failure;
                }
            }
        }
    }

    private final Training training;

    /** How many calls are under way: a hook may start a test. */
    private int depth;

    private boolean closed;

    private Trainer(Training training) {
        this.training = training;
    }

    /** Starts the settings of a trainer for this network. */
    public static Builder builder(Network network) {
        return new Builder(network);
    }

    private void setUp(List<Callback> own) {
        Hooks hooks = training.hooks;
        hooks.fire(Hook.SETUP_BEGIN);
        for (Callback callback : own) {
            try {
                callback.setup(this);
            } catch (RuntimeException | AssertionError thrown) {
                throw Hooks.failure(callback, "setup", thrown);
            }
        }
        for (LayerView layer : training.layers()) {
            hooks.fire(Hook.LAYER_SETUP_BEGIN, layer);
            hooks.fire(Hook.LAYER_SETUP_END, layer);
        }
        hooks.fire(Hook.SETUP);
        hooks.fire(Hook.SETUP_END);
    }

    public String name() {
        return training.trainerName();
    }

    /** What the hooks get. */
    public Training training() {
        return training;
    }

    /** Trains for that many more epochs, and gives the training context. */
    public ExecutionContext train(Dataset data, int epochs) {
        return train(Phase.of(data).withEpochs(epochs));
    }

    /** Checks the data of all phases, then runs them in turn. An early stop ends them all. Gives the training context. */
    public synchronized ExecutionContext train(Phase... phases) {
        requireOpen();
        if (depth > 0) {
            throw new WeftException("cannot train from inside a hook");
        }
        if (phases.length == 0) {
            throw new WeftException("training needs at least one phase");
        }
        run(training.loop.training(List.of(phases)));
        return training.context(Mode.TRAINING);
    }

    /** One pass, which changes no weights. Each call has a new context. */
    public synchronized ExecutionContext test(Dataset data) {
        requireOpen();
        if (training.mode != Mode.TRAINING) {
            throw new WeftException("cannot test from inside a hook of " + training.mode);
        }
        Feed feed = training.loop.feed(data, "the test data");
        run(() -> training.loop.test(feed));
        return training.context(Mode.TESTING);
    }

    /** Reports now what training or testing on these data would refuse before its first step. */
    public synchronized void check(Dataset data) {
        requireOpen();
        training.loop.feed(data, "the data");
    }

    private void run(Runnable work) {
        depth++;
        try {
            work.run();
        } catch (RuntimeException | Error failure) {
            if (depth == 1) {
                training.hooks.tellOf(failure);
            }
            throw failure;
        } finally {
            depth--;
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new WeftException("the trainer is closed");
        }
    }

    /** Closes the callbacks, and frees all but the network's values. */
    @Override
    public synchronized void close() {
        if (depth > 0) {
            throw new WeftException("cannot close the trainer from inside a hook");
        }
        if (!closed) {
            closed = true;
            try (Learner _ = training.learner) {
                training.hooks.close();
            }
        }
    }
}
