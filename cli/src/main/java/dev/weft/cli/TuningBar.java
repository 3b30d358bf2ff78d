package dev.weft.cli;

import dev.weft.Tuning;
import java.io.Console;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Optional;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/** Shows how much of a tuning budget has been spent. It appears with the first candidate, and so after any refusal. */
final class TuningBar implements AutoCloseable {
    private static final int WIDTH = 79;
    private static final int TERMINAL_INTERVAL_MILLISECONDS = 250;

    /** A log gets a line for each update, and so few of them. */
    private static final int LOG_LINES = 10;

    private final PrintWriter err;
    private final Duration budget;
    private final boolean redraws =
            Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent();
    private @Nullable ProgressBar bar;

    TuningBar(PrintWriter err, Duration budget) {
        this.err = err;
        this.budget = budget;
    }

    void show(Tuning.Progress progress) {
        show(progress.name(), progress.candidates(), progress.elapsed());
    }

    void show(String name, int candidates, Duration elapsed) {
        if (bar == null) {
            long interval = redraws ? 0 : budget.toMillis() / LOG_LINES;
            bar = ProgressBar.builder()
                    .setTaskName("tuning")
                    .setInitialMax(budget.toMillis())
                    .setUnit("s", 1000)
                    .setStyle(ProgressBarStyle.ASCII)
                    .hideEta()
                    .setUpdateIntervalMillis(Math.clamp(interval, TERMINAL_INTERVAL_MILLISECONDS, Integer.MAX_VALUE))
                    .setConsumer(new DelegatingProgressBarConsumer(this::draw, WIDTH))
                    .build();
        }
        bar.setExtraMessage(candidates + " tried, " + Terminal.oneLine(name))
                .stepTo(Math.min(elapsed.toMillis(), budget.toMillis()));
    }

    private void draw(String line) {
        err.print(redraws ? "\r" + line : line.stripTrailing() + System.lineSeparator());
        err.flush();
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.close();
            if (redraws) {
                err.println();
            }
        }
    }
}
