package dev.weft.springai;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.text.Embedder;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import io.micrometer.observation.ObservationRegistry;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingResponse;
import org.springframework.ai.embedding.observation.DefaultEmbeddingModelObservationConvention;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;

class WeftEmbeddingAutoConfigurationTest {
    private static final String MODEL = System.getProperty("weft.minilm");
    private static final String TOKENIZER = System.getProperty("weft.tokenizer");

    private static AnnotationConfigApplicationContext context(Map<String, Object> properties, Class<?>... beans) {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", properties));
        context.register(WeftEmbeddingAutoConfiguration.class);
        List.of(beans).forEach(context::registerBean);
        return context;
    }

    static final class OwnConvention extends DefaultEmbeddingModelObservationConvention {
        @Override
        public String getName() {
            return "own";
        }
    }

    @Test
    void everyPropertyTakesEffectAndTheContextClosesTheModel() {
        Map<String, Object> properties = Map.of(
                "spring.ai.model.embedding", "weft",
                "weft.embedding.model", MODEL,
                "weft.embedding.tokenizer", TOKENIZER,
                "weft.embedding.name", "small",
                "weft.embedding.pooling", "cls",
                "weft.embedding.normalize", "true",
                "weft.embedding.max-length", "6",
                "weft.embedding.threads", "1",
                "weft.embedding.metadata-mode", "all");
        List<String> observed = new ArrayList<>();
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig().observationHandler(_ -> true).observationFilter(context -> {
            observed.add(context.getName());
            return context;
        });
        TextOptions options = TextOptions.defaults().withPooling(Pooling.CLS);
        EmbeddingModel model;
        try (AnnotationConfigApplicationContext context = context(properties, OwnConvention.class);
                Embedder embedder = Embedder.load(Path.of(MODEL), Path.of(TOKENIZER), options)) {
            context.registerBean(ObservationRegistry.class, () -> registry);
            context.refresh();
            assertThat(context.getBean(EmbeddingProperties.class)
                            .options()
                            .modelOptions()
                            .threads())
                    .isOne();
            model = context.getBean(EmbeddingModel.class);
            assertThat(model.embed(new Document("one two three", Map.of("topic", "numbers"))))
                    .containsExactly(embedder.embed("topic: numbers one"));
            assertThat(observed).containsExactly("own");
            EmbeddingResponse response = model.embedForResponse(List.of("one"));
            assertThat(response.getMetadata().getModel()).isEqualTo("small");
        }
        assertThatThrownBy(() -> model.embed("one")).hasMessageContaining("after close");
    }

    @Test
    void thereIsNoBeanWithoutAModelOrWithAnotherProvider() {
        for (Map<String, Object> properties : List.<Map<String, Object>>of(
                Map.of(), Map.of("weft.embedding.model", "absent", "spring.ai.model.embedding", "openai"))) {
            try (AnnotationConfigApplicationContext context = context(properties)) {
                context.refresh();
                assertThat(context.getBeansOfType(EmbeddingModel.class)).isEmpty();
            }
        }
    }

    @Test
    void aMistakeInThePropertiesFailsTheStart() {
        assertThatThrownBy(context(Map.of("weft.embedding.model", MODEL))::refresh)
                .hasMessageContaining("set weft.embedding.tokenizer too");
        assertThatThrownBy(context(Map.of("weft.embedding.model", ""))::refresh)
                .hasMessageContaining("weft.embedding.model is empty");
        assertThatThrownBy(context(Map.of("weft.embedding.model", MODEL, "weft.embedding.normalise", "true"))::refresh)
                .rootCause()
                .hasMessageContaining("weft.embedding.normalise");
    }
}
