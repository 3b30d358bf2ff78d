package dev.weft.system.service;

import static dev.weft.tensor.DataType.BOOL;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT64;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** Models whose arithmetic is exact, so that plain Java knows the answer on every target. */
final class Models {
    static final int WIDTH = 256;

    static final String SQUARES = "def squares(float(N) x) -> (y) { y() +=! x(n) * x(n) }";

    private Models() {}

    /** Layers of {@code relu(x * W)} on {@code x[rows, WIDTH]}, where each W moves the columns on by one. */
    static byte[] layers(int count) {
        float[] weights = new float[WIDTH * WIDTH];
        for (int row = 0; row < WIDTH; row++) {
            weights[row * WIDTH + (row + 1) % WIDTH] = 1;
        }
        Onnx graph = new Onnx();
        String value = graph.input("x", FLOAT32, "rows", WIDTH);
        for (int layer = 0; layer < count; layer++) {
            value = graph.node("Relu", graph.node("MatMul", value, graph.constant(Tensor.of(weights, WIDTH, WIDTH))));
        }
        return graph.output("y", value).model();
    }

    /** Runs those layers, and throws if the answer is wrong. */
    static void checkLayers(Model model, int count, int rows) {
        float[] given = new float[rows * WIDTH];
        float[] expected = new float[given.length];
        for (int position = 0; position < given.length; position++) {
            given[position] = position % 13 - 4;
            expected[position / WIDTH * WIDTH + (position + count) % WIDTH] = Math.max(given[position], 0);
        }
        check("layers", model.run(Map.of("x", Tensor.of(given, rows, WIDTH))), expected);
    }

    /** Adds 1 to {@code x[n]} in each of {@code trips} trips. */
    static byte[] loop() {
        Onnx body = new Onnx("b");
        body.input("trip", INT64);
        body.output("goesOn", body.input("going", BOOL));
        body.output("next", body.node("Add", body.input("value", FLOAT32, "n"), body.constant(Tensor.scalar(1f))));
        Onnx graph = new Onnx();
        String trips = graph.input("trips", INT64);
        String start = graph.input("x", FLOAT32, "n");
        return graph.output("y", graph.node("Loop", trips, "", start, Onnx.attribute("body", body)))
                .model();
    }

    static void checkLoop(Model model, int trips) {
        check(
                "the loop",
                model.run(Map.of("trips", Tensor.scalar((long) trips), "x", Tensor.of(new float[] {2}))),
                2 + trips);
    }

    /** Each length is compiled anew. */
    static void checkSquares(Model model, int length) {
        float[] twos = new float[length];
        Arrays.fill(twos, 2);
        check("squares", model.run(Map.of("x", Tensor.of(twos))), 4 * length);
    }

    private static void check(String what, Map<String, Tensor> outputs, float... expected) {
        if (!Arrays.equals(outputs.get("y").toFloatArray(), expected)) {
            throw new AssertionError("a wrong answer from " + what);
        }
    }

    /** Only a file or a resource can be in the language. */
    static Model compile(String source, Options options) {
        try {
            Path file = Files.writeString(Files.createTempFile("weft-service", ".tc"), source);
            try {
                return Weft.load(file, options);
            } finally {
                Files.delete(file);
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
