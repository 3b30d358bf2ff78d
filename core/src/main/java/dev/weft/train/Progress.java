package dev.weft.train;

import java.util.Locale;

/** Where training stands after a batch. It prints as a bar. */
public final class Progress {
    private static final int WIDTH = 20;

    private final long epoch;
    private final long batch;
    private final long batchCount;
    private final double objective;
    private final double stepSeconds;

    Progress(ExecutionContext context, double stepSeconds) {
        this.epoch = context.epoch();
        this.batch = context.batch();
        this.batchCount = context.batchCount();
        this.objective = context.objective();
        this.stepSeconds = stepSeconds;
    }

    /** The epochs completed before this one. */
    public long epoch() {
        return epoch;
    }

    /** The batches completed in this epoch. */
    public long batch() {
        return batch;
    }

    public long batchCount() {
        return batchCount;
    }

    /** The mean loss of this epoch so far. */
    public double objective() {
        return objective;
    }

    /** The mean time of the last 20 steps that were reported. */
    public double stepSeconds() {
        return stepSeconds;
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "epoch %d [%-" + WIDTH + "s] %d/%d, %.2f ms a step, objective %.4f",
                epoch + 1,
                "=".repeat((int) (WIDTH * batch / batchCount)),
                batch,
                batchCount,
                1e3 * stepSeconds,
                objective);
    }
}
