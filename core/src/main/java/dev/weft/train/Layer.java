package dev.weft.train;

import dev.weft.WeftException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The description of one layer of a {@link Network}, which infers its sizes and owns its parameters. Immutable.
 *
 * <p>Layers compute in float32, and have the layouts and defaults of PyTorch's: images are {@code [batch, channels,
 * height, width]}, with one to three axes after the channels, and sequences are {@code [batch, tokens, width]}.
 */
public final class Layer {
    final String type;
    final Consumer<LayerWriter> recipe;

    /** Those that a residual layer goes round. */
    final List<Layer> inner;

    final @Nullable String name;
    final boolean biased;

    /** By the parameter's name within the layer, which is empty for all weights. */
    final Map<String, Initializer> initializers;

    private Layer(String type, Consumer<LayerWriter> recipe) {
        this(type, recipe, List.of(), null, true, Map.of());
    }

    private Layer(
            String type,
            Consumer<LayerWriter> recipe,
            List<Layer> inner,
            @Nullable String name,
            boolean biased,
            Map<String, Initializer> initializers) {
        this.type = type;
        this.recipe = recipe;
        this.inner = inner;
        this.name = name;
        this.biased = biased;
        this.initializers = Map.copyOf(initializers);
    }

    /** Maps the last axis to that many units. */
    public static Layer dense(int units) {
        atLeast(1, units, "a dense layer's units");
        return new Layer("dense", out -> FeatureLayers.dense(out, units));
    }

    /** With a stride of 1 and a padding of half the kernel, so that an odd kernel keeps the image's size. */
    public static Layer convolution(int filters, int kernel) {
        return convolution(filters, kernel, 1, kernel / 2);
    }

    /** The padding is of zeros, on each side. */
    public static Layer convolution(int filters, int kernel, int stride, int padding) {
        return convolution(filters, kernel, stride, padding, 1);
    }

    /** Each filter sees only its group's share of the channels. */
    public static Layer convolution(int filters, int kernel, int stride, int padding, int groups) {
        atLeast(1, filters, "a convolution's filters");
        atLeast(1, groups, "a convolution's groups");
        ImageLayers.Window window = window(kernel, stride, padding);
        return new Layer("convolution", out -> ImageLayers.convolution(out, filters, groups, window));
    }

    /** Over windows that lie side by side. What does not fill a window is left out. */
    public static Layer maxPool(int size) {
        return maxPool(size, size, 0);
    }

    public static Layer maxPool(int size, int stride, int padding) {
        ImageLayers.Window window = window(size, stride, padding);
        return new Layer("maxPool", out -> ImageLayers.pool(out, "MaxPool", window));
    }

    /** As {@link #maxPool(int)}. */
    public static Layer averagePool(int size) {
        return averagePool(size, size, 0);
    }

    /** The padding counts as zeros. */
    public static Layer averagePool(int size, int stride, int padding) {
        ImageLayers.Window window = window(size, stride, padding);
        return new Layer("averagePool", out -> ImageLayers.pool(out, "AveragePool", window));
    }

    /** Turns an image into {@code [batch, channels]}. */
    public static Layer globalAveragePool() {
        return new Layer("globalAveragePool", out -> ImageLayers.globalPool(out, "Mean"));
    }

    /** Turns an image into {@code [batch, channels]}. */
    public static Layer globalMaxPool() {
        return new Layer("globalMaxPool", out -> ImageLayers.globalPool(out, "Max"));
    }

    /** With an epsilon of 1e-5 and a momentum of 0.1. */
    public static Layer batchNorm() {
        return batchNorm(1e-5, 0.1);
    }

    /**
     * Standardises each channel, which is axis 1: by the batch in training, otherwise by running statistics.
     *
     * @param momentum the share of each batch in the running statistics
     */
    public static Layer batchNorm(double epsilon, double momentum) {
        require(epsilon > 0, "a batch norm's epsilon must be positive, not " + epsilon);
        require(momentum >= 0 && momentum <= 1, "a batch norm's momentum must be from 0 to 1, not " + momentum);
        return new Layer("batchNorm", out -> FeatureLayers.batchNorm(out, epsilon, momentum));
    }

    /** With an epsilon of 1e-5. */
    public static Layer layerNorm() {
        return layerNorm(1e-5);
    }

    /** Standardises the last axis. */
    public static Layer layerNorm(double epsilon) {
        require(epsilon > 0, "a layer norm's epsilon must be positive, not " + epsilon);
        return new Layer("layerNorm", out -> FeatureLayers.layerNorm(out, epsilon));
    }

    /** In training, zeroes that share of the elements and scales up the others. */
    public static Layer dropout(double ratio) {
        require(ratio >= 0 && ratio < 1, "a dropout's ratio must be at least 0 and below 1, not " + ratio);
        return new Layer("dropout", out -> FeatureLayers.dropout(out, ratio));
    }

    /** Looks up each integer in a table, and so adds an axis of that width. */
    public static Layer embedding(int vocabulary, int width) {
        atLeast(1, vocabulary, "an embedding's vocabulary");
        atLeast(1, width, "an embedding's width");
        return new Layer("embedding", out -> SequenceLayers.embedding(out, vocabulary, width));
    }

