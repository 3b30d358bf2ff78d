import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import dev.weft.spark.WeftTransformer;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Embeds documents on Spark, finds the nearest to a question, and prints the executors' merged profile. The argument is
 * a folder with model.onnx and tokenizer.json; docs/spark.md has the spark-submit line.
 */
public final class SparkSearch {
    private SparkSearch() {}

    public static void main(String[] arguments) {
        SparkSession spark = SparkSession.builder().appName("Weft search").getOrCreate();
        Dataset<Row> documents = texts(
                spark,
                "Parcels arrive within three working days.",
                "You can change your password under Settings.",
                "We refund returned goods in full.");

        WeftTransformer embedder = new WeftTransformer()
                .setModelPath(arguments[0])
                .setInputCol("text")
                .setOutputCol("embedding")
                .setProfiling(true);
        Dataset<Row> embedded = embedder.transform(documents);
        Dataset<Row> question = embedder.transform(texts(spark, "I cannot log in"))
                .select(col("embedding").as("question"));

        // The vectors have length 1, so their dot product is the cosine.
        Row nearest = embedded.crossJoin(question)
                .orderBy(expr("-aggregate(zip_with(embedding, question, (a, b) -> a * b), 0D, (sum, c) -> sum + c)"))
                .first();
        System.out.println("Nearest: " + nearest.getString(0));
        System.out.println(embedder.profile().asTable());
        spark.stop();
    }

    private static Dataset<Row> texts(SparkSession spark, String... texts) {
        return spark.createDataset(List.of(texts), Encoders.STRING()).toDF("text");
    }
}
