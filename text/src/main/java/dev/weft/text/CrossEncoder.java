package dev.weft.text;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * Scores how well a text answers a query, by a model that reads both at once. A higher score is better. It is the
 * model's logit, or with two classes the second's less the first's, so that its {@linkplain TextOptions#withSigmoid
 * sigmoid} is a probability. Any number of threads may use it at once. Close it to free the model.
 */
public final class CrossEncoder implements AutoCloseable {
    private final TextModel model;
    private final boolean sigmoid;

    private CrossEncoder(TextModel model) {
        this.model = model;
        this.sigmoid = model.options().sigmoid();
    }

    /**
     * {@return the cross-encoder in a folder, with the default options}
     *
     * @param folder as for {@link #load(Path, TextOptions)}
     */
    public static CrossEncoder load(Path folder) {
        return load(folder, TextOptions.defaults());
    }

    /**
     * {@return the cross-encoder in a folder}
     *
     * @param folder holds tokenizer.json, and model.onnx or model.weft, which may also lie under onnx/
     * @param options how to load and run it
     * @throws WeftException if a file is missing or malformed, or the model's inputs or outputs do not suit
     */
    public static CrossEncoder load(Path folder, TextOptions options) {
        return load(ModelFiles.in(folder), options);
    }

    /**
     * {@return the cross-encoder in two files, with the default options}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     */
    public static CrossEncoder load(Path model, Path tokenizer) {
        return load(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the cross-encoder in two files}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json, beside which configuration files are looked for
     * @param options how to load and run it
     * @throws WeftException as {@link #load(Path, TextOptions)} does
     */
    public static CrossEncoder load(Path model, Path tokenizer, TextOptions options) {
        return load(new ModelFiles(model, tokenizer), options);
    }

    private static CrossEncoder load(ModelFiles files, TextOptions options) {
        return new CrossEncoder(TextModel.load(files, options, Readout::ofLogits));
    }

    /**
     * {@return a cross-encoder of a model that is loaded already, with the default options}
     *
     * @param model as for {@link #of(Model, Tokenizer, TextOptions)}
     * @param tokenizer the model's tokenizer
     */
    public static CrossEncoder of(Model model, Tokenizer tokenizer) {
        return of(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return a cross-encoder of a model that is loaded already, as from a resource}
     *
     * @param model is taken over, and closed with the result or if this fails. All its outputs are computed.
     * @param tokenizer the model's tokenizer
     * @param options how to run it
     * @throws WeftException if the model's inputs or outputs do not suit
     */
    public static CrossEncoder of(Model model, Tokenizer tokenizer, TextOptions options) {
        return new CrossEncoder(TextModel.of(model, tokenizer, options, Readout::ofLogits));
    }

    /**
     * {@return the score of one pair} A long pair is {@linkplain TextOptions#withMaxLength cut} as its tokenizer says.
     *
     * @param query the first of the pair
     * @param text the second
     * @throws WeftException if a run fails, as {@link Model#run(java.util.Map)} may; the cross-encoder stays usable
     */
    public float score(String query, String text) {
        return score(query, List.of(Objects.requireNonNull(text, "text")))[0];
    }

    /**
     * {@return a score for each text, in their order} Pairs of like length share a run, so this is quicker than a loop.
     *
     * @param query the first of every pair
     * @param texts any number of them
     */
    public float[] score(String query, List<String> texts) {
        return score(Collections.nCopies(texts.size(), Objects.requireNonNull(query, "query")), texts, List.of());
    }

    /**
     * {@return a score for each query with the text at its place}
     *
     * @param queries the first of each pair
     * @param texts as many
     * @param observers none, or those that are to see the runs of this call alone
     */
    public float[] score(List<String> queries, List<String> texts, List<ExecutionObserver> observers) {
        String[] firsts = TextModel.checked(queries, "query");
        String[] seconds = TextModel.checked(texts, "text");
        if (firsts.length != seconds.length) {
            throw new WeftException("there are " + firsts.length + " queries for " + seconds.length + " texts");
        }
        float[][] logits = new float[firsts.length][];
        model.run(
                (tokenizer, index) -> tokenizer.encode(firsts[index], seconds[index]),
                observers,
                logits,
                new int[firsts.length]);
        float[] scores = new float[logits.length];
        for (int index = 0; index < scores.length; index++) {
            float logit = logits[index].length == 1 ? logits[index][0] : logits[index][1] - logits[index][0];
            scores[index] = sigmoid ? (float) (1 / (1 + Math.exp(-logit))) : logit;
        }
        return scores;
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
