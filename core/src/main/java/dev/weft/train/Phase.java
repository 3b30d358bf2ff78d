package dev.weft.train;

import dev.weft.WeftException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A group of epochs. It ends at the first of its limits, which count from its own start, or at an early stop. Without
 * any limit it is one epoch. Immutable.
 */
public final class Phase {
    private static final long NO_LIMIT = Long.MAX_VALUE;

    final Dataset data;
    final @Nullable Dataset validation;

    /** NaN to keep the present one. */
    final double learningRate;

    final List<String> frozen;

    private final long epochs;
    private final long batches;
    private final double seconds;

    private Phase(
            Dataset data,
            @Nullable Dataset validation,
            long epochs,
            long batches,
            double seconds,
            double learningRate,
            List<String> frozen) {
        this.data = Objects.requireNonNull(data);
        this.validation = validation;
        this.epochs = epochs;
        this.batches = batches;
        this.seconds = seconds;
        this.learningRate = learningRate;
        this.frozen = frozen;
    }

    /** One epoch over these examples. */
    public static Phase of(Dataset data) {
        return new Phase(data, null, NO_LIMIT, NO_LIMIT, Double.NaN, Double.NaN, List.of());
    }

    /** Validates after each epoch, unless this is null or empty. */
    public Phase withValidation(@Nullable Dataset examples) {
        return new Phase(data, examples, epochs, batches, seconds, learningRate, frozen);
    }

    /** Ends after this many epochs. */
    public Phase withEpochs(long limit) {
        requireLimit("epochs", limit);
        return new Phase(data, validation, Math.min(limit, NO_LIMIT - 1), batches, seconds, learningRate, frozen);
    }

    /** Ends after this many batches, even within an epoch. */
    public Phase withBatches(long limit) {
        requireLimit("batches", limit);
        return new Phase(data, validation, epochs, Math.min(limit, NO_LIMIT - 1), seconds, learningRate, frozen);
    }

    /** Time spent before a restart counts. */
    public Phase withSeconds(double limit) {
        requireLimit("seconds", limit);
        return new Phase(data, validation, epochs, batches, limit, learningRate, frozen);
    }

    private static void requireLimit(String unit, Number limit) {
        if (!(limit.doubleValue() >= 0)) {
            throw new WeftException("a limit must be at least 0 " + unit + ", not " + limit);
        }
    }

    /** Sets the learning rate when the phase starts. */
    public Phase withLearningRate(double rate) {
        return new Phase(data, validation, epochs, batches, seconds, Optimizer.requireRate(rate), frozen);
    }

    /** Leaves these weights as they are for this phase. The patterns are those of {@link Network#freeze}. */
    public Phase withFrozen(String... patterns) {
        return new Phase(data, validation, epochs, batches, seconds, learningRate, List.of(patterns));
    }

    boolean isOver(long epochsDone, long batchesDone) {
        boolean unlimited = epochs == NO_LIMIT && batches == NO_LIMIT && Double.isNaN(seconds);
        return epochsDone >= (unlimited ? 1 : epochs) || batchesDone >= batches;
    }

    boolean isOutOfTime(double secondsSpent) {
        return secondsSpent >= seconds;
    }
}
