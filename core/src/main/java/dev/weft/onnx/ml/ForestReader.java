package dev.weft.onnx.ml;

import static dev.weft.onnx.ml.Attributes.position;
import static dev.weft.onnx.ml.Attributes.requireLength;

import dev.weft.WeftException;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Forest.Aggregate;
import dev.weft.onnx.ml.ForestBuilder.Mode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Reads trees from either of ONNX's two encodings, and checks every id in them. */
final class ForestReader {
    private record NodeId(long tree, long node) {
        /** The default would put node 31 of one tree with node 0 of the next. */
        @Override
        public int hashCode() {
            return Long.hashCode(tree * 0x9E37_79B9_7F4A_7C15L + node);
        }

        @Override
        public String toString() {
            return "node " + node + " of tree " + tree;
        }
    }

    private final HostNode node;
    private final int count;
    private final List<Long> features;
    private final List<Long> whenTrue;
    private final List<Long> whenFalse;
    private final List<Long> missingIsTrue;

    private ForestReader(HostNode node) {
        this.node = node;
        this.features = node.proto().integers("nodes_featureids");
        this.count = features.size();
        this.whenTrue = integers("nodes_truenodeids", count);
        this.whenFalse = integers("nodes_falsenodeids", count);
        String missing = "nodes_missing_value_tracks_true";
        this.missingIsTrue = node.proto().integers(missing).isEmpty() ? List.of() : integers(missing, count);
    }

    /**
     * The encoding of TreeEnsembleClassifier and TreeEnsembleRegressor, in which nodes and leaves share ids within a tree
     * and a tree's first node is its root.
     *
     * @param prefix of the attributes that hold the votes
     */
    static Forest readByIds(HostNode node, String prefix, int targetCount, Aggregate aggregate) {
        return new ForestReader(node).byIds(prefix, targetCount, aggregate);
    }

    /** The encoding of TreeEnsemble, in which branches and leaves are known by their positions in separate lists. */
    static Forest readByPositions(HostNode node, int targetCount, Aggregate aggregate) {
        return new ForestReader(node).byPositions(targetCount, aggregate);
    }

    private Forest byIds(String prefix, int targetCount, Aggregate aggregate) {
        List<Long> trees = integers("nodes_treeids", count);
        List<Long> ids = integers("nodes_nodeids", count);
        List<String> modes = node.proto().texts("nodes_modes");
        requireLength("nodes_modes", modes.size(), count);
        double[] thresholds = numbers("nodes_values", count);
        Map<NodeId, Integer> children = HashMap.newHashMap(count);
        Map<Long, Integer> roots = new LinkedHashMap<>();
        int leafCount = 0;
        for (int i = 0; i < count; i++) {
            int child = modes.get(i).equals("LEAF") ? ~leafCount++ : i - leafCount;
            NodeId id = new NodeId(trees.get(i), ids.get(i));
            if (children.put(id, child) != null) {
                throw new WeftException("it has " + id + " twice");
            }
            roots.putIfAbsent(id.tree, child);
        }
        ForestBuilder builder = new ForestBuilder(count - leafCount);
        int branch = 0;
        for (int i = 0; i < count; i++) {
            if (!modes.get(i).equals("LEAF")) {
                int yes = find(children, trees.get(i), whenTrue.get(i));
                int no = find(children, trees.get(i), whenFalse.get(i));
                double[] threshold = {thresholds[i]};
                builder.branch(branch++, mode(modes.get(i)), features.get(i), threshold, missingIsTrue(i), yes, no);
            }
        }
        List<Long> voterTrees = node.proto().integers(prefix + "treeids");
        List<Long> voterIds = integers(prefix + "nodeids", voterTrees.size());
        int[] leaves = new int[voterTrees.size()];
        Arrays.setAll(leaves, vote -> ~find(children, voterTrees.get(vote), voterIds.get(vote)));
        Forest.Votes votes = votes(leaves, leafCount, prefix + "ids", prefix + "weights", targetCount, aggregate);
        return builder.build(
                roots.values().stream().mapToInt(Integer::intValue).toArray(), votes, targetCount, aggregate);
    }

    private static int find(Map<NodeId, Integer> children, long tree, long id) {
        Integer child = children.get(new NodeId(tree, id));
        if (child == null) {
            throw new WeftException("it refers to " + new NodeId(tree, id) + ", which does not exist");
        }
        return child;
    }

