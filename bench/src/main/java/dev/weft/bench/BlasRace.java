package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.CompilationUnit;
import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.cli.Table;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Float32 products of two inputs, written in the language and untuned, against OpenBLAS. Both reuse their output. */
final class BlasRace {
    private static final String SQUARES = "64x64x64 128x128x128 256x256x256 512x512x512 1024x1024x1024";
    private static final String LARGEST = "2048x2048x2048";

    /** Few rows, few columns, shallow, deep with few results, and a vector on either side. */
    private static final String SKINNY = """
            4x1024x1024 16x1024x1024 1024x4x1024 1024x16x1024 1024x1024x16 64x64x8192 1x1024x1024 1024x1x1024""";

    private final List<ProductShape> shapes;
    private final Schedule schedule;
    private final SplittableRandom random = new SplittableRandom(0);

    BlasRace(List<ProductShape> shapes, Schedule schedule) {
        this.shapes = shapes;
        this.schedule = schedule;
    }

    /** Those named, or else the usual ones. A quick race leaves out the largest, and those with both sides transposed. */
    static List<ProductShape> shapes(List<String> names, boolean quick) {
        if (!names.isEmpty()) {
            return names.stream().map(ProductShape::parse).toList();
        }
        List<String> forms = quick ? List.of("NN", "NT", "TN") : List.of("NN", "NT", "TN", "TT");
        return Stream.of(String.join(" ", SQUARES, quick ? "" : LARGEST, SKINNY).split(" +"))
                .flatMap(sizes -> forms.stream().map(form -> ProductShape.parse(sizes + ":" + form)))
                .filter(shape -> !(shape.m() == 1 && shape.leftTransposed()))
                .filter(shape -> !(shape.n() == 1 && shape.rightTransposed()))
                .toList();
    }

    void run(PrintWriter out) throws IOException, InterruptedException {
        OpenBlas peer = new OpenBlas();
        out.println(peer.describe());
        for (int threads : schedule.threads()) {
            peer.useThreads(threads);
            Options options = Options.defaults().withThreads(threads).withTarget(schedule.target());
            Table table = new Table("lrrrr").add("MxNxK", "Weft µs", "GFLOP/s", "OpenBLAS µs", "OpenBLAS/Weft");
            List<Double> ratios = new ArrayList<>();
            try (CompilationUnit unit = new CompilationUnit(options)) {
                prepare(unit, ProductShape.parse("80x80x80"), peer).forEach(Turns::warm);
            }
            for (ProductShape shape : shapes) {
                try (CompilationUnit unit = new CompilationUnit(options)) {
                    List<Double> seconds = Turns.medians(
                            schedule,
                            prepare(unit, shape, peer).stream().map(Turns::of).toList());
                    ratios.add(seconds.getLast() / seconds.getFirst());
                    table.add(
                            shape.toString(),
                            decimal(1e6 * seconds.getFirst(), 1),
                            decimal(shape.floatOperations() / seconds.getFirst() / 1e9, 1),
                            decimal(1e6 * seconds.getLast(), 1),
                            decimal(ratios.getLast(), 2));
                }
            }
            table.add("geometric mean", "", "", "", decimal(new Samples(ratios).geometricMean(), 2));
            table.add("lowest", "", "", "", decimal(new Samples(ratios).min(), 2));
            out.println();
            out.println("Products, threads: " + threads);
            table.print(out, "  ");
        }
    }

    /** Weft's job and the peer's, which have given the same result. */
    private List<Runnable> prepare(CompilationUnit unit, ProductShape shape, OpenBlas peer) {
        List<Tensor> inputs = List.of(smallIntegers(shape.left()), smallIntegers(shape.right()));
        List<Tensor> ours = List.of(Tensor.zeros(DataType.FLOAT32, shape.m(), shape.n()));
        Tensor theirs = Tensor.zeros(DataType.FLOAT32, shape.m(), shape.n());
        unit.define(shape.source());
        int handle = unit.compile("product", inputs);
        List<Runnable> jobs = List.of(
                () -> unit.uncheckedRun(inputs, ours, handle),
                () -> peer.multiply(
                        shape, inputs.getFirst().data(), inputs.getLast().data(), theirs.data()));
        jobs.forEach(Runnable::run);
        float[] expected = theirs.toFloatArray();
        float[] actual = ours.getFirst().toFloatArray();
        for (int element = 0; element < expected.length; element++) {
            if (actual[element] != expected[element]) {
                throw new WeftException(shape + ": element " + element + " is " + actual[element] + ", but "
                        + expected[element] + " in OpenBLAS");
            }
        }
        return jobs;
    }

    /** Their sums are exact in any order. */
    private Tensor smallIntegers(long[] shape) {
        float[] elements = new float[Math.toIntExact(shape[0] * shape[1])];
        for (int element = 0; element < elements.length; element++) {
            elements[element] = (float) random.nextInt(-8, 9);
        }
        return Tensor.of(elements, shape);
    }
}
