package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The public API on a real model, against ONNX Runtime. */
class ModelTest {
    private static final Path MINILM = Path.of(System.getProperty("weft.minilm"));

    /** Outputs reach about 6, and the two engines sum in different orders through six layers. */
    private static final Offset<Float> ROUNDING = Offset.offset(5e-5f);

    private static Model model;
    private static OrtSession peer;

    @BeforeAll
    static void load() throws OrtException {
        model = Weft.load(MINILM);
        OrtSession.SessionOptions options = new OrtSession.SessionOptions();
        options.setIntraOpNumThreads(1);
        peer = OrtEnvironment.getEnvironment().createSession(MINILM.toString(), options);
    }

    @AfterAll
    static void close() throws OrtException {
        model.close();
        peer.close();
    }

    /** Every row after the first is padded. */
    private static Map<String, Tensor> tokens(int batch, int length) {
        long[] mask = IntStream.range(0, batch * length)
                .mapToLong(at -> at % length < length - at / length ? 1 : 0)
                .toArray();
        return new HashMap<>(Map.of(
                "input_ids",
                        Tensor.of(
                                new Random(length)
                                        .longs((long) batch * length, 0, 30522)
                                        .toArray(),
                                batch,
                                length),
                "attention_mask", Tensor.of(mask, batch, length),
                "token_type_ids", Tensor.of(new long[batch * length], batch, length)));
    }

    private static float[] run(Model loaded, Map<String, Tensor> inputs) {
        return loaded.run(inputs).get("last_hidden_state").toFloatArray();
    }

    private static void assertMatchesPeer(Model loaded, Map<String, Tensor> inputs) throws OrtException {
        Map<String, OnnxTensor> feed = new HashMap<>();
        for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
            LongBuffer values = LongBuffer.wrap(input.getValue().toLongArray());
            feed.put(
                    input.getKey(),
                    OnnxTensor.createTensor(
                            OrtEnvironment.getEnvironment(),
                            values,
                            input.getValue().shape()));
        }
        try (OrtSession.Result result = peer.run(feed)) {
            float[] expected = ((OnnxTensor) result.get(0)).getFloatBuffer().array();
            float[] actual = run(loaded, inputs);
            // AssertJ's own comparison of arrays takes quadratic time.
            assertThat(actual).hasSameSizeAs(expected);
            for (int element = 0; element < expected.length; element++) {
                assertThat(actual[element]).isCloseTo(expected[element], ROUNDING);
            }
        } finally {
            feed.values().forEach(OnnxTensor::close);
        }
    }

    static List<String> targets() {
        return Targets.usable().stream().map(Target::name).toList();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void everyTargetMatchesOnnxRuntime(String target) throws OrtException {
        try (Model loaded = Weft.load(MINILM, Options.defaults().withTarget(target))) {
            assertThat(loaded.target()).isEqualTo(target);
            assertMatchesPeer(loaded, tokens(1, 1));
            assertMatchesPeer(loaded, tokens(2, 19));
        }
    }

    /** The property {@code weft.lengths.step=1} runs every length, which takes half a minute. */
    @Test
    @Tag("thorough")
    void newSizesCompileNothing() throws OrtException {
        try (Model loaded = Weft.load(MINILM)) {
            for (int length = 512; length > 0; length -= Integer.getInteger("weft.lengths.step", 73)) {
                if (length % 73 == 1) {
                    assertMatchesPeer(loaded, tokens(1, length));
                } else {
                    assertThat(loaded.run(tokens(1, length))
                                    .get("last_hidden_state")
                                    .shape())
                            .containsExactly(1, length, 384);
                }
            }
            assertMatchesPeer(loaded, tokens(5, 7));
            assertThat(run(loaded, tokens(0, 7))).isEmpty();
            assertThat(loaded.compilations()).isEqualTo(1);
        }
    }

    @Test
    void aSizeOfOneBroadcastsThroughAnotherCompilation() throws OrtException {
        try (Model loaded = Weft.load(MINILM)) {
            for (int batch = 2; batch < 5; batch++) {
                Map<String, Tensor> inputs = tokens(batch, 3 + batch);
                inputs.put("token_type_ids", tokens(1, 3 + batch).get("attention_mask"));
                assertMatchesPeer(loaded, inputs);
            }
            assertThat(loaded.compilations()).isEqualTo(2);
        }
    }

    @Test
    void fillsTheCallersOutputs() {
        Map<String, Tensor> outputs = Map.of("last_hidden_state", Tensor.zeros(DataType.FLOAT32, 1, 6, 384));
        model.run(tokens(1, 6), outputs);
        assertThat(outputs.get("last_hidden_state").toFloatArray()).isEqualTo(run(model, tokens(1, 6)));
        assertThatThrownBy(() -> model.run(tokens(1, 7), outputs))
                .hasMessageContainingAll("output last_hidden_state", "6", "7");
        assertThatThrownBy(() -> model.run(tokens(1, 6), Map.of())).hasMessageContaining("last_hidden_state");
    }

    @Test
    void manyCallersGetTheBitsThatOneWould() throws Exception {
        List<Callable<float[]>> calls = new ArrayList<>();
        for (int call = 0; call < 24; call++) {
            Map<String, Tensor> inputs = tokens(1, 5 + call);
            calls.add(() -> run(model, inputs));
        }
        try (ExecutorService callers = Executors.newFixedThreadPool(6);
                Model alone = Weft.load(MINILM, Options.defaults().withThreads(1))) {
            List<Future<float[]>> results = callers.invokeAll(calls);
            for (int call = 0; call < results.size(); call++) {
                assertThat(results.get(call).get()).isEqualTo(run(alone, tokens(1, 5 + call)));
            }
        }
    }

    @Test
    void badInputIsNamedAndTheModelStillWorks() throws OrtException {
        assertRefused(
                "input_idz", Tensor.of(new long[4], 1, 4), "unknown input input_idz", "the model takes input_ids");
        assertRefused("input_ids", null, "missing input input_ids");
        assertRefused("input_ids", Tensor.of(new int[4], 1, 4), "input input_ids must be int64", "int32[1,4]");
        assertRefused("input_ids", Tensor.of(new long[4]), "input input_ids must have rank 2");
        assertRefused(
                "input_ids", Tensor.of(new long[] {1, 30522, 2, 3}, 1, 4), "word_embeddings", "index 30522", "30522");
        assertRefused("attention_mask", Tensor.of(new long[3], 1, 3), "attention_mask: axis 1 has size 3", "is 4");
        assertThatThrownBy(() -> model.run(tokens(1, 513)))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("sequence_length = 513", "512");
        assertMatchesPeer(model, tokens(1, 4));
    }

    private static void assertRefused(String name, Tensor value, String... words) {
        Map<String, Tensor> inputs = tokens(1, 4);
        inputs.compute(name, (_, _) -> value);
        assertThatThrownBy(() -> model.run(inputs))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll(words);
    }

    @Test
    void aLayerIsSevenKernelsAndAllLayersShareTheirCode() {
        assertThat(model.describe("fused", Map.of()).lines().filter(line -> line.startsWith("group")))
                .hasSize(3 + 6 * 7);
        assertThat(model.describe("kernels", Map.of()).lines().filter(line -> line.startsWith("kernel")))
                .hasSizeLessThan(12);
    }
}
