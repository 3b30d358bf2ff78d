package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.CompilationUnit;
import dev.weft.MappingOptions;
import dev.weft.Options;
import dev.weft.Tuning;
import dev.weft.WeftException;
import dev.weft.cli.Table;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The benchmark kernels of the Tensor Comprehensions paper, as the examples have them, against eager PyTorch. */
final class KernelRace {
    /** Of an output's largest magnitude. The two add their terms in different orders. */
    private static final double TOLERANCE = 1e-4;

    private final List<BenchmarkKernel> kernels;
    private final Schedule schedule;
    private final String python;
    private final Duration budget;
    private int copies;

    /** @param budget for tuning each kernel; with none, only the default schedules race */
    KernelRace(List<BenchmarkKernel> kernels, Schedule schedule, String python, Duration budget) {
        this.kernels = kernels;
        this.schedule = schedule;
        this.python = python;
        this.budget = budget;
    }

    void run(PrintWriter out) throws IOException, InterruptedException {
        try (TorchProcess peer = new TorchProcess(python, schedule.peer().device())) {
            out.println("PyTorch " + peer.version() + ", Weft on " + schedule.target());
            for (int threads : schedule.threads()) {
                peer.useThreads(threads);
                Options options = Options.defaults().withThreads(threads).withTarget(schedule.target());
                try (CompilationUnit unit = unitWith(options)) {
                    warm(unit);
                    Table table = race(unit, options, peer);
                    out.println();
                    out.println("Kernels, threads: " + threads);
                    table.print(out, "  ");
                }
            }
        }
    }

    static CompilationUnit unitWith(Options options) throws IOException {
        CompilationUnit unit = new CompilationUnit(options);
        for (String name : BenchmarkKernel.SOURCES) {
            unit.define(name + ".tc", resource(name + ".tc"));
        }
        unit.define("product.tc", ProductRace.SOURCE);
        return unit;
    }

    /** On a GPU, copies that stay there as any result does, so that a run moves no more than PyTorch's. */
    private List<Tensor> resident(CompilationUnit unit, List<Tensor> tensors) {
        if (!schedule.isOnGpu()) {
            return tensors;
        }
        return tensors.stream()
                .map(tensor -> tensor.shape().length == 0 ? tensor : copy(unit, tensor))
                .toList();
    }

    private Tensor copy(CompilationUnit unit, Tensor tensor) {
        String name = "copy" + copies++;
        String indices = IntStream.range(0, tensor.shape().length)
                .mapToObj(axis -> "i" + axis)
                .collect(Collectors.joining(", "));
        String type = tensor.type() == DataType.INT32 ? "int32" : "float";
        unit.define(
                name + ".tc",
                "def %s(%s(%s) X) -> (Y) { Y(%4$s) = X(%4$s) }"
                        .formatted(name, type, indices.toUpperCase(Locale.ROOT), indices));
        List<Tensor> outputs = new ArrayList<>();
        unit.run(name, List.of(tensor), outputs, unit.compile(name, List.of(tensor)));
        return outputs.getFirst();
    }

    private void warm(CompilationUnit unit) {
        List<Tensor> inputs = resident(unit, List.of(Tensor.zeros(DataType.FLOAT32, 128, 1024)));
        List<Tensor> outputs = new ArrayList<>();
        int handle = unit.compile("row_sum", inputs);
        unit.run("row_sum", inputs, outputs, handle);
        Turns.warm(() -> unit.uncheckedRun(inputs, outputs, handle));
    }

    private Table race(CompilationUnit unit, Options options, TorchProcess peer)
            throws IOException, InterruptedException {
        Table table = new Table("llrrrrr")
                .add("kernel", "setting", "PyTorch µs", "Weft µs", "PyTorch/Weft", "tuned µs", "PyTorch/tuned");
        List<List<Double>> ratios = List.of(new ArrayList<>(), new ArrayList<>());
        for (BenchmarkKernel kernel : kernels) {
            List<Double> seconds = Turns.medians(schedule, contenders(unit, options, kernel, peer));
            List<String> row =
                    new ArrayList<>(List.of(kernel.name(), kernel.setting(), decimal(1e6 * seconds.getFirst(), 1)));
            for (int ours = 1; ours < seconds.size(); ours++) {
                double ratio = seconds.getFirst() / seconds.get(ours);
                ratios.get(ours - 1).add(ratio);
                row.addAll(List.of(decimal(1e6 * seconds.get(ours), 1), decimal(ratio, 2)));
            }
            table.add(row.toArray(String[]::new));
        }
        return table.add("geometric mean", "", "", "", mean(ratios.getFirst()), "", mean(ratios.getLast()));
    }

    private static String mean(List<Double> ratios) {
        return ratios.isEmpty() ? "" : decimal(new Samples(ratios).geometricMean(), 2);
    }

    /** PyTorch, Weft untuned, and Weft tuned if there is a budget. */
    private List<Turns.Timed> contenders(
            CompilationUnit unit, Options options, BenchmarkKernel kernel, TorchProcess peer) throws IOException {
        List<Tensor> random = kernel.randomInputs();
        List<Tensor> expected = peer.select(kernel.name(), random);
        List<Tensor> inputs = resident(unit, random);
        List<Turns.Timed> contenders = new ArrayList<>(List.of(peer));
        contenders.add(checked(unit, kernel, inputs, unit.compile(kernel.name(), inputs), expected));
        if (budget.isPositive()) {
            // In a unit of its own, whose winners cannot reach the untuned contender of a later setting.
            try (CompilationUnit tuner = unitWith(options)) {
                MappingOptions best = tuner.tune(
                                kernel.name(), random, Tuning.defaults().withBudget(budget))
                        .getFirst()
                        .options();
                contenders.add(checked(unit, kernel, inputs, unit.compile(kernel.name(), inputs, best), expected));
            }
        }
        return contenders;
    }

    private static Turns.Timed checked(
            CompilationUnit unit, BenchmarkKernel kernel, List<Tensor> inputs, int handle, List<Tensor> expected) {
        List<Tensor> outputs = new ArrayList<>();
        unit.run(kernel.name(), inputs, outputs, handle);
        boolean same = outputs.size() == expected.size();
        for (int position = 0; same && position < outputs.size(); position++) {
            same = isClose(outputs.get(position), expected.get(position));
        }
        if (!same) {
            throw new WeftException(kernel.name() + " " + kernel.setting() + ": Weft and PyTorch disagree");
        }
        // Reading the outputs may have moved them off a GPU.
        outputs.clear();
        unit.run(kernel.name(), inputs, outputs, handle);
        return Turns.of(() -> unit.uncheckedRun(inputs, outputs, handle));
    }

    static boolean isClose(Tensor actual, Tensor expected) {
        if (!actual.info().equals(expected.info())) {
            return false;
        }
        float[] ours = actual.toFloatArray();
        float[] theirs = expected.toFloatArray();
        float largest = 0;
        float error = 0;
        for (int element = 0; element < ours.length; element++) {
            largest = Math.max(largest, Math.abs(theirs[element]));
            error = Math.max(error, Math.abs(ours[element] - theirs[element]));
        }
        return error <= TOLERANCE * largest;
    }

    static String resource(String name) throws IOException {
        try (InputStream text = Objects.requireNonNull(KernelRace.class.getResourceAsStream(name), name)) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
