package dev.weft.onnx.operators;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** The table of operators. Families are enums so that filling it loads a few classes and links no lambda. */
public final class Operators {
    /** The newest opset whose changes have been read. A later one may have changed any operator's meaning. */
    public static final int NEWEST_OPSET = 27;

    /** By name, after the domain and a dot unless that is the default. */
    public static final Map<String, OnnxOperator> BY_NAME = table(
            Unary.values(),
            Activation.values(),
            Experimental.values(),
            Binary.values(),
            Selection.values(),
            Casting.values(),
            Text.values(),
            Features.values(),
            Encoding.values(),
            Dictionary.values(),
            Linear.values(),
            Prediction.values(),
            Generator.values(),
            Reshaping.values(),
            Movement.values(),
            Indexing.values(),
            Resizing.values(),
            Scattering.values(),
            Ordering.values(),
            Rearrangement.values(),
            Randomness.values(),
            Tabulation.values(),
            Spectral.values(),
            Warping.values(),
            Statistics.values(),
            Loss.values(),
            Descent.values(),
            RegionPooling.values(),
            Determinant.values(),
            Decoding.values(),
            Reduction.values(),
            Normalization.values(),
            Standardization.values(),
            Attending.values(),
            Flexible.values(),
            Streaming.values(),
            FusedAttention.values(),
            FusedNormalization.values(),
            FusedArithmetic.values(),
            BlockQuantized.values(),
            Quantization.values(),
            IntegerProduct.values(),
            QuantizedContrib.values(),
            Control.values(),
            Recurrent.values(),
            Sequences.values(),
            Sifting.values(),
            Pooling.values(),
            Convolution.values(),
            Contraction.values());

    private Operators() {}

    /** As {@link #NEWEST_OPSET}, for any domain that has operators here. */
    public static int newestOpset(String domain) {
        return switch (domain) {
            case "" -> NEWEST_OPSET;
            case OnnxOperator.MACHINE_LEARNING -> 5;
            default -> 1;
        };
    }

    private static Map<String, OnnxOperator> table(OnnxOperator[]... families) {
        Map<String, OnnxOperator> table = new TreeMap<>();
        for (OnnxOperator[] family : families) {
            for (OnnxOperator operator : family) {
                String name = operator.domain().isEmpty() ? operator.name() : operator.domain() + "." + operator.name();
                if (table.put(name, operator) != null) {
                    throw new IllegalStateException("two families define " + name);
                }
            }
        }
        return Collections.unmodifiableMap(table);
    }
}
