package dev.weft.cli;

import static dev.weft.cli.Messages.message;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;

/**
 * A small ONNX model that takes the compiler down its common paths: convolutions, attention and a quantised product, with
 * symbolic sizes. Each node reads the one before it, unless it names its inputs. Its answer means nothing.
 */
final class SampleModel {
    private static final int FLOAT32 = 1;
    private static final int INT8 = 3;
    private static final int INT64 = 7;
    private static final int CHANNELS = 64;

    private final ByteString.Output graph = ByteString.newOutput();
    private final Random random = new Random(1);
    private String last = "x";
    private int names;

    private SampleModel() {}

    /** Its input is {@code x}, of {@code [batch, 3, height, width]}. */
    static byte[] bytes() throws IOException {
        SampleModel model = new SampleModel();
        model.convolve();
        model.attend();
        model.quantise();
        ByteString shape =
                message(1, message(2, "batch"), 1, message(1, 3), 1, message(2, "height"), 1, message(2, "width"));
        ByteString input = message(1, "x", 2, message(1, message(1, FLOAT32, 2, shape)));
        message(11, input, 12, message(1, model.last)).writeTo(model.graph);
        return message(1, 8, 7, model.graph.toByteString(), 8, message(2, 17)).toByteArray();
    }

    private void convolve() throws IOException {
        ByteString padded = integers("pads", 1, 1, 1, 1);
        node("Conv", last, floats(CHANNELS, 3, 3, 3), floats(CHANNELS), padded, integers("strides", 2, 2));
        node("Relu", last);
        node("MaxPool", last, integers("kernel_shape", 2, 2), integers("strides", 2, 2));
        String block = node("Conv", last, floats(CHANNELS, CHANNELS, 3, 3), floats(CHANNELS), padded);
        node("Conv", last, floats(2 * CHANNELS, CHANNELS, 1, 1), floats(2 * CHANNELS));
        node("HardSwish", last);
        node("Conv", last, floats(2 * CHANNELS, 1, 3, 3), padded, integer("group", 2 * CHANNELS));
        node("Conv", last, floats(CHANNELS, 2 * CHANNELS, 1, 1), floats(CHANNELS));
        String sum = node("Add", last, block);
        node("GlobalAveragePool", last);
        node("Sigmoid", last);
        node("Mul", last, sum);
        node("Reshape", last, sizes(0, CHANNELS, -1));
        node("Transpose", last, integers("perm", 0, 2, 1));
    }

    private void attend() throws IOException {
        String tokens = last;
        String shape = node("Shape", tokens);
        String rows = node("Gather", shape, sizes(0, 1));
        String heads = node("Concat", rows, sizes(2, CHANNELS / 2), integer("axis", 0));
        String[] parts = new String[3];
        for (int part = 0; part < parts.length; part++) {
            dense(tokens);
            node("Reshape", last, heads);
            parts[part] =
                    node("Transpose", last, part == 1 ? integers("perm", 0, 2, 3, 1) : integers("perm", 0, 2, 1, 3));
        }
        node("MatMul", parts[0], parts[1]);
        node("Softmax", last);
        node("MatMul", last, parts[2]);
        node("Transpose", last, integers("perm", 0, 2, 1, 3));
        node("Reshape", last, shape);
        node("Add", dense(last), tokens);
        node("LayerNormalization", last, floats(CHANNELS), floats(CHANNELS));
        String wide = dense(last);
        node("Mul", node("Erf", wide), wide);
    }

    private void quantise() throws IOException {
        message(1, message(1, last, 2, "codes", 2, "scale", 2, "zero", 4, "DynamicQuantizeLinear"))
                .writeTo(graph);
        byte[] weights = new byte[CHANNELS * CHANNELS];
        random.nextBytes(weights);
        node("MatMulInteger", "codes", constant(INT8, weights, CHANNELS, CHANNELS), "zero");
        node("Cast", last, integer("to", FLOAT32));
        node("Mul", last, "scale");
        node("ReduceMean", last, integers("axes", 1));
    }

    private String dense(String input) throws IOException {
        return node("Add", node("MatMul", input, floats(CHANNELS, CHANNELS)), floats(CHANNELS));
    }

    /** The parts are the names of inputs, and attributes. */
    private String node(String operator, Object... parts) throws IOException {
        last = "v" + names++;
        ByteString node = message(2, last, 4, operator);
        for (Object part : parts) {
            node = node.concat(message(part instanceof String ? 1 : 5, part));
        }
        message(1, node).writeTo(graph);
        return last;
    }

    private static ByteString integer(String name, int value) throws IOException {
        return message(1, name, 3, value, 20, 2);
    }

    private static ByteString integers(String name, int... values) throws IOException {
        ByteString attribute = message(1, name, 20, 7);
        for (int value : values) {
            attribute = attribute.concat(message(8, value));
        }
        return attribute;
    }

    private String floats(int... shape) throws IOException {
        int bytes = Float.BYTES;
        for (int extent : shape) {
            bytes *= extent;
        }
        ByteBuffer data = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
        while (data.hasRemaining()) {
            data.putFloat(random.nextFloat(-0.1f, 0.1f));
        }
        return constant(FLOAT32, data.array(), shape);
    }

    private String sizes(long... values) throws IOException {
        ByteBuffer data = ByteBuffer.allocate(Long.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        data.asLongBuffer().put(values);
        return constant(INT64, data.array(), values.length);
    }

    private String constant(int type, byte[] data, int... shape) throws IOException {
        String name = "w" + names++;
        ByteString tensor = message(2, type, 8, name, 9, ByteString.copyFrom(data));
        for (int extent : shape) {
            tensor = tensor.concat(message(1, extent));
        }
        message(5, tensor).writeTo(graph);
        return name;
    }
}
