package dev.weft.cli;

import dev.weft.train.Callback;
import dev.weft.train.Callbacks;
import dev.weft.train.Progress;
import dev.weft.train.Training;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Locale;
import me.tongfei.progressbar.ProgressBar;
import org.jspecify.annotations.Nullable;

/** A bar for each epoch. It must come before the callbacks that print at an epoch's end. */
final class TrainingBar extends Callback {
    private static final int LOG_INTERVAL_MILLISECONDS = 60_000;

    private final PrintWriter err;
    private final Callback progress = Callbacks.progress(1, this::show);
    private @Nullable Bar bar;

    TrainingBar(PrintWriter err) {
        this.err = err;
    }

    @Override
    public void onBatchBegin(Training training) {
        progress.onBatchBegin(training);
    }

    @Override
    public void onBatchEnd(Training training) {
        progress.onBatchEnd(training);
    }

    private void show(Progress now) {
        if (bar == null) {
            bar = new Bar(
                    err,
                    ProgressBar.builder()
                            .setTaskName("epoch " + (now.epoch() + 1))
                            .setInitialMax(now.batchCount())
                            .startsFrom(now.batch(), Duration.ZERO)
                            .hideEta(),
                    LOG_INTERVAL_MILLISECONDS);
        }
        bar.show(
                now.batch(),
                String.format(Locale.ROOT, "%.1f ms/step, loss %.4f", 1e3 * now.stepSeconds(), now.objective()));
    }

    @Override
    public void onEpochEnd(Training training) {
        close();
    }

    @Override
    public void onFailure(Training training, Throwable failure) {
        close();
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.close();
            bar = null;
        }
    }
}
