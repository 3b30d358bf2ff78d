package dev.weft.springai;

import dev.weft.Model;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.text.Embedder;
import dev.weft.text.TextOptions;
import dev.weft.text.Tokenizer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Function;
import org.springframework.core.io.Resource;
import org.springframework.util.StringUtils;

/** Loads a model from where a Spring application keeps it, and names it after that place. */
final class Loader {
    private Loader() {}

    static WeftEmbeddingModel fromFolder(Path folder, TextOptions options) {
        Path name = folder.toAbsolutePath().normalize().getFileName();
        return WeftEmbeddingModel.of(Embedder.load(folder, options)).withModelName(Objects.toString(name, ""));
    }

    static WeftEmbeddingModel fromResources(Resource model, Resource tokenizer, TextOptions options) {
        String name = StringUtils.stripFilenameExtension(Objects.toString(model.getFilename(), ""));
        return WeftEmbeddingModel.of(embedder(model, tokenizer, options)).withModelName(name);
    }

    private static Embedder embedder(Resource model, Resource tokenizer, TextOptions options) {
        // A file is not copied, and may have external data or configuration beside it.
        if (model.isFile() && tokenizer.isFile()) {
            return Embedder.load(path(model), path(tokenizer), options);
        }
        // The tokenizer comes first, since its failure leaves nothing to close.
        Tokenizer words = read(tokenizer, Tokenizer::load);
        Model loaded = model.isFile()
                ? Weft.load(path(model), options.modelOptions())
                : read(model, in -> Weft.load(in, options.modelOptions()));
        return Embedder.of(loaded, words, options);
    }

    static Path path(Resource file) {
        try {
            return file.getFile().toPath();
        } catch (IOException e) {
            throw failure(file, e);
        }
    }

    private static <T> T read(Resource resource, Function<InputStream, T> reader) {
        try (InputStream in = resource.getInputStream()) {
            return reader.apply(in);
        } catch (RunStoppedException e) {
            throw e;
        } catch (IOException | WeftException e) {
            // A stream's reader cannot know where it comes from.
            throw failure(resource, e);
        }
    }

    private static WeftException failure(Resource resource, Exception cause) {
        String place = resource.getDescription();
        String message = String.valueOf(cause.getMessage());
        return new WeftException(message.startsWith(place) ? message : place + ": " + message, cause);
    }
}
