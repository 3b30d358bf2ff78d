package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.cli.Table;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Steps of training against eager PyTorch's, from the same weights and data, each in a fresh process. */
final class TrainingRace {
    /** Of a loss. Adam magnifies the rounding of gradients that are nearly zero. */
    private static final double TOLERANCE = 1e-3;

    private final List<TrainingJob> jobs;
    private final Path encoder;
    private final Schedule schedule;
    private final String python;

    TrainingRace(List<TrainingJob> jobs, Path encoder, Schedule schedule, String python) {
        this.jobs = jobs;
        this.encoder = encoder;
        this.schedule = schedule;
        this.python = python;
    }

    void run(PrintWriter out) throws IOException, InterruptedException {
        Table table = new Table("lrrrrrrr")
                .add(
                        "network",
                        "threads",
                        "PyTorch ms",
                        "Weft ms",
                        "PyTorch/Weft",
                        "PyTorch MB",
                        "Weft MB",
                        "PyTorch/Weft");
        String version = "";
        for (TrainingJob job : jobs) {
            for (int threads : schedule.threads()) {
                try (TorchProcess peer =
                                new TorchProcess(python, schedule.peer().device());
                        LineProcess ours = worker(job, threads)) {
                    version = peer.version();
                    peer.useThreads(threads);
                    String name = job.name().toLowerCase(Locale.ROOT);
                    requireSameLosses(name, ours.ask("train"), peer.train(name, arrays(job)));
                    List<Double> seconds = Turns.medians(schedule, List.of(peer, ours));
                    table.add(
                            name,
                            Integer.toString(threads),
                            decimal(1e3 * seconds.getFirst(), 2),
                            decimal(1e3 * seconds.getLast(), 2),
                            decimal(seconds.getFirst() / seconds.getLast(), 2),
                            decimal(peer.peakBytes() / 1e6, 0),
                            decimal(ours.peakBytes() / 1e6, 0),
                            decimal(peer.peakBytes() / ours.peakBytes(), 2));
                }
            }
        }
        out.println("A step of training, against PyTorch " + version);
        table.print(out, "  ");
    }

    private Map<String, Tensor> arrays(TrainingJob job) {
        Map<String, Tensor> arrays = new LinkedHashMap<>(job.data());
        job.network(encoder, Options.defaults())
                .parameters()
                .forEach((name, value) -> arrays.put("parameter:" + name, value));
        arrays.put("batch", Tensor.scalar(job.batch));
        arrays.put("rate", Tensor.scalar(job.learningRate));
        return arrays;
    }

    private LineProcess worker(TrainingJob job, int threads) {
        List<String> command = new ArrayList<>(WorkerProcess.javaCommand());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), TrainingWorker.class.getName()));
        command.addAll(List.of(job.name(), encoder.toString(), Integer.toString(threads), schedule.target()));
        return new LineProcess(new ProcessBuilder(command), "Weft could not train");
    }

    /** Each is a line of numbers. */
    static void requireSameLosses(String name, String ours, String theirs) {
        List<Double> actual = Stream.of(ours.split(" ")).map(Double::valueOf).toList();
        List<Double> expected =
                Stream.of(theirs.split(" ")).map(Double::valueOf).toList();
        boolean same = actual.size() == expected.size();
        for (int step = 0; same && step < actual.size(); step++) {
            same = Math.abs(actual.get(step) - expected.get(step)) <= TOLERANCE * expected.get(step);
        }
        if (!same) {
            throw new WeftException(name + ": Weft's losses are " + actual + ", but PyTorch's " + expected);
        }
    }
}
