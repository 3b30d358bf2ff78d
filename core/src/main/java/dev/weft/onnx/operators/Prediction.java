package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Attributes;
import dev.weft.onnx.ml.Predictor;
import dev.weft.onnx.ml.SupportVectorClassifier;
import dev.weft.onnx.ml.SupportVectorRegressor;
import dev.weft.onnx.ml.TreeModels;
import dev.weft.tensor.DataType;
import java.util.List;

/** Tree ensembles and support vector machines. The hit rates of a tree's nodes are hints, and are not read. */
enum Prediction implements HostOperator {
    TreeEnsemble("5: X tree_roots=ints! nodes_featureids=ints! nodes_modes=tensor! nodes_splits=tensor!"
            + " nodes_truenodeids=ints! nodes_trueleafs=ints! nodes_falsenodeids=ints! nodes_falseleafs=ints!"
            + " nodes_missing_value_tracks_true=ints nodes_hitrates=tensor membership_values=tensor"
            + " leaf_targetids=ints! leaf_weights=tensor! n_targets=int aggregate_function=int post_transform=int"),
    TreeEnsembleClassifier(trees("class", "classlabels_int64s=ints classlabels_strings=strings ->2")),
    TreeEnsembleRegressor(trees("target", "n_targets=int aggregate_function=string")),
    SVMClassifier(machine("classlabels_ints=ints classlabels_strings=strings vectors_per_class=ints"
            + " prob_a=floats prob_b=floats ->2")),
    SVMRegressor(machine("n_supports=int one_class=int"));

    private final String signatures;

    Prediction(String signatures) {
        this.signatures = signatures;
    }

    private static String trees(String votes, String own) {
        String first = "X nodes_treeids=ints nodes_nodeids=ints nodes_featureids=ints nodes_modes=strings"
                + " nodes_values=floats nodes_truenodeids=ints nodes_falsenodeids=ints nodes_hitrates=floats"
                + " nodes_missing_value_tracks_true=ints base_values=floats post_transform=string "
                + votes + "_treeids=ints " + votes + "_nodeids=ints " + votes + "_ids=ints "
                + votes + "_weights=floats " + own;
        return "1: " + first + " 3: " + first + " nodes_values_as_tensor=tensor nodes_hitrates_as_tensor=tensor"
                + " base_values_as_tensor=tensor " + votes + "_weights_as_tensor=tensor";
    }

    private static String machine(String own) {
        return "1: X support_vectors=floats coefficients=floats rho=floats kernel_type=string kernel_params=floats"
                + " post_transform=string " + own;
    }

    @Override
    public String domain() {
        return MACHINE_LEARNING;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode node) {
        Predictor predictor = switch (this) {
            case TreeEnsemble -> TreeModels.ensemble(node);
            case TreeEnsembleClassifier -> TreeModels.classifier(node);
            case TreeEnsembleRegressor -> TreeModels.regressor(node);
            case SVMClassifier -> new SupportVectorClassifier(node);
            case SVMRegressor -> new SupportVectorRegressor(node.proto());
        };
        return call -> predictor.predict(call.tensor(0), call.threads());
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess input = inputs.getFirst();
        Formula rows = input.shape() != null && input.shape().size() == 1 ? Formula.ONE : input.extent(0);
        long columns = switch (this) {
            case TreeEnsemble, TreeEnsembleRegressor, SVMRegressor -> node.integer("n_targets", 1);
            case TreeEnsembleClassifier -> classCount(node);
            case SVMClassifier ->
                node.numbers("prob_a").isEmpty()
                        ? Math.max(node.numbers("rho").size(), classCount(node))
                        : classCount(node);
        };
        Guess scores = Guess.of(this == TreeEnsemble ? input.type() : DataType.FLOAT32, rows, Formula.of(columns));
        return this == TreeEnsembleClassifier || this == SVMClassifier
                ? List.of(Guess.of(Attributes.type(node, "classlabels_"), rows), scores)
                : List.of(scores);
    }

    private static long classCount(NodeProto node) {
        return Attributes.length(node, "classlabels_");
    }
}
