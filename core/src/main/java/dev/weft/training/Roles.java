package dev.weft.training;

import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.NodeProto;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Tells a model's parameters from its other float tensors, by how they are used. ONNX itself does not say. */
final class Roles {
    enum Role {
        PARAMETER,
        STATISTIC
    }

    private enum Use {
        /** Where only a weight makes sense. */
        WEIGHT,
        /** Added to a product. */
        BIAS,
        ARITHMETIC,
        STATISTIC,
        /** It configures an operator. */
        SETTING
    }

    private static final Set<DataType> TRAINED_TYPES =
            EnumSet.of(DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32, DataType.FLOAT64);

    /** They pass on the elements of their first input, and Concat those of all. */
    private static final Set<String> MOVERS = words(
            "Identity Transpose Reshape Flatten Squeeze Unsqueeze Expand Tile Slice Split Gather Concat Cast CastLike");

    /** No gradient comes back through these. */
    private static final Set<String> INSPECTORS =
            words("Shape Size Equal Less LessOrEqual Greater GreaterOrEqual IsNaN IsInf ArgMax ArgMin Sign EyeLike"
                    + " RandomNormalLike RandomUniformLike");

    /** All their inputs but the first are settings. */
    private static final Set<String> CONFIGURED =
            words("Resize Upsample Clip Pad Pow Dropout OneHot Range RotaryEmbedding RoiAlign MaxRoiPool QuantizeLinear"
                    + " DequantizeLinear NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss STFT");

    /** All their float inputs are scales or limits. */
    private static final Set<String> SETTINGS_ONLY = words("Range DequantizeLinear QLinearConv QLinearMatMul");

    private static final Set<String> PRODUCTS = words("MatMul Gemm Conv ConvTranspose Einsum");
    private static final Set<String> WEIGHTED = words(
            "PRelu BatchNormalization InstanceNormalization GroupNormalization LayerNormalization RMSNormalization"
                    + " SimplifiedLayerNormalization");

    /** What fused and block-quantised operators call their settings. */
    private static final List<String> SETTING_NAMES = List.of("cos_cache", "sin_cache", "scales", "zero_points");

    private final Map<String, Set<Use>> uses = new HashMap<>();

    private Roles(OnnxSource source) {
        Set<String> products = new HashSet<>();
        for (NodeProto node : source.graph().nodes()) {
            if (PRODUCTS.contains(node.operator())) {
                products.addAll(node.outputs());
            }
        }
        source.outputs().forEach(output -> usesOf(output.name()).add(Use.ARITHMETIC));
        for (Resolved resolved : source.nodes(source.graph()).reversed()) {
            List<String> inputs = resolved.node().inputs();
            boolean addsBias =
                    resolved.node().operator().equals("Add") && inputs.stream().anyMatch(products::contains);
            for (int position = 0; position < inputs.size(); position++) {
                usesOf(inputs.get(position)).addAll(addsBias ? Set.of(Use.BIAS) : usesAt(resolved, position));
            }
        }
    }

    private static Set<String> words(String text) {
        return Set.of(text.split(" ", -1));
    }

    static Map<String, Role> of(OnnxSource source, List<TensorProto> initializers) {
        Map<String, TensorProto> named = new HashMap<>();
        initializers.forEach(tensor -> named.put(tensor.name(), tensor));
        return of(source, named);
    }

    /** Of those among the candidates that have one. */
    static Map<String, Role> of(OnnxSource source, Map<String, TensorProto> candidates) {
        Roles analysis = new Roles(source);
        Map<String, Role> roles = new HashMap<>();
        candidates.forEach((name, tensor) -> {
            TensorInfo info = tensor.info();
            Set<Use> uses = analysis.usesOf(name);
            if (!TRAINED_TYPES.contains(info.type())
                    || info.rank() == 0
                    || info.elementCount() == 0
                    || uses.contains(Use.SETTING)) {
                return;
            }
            if (uses.contains(Use.STATISTIC)) {
                roles.put(name, Role.STATISTIC);
            } else if (uses.contains(Use.WEIGHT)
                    || ((info.elementCount() == 1 ? uses.contains(Use.BIAS) : !uses.isEmpty())
                            && !FixedTables.isOne(source.file(), tensor))) {
                roles.put(name, Role.PARAMETER);
            }
        });
        return roles;
    }

    private Set<Use> usesOf(String name) {
        return uses.computeIfAbsent(name, _ -> EnumSet.noneOf(Use.class));
    }

    private Set<Use> usesAt(Resolved resolved, int position) {
        NodeProto node = resolved.node();
        String operator = node.origin().operator();
        if (INSPECTORS.contains(operator) || (operator.equals("Cast") && !castsToFloat(node))) {
            return Set.of();
        }
        if (MOVERS.contains(operator)) {
            Set<Use> passed = EnumSet.noneOf(Use.class);
            if (position == 0 || operator.equals("Concat")) {
                node.outputs().forEach(result -> passed.addAll(usesOf(result)));
            }
            return passed;
        }
        if (SETTINGS_ONLY.contains(operator)
                || (CONFIGURED.contains(operator) && position > 0)
                || SETTING_NAMES.stream().anyMatch(name -> resolved.signature().position(name) == position)) {
            return Set.of(Use.SETTING);
        }
        if (operator.equals("BatchNormalization") && position >= 3) {
            return Set.of(Use.STATISTIC);
        }
        if (PRODUCTS.contains(operator) || (WEIGHTED.contains(operator) && position > 0)) {
            return Set.of(Use.WEIGHT);
        }
        // Arithmetic whose result only ever becomes a setting or a size has no gradient either.
        boolean reachesOutput = node.outputs().stream()
                .map(this::usesOf)
                .anyMatch(later -> !Set.of(Use.SETTING, Use.STATISTIC).containsAll(later));
        return reachesOutput ? Set.of(Use.ARITHMETIC) : Set.of();
    }

    private static boolean castsToFloat(NodeProto node) {
        if (node.attribute("to") == null || node.integers("to").isEmpty()) {
            return true;
        }
        DataType type = ElementTypes.dataType((int) node.integer("to", 0));
        return type != null && type.isFloat();
    }
}
