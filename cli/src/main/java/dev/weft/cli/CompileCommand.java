package dev.weft.cli;

import dev.weft.Model;
import java.nio.file.Path;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "compile",
        description = "Save the executable: one file that runs on every target.",
        footer = CompileCommand.EXAMPLE)
final class CompileCommand extends ModelCommand {
    static final String EXAMPLE = "  weft compile model.onnx -o model.weft";

    @Option(
            names = {"-o", "--out"},
            required = true,
            paramLabel = "OUT.weft",
            description = "The file to write.")
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    Path destination;

    @Override
    public Integer call() {
        // So that a slip of the hand cannot replace the source.
        requireUsage(
                destination.toString().toLowerCase(Locale.ROOT).endsWith(".weft"),
                "-o needs a name that ends in .weft, but got " + destination);
        Destinations.requireWritable(destination);
        try (Model model = load()) {
            model.executable(inputsToCompileFor(model)).saveToFile(destination);
        }
        out().println("saved " + destination);
        return 0;
    }
}
