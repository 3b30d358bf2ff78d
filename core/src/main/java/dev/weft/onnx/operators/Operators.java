package dev.weft.onnx.operators;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** The table of operators. Families are enums so that filling it loads a few classes and links no lambda. */
public final class Operators {
    /** The newest opset whose changes have been read. A later one may have changed any operator's meaning. */
    public static final int NEWEST_OPSET = 26;

    public static final Map<String, OnnxOperator> BY_NAME = table(
            Unary.values(),
            Activation.values(),
            Binary.values(),
            Selection.values(),
            Conversion.values(),
            Generator.values(),
            Reshaping.values(),
            Movement.values(),
            Indexing.values(),
            Reduction.values(),
            Normalization.values(),
            Standardization.values(),
            Pooling.values(),
            Convolution.values(),
            Contraction.values());

    private Operators() {}

    private static Map<String, OnnxOperator> table(OnnxOperator[]... families) {
        Map<String, OnnxOperator> table = new TreeMap<>();
        for (OnnxOperator[] family : families) {
            for (OnnxOperator operator : family) {
                table.put(operator.name(), operator);
            }
        }
        return Collections.unmodifiableMap(table);
    }
}
