package dev.weft.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.profile.TimeEvaluator;
import dev.weft.profile.Timings;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
        name = "bench",
        description = "Time a model, making up the inputs that are missing.",
        footer = BenchCommand.EXAMPLE)
final class BenchCommand extends ModelCommand {
    static final String EXAMPLE = "  weft bench model.onnx --size sequence_length=128 --threads 1 --repeat 5";
    private static final String DEFAULT = " Default: ${DEFAULT-VALUE}.";

    enum Format {
        TABLE,
        JSON
    }

    @Option(names = "--format", paramLabel = "table|json", description = "Default: table.")
    Format format = Format.TABLE;

    @Option(names = "--number", paramLabel = "N", description = "Calls in one timed block." + DEFAULT)
    int number = 10;

    @Option(names = "--repeat", paramLabel = "N", description = "Blocks to report." + DEFAULT)
    int repeat = 1;

    @Option(names = "--min-repeat-ms", paramLabel = "MS", description = "Grow blocks to this length." + DEFAULT)
    int minRepeatMs;

    @Option(
            names = "--limit-zero-time-iterations",
            paramLabel = "N",
            description = "Give up on a block after this many that measure no time." + DEFAULT)
    int limitZeroTimeIterations = 100;

    @Option(names = "--cooldown-interval-ms", paramLabel = "MS", description = "The length of a pause." + DEFAULT)
    int cooldownIntervalMs;

    @Option(names = "--repeats-to-cooldown", paramLabel = "N", description = "Blocks between pauses." + DEFAULT)
    int repeatsToCooldown = 1;

    @Option(
            names = "--cache-flush-bytes",
            paramLabel = "N",
            description = "Copy this much before each block, to evict the caches." + DEFAULT)
    long cacheFlushBytes;

    @Option(
            names = "--preproc-flush-bytes",
            paramLabel = "N",
            description = "Copy this much once before each repeat, to evict the caches." + DEFAULT)
    long preprocFlushBytes;

    @Option(
            names = "--warmup-ms",
            paramLabel = "MS",
            description = "Warm up until times settle, but no longer than this." + DEFAULT)
    int warmupMs = 3000;

    @Override
    public Integer call() throws InterruptedException, IOException {
        TimeEvaluator evaluator;
        Runnable preparation;
        try {
            evaluator = evaluator();
            preparation = TimeEvaluator.cacheFlush(preprocFlushBytes);
        } catch (WeftException e) {
            throw new ParameterException(commandLine(), "--" + e.getMessage(), e);
        }
        try (Model model = load()) {
            Map<String, Tensor> inputs = givenInputs(model).makeUpMissing(err());
            Timings result = evaluator.evaluate(() -> model.run(inputs), preparation);
            long operations = model.floatOperations(inputs);
            switch (format) {
                case TABLE -> printTable(model, operations, result);
                case JSON -> printJson(model, inputs, operations, result);
            }
        }
        return 0;
    }

    private TimeEvaluator evaluator() {
        return new TimeEvaluator()
                .number(number)
                .repeat(repeat)
                .minRepeatMs(minRepeatMs)
                .limitZeroTimeIterations(limitZeroTimeIterations)
                .cooldownIntervalMs(cooldownIntervalMs)
                .repeatsToCooldown(repeatsToCooldown)
                .cacheFlushBytes(cacheFlushBytes)
                .warmupMs(warmupMs);
    }

    private void printTable(Model model, long operations, Timings result) {
        result.toString().lines().forEach(out()::println);
        out().println("calls per repeat: "
                + result.numbers().stream().map(String::valueOf).collect(joining(", ")));
        double median = result.median();
        if (operations > 0 && median > 0) {
            out().printf(Locale.ROOT, "contractions: %.2f GFLOP/s at the median%n", (double) operations / median / 1e9);
        }
        out().println("target: " + model.target());
    }

    private void printJson(Model model, Map<String, Tensor> inputs, long operations, Timings result)
            throws IOException {
        try (JsonGenerator json = new JsonFactory().createGenerator(out())) {
            json.disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET);
            json.writeStartObject();
            json.writeStringField("target", model.target());
            json.writeObjectFieldStart("inputs");
            for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
                json.writeStringField(input.getKey(), input.getValue().toString());
            }
            json.writeEndObject();
            json.writeNumberField("float_operations", operations);
            json.writeStringField("unit", "seconds");
            json.writeNumberField("mean", result.mean());
            json.writeNumberField("median", result.median());
            json.writeNumberField("max", result.max());
            json.writeNumberField("min", result.min());
            json.writeNumberField("std", result.std());
            json.writeFieldName("results");
            json.writeArray(result.results().stream().mapToDouble(v -> v).toArray(), 0, repeat);
            json.writeFieldName("numbers");
            json.writeArray(result.numbers().stream().mapToInt(n -> n).toArray(), 0, repeat);
            json.writeEndObject();
        }
        out().println();
    }
}
