package dev.weft.cli;

import dev.weft.Model;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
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
    List<String> sizeAssignments = new ArrayList<>();

    @Mixin
    FunctionOptions loadOptions = new FunctionOptions();

    private final Map<String, Long> sizes = new LinkedHashMap<>();

    /** Refuses wrong usage first, since loading takes a while. */
    final Model load() {
        for (String assignment : assignments) {
            requireUsage(
                    assignment.indexOf('=', 1) > 0,
                    "--input needs NAME=VALUE, but got '" + assignment + "'" + Inputs.adviceOn(assignment));
        }
        for (String assignment : sizeAssignments) {
            // A symbol may hold an equals sign, and a number cannot.
            int equals = assignment.lastIndexOf('=');
            String size = assignment.substring(equals + 1);
            requireUsage(
                    equals > 0 && size.matches("\\d{1,18}"),
                    "--size needs SYMBOL=N with a whole N that is not negative, but got '" + assignment + "'");
            sizes.put(assignment.substring(0, equals), Long.parseLong(size));
        }
        return Weft.load(file, loadOptions.toOptions(commandLine()));
    }

    /** Inputs that choose one of the model's programs: none if it was compiled at load and the options give none. */
    final Map<String, Tensor> inputsToCompileFor(Model model) {
        boolean given = !assignments.isEmpty() || archive != null || !sizes.isEmpty();
        return given || model.compilations() == 0 ? givenInputs(model).makeUpMissing(err()) : Map.of();
    }

    /** The inputs that the options give, which need not be all. */
    final Inputs givenInputs(Model model) {
        List<Port> ports = new ArrayList<>(model.inputs());
        ports.addAll(model.overridableInputs());
        Map<String, String> values = new LinkedHashMap<>();
        for (String assignment : assignments) {
            String name = nameIn(assignment, ports);
            requireUsage(
                    values.put(name, assignment.substring(name.length() + 1)) == null,
                    "--input gives " + name + " twice");
        }
        Map<String, Tensor> arrays = archive == null ? Map.of() : TensorFiles.readAll(archive);
        ports.subList(model.inputs().size(), ports.size())
                .removeIf(port -> !values.containsKey(port.name()) && !arrays.containsKey(port.name()));
        Inputs inputs = new Inputs(ports, sizes);
        try {
            arrays.forEach(inputs::put);
        } catch (WeftException e) {
            throw new WeftException(archive + ": " + e.getMessage(), e);
        }
        values.forEach(inputs::parse);
        return inputs;
    }

    /** Both a name and a value may hold an equals sign, so the longest name that the model has decides. */
    private static String nameIn(String assignment, List<Port> ports) {
        return ports.stream()
                .map(Port::name)
                .filter(name -> assignment.startsWith(name + "="))
                .max(Comparator.comparingInt(String::length))
                .orElse(assignment.substring(0, assignment.indexOf('=', 1)));
    }
}
