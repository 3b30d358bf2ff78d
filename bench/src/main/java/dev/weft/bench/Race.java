package dev.weft.bench;

import dev.weft.cli.Subcommand;
import dev.weft.cli.Terminal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code race} command. */
@Command(
        name = "race",
        description = "Race Weft against ONNX Runtime on models, or against the FMA limit on a product.",
        footer = {"  race models/minilm --sets 0,1,2,4", "  race --product 1024"})
public final class Race extends Subcommand {
    @Parameters(paramLabel = "FOLDER", description = "A folder in ONNX's test-data layout.")
    List<Path> folders = new ArrayList<>();

    @Option(names = "--product", paramLabel = "N", description = "Time an N x N x N float32 product.")
    @Nullable
    Integer productSize;

    @Option(names = "--observers", description = "Time profiled and traced runs against plain ones instead.")
    boolean observers;

    @Option(names = "--sets", paramLabel = "N", split = ",", description = "The data sets to time. Default: all.")
    List<Integer> sets = new ArrayList<>();

    @Option(names = "--threads", paramLabel = "N", split = ",", description = "Default: 1,2; for a product 1.")
    List<Integer> threads = new ArrayList<>();

    @Option(names = "--rounds", paramLabel = "N", description = "Turns per contender and row. Default: 15.")
    int rounds = 15;

    @Option(names = "--seconds", paramLabel = "S", description = "The length of those turns together. Default: 2.5.")
    double seconds = 2.5;

    @Option(names = "--starts", paramLabel = "N", description = "Fresh JVMs for the first answer. Default: 5.")
    int starts = 5;

    @Option(names = "--target", paramLabel = "TARGET", description = "Weft's target. Default: auto.")
    String target = "auto";

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    Race() {}

    public static void main(String[] arguments) {
        Terminal.runAndExit(new Race(), arguments);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        requireUsage(!folders.isEmpty() || productSize != null, "give a FOLDER or --product N");
        requireUsage(
                productSize == null || (productSize >= 1 && productSize <= ProductRace.LARGEST_SIZE),
                "--product must lie between 1 and " + ProductRace.LARGEST_SIZE);
        requireUsage(threads.stream().allMatch(count -> count >= 1), "--threads must be at least 1");
        requireUsage(rounds >= 1 && starts >= 1, "--rounds and --starts must be at least 1");
        requireUsage(seconds > 0 && Double.isFinite(seconds), "--seconds must be positive");

        // A mistake in the last folder should not come out only after minutes.
        List<ModelRace> races = folders.stream()
                .map(path -> new ModelRace(path, sets, schedule(1, 2)))
                .toList();
        out().println(Host.describe());
        for (ModelRace race : races) {
            if (observers) {
                race.ofObservers().run(out());
            } else {
                race.run(out(), err());
            }
        }
        if (productSize != null) {
            new ProductRace(productSize, schedule(1)).run(out());
        }
        return 0;
    }

    private Schedule schedule(Integer... defaultThreads) {
        return new Schedule(target, threads.isEmpty() ? List.of(defaultThreads) : threads, rounds, seconds, starts);
    }
}
