package dev.weft.train;

import dev.weft.WeftException;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The counters of one mode, and the statistics of its current or latest pass over the data. */
public final class ExecutionContext {
    private final Mode mode;
    private final List<String> metricNames;

    // The objective, then each metric.
    private final double[] sums;
    private final double[] latest;

    private long epoch;
    private long step;
    private long batch;
    private long batchCount;
    private long examples;
    private int batchExamples;
    private volatile boolean earlyStop;

    ExecutionContext(Mode mode, List<String> metricNames) {
        this.mode = mode;
        this.metricNames = metricNames;
        this.sums = new double[1 + metricNames.size()];
        this.latest = new double[sums.length];
        Arrays.fill(latest, Double.NaN);
    }

    public Mode mode() {
        return mode;
    }

    /** The passes completed. */
    public long epoch() {
        return epoch;
    }

    /** The batches completed, in all passes. */
    public long step() {
        return step;
    }

    /** The batches completed in this pass. */
    public long batch() {
        return batch;
    }

    /** The batches of a whole pass, a short last one included. */
    public long batchCount() {
        return batchCount;
    }

    /** The examples that the statistics of this pass cover. */
    public long examples() {
        return examples;
    }

    /** The examples of the latest batch. */
    public int batchExamples() {
        return batchExamples;
    }

    /** Whether a callback has asked training to stop. */
    public boolean earlyStop() {
        return earlyStop;
    }

    /** Ends training before its next batch, or a test before its next. Validation finishes and passes it on. Thread-safe. */
    public void setEarlyStop(boolean stop) {
        earlyStop = stop;
    }

    /** The mean loss of this pass so far, in which each example counts the same. NaN before its first batch. */
    public double objective() {
        return sums[0] / examples;
    }

    /** The mean loss of the latest batch. */
    public double batchObjective() {
        return latest[0];
    }

    /** The mean of each metric in this pass so far, by name, in the order in which they were given. */
    public Map<String, Double> metrics() {
        return named(sums, examples);
    }

    /** The same for the latest batch. */
    public Map<String, Double> batchMetrics() {
        return named(latest, 1);
    }

    /** One of the {@link #metrics}. */
    public double metric(String name) {
        int position = metricNames.indexOf(name);
        if (position < 0) {
            throw new WeftException("there is no metric \"" + name + "\"; the trainer has " + metricNames);
        }
        return sums[1 + position] / examples;
    }

    private Map<String, Double> named(double[] values, long divisor) {
        Map<String, Double> named = new LinkedHashMap<>();
        for (int position = 0; position < metricNames.size(); position++) {
            named.put(metricNames.get(position), values[1 + position] / divisor);
        }
        return Collections.unmodifiableMap(named);
    }

    void setBatchCount(long count) {
        batchCount = count;
    }

    void beginPass() {
        Arrays.fill(sums, 0);
        examples = 0;
        batch = 0;
    }

    void record(double[] means, int count) {
        batchExamples = count;
        for (int position = 0; position < sums.length; position++) {
            latest[position] = means[position];
            sums[position] += means[position] * batchExamples;
        }
        examples += batchExamples;
    }

    void countStep() {
        step++;
        batch++;
    }

    void countEpoch() {
        epoch++;
    }

    void write(DataOutput out) throws IOException {
        for (long counter : new long[] {epoch, step, batch, examples}) {
            out.writeLong(counter);
        }
        out.writeInt(batchExamples);
        out.writeBoolean(earlyStop);
        for (int position = 0; position < sums.length; position++) {
            out.writeDouble(sums[position]);
            out.writeDouble(latest[position]);
        }
    }

    void read(DataInput in) throws IOException {
        epoch = in.readLong();
        step = in.readLong();
        batch = in.readLong();
        examples = in.readLong();
        batchExamples = in.readInt();
        earlyStop = in.readBoolean();
        for (int position = 0; position < sums.length; position++) {
            sums[position] = in.readDouble();
            latest[position] = in.readDouble();
        }
    }

    @Override
    public String toString() {
        return mode + " epoch " + epoch + " step " + step + " objective " + objective() + " " + metrics();
    }
}
