package dev.weft.system.service;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** Writes a small ONNX graph. It needs no library, so a child JVM can use it wherever it runs. */
final class Onnx {
    private static final Map<DataType, Integer> TYPES =
            Map.of(DataType.FLOAT32, 1, DataType.INT32, 6, DataType.INT64, 7, DataType.BOOL, 9);

    private static final Map<String, Integer> OTHER_OUTPUTS = Map.of("TopK", 1, "Unique", 3);

    private final ByteArrayOutputStream graph = new ByteArrayOutputStream();
    private final String prefix;
    private int names;

    Onnx() {
        this("v");
    }

    /** A subgraph's names must differ from those around it. */
    Onnx(String prefix) {
        this.prefix = prefix;
    }

    /** An extent is a number or a symbol. */
    String input(String name, DataType type, Object... extents) {
        ByteArrayOutputStream shape = new ByteArrayOutputStream();
        for (Object extent : extents) {
            shape.writeBytes(message(1, message(extent instanceof String ? 2 : 1, extent)));
        }
        byte[] tensorType = message(1, TYPES.get(type), 2, shape.toByteArray());
        graph.writeBytes(message(11, message(1, name, 2, message(1, tensorType))));
        return name;
    }

    String constant(Tensor tensor) {
        String name = prefix + names++;
        ByteArrayOutputStream proto = new ByteArrayOutputStream();
        for (long extent : tensor.shape()) {
            proto.writeBytes(message(1, extent));
        }
        proto.writeBytes(
                message(2, TYPES.get(tensor.type()), 8, name, 9, tensor.data().toArray(ValueLayout.JAVA_BYTE)));
        graph.writeBytes(message(5, proto.toByteArray()));
        return name;
    }

    /** The parts are the names of inputs, and attributes. Gives the first output. */
    String node(String operator, Object... parts) {
        String name = prefix + names++;
        ByteArrayOutputStream node = new ByteArrayOutputStream();
        node.writeBytes(message(2, name, 4, operator));
        for (int other = 0; other < OTHER_OUTPUTS.getOrDefault(operator, 0); other++) {
            node.writeBytes(message(2, name + "-" + other));
        }
        for (Object part : parts) {
            node.writeBytes(message(part instanceof String ? 1 : 5, part));
        }
        graph.writeBytes(message(1, node.toByteArray()));
        return name;
    }

    Onnx output(String name, String value) {
        graph.writeBytes(message(1, message(1, value, 2, name, 4, "Identity"), 12, message(1, name)));
        return this;
    }

    static byte[] attribute(String name, Object value) {
        return switch (value) {
            case String text -> message(1, name, 4, text, 20, 3);
            case Onnx body -> message(1, name, 6, body.graph.toByteArray(), 20, 5);
            default -> message(1, name, 3, value, 20, 2);
        };
    }

    byte[] model() {
        return message(1, 8, 7, graph.toByteArray(), 8, message(2, 18));
    }

    /** Takes the number and the value of each field in turn. */
    private static byte[] message(Object... fields) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (int position = 0; position < fields.length; position += 2) {
            int tag = (int) fields[position] << 3;
            Object value = fields[position + 1];
            if (value instanceof Number number) {
                writeVarint(out, tag);
                writeVarint(out, number.longValue());
            } else {
                byte[] bytes = value instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : (byte[]) value;
                writeVarint(out, tag | 2);
                writeVarint(out, bytes.length);
                out.writeBytes(bytes);
            }
        }
        return out.toByteArray();
    }

    private static void writeVarint(ByteArrayOutputStream out, long value) {
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            out.write((int) (rest | 0x80));
        }
        out.write((int) rest);
    }
}
