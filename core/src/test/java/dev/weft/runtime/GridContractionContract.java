package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.fuse.Fusion;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.KernelPrinter;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A GPU's contractions and attention against the interpreter, on both sides of their tiles' edges. */
abstract class GridContractionContract {
    /** The tag of the tests that run on OpenCL in every build. */
    static final String SAMPLE = "sample";

    /** With four multiprocessors, small products already take the largest tiles. */
    static final GridMachine PLAIN = new GridMachine(1024, 48 << 10, 4, true, false, false);

    static final GridMachine TENSOR_CORES = new GridMachine(1024, 48 << 10, 4, true, true, false);
    static final GridMachine TF32 = new GridMachine(1024, 48 << 10, 4, true, true, true);
    private static final List<Formula> I = Formula.indices(7);

    /** The target that runs the kernels, or null for {@link Lockstep}. */
    abstract @Nullable String target();

    /** A compiled graph that is compared with the interpreter. */
    final class Subject implements AutoCloseable {
        private final Graph graph;
        private final GridMachine machine;
        private final ScheduleHints hints;
        private final @Nullable Engine engine;
        final @Nullable Program program;

        Subject(Graph graph, GridMachine machine, String hints) {
            this.graph = graph;
            this.machine = machine;
            this.hints = ScheduleHints.parse(hints);
            this.engine = target() == null ? null : new Engine(target(), 1, Long.MAX_VALUE, _ -> machine);
            this.program = engine == null ? null : engine.compile(graph, this.hints);
        }

        List<GridKernel> kernels() {
            return Fusion.fuse(Optimizer.optimize(graph, true), true).stream()
                    .flatMap(group -> new GridScheduler(group.routine()).schedule(machine, hints).passes().stream())
                    .map(GridPlan.Launch::kernel)
                    .toList();
        }

        List<String> names() {
            return kernels().stream()
                    .map(kernel -> kernel.kernel().name())
                    .distinct()
                    .toList();
        }

        boolean usesTensorCores() {
            return KernelPrinter.print(kernels().getFirst().kernel()).contains("WarpProduct");
        }

        void agrees(double tolerance, Tensor... inputs) {
            List<Tensor> given = List.of(inputs);
            if (program == null) {
                GridScheduleTest.check(graph, given, machine, hints, tolerance, UnaryOperator.identity());
            } else {
                Agreement.assertAgree(
                        Interpreter.run(graph, given),
                        program.run(given),
                        tolerance,
                        () -> given.stream().map(Tensor::info).toList().toString());
            }
        }

        @Override
        public void close() {
            if (engine != null) {
                engine.close();
            }
        }
    }

    private static Expr read(DataType type, int operand, int first, int second, boolean transposed) {
        return Expr.read(
                type, operand, List.of(I.get(transposed ? second : first), I.get(transposed ? first : second)));
    }

