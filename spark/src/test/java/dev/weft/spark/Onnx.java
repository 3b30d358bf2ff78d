package dev.weft.spark;

import com.google.protobuf.CodedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Writes a small ONNX model. The field numbers are those of onnx.proto. */
final class Onnx {
    static final int FLOAT = 1;
    static final int UINT8 = 2;
    static final int INT64 = 7;
    static final int STRING = 8;
    static final int BOOL = 9;
    static final int FLOAT16 = 10;

    private final Path file;
    private final Message graph = new Message();
    private final Random random = new Random(1);

    Onnx(Path file) {
        this.file = file;
    }

    /** A model with the input x and the output y. */
    static Path identity(Path file, int type, Object... shape) throws IOException {
        return new Onnx(file).input("x", type, shape).node("y", "Identity", "x").write("y");
    }

    /** From x, of 4 floats a row, to 3 scores and the best one's number. */
    static Onnx classifier(Path file, Object batch) throws IOException {
        return new Onnx(file)
                .input("x", FLOAT, batch, 4)
                .weights("w", 4, 3)
                .node("scores", "MatMul", "x", "w")
                .node("label", "ArgMax", Map.of("axis", 1, "keepdims", 0), "scores");
    }

    /** For BERT's vocabulary: a vector for each token, and one logit. */
    static Onnx encoder(Path file) throws IOException {
        return new Onnx(file)
                .input("input_ids", INT64, "batch", "length")
                .input("token_type_ids", INT64, "batch", "length")
                .weights("words", 30522, 4)
                .weights("sides", 2, 4)
                .node("word", "Gather", "words", "input_ids")
                .node("side", "Gather", "sides", "token_type_ids")
                .node("last_hidden_state", "Mul", "word", "side")
                .node("logits", "ReduceMean", Map.of("axes", List.of(1, 2), "keepdims", 0), "last_hidden_state");
    }

    Onnx input(String name, int type, Object... extents) throws IOException {
        Message shape = new Message();
        for (Object extent : extents) {
            shape.add(1, new Message().add(extent instanceof String ? 2 : 1, extent));
        }
        Message tensor = new Message().add(1, type).add(2, shape);
        graph.add(11, new Message().add(1, name).add(2, new Message().add(1, tensor)));
        return this;
    }

    /** They are random, and external data in a file of their name. */
    Onnx weights(String name, int rows, int columns) throws IOException {
        ByteBuffer values = ByteBuffer.allocate(rows * columns * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        while (values.hasRemaining()) {
            values.putFloat(random.nextInt(-1000, 1000) / 500f);
        }
        Files.write(file.resolveSibling(name), values.array());
        Message tensor =
                new Message().add(1, rows).add(1, columns).add(2, FLOAT).add(8, name);
        graph.add(
                5, tensor.add(13, new Message().add(1, "location").add(2, name)).add(14, 1));
        return this;
    }

    Onnx node(String output, String operator, String... inputs) throws IOException {
        return node(output, operator, Map.of(), inputs);
    }

    /** An attribute is an integer or a list of them. An operator may have its domain and a dot in front. */
    Onnx node(String output, String operator, Map<String, ?> attributes, String... inputs) throws IOException {
        int dot = operator.lastIndexOf('.');
        Message node = new Message().add(2, output).add(4, operator.substring(dot + 1));
        node.add(7, operator.substring(0, Math.max(dot, 0)));
        for (String input : inputs) {
            node.add(1, input);
        }
        for (Map.Entry<String, ?> entry : attributes.entrySet()) {
            Message attribute = new Message().add(1, entry.getKey());
            if (entry.getValue() instanceof List<?> values) {
                for (Object value : values) {
                    attribute.add(8, value);
                }
                node.add(5, attribute.add(20, 7));
            } else {
                node.add(5, attribute.add(3, entry.getValue()).add(20, 2));
            }
        }
        graph.add(1, node);
        return this;
    }

    /** The outputs declare no types. */
    Path write(String... outputs) throws IOException {
        for (String output : outputs) {
            graph.add(12, new Message().add(1, output));
        }
        Message model = new Message().add(1, 8).add(7, graph).add(8, new Message().add(2, 17));
        return Files.write(
                file,
                model.add(8, new Message().add(1, "ai.onnx.ml").add(2, 3)).bytes.toByteArray());
    }

    private static final class Message {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        Message add(int field, Object value) throws IOException {
            CodedOutputStream out = CodedOutputStream.newInstance(bytes);
            switch (value) {
                case String text -> out.writeString(field, text);
                case Message message -> out.writeByteArray(field, message.bytes.toByteArray());
                default -> out.writeInt32(field, (Integer) value);
            }
            out.flush();
            return this;
        }
    }
}
