package dev.weft.text;

import dev.weft.Options;
import dev.weft.WeftException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How to load an {@link Embedder} or a {@link CrossEncoder}. Immutable. */
public final class TextOptions {
    private static final TextOptions DEFAULTS = new TextOptions(null, true, false, null, null, Options.defaults());

    private final @Nullable Pooling pooling;
    private final boolean normalization;
    private final boolean sigmoid;
    private final @Nullable Integer maxLength;
    private final @Nullable Integer batchTokens;
    private final Options modelOptions;

    private TextOptions(
            @Nullable Pooling pooling,
            boolean normalization,
            boolean sigmoid,
            @Nullable Integer maxLength,
            @Nullable Integer batchTokens,
            Options modelOptions) {
        this.pooling = pooling;
        this.normalization = normalization;
        this.sigmoid = sigmoid;
        this.maxLength = maxLength;
        this.batchTokens = batchTokens;
        this.modelOptions = modelOptions;
    }

    /** {@return the pooling and the longest length that the model's files name, vectors of length 1, and raw scores} */
    public static TextOptions defaults() {
        return DEFAULTS;
    }

    /**
     * {@return options with which an embedder pools the tokens' vectors in this way} By default it takes the model's
     * own {@code sentence_embedding}, else the way that {@code 1_Pooling/config.json} beside the tokenizer names, else
     * the mean. A model that gives only pooled vectors is taken as it is.
     *
     * @param pooling the way that the model was trained with
     */
    public TextOptions withPooling(Pooling pooling) {
        return new TextOptions(
                Objects.requireNonNull(pooling), normalization, sigmoid, maxLength, batchTokens, modelOptions);
    }

    /**
     * {@return options with which an embedder does or does not scale its vectors to length 1} By default it does.
     *
     * @param normalization false for the vectors as they are pooled
     */
    public TextOptions withNormalization(boolean normalization) {
        return new TextOptions(pooling, normalization, sigmoid, maxLength, batchTokens, modelOptions);
    }

    /**
     * {@return options with which a cross-encoder's scores are, or are not, mapped to between 0 and 1} By default they
     * are raw logits.
     *
     * @param sigmoid true for 1 / (1 + exp(-logit))
     */
    public TextOptions withSigmoid(boolean sigmoid) {
        return new TextOptions(pooling, normalization, sigmoid, maxLength, batchTokens, modelOptions);
    }

    /**
     * {@return options with which longer texts are cut to this many tokens} By default the limit is the tokenizer's, or
     * else that of the configuration files beside it. No text is ever longer than the model has positions for.
     *
     * @param tokens special ones included; {@link Integer#MAX_VALUE} for as many as the model takes
     * @throws WeftException if that is not positive
     */
    public TextOptions withMaxLength(int tokens) {
        if (tokens < 1) {
            throw new WeftException("the maximum length must be at least 1 token, not " + tokens);
        }
        return new TextOptions(pooling, normalization, sigmoid, tokens, batchTokens, modelOptions);
    }

    /**
     * {@return options with which texts share a run only up to this many tokens} A run's memory is proportional to
     * that. The default grows with the number of threads.
     *
     * @param tokens padding included; 1 runs each text alone
     * @throws WeftException if that is not positive
     */
    public TextOptions withBatchTokens(int tokens) {
        if (tokens < 1) {
            throw new WeftException("a batch must have room for at least 1 token, not " + tokens);
        }
        return new TextOptions(pooling, normalization, sigmoid, maxLength, tokens, modelOptions);
    }

    /**
     * {@return options with which the model's file is loaded in this way} {@link Options#withOutputs} chooses the value
     * to pool or to score by.
     *
     * @param options the threads, the target and so on
     */
    public TextOptions withModelOptions(Options options) {
        return new TextOptions(
                pooling, normalization, sigmoid, maxLength, batchTokens, Objects.requireNonNull(options));
    }

    /** {@return the pooling, or null if that is left to the model} */
    public @Nullable Pooling pooling() {
        return pooling;
    }

    /** {@return whether an embedder's vectors have length 1} */
    public boolean normalization() {
        return normalization;
    }

    /** {@return whether a cross-encoder's scores lie between 0 and 1} */
    public boolean sigmoid() {
        return sigmoid;
    }

    /** {@return the most tokens of a text, or null if that is left to the model's files} */
    public @Nullable Integer maxLength() {
        return maxLength;
    }

    /** {@return the most tokens of a batch, or null if that is left to Weft} */
    public @Nullable Integer batchTokens() {
        return batchTokens;
    }

    /** {@return how the model's file is loaded} */
    public Options modelOptions() {
        return modelOptions;
    }

    @Override
    public String toString() {
        return (pooling == null ? "" : "pooling=" + pooling + " ")
                + "normalization=" + normalization + " sigmoid=" + sigmoid
                + (maxLength == null ? "" : " maxLength=" + maxLength)
                + (batchTokens == null ? "" : " batchTokens=" + batchTokens)
                + " " + modelOptions;
    }
}
