package dev.weft.langchain4j;

import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.output.TokenUsage;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.weft.text.CrossEncoder;
import dev.weft.text.TextOptions;
import dev.weft.text.Tokenizer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Takes the place of LangChain4j's {@code OnnxScoringModel}. Scores are logits, or lie between 0 and 1 with {@link
 * TextOptions#withSigmoid}. Any number of threads may use it at once. Close it to free the model. Loading throws a
 * {@link dev.weft.WeftException} if a file is missing or does not suit.
 */
public final class WeftScoringModel implements ScoringModel, AutoCloseable {
    private final CrossEncoder encoder;
    private final int specialTokens;

    private WeftScoringModel(CrossEncoder encoder) {
        this.encoder = encoder;
        this.specialTokens = encoder.tokenizer().encode("").length();
    }

    /**
     * {@return the model in a folder, with the default options}
     *
     * @param folder as for {@link CrossEncoder#load(Path, TextOptions)}
     */
    public static WeftScoringModel load(Path folder) {
        return load(folder, TextOptions.defaults());
    }

    /**
     * {@return the model in a folder}
     *
     * @param folder as for {@link CrossEncoder#load(Path, TextOptions)}
     * @param options how to load and run it
     */
    public static WeftScoringModel load(Path folder, TextOptions options) {
        return of(CrossEncoder.load(folder, options));
    }

    /**
     * {@return the model in two files, with the default options}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     */
    public static WeftScoringModel load(Path model, Path tokenizer) {
        return load(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the model in two files}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     * @param options how to load and run it
     */
    public static WeftScoringModel load(Path model, Path tokenizer, TextOptions options) {
        return of(CrossEncoder.load(model, tokenizer, options));
    }

    /**
     * {@return the model in two resources, with the default options}
     *
     * @param model the name of an ONNX model or a saved executable
     * @param tokenizer the name of its tokenizer.json
     */
    public static WeftScoringModel loadResources(String model, String tokenizer) {
        return loadResources(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the model in two resources of the thread's context class loader}
     *
     * @param model the name of an ONNX model or a saved executable
     * @param tokenizer the name of its tokenizer.json
     * @param options how to load and run it
     */
    public static WeftScoringModel loadResources(String model, String tokenizer, TextOptions options) {
        Resources resources = Resources.load(model, tokenizer, options);
        return of(CrossEncoder.of(resources.model(), resources.tokenizer(), options));
    }

    /**
     * {@return a model that gives a cross-encoder's scores}
     *
     * @param encoder is closed with the result
     */
    public static WeftScoringModel of(CrossEncoder encoder) {
        return new WeftScoringModel(encoder);
    }

    /**
     * {@return a score for each segment, and the tokens of each with those of the query, without the special ones}
     *
     * @param segments any number of them; their metadata is not read
     * @param query the first of every pair
     */
    @Override
    public Response<List<Double>> scoreAll(List<TextSegment> segments, String query) {
        List<String> texts = segments.stream().map(TextSegment::text).toList();
        List<Double> scores = new ArrayList<>(texts.size());
        for (double score : encoder.score(query, texts)) {
            scores.add(score);
        }
        // LangChain4j counts each side alone, so the lengths of the pairs would not do where those are cut.
        int tokens = texts.size() * countTokens(query)
                + texts.stream().mapToInt(this::countTokens).sum();
        return Response.from(scores, new TokenUsage(tokens));
    }

    private int countTokens(String text) {
        // A tokenizer that cuts only the second of a pair refuses a long text on its own.
        Tokenizer tokenizer = encoder.tokenizer();
        int whole = tokenizer.withMaxLength(Integer.MAX_VALUE).encode(text).length();
        return Math.min(whole, tokenizer.maxLength()) - specialTokens;
    }

    /** Waits for the runs in flight, then frees the model. */
    @Override
    public void close() {
        encoder.close();
    }
}
