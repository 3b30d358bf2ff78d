package dev.weft.system.service;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;

/** Each kind of work that a run can be in the middle of, at a size where one piece of it takes far more than 50 ms. */
@SuppressWarnings("ImmutableEnumChecker") // The functions hold nothing.
enum LongRuns {
    PRODUCT(
            options -> tc(options, "def f(float(N,K) A) -> (y) { y(m, n) +=! A(m, k) * A(n, k) }"),
            2048,
            size -> Map.of("A", random(FLOAT32, size, 4 * size))),
    DEEP_PRODUCT(
            options -> tc(options, "def f(float(N,K) A) -> (y) { y(m, n) +=! A(m, k) * A(n, k) where k in 0:K }"),
            1 << 15,
            size -> Map.of("A", random(FLOAT32, 1024, size))),
    /** Threads share the blocks of a sum of fixed size, and each block is endless. */
    SUM_OF_FIXED_SIZE(
            options -> tc(options, "def f(float(N) A) -> (y) { y() +=! fabs(A(i) - A(j) * A(k)) }"),
            1 << 16,
            size -> Map.of("A", random(FLOAT32, size))),
    /** One tile with one loop. */
    SUM_OF_SYMBOLIC_SIZE(
            options -> onnx(
                    options,
                    FLOAT32,
                    (graph, x) -> graph.node("ReduceSum", repeat(32, x, value -> graph.node("Sin", value)))),
            1 << 24,
            LongRuns::vector),
    /** A scalar loop, which takes many times what its plan says. */
    INTEGER_DIVISIONS(
            options -> onnx(
                    options,
                    INT64,
                    (graph, x) -> graph.node(
                            "ReduceMax",
                            repeat(
                                    24,
                                    x,
                                    value -> graph.node(
                                            "Add",
                                            graph.node("Mod", graph.constant(Tensor.scalar(Long.MAX_VALUE / 3)), value),
                                            graph.constant(Tensor.scalar(1L << 40)))))),
            1 << 22,
            size -> Map.of("x", random(INT64, size))),
    LOOP(
            options -> Weft.load(Models.loop(), options),
            1L << 40,
            size -> Map.of("trips", Tensor.scalar(size), "x", random(FLOAT32, 4))),
    /** Two lines, so that a worker has one. */
    SORT(
            options -> onnx(options, FLOAT32, (graph, x) -> {
                String lines = graph.node("Reshape", x, graph.constant(Tensor.of(new long[] {2, -1})));
                return graph.node(
                        "ReduceSum",
                        repeat(
                                2,
                                lines,
                                value -> graph.node(
                                        "TopK", value, graph.node("Shape", value, Onnx.attribute("start", 1)))));
            }),
            1 << 22,
            size -> Map.of("x", random(INT32, size).reinterpret(FLOAT32))),
    SCAN(
            options -> onnx(
                    options,
                    INT32,
                    (graph, x) -> graph.node(
                            "ReduceMax",
                            repeat(8, x, value -> graph.node("CumSum", value, graph.constant(Tensor.scalar(0L)))))),
            1 << 24,
            size -> Map.of("x", random(INT32, size))),
    SCATTER(
            options -> onnx(
                    options,
                    INT64,
                    (graph, x) -> graph.node(
                            "ReduceMax",
                            repeat(
                                    8,
                                    x,
                                    value -> graph.node(
                                            "ScatterElements", value, x, x, Onnx.attribute("reduction", "add"))))),
            1 << 22,
            size -> Map.of("x", random(INT64, size))),
    UNIQUE(options -> onnx(options, FLOAT32, (graph, x) -> graph.node("Unique", x)), 1 << 22, LongRuns::vector),
    /** Plain Java that does little but zero and fill new tensors. */
    SEQUENCES(
            options -> onnx(
                    options,
                    FLOAT32,
                    (graph, x) -> repeat(
                            32,
                            x,
                            value -> graph.node(
                                    "ConcatFromSequence",
                                    graph.node("SplitToSequence", value, graph.constant(Tensor.scalar(1L << 30))),
                                    Onnx.attribute("axis", 0)))),
            1 << 25,
            LongRuns::vector),
    NON_ZERO(
            options -> onnx(
                    options,
                    FLOAT32,
                    (graph, x) -> repeat(
                            16,
                            graph.node("NonZero", x),
                            found -> graph.node("Concat", found, graph.node("NonZero", x), Onnx.attribute("axis", 1)))),
            1 << 25,
            size -> Map.of("x", Tensor.zeros(FLOAT32, size))),
    CONVOLUTION(
            options -> onnx(options, FLOAT32, (graph, x) -> {
                String image = graph.node("Reshape", x, graph.constant(Tensor.of(new long[] {1, 64, -1, 32})));
                return graph.node(
                        "ReduceMax", graph.node("Conv", image, graph.constant(random(FLOAT32, 64, 64, 25, 25))));
            }),
            1 << 13,
            size -> vector(64 * 32 * (size + 25))),
    /** A filter that is no constant, and nearly as long as the signal. */
    LONG_FILTER(
            options -> tc(options, "def f(float(N) A, float(K) W) -> (y) { y(n) +=! A(n + k) * W(k) }"),
            1 << 22,
            size -> Map.of("A", random(FLOAT32, size + size / 64), "W", random(FLOAT32, size))),
    ATTENTION(
            options -> onnx(options, FLOAT32, (graph, x) -> {
                String rows = graph.node("Reshape", x, graph.constant(Tensor.of(new long[] {-1, 64})));
                String scores = graph.node("MatMul", rows, graph.node("Transpose", rows));
                return graph.node("ReduceMax", graph.node("MatMul", graph.node("Softmax", scores), rows));
            }),
            1 << 17,
            size -> vector(64 * size));

