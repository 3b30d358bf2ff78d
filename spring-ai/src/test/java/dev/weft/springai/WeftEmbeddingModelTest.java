package dev.weft.springai;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.WeftException;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.ai.document.Document;
import org.springframework.ai.document.MetadataMode;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingOptions;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;
import org.springframework.ai.transformers.TransformersEmbeddingModel;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.InputStreamResource;
import org.springframework.core.io.Resource;

class WeftEmbeddingModelTest {
    private static final Resource MODEL = new FileSystemResource(System.getProperty("weft.minilm"));
    /** Spring AI's own copy, which lies in a jar. */
    private static final Resource TOKENIZER = new ClassPathResource("onnx/all-MiniLM-L6-v2/tokenizer.json");

    private static final Document DOCUMENT = new Document("It left on Monday.", Map.of("topic", "parcels"));

    private static WeftEmbeddingModel weft;

    @BeforeAll
    static void load() {
        weft = WeftEmbeddingModel.load(MODEL, TOKENIZER);
    }

    @AfterAll
    static void close() {
        weft.close();
    }

    @Test
    @Tag("large")
    void vectorsAreThoseOfSpringAisOwnModel(@TempDir Path cache) throws Exception {
        List<String> texts = new ArrayList<>(
                Files.readAllLines(Path.of("../examples/sentences.txt")).subList(0, 20));
        texts.addAll(List.of("", " "));
        try (TransformersEmbeddingModel peer = new TransformersEmbeddingModel(MetadataMode.EMBED)) {
            peer.setModelResource(MODEL);
            peer.setTokenizerResource(TOKENIZER);
            peer.setResourceCacheDirectory(cache.toString());
            peer.setDisableCaching(true);
            peer.afterPropertiesSet();

            List<float[]> ours = weft.embed(texts);
            List<float[]> theirs = peer.embed(texts);
            for (int index = 0; index < texts.size(); index++) {
                assertThat(ours.get(index)).as(texts.get(index)).containsExactly(theirs.get(index), within(1e-5f));
            }
            assertThat(weft.withMetadataMode(MetadataMode.EMBED).embed(DOCUMENT))
                    .containsExactly(peer.embed(DOCUMENT), within(1e-5f));
            assertThat(weft.dimensions()).isEqualTo(peer.dimensions());
        }
    }

    @Test
    void aResponseHasItsVectorsInOrderWithTheNameAndTheUsage() {
        EmbeddingResponse response = weft.call(new EmbeddingRequest(List.of("one two three", "four"), null));
        assertThat(response.getResults()).extracting(Embedding::getIndex).containsExactly(0, 1);
        assertThat(response.getResults().getLast().getOutput())
                .hasSize(weft.dimensions())
                .containsExactly(weft.embed("four"), within(1e-5f));
        assertThat(response.getMetadata().getModel()).isEqualTo("all-minilm-l6-v2");
        assertThat(response.getMetadata().getUsage().getPromptTokens()).isEqualTo(8);
        assertThat(response.getMetadata().getUsage().getTotalTokens()).isEqualTo(8);
        assertThat(weft.embed(List.of())).isEmpty();
    }

    @Test
    void metadataIsEmbeddedOnlyIfAskedForAlsoInBatches() {
        assertThat(weft.embed(DOCUMENT)).containsExactly(weft.embed("It left on Monday."));
        WeftEmbeddingModel all = weft.withMetadataMode(MetadataMode.ALL);
        float[] expected = weft.embed("topic: parcels It left on Monday.");
        assertThat(all.embed(DOCUMENT)).containsExactly(expected);
        assertThat(all.embed(List.of(DOCUMENT), null, List::of)).containsExactly(expected);
    }

    @Test
    void callsAndFailuresAreObserved() {
        List<Observation.Context> seen = new ArrayList<>();
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return true;
            }

            @Override
            public void onStop(Observation.Context context) {
                seen.add(context);
            }
        });
        WeftEmbeddingModel observed = weft.withModelName("small").withObservationRegistry(registry);
        assertThat(observed.dimensions()).isEqualTo(384);
        assertThat(seen).isEmpty();

        observed.embed("one");
        assertThat(seen.getFirst().getAllKeyValues())
                .extracting(pair -> pair.getKey() + "=" + pair.getValue())
                .contains("gen_ai.system=weft", "gen_ai.response.model=small", "gen_ai.usage.input_tokens=3");

        EmbeddingOptions shorter = EmbeddingOptions.builder().dimensions(64).build();
        assertThatThrownBy(() -> observed.call(new EmbeddingRequest(List.of("one"), shorter)))
                .hasMessage("the request asks for 64 dimensions, but the model has 384")
                .isSameAs(seen.getLast().getError());
    }

    @Test
    void aResourceThatDoesNotSuitIsNamed() throws IOException {
        assertThatThrownBy(() -> WeftEmbeddingModel.load(MODEL, new ClassPathResource("absent.json")))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith("class path resource [absent.json] cannot be opened");
        Resource notAModel = new InputStreamResource(TOKENIZER.getInputStream(), "the wrong file");
        assertThatThrownBy(() -> WeftEmbeddingModel.load(notAModel, TOKENIZER))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("the wrong file");
    }
}
