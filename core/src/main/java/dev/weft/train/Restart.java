package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.training.State;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Takes a snapshot of a run inside a hook, and carries a new run on from just there.
 *
 * <p>The new run fires the begin hooks that were open, so that each end has its begin. Once the callback that took the
 * snapshot has had that hook again, the snapshot is applied a second time, which undoes whatever those hooks changed.
 */
final class Restart {
    private static final int VERSION = 1;

    /** Stored by their position here. */
    private static final List<Hook> PLACES =
            List.of(Hook.EPOCH_BEGIN, Hook.BATCH_BEGIN, Hook.VALIDATION_BEGIN, Hook.TRAIN_END);

    private static final String PROGRESS = "progress";
    private static final String CALLBACK = "callback/";

    private interface Writer {
        void write(DataOutputStream out) throws IOException;
    }

    private final Training training;
    private @Nullable Map<String, String> identity;

    // Set from a restore until the run has come back to its place.
    private @Nullable Map<String, Tensor> pending;
    private @Nullable Hook hook;
    private String taker = "";

    Restart(Training training) {
        this.training = training;
    }

    /** Where the run will carry on; null unless it is on its way there. */
    @Nullable
    Hook hook() {
        return hook;
    }

    /**
     * All that a restart needs, in the hooks that begin an epoch, a training batch or validation, or that end training.
     * The large tensors are not copies, and are valid until the hook returns.
     */
    Map<String, Tensor> snapshot() {
        Hook place = training.hooks.current;
        if (place == null || !PLACES.contains(place)) {
            throw new IllegalStateException("a snapshot cannot be taken in " + place);
        }
        Map<String, Tensor> snapshot = new LinkedHashMap<>();
        snapshot.put(PROGRESS, bytesOf(out -> writeProgress(out, place)));
        training.learner.lasting.forEach((name, cell) -> snapshot.put(name, cell.tensor()));
        for (int position = 0; position < training.callbacks().size(); position++) {
            Callback callback = training.callbacks().get(position);
            try {
                snapshot.put(keyOf(position), bytesOf(callback::serialize));
            } catch (RuntimeException thrown) {
                throw Hooks.failure(callback, "serialize", thrown);
            }
        }
        return snapshot;
    }

