package dev.weft.train;

import dev.weft.training.Plateau;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Map;

/** Acts on the score of each epoch: that of its validation, or without one, its own. */
abstract class PlateauCallback extends StandardCallback {
    final Plateau plateau = new Plateau();

    PlateauCallback(String name, Map<String, Object> settings) {
        super(name, settings);
    }

    /** The current context is that of the pass to be judged. */
    abstract void judge(Training training);

    @Override
    public final void onEpochEnd(Training training) {
        if (!training.hasValidation()) {
            judge(training);
        }
    }

    @Override
    public final void onValidationEnd(Training training) {
        judge(training);
    }

    @Override
    public final void serialize(DataOutput out) throws IOException {
        super.serialize(out);
        plateau.write(out);
    }

    @Override
    public final void deserialize(DataInput in) throws IOException {
        super.deserialize(in);
        plateau.read(in);
    }
}
