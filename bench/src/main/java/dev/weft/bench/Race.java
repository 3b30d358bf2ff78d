package dev.weft.bench;

import static java.util.Objects.requireNonNullElse;

import dev.weft.Device;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.cli.Subcommand;
import dev.weft.cli.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code race} command. */
@Command(
        name = "race",
        description = "Race Weft against ONNX Runtime on models, or against the FMA limit on a product.",
        footer = {
            "  race models/minilm --sets 0,1,2,4",
            "  race --quick models/minilm:0,1 models/resnet50:0",
            "  race --product 1024",
            "  race --embed examples/sentences.txt",
            "  race --target cuda --product 4096 --kernels --python venv/bin/python"
        })
public final class Race extends Subcommand {
    private static final Pattern FOLDER_WITH_SETS = Pattern.compile("(.+):([0-9]{1,9}(?:,[0-9]{1,9})*)");

    @Parameters(
            paramLabel = "FOLDER[:SETS]",
            description = "A folder in ONNX's test-data layout, and the data sets to time if not those of --sets.")
    List<String> folders = new ArrayList<>();

    @Option(names = "--product", paramLabel = "N", description = "Time an N x N x N float32 product.")
    @Nullable
    Integer productSize;

    @Option(
            names = "--products",
            arity = "0..1",
            split = ",",
            paramLabel = "MxNxK[:NT]",
            description = "Race these products, or the usual ones, against OpenBLAS. T marks a transposed side.")
    @Nullable
    List<String> products;

    @Option(
            names = "--kernels",
            arity = "0..1",
            split = ",",
            paramLabel = "DEF",
            description = "Race these benchmark kernels of the language, or all, against eager PyTorch.")
    @Nullable
    List<String> kernels;

    @Option(
            names = "--training",
            arity = "0..1",
            split = ",",
            paramLabel = "NETWORK",
            description = "Race steps of training against eager PyTorch: ${COMPLETION-CANDIDATES}.")
    @Nullable
    List<TrainingJob> training;

    @Option(names = "--minilm", paramLabel = "FILE", description = "For --training: all-MiniLM-L6-v2 as ONNX.")
    @Nullable
    Path minilm;

    @Option(
            names = "--python",
            paramLabel = "FILE",
            description = "For --kernels, --training and a GPU's --product: a Python that has PyTorch.")
    String python = "python3";

    @Option(
            names = "--tune",
            paramLabel = "S",
            description = "For --kernels: the seconds to tune each, or 0. Default: 5.")
    @Nullable
    Double tuneSeconds;

    @Option(
            names = "--embed",
            paramLabel = "FILE",
            description = "Race from this file's lines to vectors, against LangChain4j's own MiniLM.")
    @Nullable
    Path texts;

    @Option(names = "--load", paramLabel = "N", description = "Time loading graphs of N nodes and of a tenth as many.")
    @Nullable
    Integer loadNodes;

    @Option(
            names = "--graphs",
            split = ",",
            paramLabel = "SHAPE",
            description = "For --load: ${COMPLETION-CANDIDATES}.")
    List<LargeGraph> graphs = new ArrayList<>();

    @Option(names = "--observers", description = "Time profiled and traced runs against plain ones instead.")
    boolean observers;

    @Option(names = "--sets", paramLabel = "N", split = ",", description = "The data sets to time. Default: all.")
    List<Integer> sets = new ArrayList<>();

    @Option(names = "--threads", paramLabel = "N", split = ",", description = "Default: 1,2; for a product 1.")
    List<Integer> threads = new ArrayList<>();

    @Option(names = "--rounds", paramLabel = "N", description = "Turns per contender and row. Default: 15.")
    @Nullable
    Integer rounds;

    @Option(names = "--seconds", paramLabel = "S", description = "The length of those turns together. Default: 2.5.")
    @Nullable
    Double seconds;

    @Option(names = "--starts", paramLabel = "N", description = "Fresh JVMs for the first answer. Default: 5.")
    @Nullable
    Integer starts;

    @Option(names = "--aot", description = "Also race the first answer with an AOT cache for each contender.")
    boolean cached;

    @Option(
            names = "--callers",
            paramLabel = "N",
            description = "Time N threads that call at once instead. For --embed: those of its last row, by default 8.")
    @Nullable
    Integer callers;

    @Option(
            names = "--lengths",
            paramLabel = "N",
            split = ",",
            description = "For --callers: the least and the greatest length. Default: 8,256.")
    List<Integer> lengths = List.of(8, 256);

    @Option(names = "--calls", description = "Time the call of a trivial kernel.")
    boolean calls;

    @Option(names = "--quick", description = "Rougher ratios in seconds: defaults of 7 rounds, 0.7 s and no starts.")
    boolean quick;

    @Option(names = "--chart", paramLabel = "FILE.svg", description = "Also draw the models' ratios.")
    @Nullable
    Path chart;

    @Option(names = "--target", paramLabel = "TARGET", description = "Weft's target. Default: auto.")
    String target = "auto";

    @Option(
            names = "--peer",
            paramLabel = "DEVICE",
            description =
                    "Where ONNX Runtime and PyTorch run: ${COMPLETION-CANDIDATES}. Default: CUDA for a GPU's target.")
    Peer.@Nullable Device peerDevice;

