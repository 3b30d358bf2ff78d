package dev.weft.training;

import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.write.ModelEdit.Trim;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Finds the nodes that a file has in training mode, so that the saved model computes what a test measured. */
final class TrainingSwitches {
    private static final Trim DROPOUT = new Trim(2, 2, "");
    private static final Trim NORMALIZATION = new Trim(5, 1, "training_mode");

    private TrainingSwitches() {}

    /** Before the attribute, a BatchNormalization asked for training by having more outputs. */
    static boolean updatesStatistics(NodeProto node, Predicate<String> isStatistic) {
        return node.operator().equals("BatchNormalization")
                && (node.integer("training_mode", 0) != 0
                        || node.outputs().stream().skip(1).anyMatch(name -> !name.isEmpty()))
                && node.integer("spatial", 1) != 0
                && node.inputs().stream().skip(3).allMatch(isStatistic);
    }

    /** What puts each in inference mode, by its first result. A switch that is an input stays the caller's. */
    static Map<String, Trim> off(OnnxSource whole, Predicate<String> isStatistic) {
        Set<String> read = new HashSet<>();
        Set<String> fixed = new HashSet<>();
        whole.outputs().forEach(output -> read.add(output.name()));
        whole.graph().initializers().forEach(tensor -> fixed.add(tensor.name()));
        for (NodeProto node : whole.graph().nodes()) {
            node.reads().forEach(read::add);
            if (node.operator().equals("Constant")) {
                fixed.addAll(node.outputs());
            }
        }
        read.remove("");
        Map<String, Trim> trims = new HashMap<>();
        for (NodeProto node : whole.graph().nodes()) {
            if (node.origin().within() != null) {
                continue;
            }
            if (node.operator().equals("Dropout")
                    && node.inputs().size() > 2
                    && fixed.contains(node.inputs().get(2))) {
                trims.put(node.outputs().getFirst(), DROPOUT);
            } else if (updatesStatistics(node, isStatistic)
                    && node.outputs().stream().skip(1).noneMatch(read::contains)) {
                trims.put(node.outputs().getFirst(), NORMALIZATION);
            }
        }
        return trims;
    }
}
