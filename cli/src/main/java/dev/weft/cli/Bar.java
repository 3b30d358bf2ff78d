package dev.weft.cli;

import java.io.Console;
import java.io.PrintWriter;
import java.util.Optional;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** A progress bar that redraws itself on a terminal, and gives a log a line now and then. */
final class Bar implements AutoCloseable {
    private static final int WIDTH = 79;
    private static final int TERMINAL_INTERVAL_MILLISECONDS = 250;

    private final PrintWriter err;
    private final boolean redraws = onTerminal();
    private final ProgressBar bar;
    private String drawn = "";

    Bar(PrintWriter err, ProgressBarBuilder builder, long logIntervalMilliseconds) {
        this.err = err;
        long interval = redraws ? 0 : logIntervalMilliseconds;
        bar = builder.setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(Math.clamp(interval, TERMINAL_INTERVAL_MILLISECONDS, Integer.MAX_VALUE))
                .setConsumer(new DelegatingProgressBarConsumer(this::draw, WIDTH))
                .build();
    }

    static boolean onTerminal() {
        return Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent();
    }

    void show(long position, String message) {
        bar.setExtraMessage(message).stepTo(position);
    }

    private synchronized void draw(String line) {
        // Closing draws the last state again.
        if (line.equals(drawn)) {
            return;
        }
        drawn = line;
        err.print(redraws ? "\r" + line : line.stripTrailing() + System.lineSeparator());
        err.flush();
    }

    @Override
    public void close() {
        bar.close();
        if (redraws) {
            err.println();
        }
    }
}
