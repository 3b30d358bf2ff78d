package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Subgraph;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.CollectionConverters;

/** How values become tensors and back, and what is refused. None of it needs Spark to run. */
class TensorScoringTest {
    private static final TensorScoring.Side BY_NAME = new TensorScoring.Side(List.of(), List.of());

    @TempDir
    Path folder;

    private int runs;

    private Path file() {
        return folder.resolve("model.onnx");
    }

    /** An array as Spark hands it to a task. */
    private static Object array(Object... elements) {
        return CollectionConverters.asScala(Arrays.asList(elements));
    }

    private List<List<Object>> score(Path model, StructType schema, List<Row> rows) {
        ModelBytes bytes =
                new Source(model.toString(), null, false, null, null).compile().bytes();
        TensorScoring scoring = TensorScoring.of(schema, Ports.of(bytes), BY_NAME, BY_NAME, false);
        runs = 0;
        try (Model loaded = scoring.load(bytes, Options.defaults())) {
            return scoring.score(loaded, rows, List.of(new RunCounter()));
        }
    }

    /** The first output for each value of the column x. */
    private Object[] score(Path model, String type, Object... values) {
        List<Row> rows =
                Arrays.stream(values).map(value -> RowFactory.create(value)).toList();
        return score(model, StructType.fromDDL("x " + type), rows).stream()
                .map(List::getFirst)
                .toArray();
    }

    @Test
    void rowsOfOneShapeShareARunAndKeepTheirPlaces() throws IOException {
        Path model = Onnx.identity(file(), Onnx.INT64, "n", "length");

        assertThat(score(model, "array<int>", array(1, 2), array(3), array(), array(4, 5), array(6)))
                .isEqualTo(new long[][] {{1, 2}, {3}, {}, {4, 5}, {6}});
        assertThat(runs).isEqualTo(3);
    }

    @Test
    void aFixedBatchIsFilledUp() throws IOException {
        Path model = Onnx.identity(file(), Onnx.FLOAT, 2, 1);

        assertThat(score(model, "double", 1.0, 2.0, 3.0, 4.0, 5.0)).isEqualTo(new float[][] {{1}, {2}, {3}, {4}, {5}});
        assertThat(runs).isEqualTo(3);
    }

    @Test
    void aLoneRowSurvivesASqueezeOfAllAxes() throws IOException {
        Path model = new Onnx(file())
                .input("x", Onnx.FLOAT, "n", 1)
                .node("y", "Squeeze", "x")
                .write("y");

        assertThat(score(model, "double", 7.0)).containsExactly(7f);
    }

    @Test
    void flatValuesTakeTheDeclaredShape() throws IOException {
        Path model = Onnx.identity(file(), Onnx.UINT8, "n", "height", 2);

        assertThat(score(model, "binary", new byte[] {1, 2, 3, -1}, new byte[] {5, 6}))
                .isEqualTo(new Object[][] {{new short[] {1, 2}, new short[] {3, 255}}, {new short[] {5, 6}}});
        assertThat(score(model, "array<array<long>>", array(array(1L, 2L)), array()))
                .isEqualTo(new Object[][] {{new short[] {1, 2}}, {}});
        Row sparse = RowFactory.create(Vectors.sparse(2, new int[] {1}, new double[] {7}));
        assertThat(score(model, new StructType().add("x", SQLDataTypes.VectorType()), List.of(sparse))
                        .getFirst()
                        .toArray())
                .isEqualTo(new Object[][] {{new short[] {0, 7}}});
    }

    @Test
    void everyKindOfElementGoesThrough() throws IOException {
        assertThat(score(Onnx.identity(file(), Onnx.STRING, "n"), "string", "a", "é"))
                .containsExactly("a", "é");
        assertThat(score(Onnx.identity(file(), Onnx.BOOL, "n"), "boolean", true, false))
                .containsExactly(true, false);
        assertThat(score(Onnx.identity(file(), Onnx.FLOAT16, "n"), "decimal(9,2)", new BigDecimal("-2.25")))
                .containsExactly(-2.25f);
        assertThat(score(Onnx.identity(file(), Onnx.INT64, "n"), "long", Long.MIN_VALUE, Long.MAX_VALUE - 1))
                .containsExactly(Long.MIN_VALUE, Long.MAX_VALUE - 1);
    }

    @Test
    void aValueOfTheInputsRankIsTheWholeInput() throws IOException {
        Path sum = Files.writeString(folder.resolve("sum.tc"), "def sum(float(N) x) -> (y) { y +=! x(n) }");
        assertThat(score(sum, "array<float>", array(1f, 2f), array(3f, 4f), array(5f)))
                .containsExactly(3f, 7f, 5f);

        Path scaled = new Onnx(file())
                .input("x", Onnx.FLOAT, "n")
                .input("scale", Onnx.FLOAT)
                .node("y", "Mul", "x", "scale")
                .write("y");
        List<Row> rows = List.of(RowFactory.create(1, 2), RowFactory.create(3, 10), RowFactory.create(4, 2));
        assertThat(score(scaled, StructType.fromDDL("x int, scale int"), rows))
                .containsExactly(List.of(2f), List.of(30f), List.of(8f));
        assertThat(runs).isEqualTo(2);
    }

