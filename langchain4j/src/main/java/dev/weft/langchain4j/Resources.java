package dev.weft.langchain4j;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.text.TextOptions;
import dev.weft.text.Tokenizer;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** A model and its tokenizer from the class path, where LangChain4j's model jars keep theirs. */
record Resources(Model model, Tokenizer tokenizer) {
    static Resources load(String model, String tokenizer, TextOptions options) {
        ClassLoader loader = Objects.requireNonNullElseGet(
                Thread.currentThread().getContextClassLoader(), ClassLoader::getSystemClassLoader);
        // The tokenizer comes first, since its failure leaves nothing to close.
        Tokenizer loaded = tokenizer(loader, tokenizer);
        return new Resources(Weft.loadResource(loader, model, options.modelOptions()), loaded);
    }

    private static Tokenizer tokenizer(ClassLoader loader, String name) {
        // Like the model's name, this one may begin with a slash.
        try (InputStream in = loader.getResourceAsStream(name.startsWith("/") ? name.substring(1) : name)) {
            if (in == null) {
                throw new WeftException("no such resource on the class path");
            }
            return Tokenizer.load(in);
        } catch (IOException | WeftException e) {
            // A stream's reader cannot know where it comes from.
            throw new WeftException(name + ": " + e.getMessage(), e);
        }
    }
}
