package dev.weft.onnx.operators;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The table of operators. Families are enums so that filling it loads a few classes and links no lambda. */
public final class Operators {
    /** The newest opset whose changes have been read. A later one may have changed any operator's meaning. */
    public static final int NEWEST_OPSET = 27;

    /** The families that most networks are made of. */
    private static final Map<String, OnnxOperator> COMMON = table(
            Unary.values(),
            Activation.values(),
            Binary.values(),
            Selection.values(),
            Casting.values(),
            Generator.values(),
            Reshaping.values(),
            Movement.values(),
            Indexing.values(),
            Resizing.values(),
            Reduction.values(),
            Normalization.values(),
            BlockQuantized.values(),
            Quantization.values(),
            IntegerProduct.values(),
            Pooling.values(),
            Convolution.values(),
            Contraction.values());

    /** A cold JVM takes a millisecond to load a family, so these wait until one of them is asked for. */
    private static final class Rare {
        static final Map<String, OnnxOperator> TABLE = table(
                Experimental.values(),
                Text.values(),
                Features.values(),
                Encoding.values(),
                Dictionary.values(),
                Linear.values(),
                Prediction.values(),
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
                Standardization.values(),
                Attending.values(),
                Flexible.values(),
                Streaming.values(),
                FusedAttention.values(),
                FusedNormalization.values(),
                FusedArithmetic.values(),
                QuantizedContrib.values(),
                Control.values(),
                Recurrent.values(),
                Sequences.values(),
                Sifting.values());
    }

    private Operators() {}

    /** The name follows the domain and a dot, unless that is the default. */
    public static @Nullable OnnxOperator named(String name) {
        OnnxOperator operator = COMMON.get(name);
        return operator != null ? operator : Rare.TABLE.get(name);
    }

    /** By {@linkplain #named name}. */
    public static Map<String, OnnxOperator> all() {
        return table(
                COMMON.values().toArray(OnnxOperator[]::new),
                Rare.TABLE.values().toArray(OnnxOperator[]::new));
    }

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
