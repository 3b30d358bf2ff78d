package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import dev.weft.tensor.Tensor;
import dev.weft.text.CrossEncoder;
import dev.weft.text.Embedder;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Spark in local mode, against the same models run directly. */
class WeftTransformerTest {
    private static final Path FIXTURE = Path.of("src/test/resources/version-1");

    private static SparkSession spark;

    @TempDir
    Path folder;

    @BeforeAll
    static void start() {
        spark = Sessions.builder("local[2]").getOrCreate();
    }

    @AfterAll
    static void stop() {
        spark.stop();
    }

    private static long broadcastsSoFar() {
        return JavaSparkContext.fromSparkContext(spark.sparkContext())
                .broadcast(0)
                .id();
    }

    @Test
    void tensorsEqualTheModelsAndAllElseStaysAsItWas() throws IOException {
        Path file = Onnx.classifier(folder.resolve("model.onnx"), "n").write("scores", "label");
        Random random = new Random(1);
        List<Row> rows = new ArrayList<>();
        for (int number = 0; number < 50; number++) {
            Vector features = Vectors.dense(random.doubles(4, -1, 1).toArray());
            // The nulls from 20 on fill a whole batch.
            boolean missing = number % 9 == 0 || (number >= 20 && number < 36);
            rows.add(RowFactory.create(
                    number, missing ? null : number % 2 == 0 ? features : features.toSparse(), "row " + number));
        }
        StructType schema = new StructType()
                .add("a.b", DataTypes.IntegerType, false, Metadata.fromJson("{\"unit\": \"m\"}"))
                .add("features", SQLDataTypes.VectorType())
                .add("a.b", DataTypes.StringType);
        Dataset<Row> data = spark.createDataFrame(rows, schema);
        WeftTransformer transformer = new WeftTransformer()
                .setModelPath(file.toString())
                .setInputCol("features")
                .setOutputCols("best", "raw")
                .setModelOutputs("label", "scores")
                .setBatchSize(7);

        Dataset<Row> scored = transformer.transform(data);

        assertThat(scored.schema().json())
                .isEqualTo(transformer.transformSchema(data.schema()).json())
                .contains("unit");
        List<Row> results = scored.collectAsList();
        assertThat(results).hasSameSizeAs(rows);
        try (Model model = Weft.load(file)) {
            for (int number = 0; number < rows.size(); number++) {
                Row row = rows.get(number);
                Object label = null;
                Object scores = null;
                if (row.get(1) instanceof Vector features) {
                    Tensor x = Tensor.of(Tensor.of(features.toArray()).toFloatArray(), 1, 4);
                    Map<String, Tensor> outputs = model.run(Map.of("x", x));
                    label = outputs.get("label").getLong(0);
                    scores = sequence(outputs.get("scores").toFloatArray());
                }
                assertThat(results.get(number))
                        .isEqualTo(RowFactory.create(row.get(0), row.get(1), row.get(2), label, scores));
            }
        }
    }

    private static Seq<Float> sequence(float[] values) {
        List<Float> boxed = new ArrayList<>();
        for (float value : values) {
            boxed.add(value);
        }
        return CollectionConverters.asScala(boxed);
    }

    @Test
    @Tag("large")
    void anEndlessPartitionIsStreamedAndOldDatesSurvive() throws IOException {
        Path file = Onnx.identity(folder.resolve("model.onnx"), Onnx.INT64, "n", 1, 1);
        WeftTransformer transformer =
                new WeftTransformer().setModelPath(file.toString()).setInputCol("id");

        Dataset<Row> endless = spark.range(0, 1L << 50, 1, 1).selectExpr("id", "date'1582-10-10' as day");

        List<Row> first =
                transformer.transform(endless).selectExpr("string(day)", "y").takeAsList(3);

        assertThat(first.getLast().json()).isEqualTo("{\"day\":\"1582-10-10\",\"y\":[[2]]}");
    }

