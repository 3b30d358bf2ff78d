package dev.weft.cli;

import dev.weft.Tuning;
import java.io.PrintWriter;
import java.time.Duration;
import me.tongfei.progressbar.ProgressBar;
import org.jspecify.annotations.Nullable;

/** Shows how much of a tuning budget has been spent. It appears with the first candidate, and so after any refusal. */
final class TuningBar implements AutoCloseable {
    /** A log gets a line for each update, and so few of them. */
    private static final int LOG_LINES = 10;

    private final PrintWriter err;
    private final Duration budget;
    private @Nullable Bar bar;

    TuningBar(PrintWriter err, Duration budget) {
        this.err = err;
        this.budget = budget;
    }

    void show(Tuning.Progress progress) {
        show(progress.name(), progress.candidates(), progress.elapsed());
    }

    void show(String name, int candidates, Duration elapsed) {
        if (bar == null) {
            bar = new Bar(
                    err,
                    ProgressBar.builder()
                            .setTaskName("tuning")
                            .setInitialMax(budget.toMillis())
                            .setUnit("s", 1000)
                            .hideEta(),
                    budget.toMillis() / LOG_LINES);
        }
        bar.show(Math.min(elapsed.toMillis(), budget.toMillis()), candidates + " tried, " + Terminal.oneLine(name));
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.close();
        }
    }
}
