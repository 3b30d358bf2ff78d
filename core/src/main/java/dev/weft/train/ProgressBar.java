package dev.weft.train;

import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;

final class ProgressBar extends StandardCallback {
    private final Consumer<Progress> listener;
    private final long[] recentNanos = new long[20];
    private long steps;
    private long beginNanos;

    ProgressBar(int batchInterval, Consumer<Progress> listener) {
        super("progress_bar", Map.of(), batchInterval, _ -> {});
        this.listener = listener;
    }

    @Override
    public Callback copy() {
        return new ProgressBar(batchInterval(), listener);
    }

    @Override
    public void onBatchBegin(Training training) {
        beginNanos = System.nanoTime();
    }

    @Override
    public void onBatchEnd(Training training) {
        recentNanos[(int) (steps++ % recentNanos.length)] = System.nanoTime() - beginNanos;
        double seconds = Arrays.stream(recentNanos).sum() / 1e9 / Math.min(steps, recentNanos.length);
        listener.accept(new Progress(training.context(), seconds));
    }
}
