package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.CompilationUnit;
import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.cli.Samples;
import dev.weft.cli.Table;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The benchmark kernels of the Tensor Comprehensions paper, as the examples have them, against eager PyTorch. */
final class KernelRace {
    /** Of an output's largest magnitude. The two add their terms in different orders. */
    private static final double TOLERANCE = 1e-4;

    private final List<BenchmarkKernel> kernels;
    private final Schedule schedule;
    private final String python;

    KernelRace(List<BenchmarkKernel> kernels, Schedule schedule, String python) {
        this.kernels = kernels;
        this.schedule = schedule;
        this.python = python;
    }

    void run(PrintWriter out) throws IOException, InterruptedException {
        try (TorchProcess peer = new TorchProcess(python, resource("eager.py"))) {
            out.println("PyTorch " + peer.version());
            for (int threads : schedule.threads()) {
                peer.useThreads(threads);
                try (CompilationUnit unit = new CompilationUnit(
                        Options.defaults().withThreads(threads).withTarget(schedule.target()))) {
                    for (String name : BenchmarkKernel.SOURCES) {
                        unit.define(name + ".tc", resource(name + ".tc"));
                    }
                    warm(unit);
                    Table table = race(unit, peer);
                    out.println();
                    out.println("Kernels, threads: " + threads);
                    table.print(out, "  ");
                }
            }
        }
    }

    private static void warm(CompilationUnit unit) {
        List<Tensor> inputs = List.of(Tensor.of(new float[4], 2, 2));
        List<Tensor> outputs = new ArrayList<>();
        int handle = unit.compile("row_sum", inputs);
        unit.run("row_sum", inputs, outputs, handle);
        Turns.warm(() -> unit.uncheckedRun(inputs, outputs, handle));
    }

    private Table race(CompilationUnit unit, TorchProcess peer) throws IOException, InterruptedException {
        Table table = new Table("llrrr").add("kernel", "setting", "PyTorch µs", "Weft µs", "PyTorch/Weft");
        List<Double> ratios = new ArrayList<>();
        for (BenchmarkKernel kernel : kernels) {
            List<Tensor> inputs = kernel.randomInputs();
            List<Tensor> expected = peer.select(kernel.name(), inputs);
            Turns.Timed untuned = checked(unit, kernel, inputs, unit.compile(kernel.name(), inputs), expected);
            List<Double> seconds = Turns.medians(schedule, List.of(peer, untuned));
            ratios.add(seconds.get(0) / seconds.get(1));
            table.add(
                    kernel.name(),
                    kernel.setting(),
                    decimal(1e6 * seconds.get(0), 1),
                    decimal(1e6 * seconds.get(1), 1),
                    decimal(ratios.getLast(), 2));
        }
        return table.add("geometric mean", "", "", "", decimal(new Samples(ratios).geometricMean(), 2));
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

    private static String resource(String name) throws IOException {
        try (InputStream text = Objects.requireNonNull(KernelRace.class.getResourceAsStream(name), name)) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
