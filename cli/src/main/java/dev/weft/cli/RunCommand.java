package dev.weft.cli;

import dev.weft.Model;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Run once, and print a summary of the outputs or store them.",
        footer = RunCommand.EXAMPLE)
final class RunCommand extends ModelCommand {
    static final String EXAMPLE = "  weft run model.onnx --input 'ids=[[101,7592,102]]' --input mask=mask.npy";

    @Option(
            names = {"-o", "--out"},
            paramLabel = "OUT.npz",
            description = "Store the outputs by name.")
    @Nullable
    Path destination;

    @Override
    public Integer call() {
        requireUsage(
                destination == null
                        || destination.toString().toLowerCase(Locale.ROOT).endsWith(".npz"),
                "-o needs a name that ends in .npz, but got " + destination);
        if (destination != null) {
            Destinations.requireWritable(destination);
        }
        try (Model model = load()) {
            Map<String, Tensor> outputs = model.run(givenInputs(model).requireAll());
            if (destination == null) {
                outputs.forEach((name, tensor) -> TensorSummary.print(out(), name, tensor));
            } else {
                TensorFiles.writeAll(destination, outputs);
                outputs.forEach((name, tensor) -> out().println(name + ": " + tensor));
                out().println("stored in " + destination);
            }
            out().println("target: " + model.target());
        }
        return 0;
    }
}
