package dev.weft.onnx.operators;

import dev.weft.onnx.file.NodeProto;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks attributes whose value is one of a few words. */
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
}
