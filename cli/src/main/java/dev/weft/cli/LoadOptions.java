package dev.weft.cli;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.io.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The options that say how a model is loaded. */
class LoadOptions {
    /** Asking {@code Weft.devices()} would load the GPUs' drivers. */
    private static final List<String> TARGETS = List.of("auto", "avx512", "avx2", "jvm", "cuda", "opencl");

    private static final Pattern SIZE = Pattern.compile("(\\d{1,18})([kmg]?)");
    private static final int LONGEST_SOURCE_BYTES = 1 << 20;

    @Option(names = "--threads", paramLabel = "N", description = "The most threads for one run. Default: all.")
    @Nullable
    Integer threads;

    @Option(
            names = "--target",
            paramLabel = "TARGET",
            completionCandidates = Targets.class,
            description = "auto (the default), avx2, avx512, jvm, cuda or opencl.")
    @Nullable
    String target;

    @Option(
            names = "--output",
            paramLabel = "NAME",
            description = "A value of an ONNX model to return, in place of its outputs. Repeatable.")
    List<String> outputs = new ArrayList<>();

    @Option(
            names = "--operator",
            paramLabel = "DOMAIN.TYPE=FILE.tc",
            description = "Define an ONNX node type by a def. Repeatable.")
    Map<String, Path> operators = new LinkedHashMap<>();

    @Option(
            names = "--memory-limit",
            paramLabel = "BYTES",
            description = "The most for weights, workspaces and outputs, such as 512m or 2g.")
    @Nullable
    String memoryLimit;

    @Option(names = "--cache", paramLabel = "FILE", description = "Tuned schedules, as weft tune writes them.")
    @Nullable
    Path cache;

    @Option(names = "--tf32", description = "Let the cuda target round the operands of float32 products to TF32.")
    boolean tf32;

    boolean createsCache;

    Options toOptions(CommandLine command) {
        if (target != null && !TARGETS.contains(target)) {
            throw new ParameterException(
                    command, "--target has no '" + target + "'; it has " + String.join(", ", TARGETS));
        }
        for (String name : outputs) {
            if (name.matches("(?i).*\\.(npz|onnx|weft)")) {
                throw new ParameterException(
                        command, "--output names a value of the model; to write a file, use -o " + name);
            }
        }
        Options options = withOperators(Options.defaults().withTf32(tf32));
        if (cache != null) {
            options = options.withCache(cache);
            if (!createsCache && !Files.exists(cache)) {
                command.getErr().println("weft: warning: " + cache + " does not exist, so nothing is tuned");
            }
        }
        try {
            options = memoryLimit == null
                    ? options
                    : options.withMemoryLimit(bytes(command, "--memory-limit", memoryLimit));
            options = threads == null ? options : options.withThreads(threads);
            options = outputs.isEmpty() ? options : options.withOutputs(outputs.toArray(String[]::new));
            return target == null ? options : options.withTarget(target);
        } catch (WeftException e) {
            throw new ParameterException(command, e.getMessage(), e);
        }
    }

    /** A fault in one of these files is bad input, not wrong usage. */
    private Options withOperators(Options plain) {
        Options options = plain;
        for (Map.Entry<String, Path> operator : operators.entrySet()) {
            String name = operator.getKey();
            int dot = name.lastIndexOf('.');
            Path file = operator.getValue();
            FileErrors.requireFile(file);
            try (InputStream in = Files.newInputStream(file)) {
                String source = new String(in.readNBytes(LONGEST_SOURCE_BYTES), StandardCharsets.UTF_8);
                if (in.read() >= 0) {
                    throw new WeftException("it is too long for an operator's source");
                }
                options = options.withOperator(name.substring(0, Math.max(dot, 0)), name.substring(dot + 1), source);
            } catch (IOException | WeftException e) {
                throw FileErrors.of(file, e);
            }
        }
        return options;
    }

    /** Spelt as for the JVM's own {@code -Xmx}. */
    static long bytes(CommandLine command, String option, String text) {
        Matcher size = SIZE.matcher(text.toLowerCase(Locale.ROOT));
        if (!size.matches()) {
            throw new ParameterException(
                    command, option + " needs a number of bytes, or of k, m or g, but got '" + text + "'");
        }
        int shift = size.group(2).isEmpty() ? 0 : 10 * ("kmg".indexOf(size.group(2)) + 1);
        return Math.min(Long.parseLong(size.group(1)), Long.MAX_VALUE >> shift) << shift;
    }

    private static final class Targets implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return TARGETS.iterator();
        }
    }
}
