package dev.weft.onnx;

import dev.weft.onnx.ModelText.Message;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** The parts of a model that {@link ModelText} has no words for. */
final class Protos {
    private Protos() {}

    /** Such as {@code a,b=domain.Type x _ y}. It is named after its outputs. */
    static Message node(String text, Message... attributes) {
        List<String> words = List.of(text.split("[ =]", -1));
        int dot = words.get(1).lastIndexOf('.');
        Message node = new Message()
                .add(3, words.getFirst())
                .add(4, words.get(1).substring(dot + 1))
                .add(7, words.get(1).substring(0, Math.max(dot, 0)));
        names(node, 2, words.getFirst());
        words.subList(2, words.size()).forEach(name -> names(node, 1, name));
        List.of(attributes).forEach(attribute -> node.add(5, attribute));
        return node;
    }

    private static void names(Message message, int field, String list) {
        for (String name : list.split(",", -1)) {
            message.add(field, name.equals("_") ? "" : name);
        }
    }

    /** Its head is written as a call of it. */
    static Message function(int opset, String head, Message... nodes) {
        List<String> words = List.of(head.split("[ =]", -1));
        int dot = words.get(1).lastIndexOf('.');
        Message function = new Message()
                .add(1, words.get(1).substring(dot + 1))
                .add(10, words.get(1).substring(0, Math.max(dot, 0)))
                .add(9, new Message().add(2, opset))
                .add(9, new Message().add(1, "my").add(2, 1));
        names(function, 5, words.getFirst());
        words.subList(2, words.size()).forEach(name -> function.add(4, name));
        List.of(nodes).forEach(node -> function.add(7, node));
        return function;
    }

    static Message number(String name, float value) {
        return new Message().add(1, name).add(20, 1).add(2, value);
    }

    /** A float attribute that is the function's. */
    static Message reference(String name, String target) {
        return new Message().add(1, name).add(20, 1).add(21, target);
    }

    /** A graph attribute with one output and no input. */
    static Message branch(String name, String output, Message... nodes) {
        Message graph = new Message().add(2, name).add(12, new Message().add(1, output));
        List.of(nodes).forEach(node -> graph.add(1, node));
        return new Message().add(1, name).add(20, 5).add(6, graph);
    }

    static byte[] tensor(String name, Tensor tensor) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            TensorProto.write(bytes, name, tensor);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** The model with these functions, and the domain {@code my}. */
    static byte[] withFunctions(ModelText model, List<Message> functions) {
        Message rest = new Message().add(8, new Message().add(1, "my").add(2, 1));
        functions.forEach(function -> rest.add(25, function));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        bytes.writeBytes(model.bytes());
        bytes.writeBytes(rest.written());
        return bytes.toByteArray();
    }
}
