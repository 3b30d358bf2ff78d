package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.cli.Table;
import dev.weft.cli.testdata.DataSet;
import dev.weft.profile.Metric;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Report;
import dev.weft.profile.TracingObserver;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * What profiling and tracing cost. Each round makes one call of every kind in a shuffled order, and a cost is the median
 * over the rounds of that call's time over the plain call's. A second plain call shows the noise of the method.
 */
record ObserverRace(Path modelFile, Map<Integer, DataSet> sets, Schedule schedule) {
    private static final int WARM_UP_ROUNDS = 5;

    void run(PrintWriter out) throws IOException {
        Table table = new Table("rrlrrrrrr")
                .add(
                        "threads",
                        "set",
                        "input",
                        "plain ms",
                        "plain again",
                        "profiled",
                        "with report",
                        "traced",
                        "rows/total");
        Path traces = Files.createTempDirectory("traces");
        try {
            for (int threads : schedule.threads()) {
                Options options = Options.defaults().withThreads(threads).withTarget(schedule.target());
                try (Model model = Weft.load(modelFile, options);
                        TracingObserver tracer = new TracingObserver(traces)) {
                    sets.forEach((number, set) -> {
                        List<String> cells = new ArrayList<>(List.of("" + threads, "" + number));
                        cells.add(
                                set.inputs().isEmpty()
                                        ? ""
                                        : set.inputs().getFirst().toString());
                        cells.addAll(measure(model, tracer, set));
                        table.add(cells.toArray(String[]::new));
                    });
                }
            }
        } finally {
            try (Stream<Path> files = Files.list(traces)) {
                for (Path file : files.toList()) {
                    Files.delete(file);
                }
            }
            Files.delete(traces);
        }
        out.println();
        out.println("The cost of observers");
        table.print(out, "  ");
    }

    private List<String> measure(Model model, TracingObserver tracer, DataSet set) {
        Map<String, Tensor> inputs = set.inputsOf(model);
        List<Report> reports = new ArrayList<>();
        List<Runnable> calls = List.of(
                () -> model.run(inputs),
                () -> model.run(inputs),
                () -> runProfiled(model, inputs),
                () -> reports.add(model.profile(inputs)),
                () -> model.run(inputs, List.of(tracer)));
        Random random = new Random(0);
        for (int round = 0; round < WARM_UP_ROUNDS; round++) {
            round(calls, random);
        }
        List<double[]> rounds = new ArrayList<>();
        long end = System.nanoTime() + (long) (1e9 * calls.size() * schedule.seconds());
        while (rounds.size() < schedule.rounds() || System.nanoTime() < end) {
            rounds.add(round(calls, random));
        }
        List<String> cells =
                new ArrayList<>(List.of(decimal(median(rounds.stream().map(times -> times[0] / 1e6)), 2)));
        for (int kind : new int[] {1, 2, 3, 4}) {
            double percent = 100 * (median(rounds.stream().map(times -> times[kind] / times[0])) - 1);
            cells.add((percent < 0 ? "" : "+") + decimal(percent, 2) + "%");
        }
        cells.add(decimal(median(reports.stream().map(ObserverRace::percentInRows)), 1) + "%");
        return cells;
    }

    private static void runProfiled(Model model, Map<String, Tensor> inputs) {
        Profiler profiler = new Profiler();
        profiler.start();
        model.run(inputs, List.of(new ProfilingObserver(profiler)));
        profiler.stop();
    }

    /** The nanoseconds of each call. */
    private static double[] round(List<Runnable> calls, Random random) {
        List<Runnable> order = new ArrayList<>(calls);
        Collections.shuffle(order, random);
        double[] times = new double[calls.size()];
        for (Runnable call : order) {
            long start = System.nanoTime();
            call.run();
            times[calls.indexOf(call)] = (double) (System.nanoTime() - start);
        }
        return times;
    }

    private static double percentInRows(Report report) {
        return report.calls().stream()
                .mapToDouble(row -> row.get(Report.PERCENT) instanceof Metric.Percent(double percent) ? percent : 0)
                .sum();
    }

    private static double median(Stream<Double> values) {
        return new Samples(values.toList()).median();
    }
}
