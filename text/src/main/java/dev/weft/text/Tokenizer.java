package dev.weft.text;

import dev.weft.WeftException;
import dev.weft.text.tokenize.Pipeline;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Turns text into the tokens that a Hugging Face {@code tokenizer.json} describes: WordPiece, BPE or Unigram. It is
 * immutable and thread-safe, and needs no closing. A lone surrogate in a text counts as U+FFFD.
 */
public final class Tokenizer {
    private final Pipeline pipeline;
    private final int maxLength;

    private Tokenizer(Pipeline pipeline, int maxLength) {
        this.pipeline = pipeline;
        this.maxLength = maxLength;
    }

    /**
     * {@return the tokenizer in a file}
     *
     * @param file a tokenizer.json
     * @throws WeftException if the file cannot be read, is malformed, or uses a component that is not supported
     */
    public static Tokenizer load(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return read(in, file.toString());
        } catch (IOException e) {
            throw new WeftException(file + ": " + reason(e), e);
        }
    }

    /**
     * {@return the tokenizer in a stream, such as a resource}
     *
     * @param in the bytes of a tokenizer.json; it is read to its end and left open
     * @throws WeftException as {@link #load(Path)} does
     */
    public static Tokenizer load(InputStream in) {
        Objects.requireNonNull(in, "the stream is null, as getResourceAsStream gives for a name that it cannot find");
        try {
            return read(in, "tokenizer.json");
        } catch (IOException e) {
            throw new WeftException("tokenizer.json: " + reason(e), e);
        }
    }

    private static String reason(IOException error) {
        return switch (error) {
            case NoSuchFileException _ -> "no such file or folder";
            case AccessDeniedException _ -> "permission denied";
            default -> Objects.toString(error.getMessage(), "no reason given");
        };
    }

    private static Tokenizer read(InputStream in, String name) throws IOException {
        Pipeline pipeline = Pipeline.read(in, name);
        return new Tokenizer(pipeline, pipeline.maxLength());
    }

    /**
     * {@return a text's tokens, with the special tokens, truncated to {@link #maxLength} and never padded}
     *
     * @param text any text
     * @throws WeftException if the text is too long and the file's truncation strategy may not cut it
     */
    public Encoding encode(String text) {
        return new Encoding(pipeline.encode(Objects.requireNonNull(text, "text"), maxLength));
    }

    /**
     * {@return the tokens of a pair, with the special tokens, truncated to {@link #maxLength} and never padded}
     *
     * @param first such as a query
     * @param second such as a passage
     * @throws WeftException if the special tokens do not fit, or the file's truncation strategy may not cut the text
     *     that is too long
     */
    public Encoding encode(String first, String second) {
        return new Encoding(pipeline.encode(
                Objects.requireNonNull(first, "first"), Objects.requireNonNull(second, "second"), maxLength));
    }

    /**
     * {@return a tokenizer with another limit, which shares this one's vocabulary, truncation strategy and direction}
     *
     * @param tokens the most tokens in an encoding, special ones included; {@link Integer#MAX_VALUE} for no limit
     * @throws WeftException if that is not positive, or less than a text's special tokens
     */
    public Tokenizer withMaxLength(int tokens) {
        if (tokens < 1) {
            throw new WeftException("the maximum length must be positive, but is " + tokens);
        }
        pipeline.room(tokens, false);
        return new Tokenizer(pipeline, tokens);
    }

    /** {@return the most tokens in an encoding: at first the file's limit, or {@link Integer#MAX_VALUE} for none} */
    public int maxLength() {
        return maxLength;
    }

    /** {@return the id to pad with: that of the file's padding, else of {@code [PAD]} or {@code <pad>}, else 0} */
    public int padId() {
        return pipeline.padId();
    }
}
