package dev.weft.text;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Which of a model's outputs is wanted, and how a row's numbers are read from it. It is chosen from the outputs of a
 * trial run, since the shapes that files declare are often missing or wrong.
 */
final class Readout {
    private static final ValueLayout.OfFloat FLOAT = JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final List<String> TOKEN_VECTORS = List.of("last_hidden_state", "token_embeddings");
    private static final List<String> TEXT_VECTORS =
            List.of("sentence_embedding", "sentence_embeddings", "text_embeds", "dense_vecs");
    private static final String LOGITS = "logits";

    /** The outputs of a run on so many rows, of a length above 1. */
    record Trial(Map<String, Tensor> outputs, int rows, int length) {
        private boolean isPerToken(String name) {
            Tensor output = outputs.get(name);
            return output != null && output.rank() == 3 && output.size(0) == rows && output.size(1) == length;
        }

        /** Also with further axes of size 1, and with the batch squeezed away. */
        private boolean isPerRow(String name) {
            Tensor output = outputs.get(name);
            if (output == null || isPerToken(name)) {
                return false;
            }
            long last = output.rank() == 0 ? 1 : output.size(output.rank() - 1);
            return output.elementCount() == rows * last || output.elementCount() == rows;
        }

        /** Of the outputs of floats that pass the test, one with a preferred name, else the first. */
        private Optional<String> find(Predicate<String> test, List<String> preferred) {
            return outputs.entrySet().stream()
                    .filter(output -> output.getValue().type().isFloat()
                            && output.getValue().elementCount() > 0)
                    .map(Map.Entry::getKey)
                    .filter(test)
                    .min(Comparator.comparing(name -> !preferred.contains(name)));
        }
    }

    final String output;
    final DataType type;

    /** How many numbers a row gives. */
    final int width;

    /** Null if the output has no axis of tokens. */
    final @Nullable Pooling pooling;

    private final long[] trialShape;

    private Readout(Trial trial, String output, @Nullable Pooling pooling) {
        Tensor tensor = Objects.requireNonNull(trial.outputs.get(output));
        this.output = output;
        this.type = tensor.type();
        this.width = Math.toIntExact(pooling == null ? tensor.elementCount() / trial.rows : tensor.size(2));
        this.pooling = pooling;
        this.trialShape = tensor.shape();
    }

    /**
     * A vector for each text.
     *
     * @param wanted null to prefer a vector that the model has pooled
     * @param usual the pooling if none is wanted and the model has none
     */
    static Readout ofVectors(Trial trial, @Nullable Pooling wanted, Supplier<Pooling> usual) {
        // A language model's logits are a last resort, and a classifier's none.
        Optional<String> perToken = trial.find(name -> trial.isPerToken(name) && !name.equals(LOGITS), TOKEN_VECTORS)
                .or(() -> trial.find(trial::isPerToken, List.of()));
        Optional<String> pooled = trial.find(name -> trial.isPerRow(name) && !name.equals(LOGITS), TEXT_VECTORS);
        if (pooled.isPresent() && (perToken.isEmpty() || (wanted == null && TEXT_VECTORS.contains(pooled.get())))) {
            return new Readout(trial, pooled.get(), null);
        }
        String output = perToken.orElseThrow(() -> new WeftException(
                "an embedder needs an output of floats of shape [batch, length, size] or [batch, size], but the model gives "
                        + trial.outputs + (trial.isPerRow(LOGITS) ? "; it may be a cross-encoder" : "")));
        return new Readout(trial, output, wanted != null ? wanted : usual.get());
    }

    /** One or two logits for each pair. */
    static Readout ofLogits(Trial trial) {
        return trial.find(
                        name -> trial.isPerRow(name) && new Readout(trial, name, null).width <= 2,
                        List.of(LOGITS, "scores"))
                .map(name -> new Readout(trial, name, null))
                .orElseThrow(() -> new WeftException(
                        "a cross-encoder needs an output of one or two logits for each pair, but the model gives "
                                + trial.outputs));
    }

    /** The shape of the output for a batch. */
    long[] shape(int rows, int length) {
        if (pooling != null) {
            return new long[] {rows, length, width};
        }
        long[] shape = trialShape.clone();
        // A model that squeezes its batch away takes one row at a time.
        if (rows > 1 && shape.length > 0) {
            shape[0] = rows;
        }
        return shape;
    }

    /** The numbers of one row of a batch, which has so many tokens before its padding. */
    float[] read(Tensor batch, int row, int tokens) {
        if (pooling == null) {
            return vector(batch, row, new float[width]);
        }
        long first = row * batch.size(1);
        return switch (pooling) {
            case MEAN -> mean(batch, first, tokens);
            case CLS -> vector(batch, first, new float[width]);
            case LAST_TOKEN -> vector(batch, first + tokens - 1, new float[width]);
        };
    }

    private float[] mean(Tensor batch, long first, int tokens) {
        float[] values = new float[width];
        double[] sums = new double[width];
        for (int token = 0; token < tokens; token++) {
            add(vector(batch, first + token, values), sums);
        }
        for (int column = 0; column < width; column++) {
            values[column] = (float) (sums[column] / tokens);
        }
        return values;
    }

    private static void add(float[] values, double[] sums) {
        for (int column = 0; column < values.length; column++) {
            sums[column] += values[column];
        }
    }

    private float[] vector(Tensor batch, long index, float[] into) {
        if (type == DataType.FLOAT32) {
            MemorySegment.copy(batch.data(), FLOAT, index * width * Float.BYTES, into, 0, width);
        } else {
            for (int column = 0; column < width; column++) {
                into[column] = (float) batch.getDouble(index * width + column);
            }
        }
        return into;
    }
}