    private static Mode mode(String name) {
        for (Mode mode : Mode.values()) {
            if (mode != Mode.BRANCH_MEMBER && mode.name().equals(name)) {
                return mode;
            }
        }
        throw new WeftException("its nodes_modes has the unknown mode \"" + name + "\"");
    }

    private Forest byPositions(int targetCount, Aggregate aggregate) {
        double[] modes = numbers("nodes_modes", count);
        double[] thresholds = numbers("nodes_splits", count);
        List<Long> trueIsLeaf = integers("nodes_trueleafs", count);
        List<Long> falseIsLeaf = integers("nodes_falseleafs", count);
        int leafCount = node.proto().integers("leaf_targetids").size();
        List<double[]> sets = sets(Attributes.numbers(node, "membership_values"));
        int usedSets = 0;
        ForestBuilder builder = new ForestBuilder(count);
        for (int i = 0; i < count; i++) {
            Mode mode = Attributes.coded("nodes_modes", (long) modes[i], Mode.values());
            if (mode == Mode.BRANCH_MEMBER && usedSets == sets.size()) {
                throw new WeftException("its membership_values has too few sets");
            }
            double[] values = mode == Mode.BRANCH_MEMBER ? sets.get(usedSets++) : new double[] {thresholds[i]};
            int yes = child("nodes_truenodeids", whenTrue.get(i), trueIsLeaf.get(i) != 0, leafCount);
            int no = child("nodes_falsenodeids", whenFalse.get(i), falseIsLeaf.get(i) != 0, leafCount);
            builder.branch(i, mode, features.get(i), values, missingIsTrue(i), yes, no);
        }
        int[] roots = node.proto().integers("tree_roots").stream()
                .mapToInt(root -> position("tree_roots", root, count))
                .toArray();
        int[] leaves = IntStream.range(0, leafCount).toArray();
        Forest.Votes votes = votes(leaves, leafCount, "leaf_targetids", "leaf_weights", targetCount, aggregate);
        return builder.build(roots, votes, targetCount, aggregate);
    }

    private int child(String name, long value, boolean isLeaf, int leafCount) {
        return isLeaf ? ~position(name, value, leafCount) : position(name, value, count);
    }

    /** A NaN ends each set, though the last need not have one. */
    private static List<double[]> sets(double[] members) {
        List<double[]> sets = new ArrayList<>();
        int start = 0;
        for (int end = 0; end <= members.length; end++) {
            if (end == members.length ? start < end : Double.isNaN(members[end])) {
                sets.add(Arrays.copyOfRange(members, start, end));
                start = end + 1;
            }
        }
        return sets;
    }

    /** Sorts votes by their leaves. That of a branch, whose leaf is negative here, is never cast. */
    private Forest.Votes votes(
            int[] leaves, int leafCount, String targetsName, String weightsName, int targetCount, Aggregate aggregate) {
        List<Long> targets = integers(targetsName, leaves.length);
        double[] weights = numbers(weightsName, leaves.length);
        // A classifier's leaf has a vote for every class, of which most are 0.
        boolean sums = aggregate == Aggregate.SUM || aggregate == Aggregate.AVERAGE;
        int[] cast = IntStream.range(0, leaves.length)
                .filter(vote -> leaves[vote] >= 0 && !(sums && weights[vote] == 0))
                .toArray();
        Forest.Votes sorted = new Forest.Votes(new int[leafCount + 1], new int[cast.length], new double[cast.length]);
        for (int vote : cast) {
            sorted.starts()[leaves[vote]]++;
        }
        for (int leaf = 0; leaf < leafCount; leaf++) {
            sorted.starts()[leaf + 1] += sorted.starts()[leaf];
        }
        for (int i = cast.length - 1; i >= 0; i--) {
            int at = --sorted.starts()[leaves[cast[i]]];
            sorted.targets()[at] = position(targetsName, targets.get(cast[i]), targetCount);
            sorted.weights()[at] = weights[cast[i]];
        }
        return sorted;
    }

    private boolean missingIsTrue(int position) {
        return !missingIsTrue.isEmpty() && missingIsTrue.get(position) != 0;
    }

    private List<Long> integers(String name, int length) {
        List<Long> values = node.proto().integers(name);
        requireLength(name, values.size(), length);
        return values;
    }

    private double[] numbers(String name, int length) {
        double[] values = Attributes.numbers(node, name);
        requireLength(name, values.length, length);
        return values;
    }
}
