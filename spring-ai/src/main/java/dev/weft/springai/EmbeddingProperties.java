package dev.weft.springai;

import dev.weft.Options;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.document.MetadataMode;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** The properties that docs/spring-ai.md lists. A misspelt one fails the start, since it would change the vectors. */
@ConfigurationProperties(prefix = EmbeddingProperties.PREFIX, ignoreUnknownFields = false)
record EmbeddingProperties(
        String model,
        @Nullable String tokenizer,
        @Nullable String name,
        @Nullable Pooling pooling,
        boolean normalize,
        @Nullable Integer maxLength,
        @Nullable Integer threads,
        @DefaultValue("NONE") MetadataMode metadataMode) {
    static final String PREFIX = "weft.embedding";

    TextOptions options() {
        TextOptions options = TextOptions.defaults().withNormalization(normalize);
        if (pooling != null) {
            options = options.withPooling(pooling);
        }
        if (maxLength != null) {
            options = options.withMaxLength(maxLength);
        }
        if (threads != null) {
            options = options.withModelOptions(Options.defaults().withThreads(threads));
        }
        return options;
    }
}
