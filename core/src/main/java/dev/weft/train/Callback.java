package dev.weft.train;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * Watches and steers training. Every hook does nothing by default. Callbacks run on the training thread in the order in
 * which they were added, for end hooks as for begin hooks. One that throws ends the run.
 *
 * <p>A step is one executable. It is cut into several only at hooks that some callback overrides, and only in the batches
 * in which that callback is due.
 */
public abstract class Callback implements AutoCloseable {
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

    /** Writes what a restart needs. A class with state of its own calls this and then writes that. */
    public void serialize(DataOutput out) throws IOException {
        out.writeInt(batchInterval);
    }

    /** Reads what {@link #serialize} wrote, in place of the present state. It may be called more than once. */
    public void deserialize(DataInput in) throws IOException {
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
