package dev.weft.train;

import dev.weft.training.Settings;
import java.util.List;

/**
 * The schedules. Each either multiplies the rate, which a checkpoint holds, or computes it from the counters, so only
 * the one that waits for a plateau has state.
 */
final class LearningRates {
    private LearningRates() {}

    static final class Step extends StandardCallback {
        private final int epochs;
        private final double factor;

        Step(int epochs, double factor) {
            super("step_learning_rate", Settings.of("step", epochs, "amt", factor));
            require(epochs > 0, "step", "at least 1");
            this.epochs = epochs;
            this.factor = factor;
        }

        @Override
        public void onEpochEnd(Training training) {
            if (training.context().epoch() % epochs == 0) {
                training.setLearningRate(training.learningRate() * factor);
            }
        }
    }

    static final class Drop extends StandardCallback {
        private final List<Integer> epochs;
        private final double factor;

        Drop(List<Integer> epochs, double factor) {
            super("drop_fixed_learning_rate", Settings.of("drop_epoch", epochs, "amt", factor));
            require(!epochs.isEmpty() && !epochs.contains(0), "drop_epoch", "one or more epochs from 1");
            this.epochs = epochs;
            this.factor = factor;
        }

        @Override
        public void onEpochEnd(Training training) {
            if (epochs.contains(Math.toIntExact(training.context().epoch()))) {
                training.setLearningRate(training.learningRate() * factor);
            }
        }
    }

    static final class Adaptive extends PlateauCallback {
        private final int patience;
        private final double factor;

        Adaptive(int patience, double factor) {
            super("adaptive_learning_rate", Settings.of("patience", patience, "amt", factor));
            this.patience = patience;
            this.factor = factor;
        }

        @Override
        void judge(Training training) {
            if (plateau.exhausts(patience, training.context().objective())) {
                training.setLearningRate(training.learningRate() * factor);
            }
        }
    }

    static final class LinearGrowth extends StandardCallback {
        private final double start;
        private final double target;
        private final int epochs;

        LinearGrowth(double start, double target, int epochs) {
            super("linear_growth_learning_rate", Settings.of("start", start, "target", target, "num_epochs", epochs));
            require(epochs > 0, "num_epochs", "at least 1");
            this.start = start;
            this.target = target;
            this.epochs = epochs;
        }

        /** It lets go once the target is reached, so that another schedule can take over. */
        @Override
        public void onEpochBegin(Training training) {
            long epoch = training.context().epoch();
            if (epoch <= epochs) {
                training.setLearningRate(between(start, target, (double) epoch / epochs));
            }
        }
    }

    static final class Polynomial extends StandardCallback {
        private final double start;
        private final double end;
        private final double power;
        private final int steps;

        Polynomial(double start, double end, double power, int steps) {
            super("poly_learning_rate", Settings.of("start", start, "end_lr", end, "power", power, "max_iter", steps));
            require(power > 0, "power", "above 0");
            require(steps > 0, "max_iter", "at least 1");
            this.start = start;
            this.end = end;
            this.power = power;
            this.steps = steps;
        }

        @Override
        public void onBatchBegin(Training training) {
            double left = Math.max(0, 1 - (double) training.context().step() / steps);
            training.setLearningRate(between(end, start, StrictMath.pow(left, power)));
        }
    }

    static final class Cosine extends StandardCallback {
        private final double most;
        private final double least;
        private final int warmupSteps;
        private final int decaySteps;

        Cosine(double most, double least, int warmupSteps, int decaySteps) {
            super(
                    "cosine_decay_learning_rate",
                    Settings.of(
                            "lr_max", most, "lr_min", least, "warmup_steps", warmupSteps, "decay_steps", decaySteps));
            require(least <= most, "lr_min", "at most lr_max");
            require(decaySteps > 0, "decay_steps", "at least 1");
            this.most = most;
            this.least = least;
            this.warmupSteps = warmupSteps;
            this.decaySteps = decaySteps;
        }

        /** StrictMath gives the same bits before and after the JIT, and so in a restarted run. */
        @Override
        public void onBatchBegin(Training training) {
            long step = training.context().step();
            double angle = Math.PI * Math.min(1, (double) (step - warmupSteps) / decaySteps);
            training.setLearningRate(
                    step < warmupSteps
                            ? most * (step + 1) / (warmupSteps + 1.0)
                            : between(least, most, (1 + StrictMath.cos(angle)) / 2));
        }
    }

    private static double between(double from, double to, double share) {
        return from * (1 - share) + to * share;
    }
}
