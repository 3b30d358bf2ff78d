package dev.weft.langchain4j;

import com.google.protobuf.CodedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;

/**
 * Writes an ONNX encoder of one attention layer with random weights, for BERT's vocabulary. Its answer depends on every
 * token, on its position, on its side of a pair, and on the mask.
 */
final class SmallEncoder {
    private static final int WORDS = 30522;
    private static final int WIDTH = 8;
    private static final int FLOAT = 1;
    private static final int INT64 = 7;

    private final Random random = new Random(1);
    private final Message graph = new Message().add(2, "encoder");

    private SmallEncoder() throws IOException {
        for (String input : new String[] {"input_ids", "attention_mask", "token_type_ids"}) {
            graph.add(11, port(input, INT64, "batch", "length"));
        }
        weights("words", WORDS, WIDTH);
        weights("sides", 2, WIDTH);
        weights("places", 513, WIDTH);
        byte[] one = {1, 0, 0, 0, 0, 0, 0, 0};
        constant("one", INT64, one);
        constant("middle", INT64, one, 1);
        node("CumSum", "positions", "attention_mask", "one");
        node("Gather", "word", "words", "input_ids");
        node("Gather", "side", "sides", "token_type_ids");
        node("Gather", "place", "places", "positions");
        node("Sum", "x", "word", "side", "place");
        node("Einsum", new Message().add(1, "equation").add(4, "bqw,bkw->bqk").add(20, 3), "scores", "x", "x");
        node("Cast", new Message().add(1, "to").add(3, FLOAT).add(20, 2), "seen", "attention_mask");
        node("Log", "hidden", "seen");
        node("Unsqueeze", "bias", "hidden", "middle");
        node("Add", "masked", "scores", "bias");
        node("Softmax", "attention", "masked");
        node("MatMul", "last_hidden_state", "attention", "x");
    }

    /** The output is a vector for each token. */
    static Path writeEmbedder(Path file) throws IOException {
        return new SmallEncoder().write(file, port("last_hidden_state", FLOAT, "batch", "length", WIDTH));
    }

    /** The output is one logit, from the first token. */
    static Path writeCrossEncoder(Path file) throws IOException {
        SmallEncoder encoder = new SmallEncoder();
        encoder.constant("zero", INT64, new byte[Long.BYTES]);
        encoder.weights("head", WIDTH, 1);
        encoder.node("Gather", new Message().add(1, "axis").add(3, 1).add(20, 2), "first", "last_hidden_state", "zero");
        encoder.node("MatMul", "logits", "first", "head");
        return encoder.write(file, port("logits", FLOAT, "batch", 1));
    }

    private Path write(Path file, Message output) throws IOException {
        Message model = new Message().add(1, 8).add(7, graph.add(12, output)).add(8, new Message().add(2, 17));
        return Files.write(file, model.bytes.toByteArray());
    }

    private void weights(String name, int rows, int columns) throws IOException {
        ByteBuffer values = ByteBuffer.allocate(rows * columns * Float.BYTES);
        values.order(ByteOrder.LITTLE_ENDIAN);
        while (values.hasRemaining()) {
            values.putFloat((float) random.nextGaussian(0, 0.4));
        }
        constant(name, FLOAT, values.array(), rows, columns);
    }

    private void constant(String name, int type, byte[] values, int... shape) throws IOException {
        Message tensor = new Message().add(2, type).add(8, name).add(9, values);
        for (int extent : shape) {
            tensor.add(1, extent);
        }
        graph.add(5, tensor);
    }

    private void node(String operator, String output, String... inputs) throws IOException {
        graph.add(1, call(operator, output, inputs));
    }

    private void node(String operator, Message attribute, String output, String... inputs) throws IOException {
        graph.add(1, call(operator, output, inputs).add(5, attribute));
    }

    private static Message call(String operator, String output, String... inputs) throws IOException {
        Message node = new Message().add(2, output).add(4, operator);
        for (String input : inputs) {
            node.add(1, input);
        }
        return node;
    }

    private static Message port(String name, int type, Object... extents) throws IOException {
        Message shape = new Message();
        for (Object extent : extents) {
            shape.add(1, new Message().add(extent instanceof String ? 2 : 1, extent));
        }
        return new Message()
                .add(1, name)
                .add(2, new Message().add(1, new Message().add(1, type).add(2, shape)));
    }

    /** The field numbers are those of onnx.proto. */
    private static final class Message {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        Message add(int field, Object value) throws IOException {
            CodedOutputStream out = CodedOutputStream.newInstance(bytes);
            switch (value) {
                case String text -> out.writeString(field, text);
                case byte[] raw -> out.writeByteArray(field, raw);
                case Message message -> out.writeByteArray(field, message.bytes.toByteArray());
                default -> out.writeInt32(field, (Integer) value);
            }
            out.flush();
            return this;
        }
    }
}