    @Test
    void aZipMapGivesItsScores() throws IOException {
        Path model = Onnx.classifier(file(), "n")
                .node("map", "ai.onnx.ml.ZipMap", Map.of("classlabels_int64s", List.of(5, 6, 7)), "scores")
                .write("map");
        try (Model plain = Weft.load(model)) {
            Tensor expected = plain.run(Map.of("x", Tensor.of(new float[] {1, 2, 3, 4}, 1, 4)))
                    .get("map");
            assertThat(score(model, "array<int>", array(1, 2, 3, 4))).containsExactly(expected.toFloatArray());
        }
    }

    @Test
    void aBadRowNamesItsColumn() throws IOException {
        Path model = Onnx.identity(file(), Onnx.UINT8, "n", "height", 2);
        Map.of(
                        array(1, 2, 3), "a value has the shape [3], but the input x takes [?,2]",
                        array(1, null), "an array holds a null",
                        array(1, 256), "256 does not fit uint8",
                        array(1.0, 0.5), "0.5 does not fit uint8")
                .forEach((value, cause) -> assertThatThrownBy(() -> score(model, "array<double>", value))
                        .isInstanceOf(WeftException.class)
                        .hasMessage("column x: " + cause));
        assertThatThrownBy(() -> score(model, "array<array<int>>", array(array(1, 2), array(3))))
                .hasMessageStartingWith("column x: a value holds arrays of both 2 and 1 elements");
        assertThatThrownBy(() -> score(model, "array<array<int>>", array(null, array(3, 4))))
                .hasMessage("column x: an array holds a null");

        Path lookup = new Onnx(file())
                .input("x", Onnx.INT64, "n")
                .weights("table", 3, 2)
                .node("y", "Gather", "table", "x")
                .write("y");
        assertThatThrownBy(() -> score(lookup, "int", 1, 3)).hasMessageStartingWith("column x: ");

        Path turned = new Onnx(file())
                .input("x", Onnx.FLOAT, "n", 3)
                .node("y", "Transpose", "x")
                .write("y");
        assertThatThrownBy(() -> score(turned, "array<int>", array(1, 2, 3)))
                .hasMessageStartingWith("column y: the output y is float32[3,1], but its first axis must have");
    }

    @Test
    void aSchemaThatCannotWorkIsRefusedBeforeAnyJob() throws IOException {
        String model = new Onnx(file())
                .input("a", Onnx.FLOAT, "n", 2)
                .input("b", Onnx.FLOAT, "n", 2)
                .node("y", "Sub", "a", "b")
                .write("y")
                .toString();
        WeftTransformer base = new WeftTransformer().setModelPath(model);
        StructType schema = StructType.fromDDL("A array<float>, b array<int>, s string, deep array<array<array<int>>>");
        ParamMap empty = ParamMap.empty();

        assertThat(base.transformSchema(schema).apply("y").dataType().simpleString())
                .isEqualTo("array<float>");
        Map.of(
                        new WeftTransformer(),
                        "call setModelPath",
                        new WeftTransformer().setModelPath("hdfs://models/a.onnx"),
                        "not a path on the driver's",
                        base.copy(empty).setInputCols("a", "c"),
                        "there is no column c; the columns are A, b, s, deep",
                        base.copy(empty).setInputCols("a", "s"),
                        "column s is string, which does not fit the input b",
                        base.copy(empty).setInputCols("a", "deep"),
                        "its values must be nested 1 deep",
                        base.copy(empty).setInputCol("a"),
                        "no column is given for the model's input b",
                        base.copy(empty).setInputCols("b", "s"),
                        "the column b would stand for the input a",
                        base.copy(empty).setModelInputs("a", "z"),
                        "unknown model input z; the model's inputs are a, b",
                        base.copy(empty).setOutputCol("S"),
                        "the output column S already exists",
                        base.copy(empty).setMaxLength(5),
                        "maxLength is for a text model")
                .forEach((transformer, message) -> assertThatThrownBy(() -> transformer.transformSchema(schema))
                        .isInstanceOf(WeftException.class)
                        .hasMessageContaining(message));
    }

    private final class RunCounter implements ExecutionObserver {
        private int depth;

        @Override
        public Type type() {
            return Type.TRACING;
        }

        @Override
        public void handleSubgraphBegin(Subgraph subgraph) {
            runs += depth++ == 0 ? 1 : 0;
        }

        @Override
        public void handleSubgraphEnd(Subgraph subgraph) {
            depth--;
        }

        @Override
        public void handleJobBegin(Job job) {}

        @Override
        public void handleJobEnd(Job job) {}
    }
}
