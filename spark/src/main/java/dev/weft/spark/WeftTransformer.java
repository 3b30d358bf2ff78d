package dev.weft.spark;

import dev.weft.WeftException;
import dev.weft.profile.Report;
import dev.weft.text.Pooling;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Adds a model's results to each row of a Dataset, streaming or not. The model's file makes tensors of tensors. A folder,
 * or a file with a tokenizer, makes an embedding of one text column or a cross-encoder's score of two. A row with a null in
 * a column that is read gets nulls.
 *
 * {@snippet :
 * Dataset<Row> embedded = new WeftTransformer()
 *         .setModelPath("all-MiniLM-L6-v2")
 *         .setInputCol("text")
 *         .setOutputCol("embedding")
 *         .transform(documents);
 * }
 *
 * <p>Only the driver reads the model's files, and only once. A transformer and its copies share the compiled model, its
 * broadcast and its profile. A saved transformer holds the model.
 */
public final class WeftTransformer extends Transformer implements MLWritable {
    private static final long serialVersionUID = 1L;

    private static final List<String> POOLINGS = Arrays.stream(Pooling.values())
            .map(way -> way.name().toLowerCase(Locale.ROOT))
            .toList();

    private final String uid;
    private final Param<String> modelPath;
    private final Param<String> tokenizerPath;
    private final StringArrayParam inputCols;
    private final StringArrayParam outputCols;
    private final StringArrayParam modelInputs;
    private final StringArrayParam modelOutputs;
    private final IntParam batchSize;
    private final BooleanParam vectorOutput;
    private final Param<String> pooling;
    private final IntParam maxLength;
    private final BooleanParam normalization;
    private final BooleanParam sigmoid;
    private final BooleanParam profiling;

    private transient @Nullable Shipment shipment;

    /** A transformer with a random identifier. */
    public WeftTransformer() {
        this("weft_" + UUID.randomUUID().toString().substring(24));
    }

    /**
     * The constructor through which Spark copies and loads a stage.
     *
     * @param uid its identifier
     */
    public WeftTransformer(String uid) {
        this.uid = uid;
        modelPath = new Param<>(
                this, "modelPath", "a .onnx, .weft or .tc file, or a text model's folder, on the driver's disk");
        tokenizerPath = new Param<>(this, "tokenizerPath", "the tokenizer.json that makes a model's file a text model");
        inputCols = new StringArrayParam(
                this, "inputCols", "the columns to read; by default those named as the model's inputs");
        outputCols = new StringArrayParam(
                this,
                "outputCols",
                "the columns to add; by default named as the model's outputs, or embedding or score");
        modelInputs = new StringArrayParam(
                this,
                "modelInputs",
                "the model's input for each input column; by default that of its name, or else of its place");
        modelOutputs = new StringArrayParam(
                this,
                "modelOutputs",
                "the model's output for each output column; by default that of its name, or else of its place");
        batchSize = new IntParam(
                this, "batchSize", "the most rows that a task holds and scores at once", ParamValidators.gt(0));
        vectorOutput =
                new BooleanParam(this, "vectorOutput", "whether arrays of floats are written as flat ml Vectors");
        pooling = new Param<>(
                this,
                "pooling",
                "mean, cls or last_token; by default what the text model's files name",
                ParamValidators.inArray(POOLINGS));
        maxLength = new IntParam(
                this,
                "maxLength",
                "the tokens to which texts are cut; by default what the text model's files name",
                ParamValidators.gt(0));
        normalization = new BooleanParam(this, "normalization", "whether embeddings are scaled to length 1");
        sigmoid = new BooleanParam(this, "sigmoid", "whether a cross-encoder's scores are mapped to between 0 and 1");
        profiling = new BooleanParam(this, "profiling", "whether tasks measure their kernels for the merged profile");
        setDefault(inputCols, new String[0]);
        setDefault(outputCols, new String[0]);
        setDefault(modelInputs, new String[0]);
        setDefault(modelOutputs, new String[0]);
        setDefault(batchSize, 64);
        setDefault(vectorOutput, false);
        setDefault(normalization, true);
        setDefault(sigmoid, false);
        setDefault(profiling, false);
    }

    /** {@return the reader of saved transformers, which a Pipeline looks for} */
    public static MLReader<WeftTransformer> read() {
        return new SavedStage.Reader();
    }

    /**
     * {@return a transformer that was saved, which does not need the model's original files}
     *
     * @param path a folder in any of Hadoop's file systems
     */
    public static WeftTransformer load(String path) {
        return read().load(path);
    }

    @Override
    public MLWriter write() {
        return new SavedStage.Writer(this, isDefined(modelPath) ? shipment().compiled() : null);
    }

    @Override
    public String uid() {
        return uid;
    }

