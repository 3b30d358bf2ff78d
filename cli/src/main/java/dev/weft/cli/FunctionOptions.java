package dev.weft.cli;

import dev.weft.Options;
import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The options for loading, and those that choose a file's function or add its gradients. */
final class FunctionOptions extends LoadOptions {
    @Option(names = "--function", paramLabel = "NAME", description = "The def to use, if a .tc file has several.")
    @Nullable
    String function;

    @Option(
            names = "--grad",
            paramLabel = "NAME",
            description = "Add the output grad.NAME, the gradient of the sum of the first output. Repeatable.")
    List<String> gradients = new ArrayList<>();

    @Override
    Options toOptions(CommandLine command) {
        Options options = super.toOptions(command);
        try {
            options = function == null ? options : options.withFunction(function);
            return gradients.isEmpty() ? options : options.withGradients(gradients.toArray(String[]::new));
        } catch (WeftException e) {
            throw new ParameterException(command, e.getMessage(), e);
        }
    }
}
