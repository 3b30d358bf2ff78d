package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtSession.Result;
import ai.onnxruntime.OrtSession.SessionOptions;
import dev.weft.tensor.Tensor;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The two programs that docs/onnx-runtime.md quotes. */
@Tag("large")
@SuppressWarnings({"NullAway", "ByteBufferBackingArray"}) // They are written as a user would write them.
class MigrationTest {
    private final Path file = Path.of(System.getProperty("weft.minilm"));
    private final long[] shape = {1, 4};
    private final long[] ids = {101, 7592, 2088, 102};
    private final long[] mask = {1, 1, 1, 1};
    private final long[] types = new long[4];

    @Test
    void bothGiveTheSameNumbers() throws OrtException {
        assertThat(withWeft()).hasSize(4 * 384).containsExactly(withOnnxRuntime(), within(1e-4f));
    }

    private float[] withOnnxRuntime() throws OrtException {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try (SessionOptions options = new SessionOptions()) {
            options.setIntraOpNumThreads(2);
            try (OrtSession session = environment.createSession(file.toString(), options);
                    OnnxTensor a = OnnxTensor.createTensor(environment, LongBuffer.wrap(ids), shape);
                    OnnxTensor b = OnnxTensor.createTensor(environment, LongBuffer.wrap(mask), shape);
                    OnnxTensor c = OnnxTensor.createTensor(environment, LongBuffer.wrap(types), shape);
                    Result result = session.run(Map.of("input_ids", a, "attention_mask", b, "token_type_ids", c))) {
                OnnxTensor hidden = (OnnxTensor) result.get("last_hidden_state").orElseThrow();
                return hidden.getFloatBuffer().array();
            }
        }
    }

    private float[] withWeft() {
        try (Model model = Weft.load(file, Options.defaults().withThreads(2))) {
            Map<String, Tensor> result = model.run(Map.of(
                    "input_ids", Tensor.of(ids, shape),
                    "attention_mask", Tensor.of(mask, shape),
                    "token_type_ids", Tensor.of(types, shape)));
            return result.get("last_hidden_state").toFloatArray();
        }
    }
}
