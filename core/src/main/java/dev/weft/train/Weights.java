package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.training.State;
import dev.weft.training.Step;
import dev.weft.training.Trainable;
import org.jspecify.annotations.Nullable;

/**
 * One parameter of the network, as hooks see it. Its tensors are not copies: they can be changed through {@link
 * Tensor#data}, and are valid only until the hook returns.
 */
public final class Weights {
    final Trainable.Variable variable;

    /** Null if the network has frozen it, which makes it a constant. */
    final State.@Nullable Cell cell;

    private final Trainable trainable;

    boolean frozenInPhase;

    /** How often the optimiser has changed it. */
    long updates;

    /** The training step that is running. */
    @Nullable
    Step step;

    Weights(Trainable trainable, Trainable.Variable variable, State.@Nullable Cell cell) {
        this.trainable = trainable;
        this.variable = variable;
        this.cell = cell;
    }

    public String name() {
        return variable.name();
    }

    /** By the network, or for the present phase. */
    public boolean isFrozen() {
        return cell == null || frozenInPhase;
    }

    /** Of a parameter that the network has frozen, a copy. */
    public Tensor value() {
        return cell == null ? trainable.value(name()) : cell.tensor();
    }

    /** For this batch, from the end of the backward pass to the end of this parameter's update. */
    public Tensor gradient() {
        Tensor gradient = step == null ? null : step.find(StepGraph.GRADIENT + name());
        if (gradient == null) {
            throw new WeftException(this + " have no gradient "
                    + (isFrozen() ? "as they are frozen" : "except from onBackwardPropEnd to the end of their update"));
        }
        return gradient;
    }

    @Override
    public String toString() {
        return "weights \"" + name() + "\"";
    }
}
