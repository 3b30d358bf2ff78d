package dev.weft.spark;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.text.CrossEncoder;
import dev.weft.text.Embedder;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The params that decide what the driver compiles.
 *
 * @param pairs whether a text model is to be a cross-encoder
 */
record Source(
        String modelPath,
        @Nullable String tokenizerPath,
        boolean pairs,
        @Nullable Pooling pooling,
        @Nullable Integer maxLength) {

    Compiled compile() {
        Path model = local(modelPath);
        try {
            return tokenizerPath != null || Files.isDirectory(model) ? text(model) : tensors(model);
        } catch (IOException failure) {
            throw new WeftException(modelPath + ": cannot be read: " + failure, failure);
        }
    }

    private static Compiled tensors(Path file) throws IOException {
        byte[] noTokenizer = {};
        try (Model model = Weft.load(file)) {
            if (!file.toString().toLowerCase(Locale.ROOT).endsWith(".tc")) {
                return new Compiled(ModelBytes.of(model, noTokenizer), null);
            }
            try (InputStream text = Files.newInputStream(file)) {
                return new Compiled(ModelBytes.read(ModelBytes.PROGRAM, text, noTokenizer), null);
            }
        }
    }

    private Compiled text(Path model) throws IOException {
        TextOptions options = new Compiled.Text(pairs, pooling, maxLength, 0).options();
        boolean inFolder = tokenizerPath == null;
        Path tokenizer = tokenizerPath == null ? model.resolve("tokenizer.json") : local(tokenizerPath);
        if (pairs) {
            try (CrossEncoder encoder =
                    inFolder ? CrossEncoder.load(model, options) : CrossEncoder.load(model, tokenizer, options)) {
                return text(encoder.model(), tokenizer, encoder.options(), 1);
            }
        }
        try (Embedder embedder = inFolder ? Embedder.load(model, options) : Embedder.load(model, tokenizer, options)) {
            return text(embedder.model(), tokenizer, embedder.options(), embedder.dimension());
        }
    }

    private Compiled text(Model model, Path tokenizer, TextOptions settled, int dimension) throws IOException {
        return new Compiled(
                ModelBytes.of(model, Files.readAllBytes(tokenizer)),
                new Compiled.Text(pairs, settled.pooling(), settled.maxLength(), dimension));
    }

    private static Path local(String path) {
        if (path.matches("(?s)[A-Za-z][A-Za-z0-9+.-]+:/.*")) {
            throw new WeftException(path + ": not a path on the driver's own disk; copy the model there, as"
                    + " spark-submit --files does, or load a saved transformer");
        }
        return Path.of(path);
    }
}
