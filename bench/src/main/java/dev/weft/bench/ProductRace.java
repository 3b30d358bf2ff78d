package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.cli.Table;
import dev.weft.runtime.PeakRate;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;

/** A square float32 product, written in the language, against the processor's FMA limit. */
final class ProductRace {
    /** Up to this size every sum in the product and in its check is exact. */
    static final int LARGEST_SIZE = 16384;

    static final String SOURCE = """
            def product(float(M, K) A, float(K, N) B) -> (C) {
                C(m, n) +=! A(m, k) * B(k, n)
            }
            """;

    private final int size;
    private final Schedule schedule;
    private final SplittableRandom random = new SplittableRandom(0);
    private final Tensor left;
    private final Tensor right;

    ProductRace(int size, Schedule schedule) {
        this.size = size;
        this.schedule = schedule;
        this.left = smallIntegers();
        this.right = smallIntegers();
    }

    void run(PrintWriter out) throws IOException {
        Table table = new Table("rllrrrr").add("threads", "target", "output", "ms", "GFLOP/s", "limit", "share");
        Path file = Files.createTempFile("product", ".tc");
        try {
            Files.writeString(file, SOURCE);
            for (int threads : schedule.threads()) {
                Options options = Options.defaults().withThreads(threads).withTarget(schedule.target());
                try (Model model = Weft.load(file, options)) {
                    race(model, threads, table);
                }
            }
        } finally {
            Files.delete(file);
        }
        out.println();
        out.println(size + " x " + size + " x " + size + " float32 product");
        table.print(out, "  ");
    }

    private void race(Model model, int threads, Table table) {
        Map<String, Tensor> inputs = Map.of("A", left, "B", right);
        Map<String, Tensor> outputs = model.run(inputs);
        if (!isProduct(Objects.requireNonNull(outputs.get("C")))) {
            throw new IllegalStateException("the product is wrong");
        }
        addRow(table, model, threads, "new", () -> model.run(inputs));
        addRow(table, model, threads, "reused", () -> model.run(inputs, outputs));
    }

    private void addRow(Table table, Model model, int threads, String output, Runnable product) {
        time(product);
        List<Double> slices = new ArrayList<>();
        List<Double> limits = new ArrayList<>();
        for (int round = 0; round < schedule.rounds(); round++) {
            limits.add(PeakRate.measure(model.target(), threads));
            slices.add(time(product));
        }
        double seconds = new Samples(slices).median();
        double limit = new Samples(limits).median();
        double rate = 2 * Math.pow(size, 3) / seconds;
        table.add(
                Integer.toString(threads),
                model.target(),
                output,
                decimal(1e3 * seconds, 2),
                decimal(rate / 1e9, 1),
                decimal(limit / 1e9, 1),
                decimal(100 * rate / limit, 1) + "%");
    }

    /** The median seconds of a run, over one slice. */
    private double time(Runnable product) {
        List<Double> runs = new ArrayList<>();
        for (double total = 0; total < schedule.sliceSeconds(); total += runs.getLast()) {
            long start = System.nanoTime();
            product.run();
            runs.add((double) (System.nanoTime() - start) / 1e9);
        }
        return new Samples(runs).median();
    }

    /** Freivalds' test: C x = A (B x) for a random x without zeros, so that any one wrong element shows. */
    private boolean isProduct(Tensor product) {
        double[] x = random.ints(size, 1, 1 << 16).asDoubleStream().toArray();
        return product.info().equals(left.info()) && Arrays.equals(times(product, x), times(left, times(right, x)));
    }

    private double[] times(Tensor matrix, double[] vector) {
        float[] elements = matrix.toFloatArray();
        double[] result = new double[size];
        for (int i = 0; i < elements.length; i++) {
            result[i / size] += elements[i] * vector[i % size];
        }
        return result;
    }

    private Tensor smallIntegers() {
        float[] elements = new float[size * size];
        for (int i = 0; i < elements.length; i++) {
            elements[i] = (float) random.nextInt(-8, 9);
        }
        return Tensor.of(elements, size, size);
    }
}