    private static Tensor bytesOf(Writer writer) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            writer.write(new DataOutputStream(bytes));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        return Tensor.of(bytes.toByteArray());
    }

    private static DataInputStream streamOf(Tensor bytes) {
        return new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    }

    /** By name and not by position, since a restart may have other callbacks, such as a progress bar. */
    private String keyOf(int position) {
        String name = training.callbacks().get(position).name();
        long earlier = training.callbacks().subList(0, position).stream()
                .filter(callback -> callback.name().equals(name))
                .count();
        return CALLBACK + name + "/" + earlier;
    }

    private void writeProgress(DataOutputStream out, Hook place) throws IOException {
        out.writeInt(VERSION);
        for (String value : identity().values()) {
            out.writeUTF(value);
        }
        out.writeByte(PLACES.indexOf(place));
        out.writeUTF(keyOf(training.hooks.caller));
        out.writeDouble(training.learningRate());
        training.loop.write(out);
        training.context(Mode.TRAINING).write(out);
        training.context(Mode.VALIDATION).write(out);
        for (Weights weights : training.weights()) {
            out.writeLong(weights.updates);
        }
    }

    /** What a snapshot must share with the run that it is restored to. */
    private Map<String, String> identity() {
        if (identity == null) {
            Learner learner = training.learner;
            // A snapshot does not hold these.
            CRC32C frozen = new CRC32C();
            for (Weights weights : training.weights()) {
                if (weights.cell == null) {
                    frozen.update(weights.value().data().asByteBuffer());
                }
            }
            identity = new LinkedHashMap<>();
            identity.put("model", "the checksum " + Long.toHexString(learner.trainable.fingerprint()));
            identity.put("model's frozen weights", "the checksum " + Long.toHexString(frozen.getValue()));
            identity.put("loss", learner.loss.toString());
            identity.put("metrics", learner.measures.toString());
            identity.put("optimiser", learner.optimizer.toString());
            identity.put("batch size", Integer.toString(training.loop.batching.size()));
            identity.put("seed", Long.toString(training.loop.batching.seed()));
            identity.put("order", training.loop.batching.shuffle() ? "shuffling" : "no shuffling");
        }
        return identity;
    }

    /** During set-up. Fails, before any weight has changed, if the snapshot is of another model or run. */
    void restore(Map<String, Tensor> snapshot) {
        if (!snapshot.containsKey(PROGRESS)) {
            throw new WeftException("it is no checkpoint: it has no array \"" + PROGRESS + "\"");
        }
        apply(snapshot);
        pending = snapshot;
    }

    private void apply(Map<String, Tensor> snapshot) {
        try {
            DataInputStream in = streamOf(Objects.requireNonNull(snapshot.get(PROGRESS)));
            int version = in.readInt();
            if (version != VERSION) {
                throw new WeftException(
                        "it has format version " + version + ", and this Weft reads only version " + VERSION);
            }
            checkTensors(snapshot, StepGraph.VALUE);
            for (Map.Entry<String, String> own : identity().entrySet()) {
                String stored = in.readUTF();
                if (!stored.equals(own.getValue())) {
                    throw new WeftException("it is of another " + (own.getKey().startsWith("model") ? "model" : "run")
                            + ": for the " + own.getKey() + " it has " + stored + ", and this run " + own.getValue());
                }
            }
            checkTensors(snapshot, "");
            Hook place = PLACES.get(in.readByte());
            taker = in.readUTF();
            training.setLearningRate(in.readDouble());
            training.loop.read(in);
            training.context(Mode.TRAINING).read(in);
            training.context(Mode.VALIDATION).read(in);
            for (Weights weights : training.weights()) {
                weights.updates = in.readLong();
            }
            hook = place;
        } catch (IOException | IndexOutOfBoundsException damage) {
            throw new WeftException("its array \"" + PROGRESS + "\" is damaged", damage);
        }
        training.learner.lasting.forEach((name, cell) -> cell.tensor()
                .data()
                .copyFrom(Objects.requireNonNull(snapshot.get(name)).data()));
        for (int position = 0; position < training.callbacks().size(); position++) {
            Tensor state = snapshot.get(keyOf(position));
            try {
                if (state != null) {
                    training.callbacks().get(position).deserialize(streamOf(state));
                }
            } catch (IOException | RuntimeException thrown) {
                throw Hooks.failure(training.callbacks().get(position), "deserialize", thrown);
            }
        }
    }

    /** Those whose names start so. */
    private void checkTensors(Map<String, Tensor> snapshot, String prefix) {
        TreeSet<String> names = new TreeSet<>(snapshot.keySet());
        names.addAll(training.learner.lasting.keySet());
        names.removeIf(name -> !name.startsWith(prefix) || name.equals(PROGRESS) || name.startsWith(CALLBACK));
        for (String name : names) {
            State.Cell cell = training.learner.lasting.get(name);
            String own = cell == null ? "nothing" : cell.tensor().toString();
            String stored = Objects.toString(snapshot.get(name), "nothing");
            if (!stored.equals(own)) {
                throw new WeftException("it is of another model: for \"" + name.substring(prefix.length())
                        + "\" it has " + stored + ", and this run " + own);
            }
        }
    }

    void afterCallback(Hook fired, int position) {
        if (fired == hook && keyOf(position).equals(taker)) {
            finish();
        }
    }

    /** The callback that took the snapshot may be gone. */
    void afterHook(Hook fired) {
        if (fired == hook) {
            finish();
        }
    }

    /** The run is back at its place, or will not come there. */
    void finish() {
        if (pending != null) {
            apply(pending);
        }
        pending = null;
        hook = null;
    }
}
