package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.CompilationUnit;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.cli.Table;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** What a call costs when its kernel costs next to nothing: doubling eight floats, by each way to run it. */
record CallRace(Schedule schedule) {
    private static final String SOURCE = "def twice(float(R, C) x) -> (y) { y(r, c) = x(r, c) + x(r, c) }";
    private static final int CALLS_PER_READING = 256;

    void run(PrintWriter out) throws IOException {
        Options options =
                Options.defaults().withTarget(schedule.target()).withThreads(Collections.max(schedule.threads()));
        Tensor x = Tensor.of(new float[] {1, 2, 3, 4, 5, 6, 7, 8}, 1, LargeGraph.WIDTH);
        Map<String, Tensor> named = Map.of("x", x);
        Table table = new Table("lr").add("a trivial kernel through", "µs");
        Path file = Files.createTempFile("twice", ".tc");
        try (CompilationUnit unit = new CompilationUnit(options);
                Model program = Weft.load(Files.writeString(file, SOURCE), options);
                Model model = Weft.load(LargeGraph.CHAIN.model(1).toByteArray(), options)) {
            unit.define(SOURCE);
            List<Tensor> inputs = List.of(x);
            int handle = unit.compile("twice", inputs);
            List<Tensor> outputs = List.of(Tensor.zeros(DataType.FLOAT32, x.shape()));
            time(table, "uncheckedRun", () -> {
                unit.uncheckedRun(inputs, outputs, handle);
                return outputs.getFirst();
            });
            time(
                    table,
                    "Model.run, of .tc",
                    () -> program.run(named).values().iterator().next());
            time(
                    table,
                    "Model.run, of .onnx",
                    () -> model.run(named).values().iterator().next());
            Tensor reused = Tensor.zeros(DataType.FLOAT32, x.shape());
            Map<String, Tensor> destinations = Map.of("y", reused);
            time(table, "Model.run, of .onnx, into an output", () -> {
                model.run(named, destinations);
                return reused;
            });
        } finally {
            Files.delete(file);
        }
        table.print(out, "");
    }

    /** The median of the rounds' means, so that collections count. */
    private void time(Table table, String label, Supplier<Tensor> call) {
        if (!Arrays.equals(call.get().toFloatArray(), new float[] {2, 4, 6, 8, 10, 12, 14, 16})) {
            throw new WeftException(label + " gave a wrong answer");
        }
        mean(call, schedule.seconds());
        List<Double> means = new ArrayList<>();
        for (int round = 0; round < schedule.rounds(); round++) {
            means.add(mean(call, schedule.sliceSeconds()));
        }
        table.add(label, decimal(1e6 * new Samples(means).median(), 2));
    }

    private static double mean(Supplier<Tensor> call, double seconds) {
        long start = System.nanoTime();
        long calls = 0;
        double elapsed;
        do {
            for (int repeat = 0; repeat < CALLS_PER_READING; repeat++) {
                var _ = call.get();
            }
            calls += CALLS_PER_READING;
            elapsed = (double) (System.nanoTime() - start) / 1e9;
        } while (elapsed < seconds);
        return elapsed / (double) calls;
    }
}
