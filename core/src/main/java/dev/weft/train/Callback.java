package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.training.Settings;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Watches and steers training. Every hook does nothing by default. Callbacks run on the training thread in the order in
 * which they were added, for end hooks as for begin hooks. One that throws ends the run.
 *
 * <p>A step is one executable. It is cut into several only at hooks that some callback overrides, and only in the batches
 * in which that callback is due.
 */
public abstract class Callback implements AutoCloseable {
    /** Covers the state of all of Weft's own callbacks. */
    private static final int STATE_VERSION = 1;

    private int batchInterval;

    protected Callback() {
        this(1);
    }

    /** The hooks inside a training batch fire in the batches whose step is a multiple of this. Less than 1 means 1. */
    protected Callback(int batchInterval) {
        this.batchInterval = Math.max(1, batchInterval);
    }

    public final int batchInterval() {
        return batchInterval;
    }

    /** The same for all callbacks of a class. */
    public String name() {
        return getClass().isAnonymousClass() ? getClass().getName() : getClass().getSimpleName();
    }

    /** An independent callback of the same class and settings, which has seen no run. It fails unless overridden. */
    public Callback copy() {
        throw new WeftException("the callback " + name() + " cannot be copied: its class does not override copy()");
    }

    /** The name, and below it a line for each setting. */
    public String description() {
        StringBuilder text = new StringBuilder(name());
        allSettings().forEach((field, value) -> text.append("\n  " + field + ": " + Settings.literal(value)));
        return text.toString();
    }

    /** The settings, such as {@code profiler { sync: true skip_init: true }}. {@link Callbacks#parse} reads Weft's own. */
    public final String asText() {
        return Settings.write(name(), allSettings());
    }

    /** What an equal callback is built from, besides the batch interval: booleans, numbers, text and lists of those. */
    protected Map<String, Object> settings() {
        return Map.of();
    }

    private Map<String, Object> allSettings() {
        Map<String, Object> all = new LinkedHashMap<>(settings());
        if (batchInterval != 1) {
            all.put("batch_interval", batchInterval);
        }
        return all;
    }

    /** Writes what a restart needs. A class with state of its own calls this and then writes that. */
    public void serialize(DataOutput out) throws IOException {
        out.writeInt(STATE_VERSION);
        out.writeInt(batchInterval);
    }

    /** Reads what {@link #serialize} wrote, in place of the present state. It may be called more than once. */
    public void deserialize(DataInput in) throws IOException {
        int version = in.readInt();
        if (version != STATE_VERSION) {
            throw new WeftException("the state of the callback " + name() + " has format version " + version
                    + ", and this Weft reads only version " + STATE_VERSION);
        }
        batchInterval = Math.max(1, in.readInt());
    }

    /** For callbacks that were added to the trainer, before the layers are set up. */
    public void setup(Trainer trainer) {}

    /** The first hook of all. */
    public void onSetupBegin(Training training) {}

    public void onSetupBegin(Training training, LayerView layer) {}

    public void onSetupEnd(Training training, LayerView layer) {}

    /** The weights have their first values. This is the place to load others. */
    public void setup(Training training) {}

    public void onSetupEnd(Training training) {}

    public void onTrainBegin(Training training) {}

    public void onTrainEnd(Training training) {}

    /** After each phase of a run that has several. */
    public void onPhaseEnd(Training training) {}

    /** The training statistics have just been reset. */
    public void onEpochBegin(Training training) {}

    /** The epoch has been counted. Validation is still to come. */
    public void onEpochEnd(Training training) {}

    /** The data have not been fetched yet. */
    public void onBatchBegin(Training training) {}

    /** The step has been counted. */
    public void onBatchEnd(Training training) {}

    public void onForwardPropBegin(Training training) {}

    public void onForwardPropBegin(Training training, LayerView layer) {}

    /** The layer's output can be read. */
    public void onForwardPropEnd(Training training, LayerView layer) {}

    public void onForwardPropEnd(Training training) {}

    public void onBackwardPropBegin(Training training) {}

    public void onBackwardPropBegin(Training training, LayerView layer) {}

    public void onBackwardPropEnd(Training training, LayerView layer) {}

    /** From here to the update, gradients can be read and written. */
    public void onBackwardPropEnd(Training training) {}

    /** The statistics include this batch. */
    public void onOptimizeBegin(Training training) {}

    public void onOptimizeBegin(Training training, Weights weights) {}

    public void onOptimizeEnd(Training training, Weights weights) {}

    public void onOptimizeEnd(Training training) {}

    public void onValidationBegin(Training training) {}

    public void onValidationEnd(Training training) {}

    public void onTestBegin(Training training) {}

    public void onTestEnd(Training training) {}

    public void onBatchEvaluateBegin(Training training) {}

    public void onBatchEvaluateEnd(Training training) {}

    public void onEvaluateForwardPropBegin(Training training) {}

    public void onEvaluateForwardPropBegin(Training training, LayerView layer) {}

    /** The layer's output can be read. */
    public void onEvaluateForwardPropEnd(Training training, LayerView layer) {}

    public void onEvaluateForwardPropEnd(Training training) {}

    /** Training or testing ends with this exception. The end hooks that are outstanding will not come. */
    public void onFailure(Training training, Throwable failure) {}

    /** Called when the trainer closes. */
    @Override
    public void close() {}
}