    @Override
    public WeftTransformer copy(ParamMap extra) {
        WeftTransformer copy = defaultCopy(extra);
        copy.shipment = isDefined(modelPath) ? shipment() : null;
        return copy;
    }

    /**
     * Compiles the model if that has not been done.
     *
     * @throws WeftException if the model does not load, or the params or the columns do not suit it
     */
    @Override
    public StructType transformSchema(StructType schema) {
        return Columns.append(schema, scoring(schema).outputFields());
    }

    @Override
    public Dataset<Row> transform(Dataset<?> dataset) {
        Scoring<?> scoring = scoring(dataset.schema());
        StructType schema = Columns.append(dataset.schema(), scoring.outputFields());
        SparkSession session = dataset.sparkSession();
        long idleMillis = JavaUtils.timeStringAsMs(session.conf().get("spark.weft.idleTimeout", "60s"));
        Shipment.Sent sent = shipment().send(session.sparkContext());
        ProfileAccumulator profiles = getProfiling() ? shipment().profiles() : null;
        return Columns.mapPartitions(
                dataset, new PartitionScorer<>(scoring, sent, getBatchSize(), idleMillis, profiles), schema);
    }

    /**
     * {@return the merged profile of the tasks that have succeeded under {@link #profiling()}} It has a row for each kernel,
     * a total for each executor and one for all. Each action counts a partition once, however often it had to be scored.
     */
    public Report profile() {
        return profiles().value();
    }

    /** Empties the {@link #profile()}. */
    public void resetProfile() {
        profiles().reset();
    }

    private ProfileAccumulator profiles() {
        return isDefined(modelPath) ? shipment().profiles() : new ProfileAccumulator();
    }

    private Scoring<?> scoring(StructType schema) {
        List<String> read = List.of(getInputCols());
        List<String> written = List.of(getOutputCols());
        Compiled.Text text = shipment().compiled().text();
        if (text == null) {
            refuse("a text model", pooling, maxLength, normalization, sigmoid);
            return TensorScoring.of(
                    schema,
                    shipment().ports(),
                    new TensorScoring.Side(read, List.of(getModelInputs())),
                    new TensorScoring.Side(written, List.of(getModelOutputs())),
                    getVectorOutput());
        }
        refuse("a model of tensors", modelInputs, modelOutputs);
        return TextScoring.of(schema, text, read, written, getVectorOutput(), getNormalization(), getSigmoid());
    }

    private void refuse(String suitedTo, Param<?>... params) {
        for (Param<?> param : params) {
            if (isSet(param)) {
                throw new WeftException(param.name() + " is for " + suitedTo + ", which " + getModelPath()
                        + " is not; a text model is a folder, or a file with a tokenizerPath");
            }
        }
    }

    private synchronized Shipment shipment() {
        Source source = source();
        if (shipment == null || !shipment.serves(source)) {
            shipment = new Shipment(source, null);
        }
        return shipment;
    }

    /** Takes the model that was saved with the present params. */
    synchronized void adopt(Compiled model) {
        shipment = new Shipment(source(), model);
    }

    private Source source() {
        if (!isDefined(modelPath)) {
            throw new WeftException("the transformer has no model; call setModelPath");
        }
        return new Source(
                getModelPath(),
                isDefined(tokenizerPath) ? getTokenizerPath() : null,
                getInputCols().length == 2,
                isDefined(pooling) ? Pooling.valueOf(getPooling().toUpperCase(Locale.ROOT)) : null,
                isDefined(maxLength) ? getMaxLength() : null);
    }

    /** {@return the param for a .onnx, .weft or .tc file, or a text model's folder, on the driver's disk} */
    public Param<String> modelPath() {
        return modelPath;
    }

