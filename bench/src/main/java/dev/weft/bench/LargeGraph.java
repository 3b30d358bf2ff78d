package dev.weft.bench;

import static dev.weft.cli.Messages.message;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Shapes of ONNX graph that can be made at any size. Each takes {@code x}, of {@link #WIDTH} floats to a row. */
enum LargeGraph {
    /** Each node reads the one before it. */
    CHAIN,
    /** Every node reads the input, and one last node reads them all. */
    FAN,
    /** A chain in which every node has an initialiser of its own. */
    CONSTANTS,
    /** Small layers of a product, a bias and an activation. */
    DENSE;

    static final int WIDTH = 8;

    private static final int FLOAT32 = 1;
    private static final int OPSET = 17;

    ByteString model(int nodes) throws IOException {
        ByteString.Output graph = ByteString.newOutput();
        Random random = new Random(1);
        List<ByteString> fanned = new ArrayList<>();
        String last = "x";
        for (int index = 0; index < nodes; index++) {
            String name = "v" + index;
            String weight = "w" + index;
            String operator = operator(index);
            List<Object> fields = new ArrayList<>(List.of(2, name, 4, operator, 1, this == FAN ? "x" : last));
            if (operator.equals("Add") || operator.equals("Mul") || operator.equals("MatMul")) {
                fields.addAll(List.of(1, this == CHAIN ? "x" : weight));
                if (this != CHAIN) {
                    message(5, tensor(weight, operator.equals("MatMul"), random))
                            .writeTo(graph);
                }
            }
            message(1, message(fields.toArray())).writeTo(graph);
            if (this == FAN) {
                fanned.add(message(1, name));
            }
            last = name;
        }
        ByteString.Output join = ByteString.newOutput();
        for (ByteString input : fanned.isEmpty() ? List.of(message(1, last)) : fanned) {
            input.writeTo(join);
        }
        message(2, "y", 4, "Sum").writeTo(join);
        ByteString shape = message(1, message(2, "rows"), 1, message(1, WIDTH));
        ByteString input = message(1, "x", 2, message(1, message(1, FLOAT32, 2, shape)));
        message(1, join.toByteString(), 11, input, 12, message(1, "y")).writeTo(graph);
        return message(1, 8, 7, graph.toByteString(), 8, message(2, OPSET));
    }

    private String operator(int index) {
        List<String> cycle = switch (this) {
            case CHAIN -> List.of("Add", "Relu", "Mul", "Tanh");
            case FAN -> List.of("Mul");
            case CONSTANTS -> List.of("Add", "Mul");
            case DENSE -> List.of("MatMul", "Add", "Relu");
        };
        return cycle.get(index % cycle.size());
    }

    private static ByteString tensor(String name, boolean square, Random random) throws IOException {
        ByteBuffer data =
                ByteBuffer.allocate(Float.BYTES * WIDTH * (square ? WIDTH : 1)).order(ByteOrder.LITTLE_ENDIAN);
        while (data.hasRemaining()) {
            data.putFloat(random.nextFloat(-0.5f, 0.5f));
        }
        ByteString row = message(1, WIDTH, 2, FLOAT32, 8, name, 9, ByteString.copyFrom(data.flip()));
        return square ? message(1, WIDTH).concat(row) : row;
    }
}
