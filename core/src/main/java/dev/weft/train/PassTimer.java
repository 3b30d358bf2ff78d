package dev.weft.train;

import dev.weft.training.Settings;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.DoubleSummaryStatistics;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Times each pass and its batches. Passes never overlap, so one set of sums serves all modes. */
final class PassTimer extends StandardCallback {
    private final int skipSteps;
    private final LongSupplier clock;

    /** Not saved, since a restarted process has to warm up again. */
    private final Map<Mode, Long> stepsSeen = new EnumMap<>(Mode.class);

    private long markNanos;
    private long passNanos;
    private DoubleSummaryStatistics milliseconds = new DoubleSummaryStatistics();
    private double sumOfSquares;

    PassTimer(int skipSteps, Consumer<String> lines, LongSupplier clock) {
        super("timer", Settings.of("skip_steps", skipSteps), 1, lines);
        this.skipSteps = skipSteps;
        this.clock = clock;
    }

    @Override
    public void onEpochBegin(Training training) {
        beginPass();
    }

    @Override
    public void onValidationBegin(Training training) {
        beginPass();
    }

    @Override
    public void onTestBegin(Training training) {
        beginPass();
    }

    @Override
    public void onBatchBegin(Training training) {
        lap();
    }

    @Override
    public void onBatchEvaluateBegin(Training training) {
        lap();
    }

    @Override
    public void onBatchEnd(Training training) {
        endBatch(training);
    }

    @Override
    public void onBatchEvaluateEnd(Training training) {
        endBatch(training);
    }

    @Override
    public void onEpochEnd(Training training) {
        endPass(training);
    }

    @Override
    public void onValidationEnd(Training training) {
        endPass(training);
    }

    @Override
    public void onTestEnd(Training training) {
        endPass(training);
    }

    private void beginPass() {
        markNanos = clock.getAsLong();
        passNanos = 0;
        milliseconds = new DoubleSummaryStatistics();
        sumOfSquares = 0;
    }

    private long lap() {
        long nanos = clock.getAsLong() - markNanos;
        markNanos += nanos;
        passNanos += nanos;
        return nanos;
    }

    private void endBatch(Training training) {
        double time = lap() / 1e6;
        if (stepsSeen.merge(training.context().mode(), 1L, Long::sum) > skipSteps) {
            milliseconds.accept(time);
            sumOfSquares += time * time;
        }
    }

    private void endPass(Training training) {
        lap();
        String line = String.format(Locale.ROOT, "%s: %.3f s", pass(training), passNanos / 1e9);
        long count = milliseconds.getCount();
        if (count > 0) {
            double mean = milliseconds.getAverage();
            line += String.format(
                    Locale.ROOT,
                    "; %d %s, mean %.3f ms, least %.3f, most %.3f, deviation %.3f",
                    count,
                    count == 1 ? "batch" : "batches",
                    mean,
                    milliseconds.getMin(),
                    milliseconds.getMax(),
                    Math.sqrt(Math.max(0, sumOfSquares / count - mean * mean)));
        }
        lines.accept(line);
    }

    @Override
    public void serialize(DataOutput out) throws IOException {
        super.serialize(out);
        out.writeLong(passNanos);
        out.writeLong(milliseconds.getCount());
        out.writeDouble(milliseconds.getMin());
        out.writeDouble(milliseconds.getMax());
        out.writeDouble(milliseconds.getSum());
        out.writeDouble(sumOfSquares);
    }

    @Override
    public void deserialize(DataInput in) throws IOException {
        super.deserialize(in);
        passNanos = in.readLong();
        milliseconds = new DoubleSummaryStatistics(in.readLong(), in.readDouble(), in.readDouble(), in.readDouble());
        sumOfSquares = in.readDouble();
    }
}