    @Option(names = "--ort-jar", paramLabel = "FILE", description = "Another ONNX Runtime, such as onnxruntime_gpu.")
    @Nullable
    Path onnxRuntimeJar;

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
        requireUsage(
                !folders.isEmpty()
                        || calls
                        || productSize != null
                        || products != null
                        || kernels != null
                        || training != null
                        || texts != null
                        || loadNodes != null,
                "give a FOLDER, --product N, --embed FILE, --calls or --load N");
        requireUsage(callers == null || (callers >= 1 && callers <= 1024), "--callers must lie between 1 and 1024");
        requireUsage(
                lengths.size() == 2 && lengths.getFirst() >= 1 && lengths.getFirst() <= lengths.getLast(),
                "--lengths must be two positive numbers, the smaller first");
        requireUsage(
                training == null || minilm != null || !training.contains(TrainingJob.MINILM), "MINILM needs --minilm");
        requireUsage(loadNodes == null || loadNodes >= 10, "--load must be at least 10");
        requireUsage(
                productSize == null || (productSize >= 1 && productSize <= ProductRace.LARGEST_SIZE),
                "--product must lie between 1 and " + ProductRace.LARGEST_SIZE);
        requireUsage(threads.stream().allMatch(count -> count >= 1), "--threads must be at least 1");
        requireUsage(
                tuneSeconds == null || (tuneSeconds >= 0 && tuneSeconds <= 3600), "--tune must lie between 0 and 3600");
        requireUsage(rounds == null || rounds >= 1, "--rounds must be at least 1");
        requireUsage(starts == null || starts >= 0, "--starts must not be negative");
        requireUsage(seconds == null || (seconds > 0 && Double.isFinite(seconds)), "--seconds must be positive");

        requireUsage(
                onnxRuntimeJar == null || Files.isRegularFile(onnxRuntimeJar), "--ort-jar must name an existing file");
        boolean onGpu = Schedule.isGpu(target);
        requireUsage(!onGpu || products == null, "--products is for processors; on a GPU use --product N");

        // A mistake in the last folder should not come out only after minutes.
        List<ModelRace> races = folders.stream().map(this::raceOf).toList();
        out().println(Host.describe());
        if (onGpu) {
            out().println(target + ": " + describeGpu());
        }
        Standings standings = new Standings();
        int status = 0;
        for (ModelRace race : races) {
            try {
                if (observers) {
                    race.ofObservers().run(out());
                } else if (callers != null) {
                    race.ofCallers(callers, lengths).run(out());
                } else {
                    race.run(out(), err(), standings);
                }
            } catch (WeftException e) {
                // One model's failure should not cost the figures of the others.
                err().println("error: " + e.getMessage());
                standings.addFailure(race.name());
                status = 1;
            }
        }
        if (races.size() > 1 && !observers && callers == null) {
            standings.print(out());
        }
        if (chart != null) {
            Chart.write(chart, standings.rows());
        }
        Duration budget = Duration.ofMillis(Math.round(1e3 * requireNonNullElse(tuneSeconds, quick ? 0.5 : 5.0)));
        if (productSize != null && onGpu) {
            new KernelRace(List.of(BenchmarkKernel.product(productSize)), schedule(1), python, budget).run(out());
        } else if (productSize != null) {
            new ProductRace(productSize, schedule(1)).run(out());
        }
        if (products != null) {
            new BlasRace(BlasRace.shapes(products, quick), schedule(1, 2).shortened()).run(out());
        }
        if (kernels != null) {
            new KernelRace(BenchmarkKernel.named(kernels, quick), schedule(1, 2).shortened(), python, budget)
                    .run(out());
        }
        if (training != null) {
            List<TrainingJob> all = Stream.of(TrainingJob.values())
                    .filter(job -> job != TrainingJob.MINILM || minilm != null)
                    .toList();
            Path encoder = requireNonNullElse(minilm, Path.of(""));
            new TrainingRace(training.isEmpty() ? all : training, encoder, schedule(2), python).run(out());
        }
        if (texts != null) {
            EmbeddingRace.of(texts, schedule(1), requireNonNullElse(callers, 8)).run(out());
        }
        if (calls) {
            new CallRace(schedule(1)).run(out());
        }
        if (loadNodes != null) {
            new LoadRace(loadNodes, graphs.isEmpty() ? List.of(LargeGraph.values()) : graphs, target).run(out());
        }
        return status;
    }

    /** Fails before anything is raced, saying what is missing. */
    private String describeGpu() {
        Device device = Weft.devices().stream()
                .filter(each -> each.name().equals(target))
                .findFirst()
                .orElseThrow();
        if (!device.usable()) {
            throw new WeftException("target " + target + " is not usable: " + device.detail());
        }
        return device.detail();
    }

    private ModelRace raceOf(String folder) {
        Matcher withSets = FOLDER_WITH_SETS.matcher(folder);
        if (!withSets.matches() || Files.exists(Path.of(folder))) {
            return new ModelRace(Path.of(folder), sets, schedule(1, 2));
        }
        List<Integer> own =
                Stream.of(withSets.group(2).split(",")).map(Integer::valueOf).toList();
        return new ModelRace(Path.of(withSets.group(1)), own, schedule(1, 2));
    }

    private Schedule schedule(Integer... defaultThreads) {
        boolean onGpu = Schedule.isGpu(target);
        // Threads do little for a GPU, so one row is enough.
        List<Integer> usual = onGpu ? List.of(defaultThreads[0]) : List.of(defaultThreads);
        return new Schedule(
                target,
                new Peer(requireNonNullElse(peerDevice, onGpu ? Peer.Device.CUDA : Peer.Device.CPU), onnxRuntimeJar),
                threads.isEmpty() ? usual : threads,
                requireNonNullElse(rounds, quick ? 7 : 15),
                requireNonNullElse(seconds, quick ? 0.7 : 2.5),
                requireNonNullElse(starts, quick ? 0 : 5),
                cached);
    }
}
