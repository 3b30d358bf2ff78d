package dev.weft.cli;

import static java.util.Comparator.comparingDouble;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.cli.profile.Profile;
import dev.weft.cli.profile.ProfilePage;
import dev.weft.cli.profile.ProfileTable;
import dev.weft.cli.profile.WorkerRecorder;
import dev.weft.profile.MetricCollector;
import dev.weft.profile.MetricCollectors;
import dev.weft.profile.Report;
import dev.weft.profile.TracingObserver;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
        name = "profile",
        description = "Show where time and memory go, making up the inputs that are missing.",
        footer = ProfileCommand.EXAMPLE)
final class ProfileCommand extends ModelCommand {
    static final String EXAMPLE = "  weft profile model.onnx --size sequence_length=128 --html profile.html";
    /** Every run's report is kept until the median is known. */
    private static final int MOST_RUNS = 1000;

    enum Format {
        TABLE,
        CSV,
        JSON
    }

    private record Run(Report report, WorkerRecorder workers) {}

    @Option(names = "--format", paramLabel = "table|csv|json", description = "Default: table.")
    Format format = Format.TABLE;

    @Option(names = "--html", paramLabel = "OUT.html", description = "Also write one self-contained page.")
    @Nullable
    Path page;

    @Option(names = "--trace", paramLabel = "DIR", description = "Also trace one more run into this directory.")
    @Nullable
    Path traceDirectory;

    @Option(
            names = "--baseline",
            paramLabel = "OLD.json",
            description = "Show the change per kernel since this output of --format json.")
    @Nullable
    Path baselineFile;

    @Option(names = "--collector", paramLabel = "NAME", description = "Add a collector's columns. Repeatable.")
    Set<String> collectorNames = new LinkedHashSet<>();

    @Option(
            names = "--repeat",
            paramLabel = "N",
            description = "Report the median of this many runs. Default: ${DEFAULT-VALUE}.")
    int repeat = 9;

    @Option(names = "--warmup-ms", paramLabel = "MS", description = "Warm up this long. Default: ${DEFAULT-VALUE}.")
    int warmupMs = 1000;

    @Override
    public Integer call() {
        requireUsage(
                repeat >= 1 && repeat <= MOST_RUNS, "--repeat must be from 1 to " + MOST_RUNS + ", but is " + repeat);
        requireUsage(warmupMs >= 0, "--warmup-ms must be at least 0, but is " + warmupMs);
        requireUsage(
                baselineFile == null || format == Format.TABLE || page != null,
                "--baseline shows only in the table and in the page of --html");
        // A slip of the shell's completion must not replace a model.
        requireUsage(
                page == null || page.toString().matches("(?is).*\\.html?"),
                "--html must name a .html file, but is " + page);
        Profile baseline = baselineFile == null ? null : Profile.read(baselineFile);
        List<MetricCollector> collectors = new ArrayList<>();
        try {
            collectorNames.forEach(name -> collectors.add(collector(name)));
            try (Model model = load()) {
                Map<String, Tensor> inputs = givenInputs(model).makeUpMissing(err());
                Run run = medianRun(model, inputs, collectors);
                Profile profile = new Profile(run.report());
                switch (format) {
                    case TABLE -> ProfileTable.print(profile, baseline, out());
                    case CSV -> printData(run.report().asCsv());
                    case JSON -> printData(run.report().asJson() + "\n");
                }
                // The result is out before any file can fail.
                out().flush();
                if (traceDirectory != null) {
                    trace(model, inputs, traceDirectory);
                }
                if (page != null) {
                    ProfilePage.write(page, String.valueOf(file.getFileName()), profile, baseline, run.workers());
                }
            }
        } finally {
            collectors.forEach(MetricCollector::close);
        }
        return 0;
    }

    private MetricCollector collector(String name) {
        try {
            return MetricCollectors.named(name);
        } catch (WeftException e) {
            throw new ParameterException(commandLine(), "--collector: " + Terminal.describe(e), e);
        }
    }

    private Run medianRun(Model model, Map<String, Tensor> inputs, List<MetricCollector> collectors) {
        // The first run also compiles, and measures the machine. The warm-up is profiled so that the profiler warms
        // too.
        measure(model, inputs, collectors);
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(warmupMs);
        while (System.nanoTime() - deadline < 0) {
            measure(model, inputs, collectors);
        }
        List<Run> runs = new ArrayList<>();
        while (runs.size() < repeat) {
            runs.add(measure(model, inputs, collectors));
        }
        runs.sort(comparingDouble(run -> Profile.microseconds(run.report())));
        return runs.get((repeat - 1) / 2);
    }

    private static Run measure(Model model, Map<String, Tensor> inputs, List<MetricCollector> collectors) {
        WorkerRecorder workers = new WorkerRecorder();
        return new Run(model.profile(inputs, collectors, List.of(workers)), workers);
    }

    /** A run of its own keeps the tracer's cost out of the report. */
    private static void trace(Model model, Map<String, Tensor> inputs, Path directory) {
        try (TracingObserver tracer = new TracingObserver(directory)) {
            model.profile(inputs, List.of(), List.of(tracer));
        }
    }

    /** A file or a pipe gets the names as they are. */
    private void printData(String text) {
        out().print(Bar.onTerminal() ? Terminal.printable(text) : text);
    }
}
