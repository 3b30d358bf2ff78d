package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Forest.Aggregate;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/** What the three tree operators make of a forest's totals. */
public final class TreeModels {
    private TreeModels() {}

    /** TreeEnsemble, whose result has the type of its input. */
    public static Predictor ensemble(HostNode node) {
        int targets = targetCount(node.proto(), "leaf_targetids");
        Forest forest = ForestReader.readByPositions(
                node, targets, coded(node.proto(), "aggregate_function", 1, Aggregate.values()));
        PostTransform transform = coded(node.proto(), "post_transform", 0, PostTransform.values());
        return (input, threads) -> {
            if (!input.type().isFloat()) {
                throw new WeftException("it is not defined on " + input.type());
            }
            Scores scores = new Scores(input.type(), transform, Scores.rows(input), targets);
            forest.evaluate(input, threads, scores::set);
            return List.of(scores.finish());
        };
    }

    public static Predictor regressor(HostNode node) {
        int targets = targetCount(node.proto(), "target_ids");
        Forest forest = ForestReader.readByIds(
                node, "target_", targets, Attributes.choice(node.proto(), "aggregate_function", Aggregate.SUM));
        PostTransform transform = Attributes.choice(node.proto(), "post_transform", PostTransform.NONE);
        double[] base = baseValues(node, targets);
        return (input, threads) -> {
            Scores scores = new Scores(DataType.FLOAT32, transform, Scores.rows(input), targets);
            forest.evaluate(input, threads, (row, totals) -> scores.set(row, add(totals, base)));
            return List.of(scores.finish());
        };
    }

    /**
     * Where there are two classes and all votes are for one id, whichever it is, the total is the second class's score. It
     * is a probability, as in a random forest, or a margin, as in boosting; only its weights and its transform tell which.
     */
    public static Predictor classifier(HostNode node) {
        Tensor labels = Attributes.vector(node, "classlabels_");
        int classes = checkedCount("classes", labels.elementCount());
        Forest forest = ForestReader.readByIds(node, "class_", classes, Aggregate.SUM);
        PostTransform transform = Attributes.choice(node.proto(), "post_transform", PostTransform.NONE);
        double[] base = baseValues(node, classes);
        List<Long> ids = node.proto().integers("class_ids");
        boolean binary = classes == 2 && ids.stream().distinct().count() == 1;
        int voted = binary ? Attributes.position("class_ids", ids.getFirst(), classes) : 0;
        boolean probability = transform == PostTransform.PROBIT
                || (transform == PostTransform.NONE
                        && Arrays.stream(Attributes.numbers(node, "class_weights"))
                                .allMatch(weight -> weight >= 0));
        return (input, threads) -> {
            int[] winners = new int[Scores.rows(input)];
            Scores scores = new Scores(DataType.FLOAT32, transform, winners.length, classes);
            forest.evaluate(input, threads, (row, totals) -> {
                add(totals, base);
                if (binary) {
                    totals[1] = totals[voted];
                    totals[0] = probability ? 1 - totals[1] : -totals[1];
                }
                winners[row] = Scores.best(totals);
                scores.set(row, totals);
            });
            return List.of(Lookup.take(labels, winners, winners.length), scores.finish());
        };
    }

    /** As declared, or else as many as the votes need. */
    private static int targetCount(NodeProto node, String ids) {
        long needed = node.integers(ids).stream().mapToLong(id -> id + 1).max().orElse(1);
        return checkedCount("targets", node.integer("n_targets", needed));
    }

    private static int checkedCount(String what, long count) {
        if (count < 1 || count > ForestBuilder.MAXIMUM_TARGETS) {
            throw new WeftException(
                    "it has " + count + " " + what + ", but must have from 1 to " + ForestBuilder.MAXIMUM_TARGETS);
        }
        return (int) count;
    }

    private static <E> E coded(NodeProto node, String name, int absent, E[] constants) {
        return Attributes.coded(name, node.integer(name, absent), constants);
    }

    private static double[] baseValues(HostNode node, int targets) {
        double[] given = Attributes.numbers(node, "base_values");
        if (given.length > 1) {
            Attributes.requireLength("base_values", given.length, targets);
            return given;
        }
        double[] base = new double[targets];
        Arrays.fill(base, given.length == 0 ? 0 : given[0]);
        return base;
    }

    private static double[] add(double[] totals, double[] base) {
        for (int target = 0; target < totals.length; target++) {
            totals[target] += base[target];
        }
        return totals;
    }
}
