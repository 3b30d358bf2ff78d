package dev.weft.springai;

import dev.weft.WeftException;
import io.micrometer.observation.ObservationRegistry;
import java.nio.file.Files;
import org.springframework.ai.embedding.observation.EmbeddingModelObservationConvention;
import org.springframework.ai.model.SpringAIModelProperties;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.io.ApplicationResourceLoader;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.Resource;
import org.springframework.core.io.ResourceLoader;

/**
 * Makes a {@link WeftEmbeddingModel} bean if {@code weft.embedding.model} is set, unless {@code
 * spring.ai.model.embedding} names another provider than {@code weft}.
 */
@AutoConfiguration
@ConditionalOnClass(name = "org.springframework.ai.embedding.EmbeddingModel")
@ConditionalOnProperty(prefix = EmbeddingProperties.PREFIX, name = "model")
@ConditionalOnProperty(
        name = SpringAIModelProperties.EMBEDDING_MODEL,
        havingValue = WeftEmbeddingModel.PROVIDER,
        matchIfMissing = true)
@EnableConfigurationProperties(EmbeddingProperties.class)
public final class WeftEmbeddingAutoConfiguration {
    WeftEmbeddingAutoConfiguration() {}

    @Bean
    @ConditionalOnMissingBean
    WeftEmbeddingModel weftEmbeddingModel(
            EmbeddingProperties properties,
            ResourceLoader resources,
            ObjectProvider<ObservationRegistry> registries,
            ObjectProvider<EmbeddingModelObservationConvention> conventions) {
        ObservationRegistry registry = registries.getIfUnique(() -> ObservationRegistry.NOOP);
        EmbeddingModelObservationConvention convention = conventions.getIfAvailable();
        // A location without a prefix is a file, as elsewhere in Boot's properties.
        WeftEmbeddingModel model = load(properties, ApplicationResourceLoader.get(resources, true))
                .withMetadataMode(properties.metadataMode())
                .withObservationRegistry(registry);
        if (properties.name() != null) {
            model = model.withModelName(properties.name());
        }
        return convention == null ? model : model.withObservationConvention(convention);
    }

    private static WeftEmbeddingModel load(EmbeddingProperties properties, ResourceLoader resources) {
        // As from a placeholder whose variable is not set. It would be taken for the working folder.
        if (properties.model().isBlank()) {
            throw new WeftException("weft.embedding.model is empty; name a folder with model.onnx and tokenizer.json");
        }
        Resource model = resources.getResource(properties.model());
        if (properties.tokenizer() != null) {
            return Loader.fromResources(model, resources.getResource(properties.tokenizer()), properties.options());
        }
        if (!model.isFile() || !Files.isDirectory(Loader.path(model))) {
            throw new WeftException("weft.embedding.model: " + model.getDescription()
                    + " is no folder on disk; name one, or name a model and set weft.embedding.tokenizer too");
        }
        return Loader.fromFolder(Loader.path(model), properties.options());
    }
}