    /** With a bias, and all three sizes symbolic. */
    static Graph product(DataType type, boolean leftT, boolean rightT) {
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(type, leftT ? shape("k", "m") : shape("m", "k")));
        Node w = b.input("w", new TensorType(type, rightT ? shape("n", "k") : shape("k", "n")));
        Node bias = b.input("bias", new TensorType(type, shape("n")));
        Expr term = read(type, 0, 0, 2, leftT).times(read(type, 1, 2, 1, rightT));
        Node sum = b.reduce(List.of(x, w), shape("m", "n"), Reducer.SUM, shape("k"), term);
        Expr biased = read(type, 0, 0, 1, false).plus(Expr.read(type, 1, I.subList(1, 2)));
        b.output("y", b.map(List.of(sum, bias), shape("m", "n"), biased));
        return b.build();
    }

    static void multiplies(Subject subject, DataType type, boolean leftT, boolean rightT, int m, int k, int n) {
        subject.agrees(
                0,
                leftT ? quarters(type, 1, k, m) : quarters(type, 1, m, k),
                rightT ? quarters(type, 2, n, k) : quarters(type, 2, k, n),
                quarters(type, 3, n));
    }

    static Tensor filled(DataType type, LongUnaryOperator bits, long... shape) {
        Tensor tensor = Tensor.zeros(type, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            Scalars.store(tensor.data(), type, element, bits.applyAsLong(element));
        }
        return tensor;
    }

    @Test
    void eachSizeFindsATemplateThatIsExact() {
        try (Subject subject = new Subject(product(FLOAT32, false, false), PLAIN, "default")) {
            assertThat(subject.names()).containsExactly("product_of_few_rows", "product");
            int[][] sizes = {{1, 70, 37}, {7, 300, 9}, {9, 16, 65}, {65, 33, 3}, {131, 17, 133}, {20, 0, 9}, {0, 5, 9}};
            for (int[] size : sizes) {
                multiplies(subject, FLOAT32, false, false, size[0], size[1], size[2]);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        // type, left transposed, right transposed, hints, threads in a block
        "FLOAT32, true, true, rows=32 columns=16 depth=4 threads=50 blocks=2 prefetch=off, 32",
        "FLOAT64, false, true, rows=2 columns=8 depth=2 private=off, 16",
        "FLOAT32, true, false, rows=64 columns=64 bytes=500, 64",
    })
    void optionsShapeTheTileAndKeepTheResult(DataType type, boolean leftT, boolean rightT, String hints, int threads) {
        try (Subject subject = new Subject(product(type, leftT, rightT), PLAIN, hints)) {
            assertThat(subject.names()).containsExactly("product");
            assertThat(subject.kernels().getFirst().threads()).isEqualTo(threads);
            multiplies(subject, type, leftT, rightT, 67, 11, 19);
        }
    }

    @Test
    void aPaddedStridedConvolutionIsAProduct() {
        GraphBuilder b = Graphs.builder();
        Node image = b.input("image", new TensorType(FLOAT32, shape(2, 9, 11, 9)));
        Node filters = b.constant(quarters(FLOAT32, 1, 19, 9, 3, 3));
        Formula y = I.get(2).times(2).plus(I.get(5)).plus(-1);
        Formula x = I.get(3).plus(I.get(6)).plus(-1);
        Expr inside = Expr.apply(Operator.AND, within(y, 11), within(x, 9));
        Expr pixel = Expr.read(FLOAT32, 0, List.of(I.get(0), I.get(4), y, x));
        Expr term = Expr.select(inside, pixel, Expr.number(FLOAT32, 0)).times(Graphs.read(1, 1, 4, 5, 6));
        b.output("y", b.reduce(List.of(image, filters), shape(2, 19, 6, 9), Reducer.SUM, shape(9, 3, 3), term));
        try (Subject subject = new Subject(b.build(), PLAIN, "default")) {
            assertThat(subject.names()).containsSequence("map", "product");
            subject.agrees(0, quarters(FLOAT32, 2, 2, 9, 11, 9));
        }
    }

    private static Expr within(Formula position, long extent) {
        return Expr.apply(
                Operator.AND,
                Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), Expr.of(position)),
                Expr.of(position).lessThan(Expr.of(Formula.of(extent))));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag(SAMPLE)
    void aBatchOfWordsOfBytesIsExact(boolean tensorCores) {
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(INT32, shape(2, 37, 24)));
        Node w = b.input("w", new TensorType(INT32, shape(2, 24, 21)));
        Expr term = Expr.apply(
                DotProduct.BYTES,
                Expr.read(INT32, 0, List.of(I.get(0), I.get(1), I.get(3))),
                Expr.read(INT32, 1, List.of(I.get(0), I.get(3), I.get(2))));
        b.output("y", b.reduce(List.of(x, w), shape(2, 37, 21), Reducer.SUM, shape(24), term));
        Random random = new Random(1);
        try (Subject subject = new Subject(b.build(), tensorCores ? TENSOR_CORES : PLAIN, "default")) {
            assertThat(subject.usesTensorCores()).isEqualTo(tensorCores);
            subject.agrees(
                    0,
                    filled(INT32, _ -> random.nextInt(), 2, 37, 24),
                    filled(INT32, _ -> random.nextInt(), 2, 24, 21));
        }
    }

    @Test
    void weightsOf16BitsLeaveTheOtherSideItsPrecisionAndRange() {
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, shape(19, 13)));
        Tensor weights = quarters(FLOAT32, 1, 27, 13);
        Node w = b.constant(
                filled(DataType.UINT16, at -> Float.floatToIntBits((float) weights.getDouble(at)) >>> 16, 27, 13));
        Expr bits = read(DataType.UINT16, 1, 1, 2, false).cast(INT32);
        Expr weight =
                Expr.apply(Operator.SHIFT_LEFT, bits, Expr.integer(INT32, 16)).reinterpret(FLOAT32);
        b.output(
                "y",
                b.reduce(
                        List.of(x, w),
                        shape(19, 27),
                        Reducer.SUM,
                        shape(13),
                        Graphs.read(0, 0, 2).times(weight)));
        Random random = new Random(2);
        // Whole numbers of 17 bits: too fine for TF32 and too large for float16, while their sums are exact in float32.
        Tensor left = filled(
                FLOAT32,
                at -> Scalars.fromDouble(FLOAT32, at == 20 ? Double.POSITIVE_INFINITY : random.nextInt(1 << 17)),
                19,
                13);
        try (Subject subject = new Subject(b.build(), TENSOR_CORES, "default")) {
            assertThat(subject.usesTensorCores()).isTrue();
            subject.agrees(0, left);
        }
    }

    @Test
    void tf32IsExactOnOperandsThatItHolds() {
        try (Subject subject = new Subject(product(FLOAT32, true, false), TF32, "rows=64 columns=32")) {
            assertThat(subject.usesTensorCores()).isTrue();
            multiplies(subject, FLOAT32, true, false, 67, 19, 35);
        }
    }

    @Test
    @Tag(SAMPLE)
    void aGatherOutOfRangeInASideIsReported() {
        GraphBuilder b = Graphs.builder();
        Node table = b.input("table", new TensorType(FLOAT32, shape(5, 9)));
        Node rows = b.input("rows", new TensorType(INT32, shape(11)));
        Node w = b.input("w", new TensorType(FLOAT32, shape(9, 7)));
        Expr left = new Expr.Read(
                FLOAT32, 0, List.of(Expr.read(INT32, 1, I.subList(0, 1)).cast(DataType.INT64), Expr.of(I.get(2))));
        b.output(
                "y",
                b.reduce(
                        List.of(table, rows, w),
                        shape(11, 7),
                        Reducer.SUM,
                        shape(9),
                        left.times(Graphs.read(2, 2, 1))));
        Tensor entries = quarters(FLOAT32, 1, 5, 9);
        Tensor right = quarters(FLOAT32, 2, 9, 7);
        try (Subject subject = new Subject(b.build(), PLAIN, "default")) {
            assertThat(subject.names()).containsExactly("product");
            subject.agrees(0, entries, filled(INT32, at -> at % 5, 11), right);
            if (subject.program != null) {
                assertThatThrownBy(() -> subject.program.run(
                                List.of(entries, filled(INT32, at -> at == 10 ? 77 : 0, 11), right)))
                        .isInstanceOf(WeftException.class)
                        .hasMessageContaining("77");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "rows=4 columns=8 depth=16 threads=8 blocks=3"})
    void attentionIsOneKernelUnderAnyMask(String hints) {
        try (Subject subject = new Subject(Graphs.attention(1, 12), PLAIN, hints)) {
            assertThat(subject.names()).containsExactly("attention");
            int[][] sizes = {{1, 1}, {3, 150}, {67, 70}, {17, 0}};
            for (int[] size : sizes) {
                attends(subject, size[0], size[1], 2e-6);
            }
        }
    }

    /** Four batches: one sees all keys, one none of a whole first tile, one only the first ten, and one none at all. */
    static void attends(Subject subject, int queries, int keys, double tolerance) {
        LongUnaryOperator mask = at -> {
            long key = at % keys;
            boolean[] sees = {true, key >= 66, key < 10, false};
            return Scalars.fromDouble(FLOAT32, sees[(int) (at / keys)] ? key / 16.0 : Double.NEGATIVE_INFINITY);
        };
        subject.agrees(
                tolerance,
                quarters(FLOAT32, 1, 4, queries, 12),
                quarters(FLOAT32, 2, 4, keys, 12),
                quarters(FLOAT32, 3, 4, keys, 12),
                filled(FLOAT32, mask, 4, keys));
    }

    @Test
    void attentionInTf32RoundsOnlyItsWeights() {
        try (Subject subject = new Subject(Graphs.attention(1, 12), TF32, "rows=32 columns=16 threads=64")) {
            assertThat(subject.usesTensorCores()).isTrue();
            // Each weight is off by at most 2^-11 of itself, and the values are within 1.
            attends(subject, 19, 70, 0x1p-11);
        }
    }
}