    private final Function<Options, Model> loader;
    private final long size;
    private final LongFunction<Map<String, Tensor>> inputs;

    LongRuns(Function<Options, Model> loader, long size, LongFunction<Map<String, Tensor>> inputs) {
        this.loader = loader;
        this.size = size;
        this.inputs = inputs;
    }

    /** Its output is {@code y}. */
    Model load(Options options) {
        return loader.apply(options);
    }

    Map<String, Tensor> longInputs() {
        return inputs.apply(size);
    }

    Map<String, Tensor> shortInputs() {
        return inputs.apply(16);
    }

    private static Model tc(Options options, String source) {
        return Models.compile(source, options);
    }

    private static Model onnx(Options options, DataType type, BiFunction<Onnx, String, String> body) {
        Onnx graph = new Onnx();
        return Weft.load(
                graph.output("y", body.apply(graph, graph.input("x", type, "n")))
                        .model(),
                options);
    }

    private static String repeat(int times, String start, UnaryOperator<String> step) {
        return times == 0 ? start : repeat(times - 1, step.apply(start), step);
    }

    private static Map<String, Tensor> vector(long size) {
        return Map.of("x", random(FLOAT32, size));
    }

    /** An int64 is a position in the tensor other than 0. Large tensors repeat themselves, to be made quickly. */
    private static Tensor random(DataType type, long... shape) {
        Tensor tensor = Tensor.zeros(type, shape);
        SplittableRandom random = new SplittableRandom(1);
        long drawn = Math.min(tensor.elementCount(), 1 << 20);
        for (long position = 0; position < drawn; position++) {
            switch (type) {
                case INT64 ->
                    tensor.data()
                            .setAtIndex(ValueLayout.JAVA_LONG, position, random.nextLong(1, tensor.elementCount()));
                case INT32 -> tensor.data().setAtIndex(ValueLayout.JAVA_INT, position, random.nextInt(1 << 30));
                default -> tensor.data().setAtIndex(ValueLayout.JAVA_FLOAT, position, random.nextFloat());
            }
        }
        long part = drawn * type.bytes();
        for (long done = part; done < tensor.byteSize(); done += part) {
            tensor.data().asSlice(done).copyFrom(tensor.data().asSlice(0, Math.min(part, tensor.byteSize() - done)));
        }
        return tensor;
    }
}
