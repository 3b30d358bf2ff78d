package dev.weft.cli;

import dev.weft.WeftException;
import dev.weft.text.Embedder;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
        name = "embed",
        description = "Turn texts into vectors, and print each as a JSON array on a line of its own.",
        footer = {EmbedCommand.EXAMPLE, "  weft embed target/models/minilm < examples/sentences.txt > vectors.jsonl"},
        preprocessor = DashedTexts.class)
final class EmbedCommand extends Subcommand {
    static final String EXAMPLE = "  weft embed target/models/minilm \"Where is my parcel?\"";

    @Parameters(index = "0", paramLabel = "FOLDER", description = "A folder with model.onnx and tokenizer.json.")
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    Path folder;

    @Parameters(
            index = "1..*",
            paramLabel = "TEXT",
            description = "Default: each line of standard input. Put -- before a text that looks like an option.")
    List<String> texts = new ArrayList<>();

    @Option(
            names = "--pooling",
            paramLabel = "mean|cls|last-token|auto",
            description = "Default: mean. auto is what the model's files say.")
    String pooling = "mean";

    @Option(names = "--no-normalize", description = "Do not scale the vectors to length 1.")
    boolean raw;

    @Option(
            names = "--max-length",
            paramLabel = "TOKENS",
            description = "Cut longer texts. Default: the limit in the model's files.")
    @Nullable
    Integer maxLength;

    @Mixin
    LoadOptions loadOptions = new LoadOptions();

    private long printed;

    @Override
    public Integer call() {
        try (Embedder embedder = Embedder.load(folder, options())) {
            if (!texts.isEmpty()) {
                print(embedder.embed(texts));
                return 0;
            }
            ReadyLines input = new ReadyLines(System.in, "standard input");
            for (List<String> lines = input.next(); !lines.isEmpty(); lines = input.next()) {
                print(embedder.embed(lines));
                // This flushes, and tells when the reader of a pipe has gone.
                if (out().checkError()) {
                    break;
                }
            }
            if (input.hadOnlyReturns()) {
                err().println(
                                "weft: warning: standard input is one text, since a lone CR ends no line; tr '\\r' '\\n' splits it");
            }
        }
        return 0;
    }

    private TextOptions options() {
        requireUsage(maxLength == null || maxLength > 0, "--max-length must be at least 1, not " + maxLength);
        TextOptions options =
                TextOptions.defaults().withNormalization(!raw).withModelOptions(loadOptions.toOptions(commandLine()));
        options = maxLength == null ? options : options.withMaxLength(maxLength);
        return switch (pooling) {
            case "mean" -> options.withPooling(Pooling.MEAN);
            case "cls" -> options.withPooling(Pooling.CLS);
            case "last-token" -> options.withPooling(Pooling.LAST_TOKEN);
            case "auto" -> options;
            default ->
                throw new ParameterException(
                        commandLine(), "--pooling has no '" + pooling + "'; it has mean, cls, last-token, auto");
        };
    }

    private void print(List<float[]> vectors) {
        for (float[] vector : vectors) {
            printed++;
            StringBuilder line = new StringBuilder("[");
            for (float value : vector) {
                if (!Float.isFinite(value)) {
                    throw new WeftException("text " + printed + ": the model gave " + value + ", which JSON lacks");
                }
                line.append(line.length() > 1 ? "," : "").append(value);
            }
            out().append(line.append("]\n"));
        }
    }
}
