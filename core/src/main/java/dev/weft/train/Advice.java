package dev.weft.train;

import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.write.ModelEdit;
import dev.weft.tensor.Tensor;
import dev.weft.training.Trainable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;

/** Warns of what can be trained, but is seldom meant. */
final class Advice {
    private Advice() {}

    static void warn(String message) {
        System.getLogger("dev.weft.train").log(System.Logger.Level.WARNING, message);
    }

    static void on(Trainable trainable, Loss loss) {
        List<Trainable.LayerInfo> layers = trainable.layers();
        if (loss.equals(Loss.crossEntropy())
                && !layers.isEmpty()
                && layers.getLast().type().equalsIgnoreCase("softmax")) {
            warn(
                    trainable.name() + ": the last layer \"" + layers.getLast().name()
                            + "\" is a softmax, but cross-entropy takes raw scores and applies its own, so training will be slow");
        }
        List<String> merged = merged(trainable);
        if (!merged.isEmpty()) {
            warn(trainable.name() + ": several nodes share the parameters " + merged
                    + ", which are all 0 or all 1, and each is trained as one. PyTorch's exporter merges equal tensors:"
                    + " to keep them apart, export with optimize=False");
        }
    }

    /** The file does not say whether the model tied them, so they cannot be parted here. */
    private static List<String> merged(Trainable trainable) {
        if (!ModelEdit.producer(trainable.structure().file()).equals("pytorch")) {
            return List.of();
        }
        Set<String> read = new HashSet<>();
        Set<String> shared = new HashSet<>();
        for (NodeProto node : trainable.structure().graph().nodes()) {
            node.inputs().stream().filter(name -> !read.add(name)).forEach(shared::add);
        }
        return trainable.parameters().stream()
                .filter(parameter -> parameter.type().rank() == 1)
                .map(Trainable.Variable::name)
                .filter(name -> shared.contains(name) && !trainable.isFrozen(name))
                .filter(name -> isAll(trainable.value(name), 0) || isAll(trainable.value(name), 1))
                .toList();
    }

    private static boolean isAll(Tensor tensor, double value) {
        return LongStream.range(0, tensor.elementCount()).allMatch(position -> tensor.getDouble(position) == value);
    }
}