    @Test
    void oneBroadcastServesAllCopiesAndTheProfileCountsEachRowOnce() throws IOException {
        Path file = Files.writeString(folder.resolve("double.tc"), "def twice(float(N) x) -> (y) { y(n) = 2 * x(n) }");
        WeftTransformer transformer = new WeftTransformer()
                .setModelPath(file.toString())
                .setInputCol("id")
                .setBatchSize(2);
        // Half of the partitions are empty.
        Dataset<?> data = spark.range(0, 12, 1, 4).where("id < 6");
        long before = broadcastsSoFar();

        Dataset<Row> unprofiled = transformer.transform(data);
        Files.delete(file);
        Dataset<Row> profiled = transformer.transform(
                data, new ParamMap().put(transformer.profiling().w(true)));

        assertThat(broadcastsSoFar()).isEqualTo(before + 2);
        assertThat(unprofiled.collectAsList()).extracting(row -> row.get(1)).containsExactly(0f, 2f, 4f, 6f, 8f, 10f);
        assertThat(transformer.profile().calls()).isEmpty();

        profiled.collectAsList();
        Report report = transformer.profile();
        assertThat(report.deviceMetrics()).containsOnlyKeys("cpu0", "executor driver");
        assertThat(report.deviceMetrics().get("cpu0")).containsEntry("Rows", new Metric.Count(6));
        assertThat(report.calls().stream()
                        .mapToLong(call -> call.get("FLOPs") instanceof Metric.Count(long count) ? count : 0)
                        .sum())
                .isEqualTo(6);
        assertThat(report.configuration()).containsEntry(Report.THREADS, new Metric.Count(1));

        profiled.collectAsList();
        assertThat(transformer.profile().deviceMetrics().get("cpu0")).containsEntry("Rows", new Metric.Count(12));
        transformer.resetProfile();
        assertThat(transformer.profile().calls()).isEmpty();
    }

    @Test
    @Tag("large")
    void aSavedPipelineOfTextModelsNeedsNoFiles() throws IOException {
        Path model = Files.createDirectory(folder.resolve("model"));
        Path file = Onnx.encoder(model.resolve("model.onnx")).write("last_hidden_state", "logits");
        Path tokenizer = Files.copy(Path.of(System.getProperty("weft.tokenizer")), model.resolve("tokenizer.json"));
        Files.writeString(
                Files.createDirectory(model.resolve("1_Pooling")).resolve("config.json"),
                "{\"pooling_mode\": \"cls\"}");
        List<Row> rows = List.of(
                RowFactory.create("where is it?", "It left us on Monday, and is now at the depot near you."),
                RowFactory.create(null, "Déjà vu 東京"),
                RowFactory.create("", ""),
                RowFactory.create("who", null));
        List<Row> expected = new ArrayList<>();
        TextOptions options = TextOptions.defaults();
        try (Embedder mean =
                        Embedder.load(model, options.withPooling(Pooling.MEAN).withMaxLength(8));
                Embedder first = Embedder.load(model, options.withNormalization(false));
                CrossEncoder encoder = CrossEncoder.load(model, options.withSigmoid(true))) {
            for (Row row : rows) {
                String query = row.getString(0);
                String text = row.getString(1);
                expected.add(RowFactory.create(
                        query,
                        text,
                        text == null
                                ? null
                                : Vectors.dense(Tensor.of(mean.embed(text)).toDoubleArray()),
                        query == null ? null : sequence(first.embed(query)),
                        query == null || text == null ? null : encoder.score(query, text)));
            }
        }
        Dataset<Row> data = spark.createDataFrame(rows, StructType.fromDDL("query string, text string"));
        WeftTransformer embedder = new WeftTransformer().setModelPath(model.toString());
        WeftTransformer vectors = embedder.copy(ParamMap.empty())
                .setInputCol("text")
                .setPooling("mean")
                .setMaxLength(8)
                .setVectorOutput(true);
        PipelineStage[] stages = {
            embedder.setInputCol("query").setOutputCol("first").setNormalization(false),
            new WeftTransformer()
                    .setModelPath(file.toString())
                    .setTokenizerPath(tokenizer.toString())
                    .setInputCols("query", "text")
                    .setSigmoid(true)
        };
        Dataset<Row> embedded = vectors.transform(data);
        String saved = folder.resolve("saved").toString();

        new Pipeline().setStages(stages).fit(embedded).save(saved);
        Files.move(model, folder.resolve("gone"));
        Dataset<Row> scored = PipelineModel.load(saved).transform(embedded);

        assertThat(scored.columns()).containsExactly("query", "text", "embedding", "first", "score");
        assertThat(AttributeGroup.fromStructField(scored.schema().apply(2)).size())
                .isEqualTo(4);
        assertThat(scored.collectAsList()).isEqualTo(expected);
        assertThatThrownBy(() -> vectors.transformSchema(StructType.fromDDL("text int")))
                .hasMessage("the column text is int, but a text model reads strings");
    }

