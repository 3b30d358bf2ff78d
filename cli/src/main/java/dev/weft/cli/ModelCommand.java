package dev.weft.cli;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A command that works on one model and its inputs. */
abstract class ModelCommand extends Subcommand {
    @Parameters(paramLabel = "FILE", description = "An .onnx, .tc or .weft file.")
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    Path file;

    @Option(
            names = "--input",
            paramLabel = "NAME=VALUE",
            description = "An input: a .npy or .pb file, a number or a JSON array. Repeatable.")
    List<String> assignments = new ArrayList<>();

    @Option(names = "--inputs", paramLabel = "FILE.npz", description = "Inputs by name. --input overrides them.")
    @Nullable
    Path archive;

    @Option(names = "--size", paramLabel = "SYMBOL=N", description = "The value of a size symbol. Repeatable.")
    Map<String, Long> sizes = new LinkedHashMap<>();

    @Mixin
    LoadOptions loadOptions = new LoadOptions();

    private final Map<String, String> values = new LinkedHashMap<>();

    /** Refuses wrong usage first, since loading takes a while. */
    final Model load() {
        for (String assignment : assignments) {
            int equals = assignment.indexOf('=');
            requireUsage(equals > 0, "--input needs NAME=VALUE, but got '" + assignment + "'");
            String name = assignment.substring(0, equals);
            requireUsage(
                    values.put(name, assignment.substring(equals + 1)) == null, "--input gives " + name + " twice");
        }
        sizes.forEach((symbol, size) -> requireUsage(size >= 0, "--size " + symbol + " cannot be negative"));
        return Weft.load(file, loadOptions.toOptions(commandLine()));
    }

    /** Inputs that choose one of the model's programs: none if it was compiled at load and the options give none. */
    final Map<String, Tensor> inputsToCompileFor(Model model) {
        boolean given = !assignments.isEmpty() || archive != null || !sizes.isEmpty();
        return given || model.compilations() == 0 ? givenInputs(model).makeUpMissing(err()) : Map.of();
    }

    /** The inputs that the options give, which need not be all. */
    final Inputs givenInputs(Model model) {
        Inputs inputs = new Inputs(model.inputs(), sizes);
        if (archive != null) {
            for (Map.Entry<String, Tensor> array : TensorFiles.readAll(archive).entrySet()) {
                try {
                    inputs.put(array.getKey(), array.getValue());
                } catch (WeftException e) {
                    throw new WeftException(archive + ": " + e.getMessage(), e);
                }
            }
        }
        values.forEach(inputs::parse);
        return inputs;
    }
}
