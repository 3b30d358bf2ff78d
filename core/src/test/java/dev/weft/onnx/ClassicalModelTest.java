package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClassicalModelTest {
    private static final String X = "x:float32[n,3]; ";
    private static final String LABELS = " classlabels_ints=[7,8,9]";
    private static final String LINES = " coefficients=[1.0,-2,0.5,0,1,1,-1,0.25,2] intercepts=[0.5,0,-1]";
    private static final String VECTORS = " support_vectors=[1.0,0,-1,0.5,2,0,-1,-1,1] kernel_params=[0.5,1,3]";
    private static final String CONTEST = "y,z=ai.onnx.ml.SVMClassifier x vectors_per_class=[1,1,1] rho=[0.1,-0.2,0.3]"
            + " coefficients=[1.0,-1,-0.5,0.7,0.9,-1]" + VECTORS + LABELS;
    private static final String STUMP = X + "y=ai.onnx.ml.TreeEnsembleRegressor x n_targets=1 nodes_treeids=[0,0]"
            + " nodes_nodeids=[0,1] nodes_modes=(BRANCH_LEQ,LEAF) nodes_values=[0.0,0] nodes_truenodeids=[1,0]"
            + " target_treeids=[0] target_nodeids=[1] target_ids=[0] target_weights=[1.0] ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"SUM", "AVERAGE", "MIN", "MAX"})
    void regressionTreesAgreeWithOnnxRuntime(String aggregate) throws IOException, OrtException {
        assertAgrees(
                "y=ai.onnx.ml.TreeEnsembleRegressor x n_targets=3 base_values=[1.0,0,-2] aggregate_function="
                        + aggregate + new RandomForest("target", aggregate.hashCode()),
                true);
    }

    @ParameterizedTest
    @ValueSource(strings = {"NONE", "SOFTMAX", "LOGISTIC"})
    void classificationTreesAgreeWithOnnxRuntime(String transform) throws IOException, OrtException {
        assertAgrees(
                "y,z=ai.onnx.ml.TreeEnsembleClassifier x classlabels_int64s=[7,8,9] post_transform=" + transform
                        + new RandomForest("class", transform.hashCode()),
                true);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "y,z=ai.onnx.ml.LinearClassifier x post_transform=SOFTMAX" + LINES + LABELS,
                "y=ai.onnx.ml.LinearRegressor x targets=3" + LINES,
                CONTEST + " kernel_type=POLY",
                CONTEST + " kernel_type=RBF prob_a=[-2.0,-1,-3] prob_b=[0.1,0,-0.2]",
                "y=ai.onnx.ml.SVMRegressor x n_supports=3 kernel_type=SIGMOID coefficients=[1.0,-2,3] rho=[0.5]"
                        + VECTORS,
                "s=ai.onnx.ml.Scaler x offset=[1.0,2,3] scale=[2.0,0.5,-1]; y=ai.onnx.ml.Normalizer s norm=L2",
                "y=ai.onnx.ml.Binarizer x threshold=0.5",
                "y=ai.onnx.ml.ArrayFeatureExtractor x [2,0]",
            })
    void otherModelsAgreeWithOnnxRuntime(String nodes) throws IOException, OrtException {
        assertAgrees(nodes, false);
    }

    @Test
    void stringsGoInAndMapsComeOut() throws IOException {
        String text = "town:string[n]; hot=ai.onnx.ml.OneHotEncoder town cats_strings=(Oslo,Lima);"
                + " label,scores=ai.onnx.ml.LinearClassifier hot coefficients=[3.0,0,0,2] intercepts=[0.0,1]"
                + " classlabels_strings=(cold,warm); maps=ai.onnx.ml.ZipMap scores classlabels_strings=(cold,warm);"
                + " return label maps";
        Map<String, Tensor> inputs = Map.of("town", Tensor.of(new String[] {"Oslo", "Atlantis"}));
        try (Model model = Weft.load(new ModelText(18, text).write(folder))) {
            assertThat(model.runValues(inputs).get("maps"))
                    .isEqualTo(List.of(Map.of("cold", 3f, "warm", 1f), Map.of("cold", 0f, "warm", 1f)));
            Map<String, Tensor> tensors = model.run(inputs);
            assertThat(tensors.get("label").toStringArray()).containsExactly("cold", "warm");
            assertThat(tensors.get("maps").toFloatArray()).containsExactly(3, 1, 0, 1);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "nodes_featureids=[0,0] nodes_falsenodeids=[0,0] | a cycle",
                "nodes_featureids=[0,0] nodes_falsenodeids=[5,0] | node 5 of tree 0, which does not exist",
                "nodes_featureids=[3,0] nodes_falsenodeids=[1,0] | read feature 3",
                "nodes_featureids=[0,0] nodes_falsenodeids=[1] | nodes_falsenodeids",
            })
    void aBrokenTreeIsRefused(String attributes, String problem) {
        Comparison.assertRefused(folder, 18, STUMP + attributes, problem);
    }

    @Test
    void anInterruptEndsWorkThatThreadsShare() throws IOException {
        String text = STUMP + "nodes_featureids=[0,0] nodes_falsenodeids=[1,0]";
        try (Model model = Weft.load(new ModelText(18, text).write(folder))) {
            Map<String, Tensor> inputs = Map.of("x", rows(5000, false));
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> model.run(inputs)).isInstanceOf(WeftException.class);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(model.run(inputs).get("y").toFloatArray()).hasSize(5000).containsOnly(1);
        }
    }

    /** The largest batch is shared among threads. */
    private void assertAgrees(String nodes, boolean withMissing) throws IOException, OrtException {
        ModelText text = new ModelText(18, X + nodes);
        String operator = nodes.substring(0, nodes.indexOf(' '));
        try (Model model = Weft.load(text.write(folder), Options.defaults().withThreads(2))) {
            for (int count : new int[] {1, 7, 3001}) {
                Tensor x = rows(count, withMissing);
                List<Tensor> actual = List.copyOf(model.run(Map.of("x", x)).values());
                Runs.assertClose(operator, actual, Runs.reference(text.bytes(), List.of(x)), 1e-4);
            }
            assertThat(model.run(Map.of("x", rows(0, false))).get("y").size(0)).isZero();
        }
    }

    /** For trees, values on the grid of their thresholds, and NaN. */
    private static Tensor rows(int count, boolean forTrees) {
        Random random = new Random(count);
        float[] values = new float[3 * count];
        for (int i = 0; i < values.length; i++) {
            float onGrid = random.nextInt(10) == 0 ? Float.NaN : random.nextInt(-3, 4) / 2f;
            values[i] = forTrees ? onGrid : random.nextFloat(-2, 2);
        }
        return Tensor.of(values, count, 3);
    }

    /** The attributes of trees with every kind of branch, whose leaves vote for three targets. */
    private static final class RandomForest {
        private static final List<String> MODES = List.of("LEQ", "LT", "GTE", "GT", "EQ", "NEQ");

        private final Map<String, StringJoiner> lists = new LinkedHashMap<>();
        private final String votes;
        private final Random random;

        RandomForest(String votes, long seed) {
            this.votes = votes;
            this.random = new Random(seed);
            for (int tree = 0; tree < 9; tree++) {
                grow(tree, 0);
            }
        }

        private void grow(int tree, int id) {
            boolean leaf = id > 30 || random.nextInt(5) == 0;
            String mode = leaf ? "LEAF" : "BRANCH_" + MODES.get(random.nextInt(MODES.size()));
            add("nodes_treeids", tree);
            add("nodes_nodeids", id);
            add("nodes_modes", mode);
            add("nodes_featureids", random.nextInt(3));
            add("nodes_values", random.nextInt(-2, 3) / 2.0);
            // ONNX Runtime takes a NaN as unequal to everything, whatever this says.
            add("nodes_missing_value_tracks_true", mode.endsWith("NEQ") ? 1 : random.nextInt(2));
            add("nodes_truenodeids", leaf ? 0 : 2 * id + 1);
            add("nodes_falsenodeids", leaf ? 0 : 2 * id + 2);
            if (!leaf) {
                grow(tree, 2 * id + 1);
                grow(tree, 2 * id + 2);
            }
            for (int target = 0; leaf && target < 3; target++) {
                add(votes + "_treeids", tree);
                add(votes + "_nodeids", id);
                add(votes + "_ids", target);
                add(votes + "_weights", random.nextInt(-999, 1000) / 512.0);
            }
        }

        private void add(String name, Object entry) {
            String brackets = entry instanceof String ? "()" : "[]";
            lists.computeIfAbsent(
                            name,
                            _ -> new StringJoiner(",", " " + name + "=" + brackets.charAt(0), brackets.substring(1)))
                    .add(entry.toString());
        }

        @Override
        public String toString() {
            return String.join("", lists.values().stream().map(String::valueOf).toList());
        }
    }
}