    @Test
    @Tag("large")
    void aChangedParamActsOnLaterResultsAlone() throws IOException {
        Path twice = Files.writeString(folder.resolve("twice.tc"), "def f(float(N) x) -> (y) { y(n) = 2 * x(n) }");
        Path thrice = Files.writeString(folder.resolve("thrice.tc"), "def f(float(N) x) -> (y) { y(n) = 3 * x(n) }");
        WeftTransformer transformer =
                new WeftTransformer().setModelPath(twice.toString()).setInputCol("id");

        Dataset<Row> first = transformer.setOutputCol("a.b c").transform(spark.range(1, 2));
        Dataset<Row> second = transformer
                .setInputCol("a.b c")
                .setOutputCol("second")
                .transform(first, new ParamMap().put(transformer.modelPath().w(thrice.toString())));
        Dataset<Row> third = transformer.setOutputCol("third").transform(second);
        Dataset<Row> fourth = transformer
                .setModelPath(thrice.toString())
                .setOutputCol("fourth")
                .transform(third);

        assertThat(fourth.collectAsList()).containsExactly(RowFactory.create(1L, 2f, 6f, 4f, 6f));
    }

    @Test
    void theFirstFormatLoadsAndALaterOneIsRefused() throws IOException {
        WeftTransformer transformer = WeftTransformer.load(FIXTURE.toString());
        Dataset<Row> data = spark.createDataFrame(List.of(RowFactory.create("b a b")), StructType.fromDDL("t string"));

        // The tokens' vectors are (1, 2) for a and (3, 4) for b, and the text is cut after two.
        assertThat(transformer.transform(data).first().getList(1)).containsExactly(1f, 2f);

        Files.writeString(folder.resolve("weft.properties"), "version=2");
        assertThatThrownBy(() -> WeftTransformer.load(folder.toString()))
                .hasMessageEndingWith("has format version 2, and this Weft reads only version 1");
    }

    @Test
    @Tag("large")
    void aStreamIsScored() throws Exception {
        Path file = Onnx.identity(folder.resolve("model.onnx"), Onnx.STRING, "n");
        Path incoming = Files.createDirectory(folder.resolve("incoming"));
        Files.writeString(incoming.resolve("lines.txt"), "one\ntwo\n");
        Dataset<Row> scored = new WeftTransformer()
                .setModelPath(file.toString())
                .setInputCol("value")
                .transform(spark.readStream().text(incoming.toString()));
        List<Row> seen = new ArrayList<>();

        StreamingQuery query = scored.writeStream()
                .option("checkpointLocation", folder.resolve("checkpoint").toString())
                .foreachBatch((Dataset<Row> batch, Long number) -> {
                    seen.addAll(batch.collectAsList());
                })
                .trigger(Trigger.AvailableNow())
                .start();
        query.awaitTermination();

        assertThat(seen).containsExactly(RowFactory.create("one", "one"), RowFactory.create("two", "two"));
    }
}
