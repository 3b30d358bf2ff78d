package dev.weft.langchain4j;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.output.TokenUsage;
import dev.weft.text.Embedder;
import dev.weft.text.Embeddings;
import dev.weft.text.TextOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Takes the place of LangChain4j's {@code OnnxEmbeddingModel} and of its packaged models, with the same vectors and
 * token counts. Any number of threads may use it at once. Close it to free the model. Loading throws a {@link
 * dev.weft.WeftException} if a file is missing or does not suit.
 *
 * {@snippet :
 * EmbeddingModel model = WeftEmbeddingModel.loadResources("all-minilm-l6-v2.onnx", "all-minilm-l6-v2-tokenizer.json");
 * }
 */
public final class WeftEmbeddingModel implements EmbeddingModel, AutoCloseable {
    private final Embedder embedder;
    private final @Nullable String name;
    private final int specialTokens;

    private WeftEmbeddingModel(Embedder embedder, @Nullable String name) {
        this.embedder = embedder;
        this.name = name;
        this.specialTokens = embedder.tokenizer().encode("").length();
    }

    /**
     * {@return the model in a folder, with the default options}
     *
     * @param folder as for {@link Embedder#load(Path, TextOptions)}
     */
    public static WeftEmbeddingModel load(Path folder) {
        return load(folder, TextOptions.defaults());
    }

    /**
     * {@return the model in a folder}
     *
     * @param folder as for {@link Embedder#load(Path, TextOptions)}
     * @param options how to load and run it
     */
    public static WeftEmbeddingModel load(Path folder, TextOptions options) {
        return of(Embedder.load(folder, options));
    }

    /**
     * {@return the model in two files, with the default options}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     */
    public static WeftEmbeddingModel load(Path model, Path tokenizer) {
        return load(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the model in two files}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     * @param options how to load and run it
     */
    public static WeftEmbeddingModel load(Path model, Path tokenizer, TextOptions options) {
        return of(Embedder.load(model, tokenizer, options));
    }

    /**
     * {@return the model in two resources, with the default options}
     *
     * @param model the name of an ONNX model or a saved executable
     * @param tokenizer the name of its tokenizer.json
     */
    public static WeftEmbeddingModel loadResources(String model, String tokenizer) {
        return loadResources(model, tokenizer, TextOptions.defaults());
    }

    /**
     * {@return the model in two resources of the thread's context class loader}
     *
     * @param model the name of an ONNX model or a saved executable
     * @param tokenizer the name of its tokenizer.json
     * @param options how to load and run it
     */
    public static WeftEmbeddingModel loadResources(String model, String tokenizer, TextOptions options) {
        Resources resources = Resources.load(model, tokenizer, options);
        return of(Embedder.of(resources.model(), resources.tokenizer(), options));
    }

    /**
     * {@return a model that gives an embedder's vectors}
     *
     * @param embedder is closed with the result
     */
    public static WeftEmbeddingModel of(Embedder embedder) {
        return new WeftEmbeddingModel(embedder, null);
    }

    /**
     * {@return this model under a name} Both share the embedder, so closing one closes the other.
     *
     * @param name for responses, listeners and metrics; by default {@code unknown}, as with LangChain4j's own models
     */
    public WeftEmbeddingModel withModelName(String name) {
        return new WeftEmbeddingModel(embedder, Objects.requireNonNull(name, "name"));
    }

    /**
     * {@return a vector for each segment, and how many of their tokens were read, without the special ones}
     *
     * @param segments their metadata is not embedded
     * @throws IllegalArgumentException if there are none, or one has no token, as with LangChain4j's own models
     */
    @Override
    public Response<List<Embedding>> embedAll(List<TextSegment> segments) {
        if (segments == null || segments.isEmpty()) {
            throw new IllegalArgumentException("segments cannot be null or empty");
        }
        Embeddings embeddings =
                embedder.run(segments.stream().map(TextSegment::text).toList(), List.of());
        int tokens = 0;
        for (int index = 0; index < segments.size(); index++) {
            int own = embeddings.tokenCount(index) - specialTokens;
            if (own == 0) {
                throw new IllegalArgumentException(
                        "Cannot embed empty or whitespace-only text: segment " + index + " has no tokens");
            }
            tokens += own;
        }
        return Response.from(embeddings.vectors().stream().map(Embedding::from).toList(), new TokenUsage(tokens));
    }

    @Override
    public int dimension() {
        return embedder.dimension();
    }

    @Override
    public String modelName() {
        return name != null ? name : EmbeddingModel.super.modelName();
    }

    /** Waits for the runs in flight, then frees the model. */
    @Override
    public void close() {
        embedder.close();
    }
}
