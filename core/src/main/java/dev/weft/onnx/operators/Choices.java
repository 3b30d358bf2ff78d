package dev.weft.onnx.operators;

import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks attributes that may take only some values. */
final class Choices {
    private Choices() {}

    /**
     * The first attribute with another value, in the form that {@link OnnxOperator#unsupported} returns.
     *
     * @param choices each like {@code "mode: nearest linear"}
     */
    static @Nullable String unknown(NodeProto node, String... choices) {
        for (String choice : choices) {
            List<String> words = List.of(choice.split(":? ", -1));
            String value = node.text(words.getFirst(), words.get(1));
            if (words.lastIndexOf(value) < 1) {
                return words.getFirst() + "=" + value;
            }
        }
        return null;
    }

    static long positive(Call call, String name, long absent) {
        long value = call.node().integer(name, absent);
        if (value < 1 || value > Integer.MAX_VALUE) {
            throw call.fail(name + " must lie between 1 and " + Integer.MAX_VALUE + ", but is " + value);
        }
        return value;
    }

    /** An attribute that is the code of a numeric element type. */
    static DataType type(Call call, String name, DataType absent) {
        int code = Math.clamp(call.node().integer(name, 0), -1, Integer.MAX_VALUE);
        DataType type = call.has(name) ? ElementTypes.dataType(code) : absent;
        if (type == null || type == DataType.STRING) {
            throw call.fail("its result cannot be of " + (type == null ? ElementTypes.name(code) : type));
        }
        return type;
    }
}
