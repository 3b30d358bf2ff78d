package dev.weft.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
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
    private static final int CELL_WIDTH = 12;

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
            names = "--warmup-ms",
            paramLabel = "MS",
            description = "Warm up until times settle, but no longer than this." + DEFAULT)
    int warmupMs = 3000;

    @Override
    public Integer call() throws InterruptedException, IOException {
        TimeEvaluator evaluator = new TimeEvaluator(parameters());
        try (Model model = load()) {
            Map<String, Tensor> inputs = givenInputs(model).makeUpMissing(err());
            TimeEvaluator.Result result = evaluator.evaluate(() -> model.run(inputs), () -> {});
            long operations = model.floatOperations(inputs);
            switch (format) {
                case TABLE -> printTable(model, operations, result);
                case JSON -> printJson(model, inputs, operations, result);
            }
        }
        return 0;
    }

    private TimeEvaluator.Parameters parameters() {
        try {
            return new TimeEvaluator.Parameters(
                    number,
                    repeat,
                    minRepeatMs,
                    limitZeroTimeIterations,
                    cooldownIntervalMs,
                    repeatsToCooldown,
                    cacheFlushBytes,
                    warmupMs);
        } catch (WeftException e) {
            throw new ParameterException(commandLine(), "--" + e.getMessage(), e);
        }
    }

    private void printTable(Model model, long operations, TimeEvaluator.Result result) {
        Map<String, Double> statistics = statistics(result.seconds());
        out().println("Execution time summary:");
        printCentred(statistics.keySet().stream().map(name -> name + " (ms)"));
        printCentred(statistics.values().stream().map(seconds -> String.format(Locale.ROOT, "%.4f", 1e3 * seconds)));
        out().println("calls per repeat: "
                + result.numbers().stream().map(String::valueOf).collect(joining(", ")));
        double median = result.seconds().median();
        if (operations > 0 && median > 0) {
            out().printf(Locale.ROOT, "contractions: %.2f GFLOP/s at the median%n", (double) operations / median / 1e9);
        }
        out().println("target: " + model.target());
    }

    private void printCentred(Stream<String> cells) {
        out().println(cells.map(BenchCommand::centred).collect(joining(" ")));
    }

    private static String centred(String cell) {
        int padding = Math.max(0, CELL_WIDTH - cell.length());
        return " ".repeat(padding / 2) + cell + " ".repeat(padding - padding / 2);
    }

    private void printJson(Model model, Map<String, Tensor> inputs, long operations, TimeEvaluator.Result result)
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
            for (Map.Entry<String, Double> statistic :
                    statistics(result.seconds()).entrySet()) {
                json.writeNumberField(statistic.getKey(), statistic.getValue());
            }
            json.writeFieldName("results");
            json.writeArray(
                    result.seconds().values().stream().mapToDouble(v -> v).toArray(), 0, repeat);
            json.writeFieldName("numbers");
            json.writeArray(result.numbers().stream().mapToInt(n -> n).toArray(), 0, repeat);
            json.writeEndObject();
        }
        out().println();
    }

    private static Map<String, Double> statistics(Samples seconds) {
        Map<String, Double> statistics = new LinkedHashMap<>();
        statistics.put("mean", seconds.mean());
        statistics.put("median", seconds.median());
        statistics.put("max", seconds.max());
        statistics.put("min", seconds.min());
        statistics.put("std", seconds.standardDeviation());
        return statistics;
    }
}
