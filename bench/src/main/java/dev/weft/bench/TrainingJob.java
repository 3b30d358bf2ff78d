package dev.weft.bench;

import dev.weft.Options;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;

/** The networks whose training is raced, with their seeded data. {@code eager.py} has each under the same name. */
enum TrainingJob {
    CNN(128, 10, 1e-3),
    PERCEPTRON(128, 10, 1e-3),
    MINILM(16, 2, 2e-5);

    /** The data are so many batches, which both sides take in order, again and again. */
    static final int BATCHES = 16;

    private static final long SEED = 1;
    private static final int TOKENS = 64;
    private static final int VOCABULARY = 30_522;

    final int batch;
    final double learningRate;
    private final int classes;

    TrainingJob(int batch, int classes, double learningRate) {
        this.batch = batch;
        this.classes = classes;
        this.learningRate = learningRate;
    }

    /** @param encoder MiniLM's ONNX file, which only that job reads */
    Network network(Path encoder, Options options) {
        return switch (this) {
            case CNN ->
                Network.of(
                        SEED,
                        "image",
                        DataType.FLOAT32,
                        new long[] {1, 28, 28},
                        Layer.convolution(16, 3),
                        Layer.batchNorm(),
                        Layer.relu(),
                        Layer.maxPool(2),
                        Layer.convolution(32, 3),
                        Layer.batchNorm(),
                        Layer.relu(),
                        Layer.maxPool(2),
                        Layer.flatten(),
                        Layer.dense(128),
                        Layer.relu(),
                        Layer.dense(classes));
            case PERCEPTRON ->
                Network.of(
                        SEED,
                        "image",
                        DataType.FLOAT32,
                        new long[] {784},
                        Layer.dense(256),
                        Layer.relu(),
                        Layer.dense(classes));
            case MINILM ->
                Network.load(encoder, options)
                        .withHead(SEED, Layer.meanOverTokens("attention_mask"), Layer.dense(classes));
        };
    }

    Map<String, Tensor> data() {
        Random random = new Random(SEED);
        int examples = BATCHES * batch;
        Map<String, Tensor> arrays = new LinkedHashMap<>();
        if (this == MINILM) {
            int count = examples * TOKENS;
            arrays.put("input_ids", Tensor.of(random.longs(count, 0, VOCABULARY).toArray(), examples, TOKENS));
            arrays.put("attention_mask", Tensor.of(random.longs(count, 1, 2).toArray(), examples, TOKENS));
            arrays.put("token_type_ids", Tensor.zeros(DataType.INT64, examples, TOKENS));
        } else {
            float[] pixels = new float[examples * 784];
            for (int pixel = 0; pixel < pixels.length; pixel++) {
                pixels[pixel] = random.nextFloat();
            }
            arrays.put(
                    "image", this == CNN ? Tensor.of(pixels, examples, 1, 28, 28) : Tensor.of(pixels, examples, 784));
        }
        arrays.put(Dataset.TARGET, Tensor.of(random.longs(examples, 0, classes).toArray()));
        return arrays;
    }
}
