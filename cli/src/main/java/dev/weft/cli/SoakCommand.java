package dev.weft.cli;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "soak",
        description = "Run a model for long, on changing sizes, and fail if memory grows or results change.",
        footer = SoakCommand.EXAMPLE)
final class SoakCommand extends ModelCommand {
    static final String EXAMPLE = "  weft soak model.onnx --for 10m --vary batch_size=1:8 --vary sequence_length=4:256";

    private static final String DEFAULT = " Default: ${DEFAULT-VALUE}.";
    private static final Pattern RANGE = Pattern.compile("(.+)=(\\d{1,9}):(\\d{1,9})");

    /** Five for each quarter, so that one or two stray ones move no median. */
    private static final int SAMPLES = 20;

    private static final int MOST_CALLERS = 4096;
    private static final int MOST_SHAPES = 1 << 20;

    @Option(names = "--for", paramLabel = "TIME", description = "Such as 90s, 10m or 8h. Default: 60s.")
    @Nullable
    String time;

    @Option(names = "--runs", paramLabel = "N", description = "End after so many runs instead.")
    @Nullable
    Long runs;

    @Option(
            names = "--vary",
            paramLabel = "SYMBOL=LEAST:MOST",
            description =
                    "The range of a size. Repeatable. Default: from 1 to what bench assumes, for each size that is not given.")
    List<String> ranges = new ArrayList<>();

    @Option(names = "--shapes", paramLabel = "N", description = "How many sets of sizes to draw." + DEFAULT)
    int shapes = 300;

    @Option(names = "--callers", paramLabel = "N", description = "Threads that run the model at once." + DEFAULT)
    int callers = 4;

    @Option(
            names = "--reload-every",
            paramLabel = "N",
            description = "Every Nth run loads, runs and closes a copy; 0 for none." + DEFAULT)
    long reloadEvery = 1000;

    @Option(names = "--allow-growth", paramLabel = "BYTES", description = "Of resident memory." + DEFAULT)
    String allowedGrowth = "32m";

    @Option(names = "--no-compare", description = "For a model whose results are random.")
    boolean random;

    private record Range(long least, long most) {}

    @Override
    public Integer call() throws InterruptedException, IOException {
        requireUsage(time == null || runs == null, "give either --for or --runs");
        requireUsage(runs == null || runs >= SAMPLES, "--runs must be at least " + SAMPLES);
        requireUsage(shapes >= 1 && shapes <= MOST_SHAPES, "--shapes must be from 1 to " + MOST_SHAPES);
        requireUsage(callers >= 1 && callers <= MOST_CALLERS, "--callers must be from 1 to " + MOST_CALLERS);
        requireUsage(reloadEvery >= 0, "--reload-every cannot be negative");
        long nanos = Durations.parse(commandLine(), "--for", time == null ? "60s" : time)
                .toNanos();
        long allowedBytes = LoadOptions.bytes(commandLine(), "--allow-growth", allowedGrowth);
        Map<String, Range> given = givenRanges();
        try (Model model = load()) {
            Inputs inputs = givenInputs(model);
            List<Map<String, Long>> drawn = draw(model, inputs, given);
            try (Soak soak = new Soak(
                    model,
                    this::load,
                    drawn,
                    sizes -> makeUp(inputs, sizes),
                    new Soak.Settings(callers, reloadEvery, !random))) {
                List<String> growth = Footprint.growth(watch(soak, nanos), allowedBytes);
                out().println((growth.isEmpty() ? "flat" : "FAIL " + String.join(", ", growth)) + " after " + soak.runs
                        + " runs of " + drawn.size() + " shapes, " + soak.loads + " loads and " + model.compilations()
                        + " compilations");
                return growth.isEmpty() ? 0 : 1;
            }
        }
    }

    private Map<String, Range> givenRanges() {
        Map<String, Range> given = new LinkedHashMap<>();
        for (String text : ranges) {
            Matcher range = RANGE.matcher(text);
            requireUsage(
                    range.matches() && Long.parseLong(range.group(2)) <= Long.parseLong(range.group(3)),
                    "--vary needs SYMBOL=LEAST:MOST, but got '" + text + "'");
            given.put(range.group(1), new Range(Long.parseLong(range.group(2)), Long.parseLong(range.group(3))));
        }
        return given;
    }

    /** Distinct sets of sizes that the model takes. Many a model wants multiples of some number, or a least size. */
    private List<Map<String, Long>> draw(Model model, Inputs inputs, Map<String, Range> given) {
        Map<String, Range> open = new LinkedHashMap<>();
        inputs.assumedSizes().forEach((symbol, size) -> open.put(symbol, new Range(1, size)));
        for (String symbol : given.keySet()) {
            if (!open.containsKey(symbol)) {
                throw new WeftException("--vary " + symbol + ": the sizes that are not given are "
                        + (open.isEmpty() ? "none" : String.join(", ", open.keySet())));
            }
        }
        open.putAll(given);
        SplittableRandom dice = new SplittableRandom(0);
        Set<Map<String, Long>> drawn = new LinkedHashSet<>();
        for (long attempt = 0; attempt < 20L * shapes && drawn.size() < shapes; attempt++) {
            Map<String, Long> sizes = new LinkedHashMap<>();
            open.forEach((symbol, range) -> sizes.put(symbol, dice.nextLong(range.least, range.most + 1)));
            drawn.add(sizes);
        }
        return taken(model, inputs, drawn);
    }

    private List<Map<String, Long>> taken(Model model, Inputs inputs, Set<Map<String, Long>> drawn) {
        List<Map<String, Long>> taken = new ArrayList<>();
        WeftException refusal = null;
        for (Map<String, Long> sizes : drawn) {
            try {
                model.run(makeUp(inputs, sizes));
                taken.add(sizes);
            } catch (WeftException refused) {
                refusal = refused;
            }
        }
        if (refusal != null && taken.isEmpty()) {
            throw refusal;
        }
        if (refusal != null) {
            err().println("weft: leaving out " + (drawn.size() - taken.size())
                    + " shapes that the model refuses, such as: "
                    + Terminal.oneLine(String.valueOf(refusal.getMessage())));
        }
        return taken;
    }

    private static Map<String, Tensor> makeUp(Inputs inputs, Map<String, Long> sizes) {
        return inputs.with(sizes).makeUpMissing(new PrintWriter(Writer.nullWriter()));
    }

    private List<Footprint> watch(Soak soak, long nanos) throws InterruptedException, IOException {
        if (!Footprint.seesResidentMemory()) {
            err().println("weft: warning: only Linux tells of resident memory, machine code and open files");
        }
        out().println("   time (s)       runs    loads " + Footprint.HEADING);
        List<Footprint> series = new ArrayList<>();
        long start = System.nanoTime();
        for (int sample = 1; sample <= SAMPLES; sample++) {
            long end = start + nanos / SAMPLES * sample;
            long lastRun = runs == null ? 0 : runs - runs / SAMPLES * (SAMPLES - sample);
            soak.runWhile(runs == null ? _ -> System.nanoTime() - end < 0 : done -> done < lastRun);
            series.add(Footprint.measure());
            out().println(String.format(
                    Locale.ROOT,
                    "%11.1f %10d %8d %s",
                    (System.nanoTime() - start) / 1e9,
                    soak.runs.get(),
                    soak.loads.get(),
                    series.getLast().asRow()));
            out().flush();
        }
        return series;
    }
}
