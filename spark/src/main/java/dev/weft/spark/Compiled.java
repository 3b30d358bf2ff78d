package dev.weft.spark;

import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A model that no longer needs its files.
 *
 * @param text null for a model of tensors
 */
record Compiled(ModelBytes bytes, @Nullable Text text) {
    /**
     * What a text model's folder has settled.
     *
     * @param pairs whether it is a cross-encoder
     */
    record Text(
            boolean pairs,
            @Nullable Pooling pooling,
            @Nullable Integer maxLength,
            int dimension) implements Serializable {

        TextOptions options() {
            TextOptions options = TextOptions.defaults();
            options = pooling == null ? options : options.withPooling(pooling);
            return maxLength == null ? options : options.withMaxLength(maxLength);
        }
    }
}
