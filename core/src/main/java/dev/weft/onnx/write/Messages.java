package dev.weft.onnx.write;

import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.Packing;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.util.List;

/** The messages of onnx.proto that Weft writes, and the numbers of the fields that it looks for. */
public final class Messages {
    static final int MODEL_IR_VERSION = 1;
    static final int MODEL_PRODUCER = 2;
    static final int MODEL_GRAPH = 7;
    static final int MODEL_OPSET = 8;
    static final int MODEL_FUNCTION = 25;
    static final int GRAPH_NODE = 1;
    static final int GRAPH_INITIALIZER = 5;
    static final int GRAPH_INPUT = 11;
    static final int GRAPH_OUTPUT = 12;
    static final int NODE_INPUT = 1;
    static final int NODE_OUTPUT = 2;
    static final int NODE_ATTRIBUTE = 5;
    static final int ATTRIBUTE_NAME = 1;
    static final int TENSOR_NAME = 8;
    static final int TENSOR_RAW_DATA = 9;
    static final int TENSOR_EXTERNAL_DATA = 13;
    static final int TENSOR_DATA_LOCATION = 14;
    static final int PORT_NAME = 1;
    static final int OPSET_DOMAIN = 1;

    /** The first version of the format in which an initialiser need not be an input too. */
    static final int IR_PLAIN_INITIALIZERS = 4;

    /** The first with functions. */
    static final int IR_FUNCTIONS = 8;

    private Messages() {}

    /** A model that gives back its one input. */
    public static Message emptyModel(String name, Port input, long opset) {
        Message graph = new Message().add(2, name).add(GRAPH_INPUT, port(input)).add(GRAPH_OUTPUT, port(input));
        return new Message()
                .add(MODEL_IR_VERSION, IR_FUNCTIONS)
                .add(MODEL_PRODUCER, "weft")
                .add(MODEL_GRAPH, graph)
                .add(MODEL_OPSET, opset("", opset));
    }

    static Message opset(String domain, long version) {
        return new Message().add(OPSET_DOMAIN, domain).add(2, version);
    }

    static Message port(Port port) {
        Message message = new Message().add(PORT_NAME, port.name());
        DataType type = port.type();
        if (type == null) {
            return message;
        }
        Message tensor = new Message().add(1, ElementTypes.code(type));
        List<Formula> extents = port.shape();
        if (extents != null) {
            Message shape = new Message();
            for (Formula extent : extents) {
                Message dimension = new Message();
                shape.add(
                        1,
                        extent.isConstant()
                                ? dimension.add(1, extent.constant())
                                : dimension.add(2, extent.toString()));
            }
            tensor.add(2, shape);
        }
        return message.add(2, new Message().add(1, tensor));
    }

    /** All of a tensor but its elements. */
    static Message tensorHead(String name, TensorInfo info) {
        Message message = new Message();
        for (long size : info.shape()) {
            message.add(1, size);
        }
        return message.add(2, ElementTypes.code(info.type())).add(TENSOR_NAME, name);
    }

    static Message.Piece elements(TensorInfo info, ConstantData data) {
        return new Message.Data(data, Packing.byteSize(info));
    }

    static Message tensor(String name, TensorInfo info, Message.Piece elements) {
        return tensorHead(name, info).add(TENSOR_RAW_DATA, new Message().append(elements));
    }

    /** The value is a whole number, a float, a string, a {@code long[]} or a tensor. */
    static Message attribute(String name, Object value) {
        Message message = new Message().add(1, name);
        int kind = 20;
        return switch (value) {
            case Float number -> message.addFloat(2, number).add(kind, 1);
            case Number number -> message.add(3, number.longValue()).add(kind, 2);
            case String text -> message.add(4, text).add(kind, 3);
            case Tensor tensor ->
                message.add(5, tensor("", tensor.info(), elements(tensor.info(), ConstantData.of(tensor))))
                        .add(kind, 4);
            case long[] numbers -> {
                for (long number : numbers) {
                    message.add(8, number);
                }
                yield message.add(kind, 7);
            }
            default -> throw new IllegalStateException("no attribute holds " + value);
        };
    }
}
