package dev.weft.springai;

import dev.weft.WeftException;
import dev.weft.text.Embedder;
import dev.weft.text.Embeddings;
import dev.weft.text.TextOptions;
import io.micrometer.observation.ObservationRegistry;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.metadata.DefaultUsage;
import org.springframework.ai.document.Document;
import org.springframework.ai.document.MetadataMode;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingOptions;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;
import org.springframework.ai.embedding.EmbeddingResponseMetadata;
import org.springframework.ai.embedding.observation.DefaultEmbeddingModelObservationConvention;
import org.springframework.ai.embedding.observation.EmbeddingModelObservationContext;
import org.springframework.ai.embedding.observation.EmbeddingModelObservationConvention;
import org.springframework.ai.embedding.observation.EmbeddingModelObservationDocumentation;
import org.springframework.core.io.Resource;

/**
 * Takes the place of Spring AI's {@code TransformersEmbeddingModel}. Like that, a model from {@code load} does not scale
 * its vectors to length 1; for this and other {@link TextOptions}, use {@link #of}. Any number of threads may use it at
 * once. The copies that the {@code with} methods make share the embedder, and closing one closes all.
 *
 * {@snippet :
 * EmbeddingModel model = WeftEmbeddingModel.load(Path.of("all-MiniLM-L6-v2")).withMetadataMode(MetadataMode.EMBED);
 * }
 */
public final class WeftEmbeddingModel implements EmbeddingModel, AutoCloseable {
    static final String PROVIDER = "weft";

    private static final TextOptions UNSCALED = TextOptions.defaults().withNormalization(false);
    private static final EmbeddingModelObservationConvention DEFAULT_CONVENTION =
            new DefaultEmbeddingModelObservationConvention();

    private final Embedder embedder;
    private final String name;
    private final MetadataMode metadataMode;
    private final ObservationRegistry registry;
    private final @Nullable EmbeddingModelObservationConvention convention;

    private WeftEmbeddingModel(
            Embedder embedder,
            String name,
            MetadataMode metadataMode,
            ObservationRegistry registry,
            @Nullable EmbeddingModelObservationConvention convention) {
        this.embedder = Objects.requireNonNull(embedder, "embedder");
        this.name = Objects.requireNonNull(name, "name");
        this.metadataMode = Objects.requireNonNull(metadataMode, "metadataMode");
        this.registry = Objects.requireNonNull(registry, "registry");
        this.convention = convention;
    }

    /**
     * {@return the model in a folder, named after it}
     *
     * @param folder as for {@link Embedder#load(Path, TextOptions)}
     * @throws WeftException if a file is missing or does not suit
     */
    public static WeftEmbeddingModel load(Path folder) {
        return Loader.fromFolder(folder, UNSCALED);
    }

    /**
     * {@return the model in two resources, named after the first}
     *
     * @param model an ONNX model or a saved executable
     * @param tokenizer its tokenizer.json
     * @throws WeftException if a resource is missing or does not suit
     */
    public static WeftEmbeddingModel load(Resource model, Resource tokenizer) {
        return Loader.fromResources(model, tokenizer, UNSCALED);
    }

    /**
     * {@return a model without a name that gives an embedder's vectors}
     *
     * @param embedder is closed with the result
     */
    public static WeftEmbeddingModel of(Embedder embedder) {
        return new WeftEmbeddingModel(embedder, "", MetadataMode.NONE, ObservationRegistry.NOOP, null);
    }

    /**
     * {@return this model under a name}
     *
     * @param name for responses and observations
     */
    public WeftEmbeddingModel withModelName(String name) {
        return new WeftEmbeddingModel(embedder, name, metadataMode, registry, convention);
    }

    /**
     * {@return this model, embedding some of a document's metadata with its text}
     *
     * @param mode by default {@link MetadataMode#NONE}
     */
    public WeftEmbeddingModel withMetadataMode(MetadataMode mode) {
        return new WeftEmbeddingModel(embedder, name, mode, registry, convention);
    }

    /**
     * {@return this model, with each call observed as those of Spring AI's own models are}
     *
     * @param registry by default none
     */
    public WeftEmbeddingModel withObservationRegistry(ObservationRegistry registry) {
        return new WeftEmbeddingModel(embedder, name, metadataMode, registry, convention);
    }

    /**
     * {@return this model, with other names and tags for its observations}
     *
     * @param convention by default Spring AI's
     */
    public WeftEmbeddingModel withObservationConvention(EmbeddingModelObservationConvention convention) {
        return new WeftEmbeddingModel(
                embedder, name, metadataMode, registry, Objects.requireNonNull(convention, "convention"));
    }

    /**
     * {@return a vector for each text, numbered from 0, with the model's name and the tokens that it read}
     *
     * @param request any number of texts
     * @throws WeftException if its options ask for other dimensions than the model's, or a run fails
     */
    @Override
    public EmbeddingResponse call(EmbeddingRequest request) {
        EmbeddingModelObservationContext context = EmbeddingModelObservationContext.builder()
                .embeddingRequest(request)
                .provider(PROVIDER)
                .build();
        return EmbeddingModelObservationDocumentation.EMBEDDING_MODEL_OPERATION
                .observation(convention, DEFAULT_CONVENTION, () -> context, registry)
                .observe(() -> {
                    EmbeddingResponse response = answer(request);
                    context.setResponse(response);
                    return response;
                });
    }

    private EmbeddingResponse answer(EmbeddingRequest request) {
        EmbeddingOptions options = request.getOptions();
        Integer wanted = options == null ? null : options.getDimensions();
        if (wanted != null && wanted != dimensions()) {
            throw new WeftException(
                    "the request asks for " + wanted + " dimensions, but the model has " + dimensions());
        }
        Embeddings embeddings = embedder.run(request.getInstructions(), List.of());
        List<Embedding> results = new ArrayList<>();
        for (float[] vector : embeddings.vectors()) {
            results.add(new Embedding(vector, results.size()));
        }
        DefaultUsage usage = new DefaultUsage(Math.toIntExact(embeddings.tokenCount()), 0);
        return new EmbeddingResponse(results, new EmbeddingResponseMetadata(name, usage));
    }

    @Override
    public float[] embed(Document document) {
        return embed(getEmbeddingContent(document));
    }

    @Override
    public String getEmbeddingContent(Document document) {
        return document.getFormattedContent(metadataMode);
    }

    @Override
    public int dimensions() {
        return embedder.dimension();
    }

    /** Waits for the runs in flight, then frees the model. A Spring context does that for a bean. */
    @Override
    public void close() {
        embedder.close();
    }
}
