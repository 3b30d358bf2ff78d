package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.training.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Makes the standard callbacks, from arguments or from text. The library never prints, so those with text take a sink. */
public final class Callbacks {
    private interface Builder {
        Callback build(Settings given, Consumer<String> lines);
    }

    private static final String INTERVAL = "batch_interval";

    private static final Map<String, Builder> BUILDERS = Map.ofEntries(
            Map.entry("profiler", (given, _) -> ProfilerCallback.of(given)),
            Map.entry("checkpoint", (given, _) -> Checkpoint.of(given)),
            Map.entry("print_statistics", (_, lines) -> statistics(lines)),
            Map.entry("timer", (given, lines) -> timer(given.count("skip_steps", 0), lines)),
            Map.entry(
                    "progress_bar",
                    (given, lines) -> progress(given.count(INTERVAL, 1), now -> lines.accept(now.toString()))),
            Map.entry("history", (given, _) -> history(given.path("file"))),
            Map.entry("early_stopping", (given, _) -> earlyStopping(given.count("patience", 0))),
            Map.entry("save_best", (given, _) -> {
                String metric = given.text("metric", SaveBest.OBJECTIVE);
                return saveBest(given.path("file"), metric, given.flag("highest", metric.contains("accuracy")));
            }),
            Map.entry(
                    "clip_gradient_norm",
                    (given, _) -> clipGradientNorm(given.number("value"), given.flag("global_norm", false))),
            Map.entry("check_nan", (given, _) -> checkNan(given.count(INTERVAL, 1))),
            Map.entry(
                    "check_gradients",
                    (given, _) -> checkGradients(
                            given.number("step_size", 1e-3),
                            given.flag("error_on_failure", false),
                            given.count(INTERVAL, 1))),
            Map.entry("step_learning_rate", (given, _) -> stepLearningRate(given.count("step"), given.number("amt"))),
            Map.entry(
                    "drop_fixed_learning_rate",
                    (given, _) -> dropLearningRate(given.counts("drop_epoch"), given.number("amt"))),
            Map.entry(
                    "adaptive_learning_rate",
                    (given, _) -> plateauLearningRate(given.count("patience", 0), given.number("amt"))),
            Map.entry(
                    "linear_growth_learning_rate",
                    (given, _) -> linearLearningRate(
                            given.number("start"), given.number("target"), given.count("num_epochs"))),
            Map.entry(
                    "poly_learning_rate",
                    (given, _) -> polynomialLearningRate(
                            given.number("start"),
                            given.number("end_lr", 0),
                            given.number("power", 1),
                            given.count("max_iter"))),
            Map.entry(
                    "cosine_decay_learning_rate",
                    (given, _) -> cosineLearningRate(
                            given.number("lr_max"),
                            given.number("lr_min", 0),
                            given.count("warmup_steps", 0),
                            given.count("decay_steps"))));

    private Callbacks() {}

    /**
     * Reads any number of callbacks, each as {@link Callback#asText} writes it.
     *
     * @param lines takes the text of those that have any
     */
    public static List<Callback> parse(String text, Consumer<String> lines) {
        List<Callback> callbacks = new ArrayList<>();
        for (Settings given : Settings.parse(text)) {
            Builder builder = BUILDERS.get(given.name());
            if (builder == null) {
                throw new WeftException("there is no callback '" + given.name() + "'; the callbacks are "
                        + String.join(", ", BUILDERS.keySet().stream().sorted().toList()));
            }
            callbacks.add(builder.build(given, lines));
            given.refuseOthers();
        }
        return List.copyOf(callbacks);
    }

    /** Gives a line with the objective and the metrics after each epoch, validation and test. */
    public static Callback statistics(Consumer<String> lines) {
        return new PrintStatistics(lines);
    }

    /** Gives a line with the time of each pass, and statistics of its batches but the first few of each mode. */
    public static Callback timer(int skipSteps, Consumer<String> lines) {
        return new PassTimer(skipSteps, lines, System::nanoTime);
    }

    /** Tells the listener after each training batch that is due. */
    public static Callback progress(int batchInterval, Consumer<Progress> listener) {
        return new ProgressBar(batchInterval, listener);
    }

    /** Replaces a CSV file with one that has a row for each epoch, validation and test of this run. */
    public static Callback history(Path file) {
        return new CsvHistory(file);
    }

    /** Stops at the validation number {@code patience + 1} in a row whose objective is not below the best so far. */
    public static Callback earlyStopping(int patience) {
        return new EarlyStopping(patience);
    }

    /**
     * Saves the network as {@code .onnx} or {@code .weft} whenever a validation is the best so far.
     *
     * @param metric the name of one, or {@code objective}
     * @param highest whether more is better
     */
    public static Callback saveBest(Path file, String metric, boolean highest) {
        return new SaveBest(file, metric, highest);
    }

    /** Scales gradients down to this Euclidean norm before the update: all as one vector, or each on its own. */
    public static Callback clipGradientNorm(double limit, boolean global) {
        return new ClipGradientNorm(limit, global);
    }

    /** Fails on the first NaN or infinity in a layer's output, a gradient or an updated weight, and says where. */
    public static Callback checkNan(int batchInterval) {
        return new CheckNan(batchInterval);
    }

    /**
     * Compares up to eight elements of each gradient with finite differences, and fails or logs a warning.
     *
     * @param stepSize 0.001 suits float32. It is relative to a weight that is larger than 1.
     */
    public static Callback checkGradients(double stepSize, boolean errorOnFailure, int batchInterval) {
        return new CheckGradients(stepSize, errorOnFailure, batchInterval);
    }

    /** Multiplies the learning rate each time that this many more epochs are complete. */
    public static Callback stepLearningRate(int epochs, double factor) {
        return new LearningRates.Step(epochs, factor);
    }

    /** Multiplies the learning rate when each of these numbers of epochs is complete. */
    public static Callback dropLearningRate(int[] epochs, double factor) {
        return new LearningRates.Drop(Arrays.stream(epochs).boxed().toList(), factor);
    }

    /** Multiplies the learning rate where {@link #earlyStopping} would stop, and then waits again. */
    public static Callback plateauLearningRate(int patience, double factor) {
        return new LearningRates.Adaptive(patience, factor);
    }

    /** Moves the learning rate to the target in this many equal strides, one an epoch, and then leaves it alone. */
    public static Callback linearLearningRate(double start, double target, int epochs) {
        return new LearningRates.LinearGrowth(start, target, epochs);
    }

    /** Sets the learning rate to {@code end + (start - end) * (1 - step / steps)^power}, and later to {@code end}. */
    public static Callback polynomialLearningRate(double start, double end, double power, int steps) {
        return new LearningRates.Polynomial(start, end, power, steps);
    }

    /** Raises the learning rate in a line from 0, then lowers it along half a cosine, and then keeps it there. */
    public static Callback cosineLearningRate(double most, double least, int warmupSteps, int decaySteps) {
        return new LearningRates.Cosine(most, least, warmupSteps, decaySteps);
    }
}