    /** {@return the value of {@link #modelPath()}} */
    public String getModelPath() {
        return getOrDefault(modelPath);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #modelPath()}
     */
    public WeftTransformer setModelPath(String value) {
        set(modelPath, value);
        return this;
    }

    /** {@return the param for the tokenizer.json that makes a model's file a text model} */
    public Param<String> tokenizerPath() {
        return tokenizerPath;
    }

    /** {@return the value of {@link #tokenizerPath()}} */
    public String getTokenizerPath() {
        return getOrDefault(tokenizerPath);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #tokenizerPath()}
     */
    public WeftTransformer setTokenizerPath(String value) {
        set(tokenizerPath, value);
        return this;
    }

    /** {@return the param for the columns to read; by default those named as the model's inputs} */
    public StringArrayParam inputCols() {
        return inputCols;
    }

    /** {@return the value of {@link #inputCols()}} */
    public String[] getInputCols() {
        return getOrDefault(inputCols).clone();
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #inputCols()}
     */
    public WeftTransformer setInputCols(String... value) {
        set(inputCols, value.clone());
        return this;
    }

    /**
     * {@return this}
     *
     * @param value the only one of the {@link #inputCols()}
     */
    public WeftTransformer setInputCol(String value) {
        return setInputCols(value);
    }

    /** {@return the param for the columns to add; by default named as the model's outputs, or embedding or score} */
    public StringArrayParam outputCols() {
        return outputCols;
    }

    /** {@return the value of {@link #outputCols()}} */
    public String[] getOutputCols() {
        return getOrDefault(outputCols).clone();
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #outputCols()}
     */
    public WeftTransformer setOutputCols(String... value) {
        set(outputCols, value.clone());
        return this;
    }

    /**
     * {@return this}
     *
     * @param value the only one of the {@link #outputCols()}
     */
    public WeftTransformer setOutputCol(String value) {
        return setOutputCols(value);
    }

    /** {@return the param for the model's input for each input column; by default that of its name, or else of its place} */
    public StringArrayParam modelInputs() {
        return modelInputs;
    }

    /** {@return the value of {@link #modelInputs()}} */
    public String[] getModelInputs() {
        return getOrDefault(modelInputs).clone();
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #modelInputs()}
     */
    public WeftTransformer setModelInputs(String... value) {
        set(modelInputs, value.clone());
        return this;
    }

    /** {@return the param for the model's output for each output column; by default that of its name, or else of its place} */
    public StringArrayParam modelOutputs() {
        return modelOutputs;
    }

    /** {@return the value of {@link #modelOutputs()}} */
    public String[] getModelOutputs() {
        return getOrDefault(modelOutputs).clone();
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #modelOutputs()}
     */
    public WeftTransformer setModelOutputs(String... value) {
        set(modelOutputs, value.clone());
        return this;
    }

    /** {@return the param for the most rows that a task holds and scores at once} By default 64. */
    public IntParam batchSize() {
        return batchSize;
    }

    /** {@return the value of {@link #batchSize()}} */
    public int getBatchSize() {
        return (Integer) getOrDefault(batchSize);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #batchSize()}
     */
    public WeftTransformer setBatchSize(int value) {
        set(batchSize, value);
        return this;
    }

    /** {@return the param for whether arrays of floats are written as flat ml Vectors} By default false. */
    public BooleanParam vectorOutput() {
        return vectorOutput;
    }

    /** {@return the value of {@link #vectorOutput()}} */
    public boolean getVectorOutput() {
        return (Boolean) getOrDefault(vectorOutput);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #vectorOutput()}
     */
    public WeftTransformer setVectorOutput(boolean value) {
        set(vectorOutput, value);
        return this;
    }

    /** {@return the param for mean, cls or last_token; by default what the text model's files name} */
    public Param<String> pooling() {
        return pooling;
    }

    /** {@return the value of {@link #pooling()}} */
    public String getPooling() {
        return getOrDefault(pooling);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #pooling()}
     */
    public WeftTransformer setPooling(String value) {
        set(pooling, value);
        return this;
    }

    /** {@return the param for the tokens to which texts are cut; by default what the text model's files name} */
    public IntParam maxLength() {
        return maxLength;
    }

    /** {@return the value of {@link #maxLength()}} */
    public int getMaxLength() {
        return (Integer) getOrDefault(maxLength);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #maxLength()}
     */
    public WeftTransformer setMaxLength(int value) {
        set(maxLength, value);
        return this;
    }

    /** {@return the param for whether embeddings are scaled to length 1} By default true. */
    public BooleanParam normalization() {
        return normalization;
    }

    /** {@return the value of {@link #normalization()}} */
    public boolean getNormalization() {
        return (Boolean) getOrDefault(normalization);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #normalization()}
     */
    public WeftTransformer setNormalization(boolean value) {
        set(normalization, value);
        return this;
    }

    /** {@return the param for whether a cross-encoder's scores are mapped to between 0 and 1} By default false. */
    public BooleanParam sigmoid() {
        return sigmoid;
    }

    /** {@return the value of {@link #sigmoid()}} */
    public boolean getSigmoid() {
        return (Boolean) getOrDefault(sigmoid);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #sigmoid()}
     */
    public WeftTransformer setSigmoid(boolean value) {
        set(sigmoid, value);
        return this;
    }

    /** {@return the param for whether tasks measure their kernels for the merged profile} By default false. */
    public BooleanParam profiling() {
        return profiling;
    }

    /** {@return the value of {@link #profiling()}} */
    public boolean getProfiling() {
        return (Boolean) getOrDefault(profiling);
    }

    /**
     * {@return this}
     *
     * @param value the new {@link #profiling()}
     */
    public WeftTransformer setProfiling(boolean value) {
        set(profiling, value);
        return this;
    }
}
