package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.train.CheckpointFolder.Hook;
import dev.weft.train.CheckpointFolder.Place;
import dev.weft.training.Settings;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * Saves a run as it goes, and during set-up continues from the latest checkpoint if there is one. The run then ends with
 * the same bits as an unbroken one. A period of 0 is off, as all are at first. Each {@code with} method returns a new
 * callback.
 */
public final class Checkpoint extends Callback {

    private final Path directory;
    private final Path restartDirectory;
    private final int epochs;
    private final int steps;
    private final double seconds;
    private final int keep;

    private long savedAtNanos;

    /** Restarts from this directory, and saves there once a period is set. */
    public Checkpoint(Path directory) {
        this(directory, directory, 0, 0, 0, 0);
    }

    private Checkpoint(Path directory, Path restartDirectory, int epochs, int steps, double seconds, int keep) {
        this.directory = Objects.requireNonNull(directory);
        this.restartDirectory = Objects.requireNonNull(restartDirectory);
        this.epochs = epochs;
        this.steps = steps;
        this.seconds = seconds;
        this.keep = keep;
        settings().forEach((name, value) -> {
            if (value instanceof Number number
                    && !(number.doubleValue() >= 0 && Double.isFinite(number.doubleValue()))) {
                throw new WeftException("checkpoint: " + name + " must be finite and at least 0, but is " + value);
            }
        });
    }

    static Checkpoint of(Settings settings) {
        Path directory = settings.path("checkpoint_dir");
        return new Checkpoint(
                directory,
                settings.has("restart_dir") ? settings.path("restart_dir") : directory,
                settings.count("checkpoint_epochs", 0),
                settings.count("checkpoint_steps", 0),
                settings.number("checkpoint_secs", 0),
                settings.count("keep", 0));
    }

    /** Where to look for a checkpoint to continue from, in place of the directory that is saved to. */
    public Checkpoint withRestartDirectory(Path other) {
        return new Checkpoint(directory, other, epochs, steps, seconds, keep);
    }

    /** Saves when the epochs completed are a multiple of this. */
    public Checkpoint withEpochs(int period) {
        return new Checkpoint(directory, restartDirectory, period, steps, seconds, keep);
    }

    /** Saves when the batches completed are a multiple of this. */
    public Checkpoint withSteps(int period) {
        return new Checkpoint(directory, restartDirectory, epochs, period, seconds, keep);
    }

    /** Saves when this long has passed since the last save. */
    public Checkpoint withSeconds(double period) {
        return new Checkpoint(directory, restartDirectory, epochs, steps, period, keep);
    }

    /** Deletes all but this many of the latest checkpoints after each save. 0, the default, keeps all. */
    public Checkpoint withKeep(int count) {
        return new Checkpoint(directory, restartDirectory, epochs, steps, seconds, count);
    }

    @Override
    public String name() {
        return "checkpoint";
    }

    @Override
    public Checkpoint copy() {
        return new Checkpoint(directory, restartDirectory, epochs, steps, seconds, keep);
    }

    @Override
    protected Map<String, Object> settings() {
        return Settings.of(
                "checkpoint_dir", directory,
                "restart_dir", restartDirectory.equals(directory) ? null : restartDirectory,
                "checkpoint_epochs", epochs,
                "checkpoint_steps", steps,
                "checkpoint_secs", seconds,
                "keep", keep);
    }

    @Override
    public void setup(Training training) {
        if (epochs > 0 || steps > 0 || seconds > 0) {
            // Better to fail now than after an hour of work.
            folder(training, directory).create();
        }
        folder(training, restartDirectory).latest().ifPresent(file -> restore(training, file));
    }

    @Override
    public void onTrainBegin(Training training) {
        savedAtNanos = System.nanoTime();
    }

    @Override
    public void onEpochBegin(Training training) {
        saveIfDue(training, Hook.EPOCH_BEGIN);
    }

    @Override
    public void onBatchBegin(Training training) {
        saveIfDue(training, Hook.TRAINING_BATCH_BEGIN);
    }

    @Override
    public void onValidationBegin(Training training) {
        saveIfDue(training, Hook.VALIDATION_BEGIN);
    }

    @Override
    public void onTrainEnd(Training training) {
        saveIfDue(training, Hook.TRAINING_END);
    }

    private static void restore(Training training, Path file) {
        Map<String, Tensor> state;
        try {
            state = TensorFiles.readAll(file);
        } catch (WeftException e) {
            throw new WeftException("the latest checkpoint is damaged: " + e.getMessage(), e);
        }
        try {
            training.restore(state);
        } catch (WeftException e) {
            throw new WeftException(file + ": " + e.getMessage(), e);
        }
    }

    private void saveIfDue(Training training, Hook hook) {
        ExecutionContext context = training.context(Mode.TRAINING);
        boolean due = isMultiple(context.step(), steps)
                || (hook != Hook.TRAINING_BATCH_BEGIN && isMultiple(context.epoch(), epochs))
                || (seconds > 0 && System.nanoTime() - savedAtNanos >= seconds * 1e9);
        if (!due || training.isResuming()) {
            return;
        }
        Place place = new Place(hook, context.epoch(), context.step());
        CheckpointFolder folder = folder(training, directory);
        folder.save(place, training.snapshot());
        if (keep > 0) {
            folder.deleteBefore(place, keep - 1);
        }
        savedAtNanos = System.nanoTime();
    }

    private static boolean isMultiple(long counter, int period) {
        return period > 0 && counter > 0 && counter % period == 0;
    }

    private static CheckpointFolder folder(Training training, Path root) {
        return new CheckpointFolder(Path.of(TrainingPaths.multiTrainerPath(training, root.toString())));
    }
}
