package dev.weft.cli;

import dev.weft.Device;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The options that say how a model is loaded. */
final class LoadOptions {
    @Option(names = "--function", paramLabel = "NAME", description = "The def to use, if a .tc file has several.")
    @Nullable
    String function;

    @Option(names = "--threads", paramLabel = "N", description = "The most threads for one run. Default: all.")
    @Nullable
    Integer threads;

    @Option(names = "--target", paramLabel = "TARGET", description = "auto (the default), avx2, avx512 or jvm.")
    @Nullable
    String target;

    @Option(
            names = "--output",
            paramLabel = "NAME",
            description = "A value of an ONNX model to return, in place of its outputs. Repeatable.")
    List<String> outputs = new ArrayList<>();

    Options toOptions(CommandLine command) {
        if (target != null && !target.equals("auto")) {
            List<String> names = Weft.devices().stream().map(Device::name).toList();
            if (!names.contains(target)) {
                throw new ParameterException(
                        command, "--target has no '" + target + "'; it has auto, " + String.join(", ", names));
            }
        }
        try {
            Options options = Options.defaults();
            options = function == null ? options : options.withFunction(function);
            options = threads == null ? options : options.withThreads(threads);
            options = outputs.isEmpty() ? options : options.withOutputs(outputs.toArray(String[]::new));
            return target == null ? options : options.withTarget(target);
        } catch (WeftException e) {
            throw new ParameterException(command, e.getMessage(), e);
        }
    }
}
