package consumer;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.tensor.Tensor;
import dev.weft.text.Embedder;
import dev.weft.text.Tokenizer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** Runs MiniLM on "hello world". The expected values are ONNX Runtime's. */
final class Main {
    /** The arguments are the model and its tokenizer. */
    static void main(String[] arguments) {
        Model model = Weft.load(Path.of(arguments[0]));
        try (Embedder embedder = Embedder.of(model, Tokenizer.load(Path.of(arguments[1])))) {
            Map<String, Tensor> outputs = model.run(Map.of(
                    "input_ids", Tensor.of(new long[] {101, 7592, 2088, 102}, 1, 4),
                    "attention_mask", Tensor.of(new long[] {1, 1, 1, 1}, 1, 4),
                    "token_type_ids", Tensor.of(new long[4], 1, 4)));
            requireStart(outputs.get("last_hidden_state").toFloatArray(), 0.1764443, 0.0393661, 0.0779018, 0.2585419);
            requireStart(embedder.embed("Hello world"), -0.0344773, 0.0310232, 0.0067349, 0.0261089);
        }
    }

    private static void requireStart(float[] actual, double... expected) {
        for (int i = 0; i < expected.length; i++) {
            if (!(Math.abs(actual[i] - expected[i]) < 1e-5)) {
                throw new AssertionError("expected " + Arrays.toString(expected) + ", but got "
                        + Arrays.toString(Arrays.copyOf(actual, expected.length)));
            }
        }
    }
}
