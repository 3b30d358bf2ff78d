package dev.weft.train;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.onnx.Runs;
import dev.weft.profile.LoggedWarnings;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.training.Forward;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LayerTest {
    private final Random random = new Random(1);

    @TempDir
    Path folder;

    private static Network network(long[] shape, Layer... layers) {
        return Network.of(1, "x", FLOAT32, shape, layers);
    }

    private static long[] shape(long... sizes) {
        return sizes;
    }

    /** The output, and then the new statistics. */
    private static List<Tensor> forward(Network network, boolean training, long seed, long step, Tensor... inputs) {
        GraphBuilder builder = new GraphBuilder("forward");
        builder.at(new Origin.OnnxNode("", "test", 0));
        List<Node> nodes = new ArrayList<>();
        for (Tensor input : inputs) {
            nodes.add(builder.input("input" + nodes.size(), TensorType.of(input)));
        }
        Node seedNode = builder.constant(Tensor.scalar(seed));
        Node stepNode = builder.constant(Tensor.scalar(step));
        Forward forward = network.trainable().forward(builder, training, nodes, Map.of(), seedNode, stepNode);
        assertThat(forward.layerOutputs()).hasSameSizeAs(network.layers()).endsWith(forward.output());
        builder.output("y", forward.output());
        forward.statistics().forEach(builder::output);
        return Interpreter.run(builder.build(), List.of(inputs));
    }

    private static List<Tensor> run(Model opened, Tensor... inputs) {
        try (Model model = opened) {
            Map<String, Tensor> feed = new HashMap<>();
            for (Port port : model.inputs()) {
                feed.put(port.name(), inputs[feed.size()]);
            }
            return List.copyOf(model.run(feed).values());
        }
    }

    /** What the trainer lowers, the compiled model and the saved file all give what ONNX Runtime does. */
    private void assertAgreement(Network network, Tensor... inputs) throws Exception {
        Path file = folder.resolve("network.onnx");
        network.save(file);
        List<Tensor> expected = Runs.reference(Files.readAllBytes(file), List.of(inputs));
        Runs.assertClose("lowered", forward(network, false, 0, 0, inputs), expected, 1e-5);
        Runs.assertClose("compiled", run(network.toModel(), inputs), expected, 1e-5);
        Network loaded = Network.load(file);
        Runs.assertClose("loaded", forward(loaded, false, 0, 0, inputs), expected, 1e-5);
        assertThat(loaded.parameters().keySet())
                .containsExactlyElementsOf(network.parameters().keySet());
    }

    @Test
    void imageLayersAgreeWithOnnxRuntime() throws Exception {
        Network network = network(
                shape(2, 13, 12),
                Layer.convolution(4, 3),
                Layer.batchNorm(),
                Layer.relu(),
                Layer.residual(Layer.convolution(4, 3, 1, 1, 2).withoutBias(), Layer.silu()),
                Layer.maxPool(2),
                Layer.convolution(6, 2, 2, 1),
                Layer.averagePool(3, 1, 1),
                Layer.leakyRelu(0.2),
                Layer.flatten(),
                Layer.dropout(0.5),
                Layer.dense(7),
                Layer.tanh(),
                Layer.dense(1).named("score"));
        network = network.withValues(Map.of("batchNorm1.running_mean", Runs.random(random, FLOAT32, 4)));
        Tensor images = Runs.random(random, FLOAT32, 3, 2, 13, 12);
        assertAgreement(network, images);
        assertThat(network.layers()).containsSequence("convolution2", "silu1", "residual1", "maxPool1");
        assertThat(network.parameters()).containsKey("score.bias").doesNotContainKey("convolution2.bias");
        assertThat(network.statistics()).containsOnlyKeys("batchNorm1.running_mean", "batchNorm1.running_var");

        network.save(folder.resolve("network.weft"));
        Model saved = Weft.load(folder.resolve("network.weft"));
        assertThat(saved.outputs().getFirst().name()).isEqualTo("score");
        Runs.assertClose("executable", run(saved, images), forward(network, false, 0, 0, images), 1e-5);
    }

    @Test
    void globalPoolsTakeAnySizeAndIntegers() throws Exception {
        Tensor bytes = Runs.random(random, DataType.UINT8, 2, 3, 9);
        for (Layer pool : List.of(Layer.globalAveragePool(), Layer.globalMaxPool())) {
            assertAgreement(
                    Network.of(
                            1, "x", DataType.UINT8, shape(3, -1), Layer.convolution(4, 3, 2, 0), pool, Layer.softmax()),
                    bytes);
        }
    }

    @Test
    void sequenceLayersAgreeWithOnnxRuntimeAndIgnoreMaskedTokens() throws Exception {
        Network network = Network.of(
                1,
                "ids",
                DataType.INT64,
                shape(-1),
                Layer.embedding(11, 8),
                Layer.positionEmbedding(6),
                Layer.residual(Layer.layerNorm(), Layer.attention(2, "mask")),
                Layer.causalAttention(4),
                Layer.dense(5),
                Layer.gelu(),
                Layer.meanOverTokens("mask"),
                Layer.sigmoid());
        Tensor ids = Tensor.of(new long[] {3, 10, 0, 4, 4}, 1, 5);
        Tensor mask = Tensor.of(new long[] {1, 1, 1, 0, 0}, 1, 5);
        assertAgreement(network, ids, mask);
        Runs.assertClose(
                "without the padding",
                forward(
                        network,
                        false,
                        0,
                        0,
                        Tensor.of(new long[] {3, 10, 0}, 1, 3),
                        Tensor.of(new long[] {1, 1, 1}, 1, 3)),
                forward(network, false, 0, 0, ids, mask),
                1e-6);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "def f(float(N,K) X, float(5,K) W, float(5) B) -> (Y) { Y(n,u) +=! X(n,k) * W(u,k)\n"
                        + " Y(n,u) = fmax(Y(n,u) + B(u), 0.0) }",
                "def f(float(N,K) X, float(3) W) -> (Y) { Y(n,i) +=! X(n, 2 * i + r) * W(r) }",
                "def f(float(N,K) X) -> (Y) { Y(n,i) max=! X(n, 3 * i + r) where r in 0:3 }",
                "def f(float(N,K) X, float(K) G) -> (Y) { S(n) +=! X(n,k) * X(n,k)\n"
                        + " Y(n,k) = X(n,k) > 0.0 ? G(k) * X(n,k) * rsqrt(S(n)) : expm1(X(n,k)) + k % 4 }",
                "def f(float(N,K) X, float(2) W) -> (Y) { Y(n,k,c) = tanh(X(n, K - 1 - k)) * W(c) where k in 0:K }"
            })
    void aComprehensionIsSavedAsStandardOperators(String source) throws Exception {
        assertAgreement(
                network(shape(9), Layer.comprehension(source), Layer.flatten(), Layer.dense(2)),
                Runs.random(random, FLOAT32, 4, 9));
    }

    @Test
    void aComprehensionThatOnnxCannotSayIsSavedOnlyAsAnExecutable() {
        Network network;
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            network = network(shape(3), Layer.comprehension("def f(float(N,K) X) -> (Y) { Y(n,k) = j0(X(n,k)) }"));
            assertThat(warnings.messages).singleElement().asString().contains("j0", "only as .weft");
        }
        Trainer.Builder saving =
                Trainer.builder(network).callbacks(Callbacks.saveBest(folder.resolve("n.onnx"), "objective", false));
        assertRefused(saving::build, "ONNX has no operator for the function j0");
        assertRefused(
                () -> network.save(folder.resolve("n.onnx")),
                "layer \"comprehension1\": ONNX has no operator for the function j0");
        assertThat(folder).isEmptyDirectory();
        network.save(folder.resolve("n.weft"));
        Tensor zeros = Tensor.zeros(FLOAT32, 1, 3);
        assertThat(run(Weft.load(folder.resolve("n.weft")), zeros).getFirst().toFloatArray())
                .containsOnly(1);
    }

    @Test
    void aTrainedNetworkOfMixedLayersIsSavedWithWhatItLearned() throws Exception {
        Network network = Network.of(
                        1,
                        "ids",
                        DataType.INT64,
                        shape(4),
                        Layer.embedding(6, 8),
                        Layer.positionEmbedding(4),
                        Layer.residual(Layer.layerNorm(), Layer.attention(2), Layer.dropout(0.1)),
                        Layer.meanOverTokens(),
                        Layer.batchNorm(),
                        Layer.comprehension("def f(float(N,K) X, float(6,K) W) -> (Y) { Y(n,u) +=! X(n,k) * W(u,k) }"))
                .freeze("positionEmbedding1");
        Network before = network.copy();
        long[] ids = random.longs(4 * 64, 0, 6).toArray();
        long[] largest = IntStream.range(0, 64)
                .mapToLong(row -> Arrays.stream(ids, 4 * row, 4 * row + 4).max().orElseThrow())
                .toArray();
        Dataset data = Dataset.of(Map.of("ids", Tensor.of(ids, 64, 4), "target", Tensor.of(largest)));
        try (Trainer trainer = Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.adam(0.02))
                .batch(32)
                .build()) {
            trainer.train(data, 60);
        }
        assertAgreement(network, Tensor.of(ids, 64, 4));
        Tensor scores = run(network.toModel(), Tensor.of(ids, 64, 4)).getFirst();
        assertThat(IntStream.range(0, 64)
                        .filter(row -> IntStream.range(0, 6)
                                .allMatch(label -> scores.getDouble(6L * row + label)
                                        <= scores.getDouble(6L * row + largest[row]))))
                .hasSizeGreaterThan(57);
        for (String name : List.of("embedding1.weight", "positionEmbedding1.weight", "batchNorm1.running_var")) {
            assertThat(Arrays.equals(
                            network.trainable().value(name).toFloatArray(),
                            before.trainable().value(name).toFloatArray()))
                    .as(name)
                    .isEqualTo(network.frozen().contains(name));
        }
    }

    @Test
    void batchNormInTrainingUsesTheBatchAndMovesItsStatistics() {
        Tensor x = Tensor.of(new float[] {1, 3, 10, 10, 5, 7, 10, 14}, 2, 2, 2);
        List<Tensor> results = forward(network(shape(2, 2), Layer.batchNorm()), true, 0, 0, x);
        assertThat(results.get(0).getDouble(0)).isCloseTo(-3 / Math.sqrt(5 + 1e-5), within(1e-6));
        assertThat(results.get(1).toFloatArray()).containsExactly(new float[] {0.4f, 1.1f}, within(1e-6f));
        assertThat(results.get(2).toFloatArray()).containsExactly(new float[] {0.9f + 2f / 3, 1.3f}, within(1e-6f));
    }

    @Test
    void dropoutIsAFunctionOfTheSeedTheStepAndTheLayer() {
        float[] ones = new float[4000];
        Arrays.fill(ones, 1);
        Tensor x = Tensor.of(ones, 40, 100);
        Network once = network(shape(100), Layer.dropout(0.25));
        float[] first = forward(once, true, 1, 1, x).getFirst().toFloatArray();
        assertThat(first)
                .containsOnly(0, 4f / 3)
                .isEqualTo(forward(once, true, 1, 1, x).getFirst().toFloatArray());
        assertThat(shareKept(first, first, 0)).isCloseTo(0.75, within(0.03));
        // Independent masks both keep 9 in 16.
        float[] twice = forward(once.withHead(1, Layer.dropout(0.25)), true, 1, 1, x)
                .getFirst()
                .toFloatArray();
        assertThat(List.of(
                        shareKept(first, first, 1),
                        shareKept(first, forward(once, true, 1, 2, x).getFirst().toFloatArray(), 0),
                        shareKept(first, forward(once, true, 2, 1, x).getFirst().toFloatArray(), 0),
                        shareKept(twice, twice, 0)))
                .allSatisfy(share -> assertThat(share).isCloseTo(9.0 / 16, within(0.03)));
        assertThat(forward(once, false, 1, 1, x).getFirst().toFloatArray()).isEqualTo(ones);
    }

    private static double shareKept(float[] one, float[] other, int shift) {
        return IntStream.range(shift, one.length)
                        .filter(index -> one[index] != 0 && other[index - shift] != 0)
                        .count()
                / (double) one.length;
    }

    private static double[] weights(long seed, Layer layer) {
        return Network.of(seed, "x", FLOAT32, shape(16, 5, 5), layer.named("a"))
                .trainable()
                .value("a.weight")
                .to(DataType.FLOAT64)
                .toDoubleArray();
    }

    @Test
    void initialisersAreSeededAndScaledByTheFans() {
        Layer layer = Layer.convolution(32, 3);
        assertThat(weights(1, layer)).isEqualTo(weights(1, layer)).isNotEqualTo(weights(2, layer));
        DoubleSummaryStatistics usual = Arrays.stream(weights(1, layer)).summaryStatistics();
        assertThat(usual.getMax()).isBetween(0.99 / 12, 1.0 / 12);
        assertThat(usual.getMin()).isBetween(-1.0 / 12, -0.99 / 12);
        assertThat(Arrays.stream(weights(1, layer.initializedBy(Initializer.glorotUniform())))
                        .max()
                        .orElseThrow())
                .isCloseTo(Math.sqrt(6.0 / (144 + 288)), within(1e-3));
        assertThat(Arrays.stream(weights(1, layer.initializedBy(Initializer.heNormal())))
                        .map(w -> w * w)
                        .average()
                        .orElseThrow())
                .isCloseTo(2.0 / 144, within(1e-3));
    }

    @Test
    void whatDoesNotFitIsRefusedByName() {
        assertRefused(
                () -> network(shape(4), Layer.convolution(2, 3)),
                "layer \"convolution1\" on float32[batch,4]: it takes");
        assertRefused(() -> network(shape(1, 2, 2), Layer.maxPool(3)), "window of 3 is larger");
        assertRefused(() -> network(shape(-1), Layer.dense(2)), "axis 1 must have a fixed size");
        assertRefused(() -> network(shape(3, 5), Layer.attention(2)), "2 heads do not divide");
        assertRefused(() -> network(shape(3), Layer.embedding(2, 2)), "it takes integers");
        assertRefused(() -> network(shape(3), Layer.residual(Layer.dense(2))), "must keep the shape");
        assertRefused(
                () -> network(shape(3), Layer.relu().named("a"), Layer.relu().named("a")), "\"a\" is already used");
        assertRefused(
                () -> network(shape(3), Layer.dense(2).initializedBy("gain", Initializer.constant(1))), "\"gain\"");
        assertRefused(() -> network(shape(1 << 20), Layer.dense(1 << 20)), "must have 1 to");
        assertRefused(() -> network(shape(3)), "at least one layer");
        assertRefused(() -> Layer.dropout(1), "below 1");
        assertRefused(
                () -> network(
                        shape(3),
                        Layer.comprehension("def f(float(N,K) X, float(U) W) -> (Y) { Y(n,u) +=! X(n,k) * W(u) }")),
                "the size U of W");
        Network network = network(shape(3), Layer.dense(2));
        assertRefused(() -> network.save(folder.resolve("n.bin")), "must end in .onnx or .weft");
        assertRefused(() -> network.save(folder.resolve("none/n.onnx")), "no such folder");
        assertRefused(() -> network.withValues(Map.of("dense1.bias", Tensor.zeros(FLOAT32, 3))), "is float32[2], not");
    }

    private static void assertRefused(ThrowingCallable action, String problem) {
        assertThatThrownBy(action).isInstanceOf(WeftException.class).hasMessageContaining(problem);
    }
}