    /** Adds a learned vector for each position in a sequence of at most that many tokens. */
    public static Layer positionEmbedding(int tokens) {
        atLeast(1, tokens, "a position embedding's tokens");
        return new Layer("positionEmbedding", out -> SequenceLayers.positionEmbedding(out, tokens));
    }

    /** Multi-head self-attention, with its four projections. */
    public static Layer attention(int heads) {
        return attention(heads, null, false);
    }

    /**
     * Attends only to the tokens for which a mask is not 0.
     *
     * @param mask an input of the shape {@code [batch, tokens]}; if the network lacks it, it gains it as int64
     */
    public static Layer attention(int heads, String mask) {
        return attention(heads, Objects.requireNonNull(mask), false);
    }

    /** Each token attends only to itself and those before it. */
    public static Layer causalAttention(int heads) {
        return attention(heads, null, true);
    }

    private static Layer attention(int heads, @Nullable String mask, boolean causal) {
        atLeast(1, heads, "an attention layer's heads");
        return new Layer("attention", out -> SequenceLayers.attention(out, heads, mask, causal));
    }

    /** Turns a sequence into {@code [batch, width]}. */
    public static Layer meanOverTokens() {
        return new Layer("meanOverTokens", out -> SequenceLayers.mean(out, null));
    }

    /** Weighs each token by a mask, which is named as for {@link #attention(int, String)}. */
    public static Layer meanOverTokens(String mask) {
        Objects.requireNonNull(mask);
        return new Layer("meanOverTokens", out -> SequenceLayers.mean(out, mask));
    }

    /** Merges all axes after the batch. */
    public static Layer flatten() {
        return new Layer("flatten", FeatureLayers::flatten);
    }

    /** {@code max(x, 0)}. */
    public static Layer relu() {
        return new Layer("relu", out -> FeatureLayers.activation(out, "Relu", Map.of()));
    }

    /** {@code x}, times the slope where it is negative. */
    public static Layer leakyRelu(double slope) {
        return new Layer(
                "leakyRelu", out -> FeatureLayers.activation(out, "LeakyRelu", Map.of("alpha", (float) slope)));
    }

    /** {@code 1 / (1 + exp(-x))}. */
    public static Layer sigmoid() {
        return new Layer("sigmoid", out -> FeatureLayers.activation(out, "Sigmoid", Map.of()));
    }

    public static Layer tanh() {
        return new Layer("tanh", out -> FeatureLayers.activation(out, "Tanh", Map.of()));
    }

    /** The exact form, with the error function. */
    public static Layer gelu() {
        return new Layer("gelu", FeatureLayers::gelu);
    }

    /** {@code x * sigmoid(x)}. */
    public static Layer silu() {
        return new Layer("silu", FeatureLayers::silu);
    }

    /** Over the last axis. Cross-entropy takes the scores before it. */
    public static Layer softmax() {
        return new Layer("softmax", FeatureLayers::softmax);
    }

    /** Adds the result of these layers to their input, which must have its shape. */
    public static Layer residual(Layer... layers) {
        require(layers.length > 0, "a residual layer needs layers to go round");
        return new Layer("residual", FeatureLayers::residual, List.of(layers), null, true, Map.of());
    }

    /**
     * A layer from one def in the Tensor Comprehensions language, with one result. Its first argument is the layer's
     * input, batch axis included. The others are float parameters, whose sizes are numbers or sizes of the input.
     *
     * @throws WeftException if the source has a fault
     */
    public static Layer comprehension(String source) {
        return new Layer("comprehension", new ComprehensionLayer(source));
    }

    /** Its parameters are then {@code NAME.weight} and so on, and the last layer gives its name to the output. */
    public Layer named(String newName) {
        require(!newName.isBlank(), "a layer's name must not be blank");
        return new Layer(type, recipe, inner, newName, biased, initializers);
    }

    /** For a dense layer, a convolution or attention. */
    public Layer withoutBias() {
        require(List.of("dense", "convolution", "attention").contains(type), type + " has no bias to leave out");
        return new Layer(type, recipe, inner, name, false, initializers);
    }

    /** For all its parameters but the biases. */
    public Layer initializedBy(Initializer initializer) {
        return initializedBy("", initializer);
    }

    /** For one parameter, such as {@code bias}. A name that the layer lacks fails when the network is built. */
    public Layer initializedBy(String parameter, Initializer initializer) {
        Map<String, Initializer> all = new HashMap<>(initializers);
        all.put(parameter, initializer);
        return new Layer(type, recipe, inner, name, biased, all);
    }

    @Override
    public String toString() {
        return name == null ? type : type + " \"" + name + "\"";
    }

    private static ImageLayers.Window window(int size, int stride, int padding) {
        atLeast(1, size, "a window's size");
        atLeast(1, stride, "a window's stride");
        atLeast(0, padding, "a window's padding");
        return new ImageLayers.Window(size, stride, padding);
    }

    private static void atLeast(int least, int value, String what) {
        require(value >= least, what + " must be at least " + least + ", not " + value);
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new WeftException(problem);
        }
    }
}
