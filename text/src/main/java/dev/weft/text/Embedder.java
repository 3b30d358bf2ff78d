package dev.weft.text;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * Turns texts into vectors. Any number of threads may use it at once. A text's vector does not depend on the other texts
 * of a call, but for rounding. Close it to free the model.
 *
 * {@snippet :
 * try (Embedder embedder = Embedder.load(Path.of("all-MiniLM-L6-v2"))) {
 *     List<float[]> vectors = embedder.embed(List.of("Where is my parcel?", "It left us on Monday."));
 * }
 * }
 */
public final class Embedder implements AutoCloseable {
    private final TextModel model;
    private final boolean normalizes;

    private Embedder(TextModel model) {
        this.model = model;
        this.normalizes = model.options().normalization();
    }

    /**
     * {@return the embedder in a folder, with the default options}
     *
     * @param folder as for {@link #load(Path, TextOptions)}
     */
    public static Embedder load(Path folder) {
        return load(folder, TextOptions.defaults());
    }

    /**
     * {@return the embedder in a folder}
     *
     * @param folder holds tokenizer.json, and model.onnx or model.weft, which may also lie under onnx/
     * @param options how to load and run it
     * @throws WeftException if a file is missing or malformed, or the model's inputs or outputs do not suit
     */
    public static Embedder load(Path folder, TextOptions options) {
        return load(ModelFiles.in(folder), options);
    }

    /**
     * {@return the embedder in two files, with the default options}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     */
    public static Embedder load(Path model, Path tokenizer) {
        return load(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the embedder in two files}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json, beside which configuration files are looked for
     * @param options how to load and run it
     * @throws WeftException as {@link #load(Path, TextOptions)} does
     */
    public static Embedder load(Path model, Path tokenizer, TextOptions options) {
        return load(new ModelFiles(model, tokenizer), options);
    }

    private static Embedder load(ModelFiles files, TextOptions options) {
        Pooling chosen = options.pooling();
        TextModel model = TextModel.load(files, options, trial -> Readout.ofVectors(trial, chosen, files::pooling));
        if (chosen != null && model.runner.readout.pooling != null) {
            files.warnUnlessTrainedWith(chosen);
        }
        return new Embedder(model);
    }

    /**
     * {@return an embedder of a model that is loaded already, with the default options}
     *
     * @param model as for {@link #of(Model, Tokenizer, TextOptions)}
     * @param tokenizer the model's tokenizer
     */
    public static Embedder of(Model model, Tokenizer tokenizer) {
        return of(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return an embedder of a model that is loaded already, as from a resource}
     *
     * @param model is taken over, and closed with the result or if this fails. All its outputs are computed.
     * @param tokenizer the model's tokenizer
     * @param options how to run it
     * @throws WeftException if the model's inputs or outputs do not suit
     */
    public static Embedder of(Model model, Tokenizer tokenizer, TextOptions options) {
        return new Embedder(TextModel.of(
                model, tokenizer, options, trial -> Readout.ofVectors(trial, options.pooling(), () -> Pooling.MEAN)));
    }

    /**
     * {@return a text's vector} It is all zeros if the text has no tokens, not even special ones.
     *
     * @param text any text; a long one is {@linkplain TextOptions#withMaxLength cut}
     * @throws WeftException if a run fails, as {@link Model#run(java.util.Map)} may; the embedder stays usable
     */
    public float[] embed(String text) {
        return embed(List.of(Objects.requireNonNull(text, "text"))).getFirst();
    }

    /**
     * {@return a vector for each text, in their order} Texts of like length share a run, so this is quicker than a loop.
     *
     * @param texts any number of them
     */
    public List<float[]> embed(List<String> texts) {
        return run(texts, List.of()).vectors();
    }

    /**
     * {@return the texts' vectors and token counts}
     *
     * @param texts any number of them
     * @param observers none, or those that are to see the runs of this call alone
     */
    public Embeddings run(List<String> texts, List<ExecutionObserver> observers) {
        String[] all = TextModel.checked(texts, "text");
        float[][] vectors = new float[all.length][];
        int[] tokenCounts = new int[all.length];
        model.run((tokenizer, index) -> tokenizer.encode(all[index]), observers, vectors, tokenCounts);
        if (normalizes) {
            for (float[] vector : vectors) {
                normalize(vector);
            }
        }
        return new Embeddings(vectors, tokenCounts);
    }

    private static void normalize(float[] vector) {
        double squares = 0;
        for (double value : vector) {
            squares += value * value;
        }
        double scale = squares > 0 ? 1 / Math.sqrt(squares) : 1;
        for (int place = 0; place < vector.length; place++) {
            vector[place] = (float) (vector[place] * scale);
        }
    }

    /** {@return how many numbers a vector has} */
    public int dimension() {
        return model.runner.readout.width;
    }

    /** {@return the model, to be studied or saved} It is closed with this. */
    public Model model() {
        return model.runner.model;
    }

    /** {@return the tokenizer, with the limit on length that is in force} */
    public Tokenizer tokenizer() {
        return model.tokenizer();
    }

    /** {@return the options with what the files have settled, so that {@code of} gives the same results without them} */
    public TextOptions options() {
        return model.options();
    }

    /** Waits for the runs in flight, then frees the model. */
    @Override
    public void close() {
        model.runner.close();
    }
}
