package dev.weft.onnx;

import com.google.protobuf.CodedOutputStream;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Writes small ONNX models from statements that semicolons part, such as {@code x:float32[n,3]; y=Transpose x
 * perm=[1,0]}.
 *
 * <p>{@code name:type[sizes]} is an input; a size is a number, a name or {@code ?}, and without brackets there is no
 * rank. {@code a,b=Op arguments} is a node. An argument is a name, {@code _} for none, an attribute, or a number or list
 * that becomes an initialiser: int64, or float32 if it has a point. {@code return a b} lists the outputs, which
 * otherwise are the last node's. An attribute in braces is a subgraph, whose inputs may have the type {@code any}.
 * An attribute that lists strings has them in parentheses.
 */
final class ModelText {
    /** A protobuf message being written. */
    static final class Message {
        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        byte[] written() {
            return bytes.toByteArray();
        }

        Message add(int field, Object value) {
            CodedOutputStream out = CodedOutputStream.newInstance(bytes, 64);
            try {
                switch (value) {
                    case Float number -> out.writeFloat(field, number);
                    case Number number -> out.writeInt64(field, number.longValue());
                    case String text -> out.writeString(field, text);
                    case Message message -> out.writeByteArray(field, message.bytes.toByteArray());
                    default -> out.writeByteArray(field, (byte[]) value);
                }
                out.flush();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return this;
        }
    }

    final Message graph = new Message().add(2, "test");
    private final int opset;
    private List<String> outputs = List.of();
    private int literals;

    private final String scope;
    private final List<Message> subgraphs = new ArrayList<>();

    ModelText(int opset, String text) {
        this(opset, text, "");
    }

    private ModelText(int opset, String text, String scope) {
        this.opset = opset;
        this.scope = scope;
        for (String statement : withoutSubgraphs(text).split(";", -1)) {
            List<String> words = List.of(statement.strip().split("\\s+", -1));
            if (words.getFirst().equals("return")) {
                outputs = words.subList(1, words.size());
            } else if (words.getFirst().contains("=")) {
                node(words);
            } else {
                graph.add(11, port(words.getFirst()));
            }
        }
        outputs.forEach(name -> graph.add(12, port(name)));
    }

    /** Each is replaced by {@code @} and its number. */
    private String withoutSubgraphs(String text) {
        StringBuilder rest = new StringBuilder();
        for (int position = 0, depth = 0, start = 0; position < text.length(); position++) {
            char next = text.charAt(position);
            if (next == '{' && depth++ == 0) {
                start = position + 1;
            } else if (next == '}' && --depth == 0) {
                rest.append('@').append(subgraphs.size());
                subgraphs.add(
                        new ModelText(opset, text.substring(start, position), scope + subgraphs.size() + ".").graph);
            } else if (depth == 0) {
                rest.append(next);
            }
        }
        return rest.toString();
    }

    ModelText with(String name, Tensor initializer) {
        graph.add(5, tensor(name, initializer));
        return this;
    }

    byte[] bytes() {
        return new Message()
                .add(1, 10)
                .add(7, graph)
                .add(8, new Message().add(1, "ai.onnx.ml").add(2, 3))
                .add(8, new Message().add(2, opset))
                .bytes
                .toByteArray();
    }

    Path write(Path folder) throws IOException {
        return Files.write(folder.resolve("model.onnx"), bytes());
    }

    private static Message port(String declaration) {
        String[] parts = declaration.split("[:\\[\\]]", -1);
        if (parts.length == 1 || parts[1].equals("any")) {
            return new Message().add(1, parts[0]);
        }
        Message type = new Message().add(1, code(parts[1]));
        if (parts.length > 2) {
            Message shape = new Message();
            for (String size : entries(parts[2])) {
                Message dimension = new Message();
                if (size.matches("-?\\d+")) {
                    dimension.add(1, Long.parseLong(size));
                } else if (!size.equals("?")) {
                    dimension.add(2, size);
                }
                shape.add(1, dimension);
            }
            type.add(2, shape);
        }
        return new Message().add(1, parts[0]).add(2, new Message().add(1, type));
    }

    private static int code(String type) {
        return type.equals("complex64") ? 14 : ElementTypes.code(DataType.valueOf(type.toUpperCase(Locale.ROOT)));
    }

    private void node(List<String> words) {
        String[] head = words.getFirst().split("=", -1);
        outputs = entries(head[0]);
        int dot = head[1].lastIndexOf('.');
        Message node = new Message().add(3, head[0]).add(4, head[1].substring(dot + 1));
        node.add(7, head[1].substring(0, Math.max(dot, 0)));
        outputs.forEach(name -> node.add(2, name));
        for (String word : words.subList(1, words.size())) {
            if (word.contains("=")) {
                node.add(5, attribute(head[1], word.split("=", -1)[0], word.split("=", -1)[1]));
            } else if (isLiteral(word)) {
                String name = "literal" + scope + literals++;
                with(name, literal(word));
                node.add(1, name);
            } else {
                node.add(1, word.equals("_") ? "" : word);
            }
        }
        graph.add(1, node);
    }

    private Message attribute(String operator, String name, String text) {
        Message attribute = new Message().add(1, name);
        if (text.startsWith("(")) {
            entries(text.substring(1, text.length() - 1)).forEach(entry -> attribute.add(9, entry));
            return attribute.add(20, 8);
        }
        if (text.startsWith("@")) {
            return attribute.add(20, 5).add(6, subgraphs.get(Integer.parseInt(text.substring(1))));
        }
        if (!isLiteral(text)) {
            return attribute.add(20, 3).add(4, text);
        }
        Tensor value = literal(text);
        if (name.equals("value") && operator.startsWith("Constant")) {
            return attribute.add(20, 4).add(5, tensor("", value));
        }
        boolean list = value.rank() == 1;
        for (int element = 0; element < value.elementCount(); element++) {
            if (value.type().isFloat()) {
                attribute.add(list ? 7 : 2, (float) value.getDouble(element));
            } else {
                attribute.add(list ? 8 : 3, value.getLong(element));
            }
        }
        return attribute.add(20, (value.type().isFloat() ? 1 : 2) + (list ? 5 : 0));
    }

    private static boolean isLiteral(String word) {
        return word.matches("[-\\[\\d].*");
    }

    private static Tensor literal(String text) {
        List<String> entries = entries(text.replaceAll("[\\[\\]]", ""));
        long[] shape = text.startsWith("[") ? new long[] {entries.size()} : new long[0];
        if (!text.contains(".")) {
            return Tensor.of(entries.stream().mapToLong(Long::parseLong).toArray(), shape);
        }
        double[] values = entries.stream().mapToDouble(Double::parseDouble).toArray();
        return Tensor.of(Tensor.of(values).toFloatArray(), shape);
    }

    private static List<String> entries(String list) {
        return list.isEmpty() ? List.of() : Arrays.asList(list.split(",", -1));
    }

    private static byte[] tensor(String name, Tensor tensor) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            TensorProto.write(bytes, name, tensor);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
