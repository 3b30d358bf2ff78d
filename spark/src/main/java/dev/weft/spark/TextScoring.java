package dev.weft.spark;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.DataType;
import dev.weft.text.CrossEncoder;
import dev.weft.text.Embedder;
import dev.weft.text.Tokenizer;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The scorings of text columns: a vector for one, or a score for two. */
final class TextScoring {
    private TextScoring() {}

    static Scoring<?> of(
            StructType schema,
            Compiled.Text model,
            List<String> read,
            List<String> written,
            boolean vectors,
            boolean normalization,
            boolean sigmoid) {
        if (read.isEmpty() || read.size() > 2 || written.size() > 1) {
            throw new WeftException("a text model reads one column, or two for a cross-encoder, and writes one, but"
                    + " inputCols is " + read + " and outputCols is " + written);
        }
        List<Integer> positions = new ArrayList<>();
        for (String column : read) {
            positions.add(Columns.position(schema, column));
            var type = schema.apply(positions.getLast()).dataType();
            if (!(type instanceof StringType)) {
                throw new WeftException(
                        "the column " + column + " is " + type.simpleString() + ", but a text model reads strings");
            }
        }
        String output = !written.isEmpty() ? written.getFirst() : model.pairs() ? "score" : "embedding";
        return model.pairs()
                ? new Pairs(positions, output, model, sigmoid)
                : new Vectors(positions, output, model, vectors, normalization);
    }

    private record Vectors(
            List<Integer> inputPositions, String column, Compiled.Text model, boolean dense, boolean normalization)
            implements Scoring<Embedder> {
        @Override
        public List<StructField> outputFields() {
            return List.of(
                    dense
                            ? OutputColumn.vectorField(column, List.of((long) model.dimension()))
                            : OutputColumn.arrayField(column, DataType.FLOAT32, 1));
        }

        @Override
        public Object loadKey() {
            return normalization;
        }

        @Override
        public Embedder load(ModelBytes bytes, Options options) {
            Tokenizer tokenizer = tokenizer(bytes);
            return Embedder.of(
                    bytes.open(options),
                    tokenizer,
                    model.options().withNormalization(normalization).withModelOptions(options));
        }

        @Override
        public List<List<Object>> score(Embedder embedder, List<Row> rows, List<ExecutionObserver> observers) {
            return embedder.run(texts(rows, inputPositions.getFirst()), observers).vectors().stream()
                    .map(vector -> List.<Object>of(dense ? widened(vector) : vector))
                    .toList();
        }

        private static DenseVector widened(float[] vector) {
            double[] values = new double[vector.length];
            Arrays.setAll(values, place -> vector[place]);
            return new DenseVector(values);
        }
    }

    private record Pairs(List<Integer> inputPositions, String column, Compiled.Text model, boolean sigmoid)
            implements Scoring<CrossEncoder> {
        @Override
        public List<StructField> outputFields() {
            return List.of(OutputColumn.arrayField(column, DataType.FLOAT32, 0));
        }

        @Override
        public Object loadKey() {
            return sigmoid;
        }

        @Override
        public CrossEncoder load(ModelBytes bytes, Options options) {
            Tokenizer tokenizer = tokenizer(bytes);
            return CrossEncoder.of(
                    bytes.open(options),
                    tokenizer,
                    model.options().withSigmoid(sigmoid).withModelOptions(options));
        }

        @Override
        public List<List<Object>> score(CrossEncoder encoder, List<Row> rows, List<ExecutionObserver> observers) {
            float[] scores = encoder.score(
                    texts(rows, inputPositions.getFirst()), texts(rows, inputPositions.getLast()), observers);
            return IntStream.range(0, scores.length)
                    .mapToObj(row -> List.<Object>of(scores[row]))
                    .toList();
        }
    }

    private static Tokenizer tokenizer(ModelBytes bytes) {
        return Tokenizer.load(new ByteArrayInputStream(bytes.tokenizer()));
    }

    private static List<String> texts(List<Row> rows, int position) {
        return rows.stream().map(row -> row.getString(position)).toList();
    }
}
