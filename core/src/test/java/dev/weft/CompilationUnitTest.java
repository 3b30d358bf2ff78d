package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CompilationUnitTest {
    private final CompilationUnit unit = new CompilationUnit();
    private final Tensor a = Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);
    private final Tensor b = Tensor.of(new float[] {1, 0, 0, 1, 1, 1}, 3, 2);
    private final Tensor x = Tensor.of(new float[] {1, 2, 3, 4, 5});

    @BeforeEach
    void define() {
        unit.define("""
                def matmul(float(M, K) A, float(K, N) B) -> (C) { C(m, n) +=! A(m, k) * B(k, n) }
                def twins(float(N) X) -> (Y, Z) { Y(p) = X(p)  Z(p) = X(p) }
                def every(float(N) X, int32 step, int32 gain) -> (Y) { Y(p) = X(step * p) * gain }
                def gather(float(N) X, int64(L) Key) -> (Y) { Y(l) = X(Key(l)) }
                """);
    }

    @AfterEach
    void close() {
        unit.close();
    }

    private List<Tensor> run(String name, Tensor... inputs) {
        List<Tensor> outputs = new ArrayList<>();
        unit.run(name, List.of(inputs), outputs, unit.compile(name, List.of(inputs)));
        return outputs;
    }

    private static void assertRefused(String message, ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }

    @Test
    void infersCompilesAndRuns() {
        List<Tensor> inputs = List.of(a, b);
        assertThat(unit.inferOutputTensorInfo("matmul", inputs)).containsExactly(TensorInfo.of(DataType.FLOAT32, 2, 2));
        int handle = unit.compile("matmul", inputs, MappingOptions.naive());
        List<Tensor> outputs = new ArrayList<>();
        assertThat(unit.run("matmul", inputs, outputs, handle)).isEqualTo(ChronoUnit.FOREVER.getDuration());
        Tensor c = outputs.getFirst();
        assertThat(unit.run("matmul", inputs, outputs, handle, true)).isBetween(Duration.ZERO, Duration.ofDays(1));
        unit.uncheckedRun(inputs, List.of(c), handle);
        assertThat(outputs).containsExactly(c);
        unit.close();
        assertThat(c.toFloatArray()).containsExactly(4, 5, 10, 11);
        assertRefused("closed", () -> unit.uncheckedRun(inputs, outputs, handle));
    }

    @Test
    void handlesFollowFromNameSizesAndOptions() {
        int handle = unit.compile("matmul", List.of(a, b));
        assertThat(unit.compile("matmul", List.of(a.copy(), b), MappingOptions.naive()))
                .isEqualTo(handle);
        assertThat(unit.compile("matmul", List.of(b, a))).isNotEqualTo(handle);
        for (MappingOptions options : List.of(
                MappingOptions.pointwise(),
                MappingOptions.naive().tile(1, 0, 7, 9).unroll(3),
                MappingOptions.mlp().tile(Integer.MAX_VALUE).unroll(Integer.MAX_VALUE),
                MappingOptions.naive().scheduleFusionStrategy(FusionStrategy.MIN))) {
            int other = unit.compile("matmul", List.of(a, b), options);
            List<Tensor> outputs = new ArrayList<>();
            unit.run("matmul", List.of(a, b), outputs, other);
            assertThat(other).isNotEqualTo(handle);
            assertThat(outputs.getFirst().toFloatArray()).containsExactly(4, 5, 10, 11);
        }
    }

    @Test
    void onlyPinnedScalarsBelongToTheHandle() {
        int handle = unit.compile("every", List.of(x, Tensor.scalar(2), Tensor.scalar(1)));
        assertThat(unit.compile("every", List.of(x, Tensor.scalar(2), Tensor.scalar(9))))
                .isEqualTo(handle);
        assertThat(run("every", x, Tensor.scalar(2), Tensor.scalar(10))
                        .getFirst()
                        .toFloatArray())
                .containsExactly(10, 30, 50);
        assertThat(run("every", x, Tensor.scalar(3), Tensor.scalar(1))
                        .getFirst()
                        .toFloatArray())
                .containsExactly(1, 4);
        assertRefused(
                "input step is 3, but the handle was compiled for the value 2",
                () -> unit.run("every", List.of(x, Tensor.scalar(3), Tensor.scalar(1)), new ArrayList<>(), handle));
    }

    @Test
    void firstWriteContinuesFromTheCallersBufferOrTheIdentity() {
        unit.define("def fold(float(N) X) -> (Product, Sum) { Sum += X(k)  T max= -X(k)  Product *= T * X(k) }");
        int handle = unit.compile("fold", List.of(x));
        List<Tensor> outputs = run("fold", x);
        assertThat(outputs).extracting(output -> output.getDouble(0)).containsExactly(-120.0, 15.0);
        unit.run("fold", List.of(x), outputs, handle);
        unit.uncheckedRun(List.of(x), outputs, handle);
        assertThat(outputs).extracting(output -> output.getDouble(0)).containsExactly(-1728000.0, 45.0);
    }

    @Test
    void outputOfOtherExtentsIsReplacedOnlyByRun() {
        List<Tensor> outputs = run("matmul", a, b);
        Tensor small = outputs.getFirst();
        int handle = unit.compile("matmul", List.of(b, a));
        assertRefused(
                "output C is float32[2,2], but the handle was compiled for float32[3,3]",
                () -> unit.uncheckedRun(List.of(b, a), outputs, handle));
        assertRefused("cannot be changed", () -> unit.run("matmul", List.of(b, a), List.of(small), handle));
        unit.run("matmul", List.of(b, a), outputs, handle);
        assertThat(outputs.getFirst().toFloatArray()).containsExactly(1, 2, 3, 4, 5, 6, 5, 7, 9);
        assertThat(small.toFloatArray()).containsExactly(4, 5, 10, 11);
    }

    @Test
    void resultsOwnTheirMemory() {
        List<Tensor> outputs = run("twins", x);
        outputs.getFirst().data().fill((byte) 0);
        assertThat(outputs.getLast().toFloatArray())
                .containsExactly(1, 2, 3, 4, 5)
                .isEqualTo(x.toFloatArray());
    }

    @Test
    void misuseIsRefusedAndLeavesTheUnitUsable() {
        List<Tensor> inputs = List.of(x);
        int handle = unit.compile("twins", inputs);
        Tensor y = x.copy();
        assertRefused("no def is named g; this unit has [every,", () -> unit.compile("g", inputs));
        assertRefused("-1 is not a handle", () -> unit.run("twins", inputs, new ArrayList<>(), -1));
        assertRefused("1 is not a handle", () -> unit.uncheckedRun(inputs, List.of(y), handle + 1));
        assertRefused("belongs to twins", () -> unit.run("matmul", inputs, new ArrayList<>(), handle));
        assertRefused("number of inputs must be 1", () -> unit.run("twins", List.of(), new ArrayList<>(), handle));
        assertRefused("input X is float32[2,3]", () -> unit.run("twins", List.of(a), new ArrayList<>(), handle));
        assertRefused("number of outputs must be 2", () -> unit.run("twins", inputs, List.of(y), handle));
        assertRefused("number of outputs must be 2", () -> unit.uncheckedRun(inputs, List.of(), handle));
        assertRefused("cannot be changed", () -> unit.run("twins", inputs, List.of(), handle));
        assertRefused(
                "output Z is int32[5]", () -> unit.run("twins", inputs, List.of(y, Tensor.of(new int[5])), handle));
        assertRefused("output Z is float32[2,3]", () -> unit.run("twins", inputs, List.of(y, a), handle));
        assertRefused("Z overlaps input X", () -> unit.run("twins", inputs, List.of(y, x.reshape(5)), handle));
        assertRefused("Z overlaps an earlier output", () -> unit.uncheckedRun(inputs, List.of(y, y), handle));
        assertRefused("size K is 3 in A, but 2", () -> unit.compile("matmul", List.of(a, a)));
        assertRefused(
                "<source>:4:54: index 5 is out of bounds for dimension 0 of X",
                () -> run("gather", x, Tensor.of(new long[] {0, 5})));
        assertThat(run("gather", x, Tensor.of(new long[] {4, 0})).getFirst().toFloatArray())
                .containsExactly(5, 1);
    }

    @Test
    void defineAddsAllOrNothing() {
        String iota = "def iota() -> (Y) { Y(i) = i * i where i in 0:4 }\n";
        assertRefused(
                "more.tc:2:5: def twins is already defined at <source>:2:5",
                () -> unit.define("more.tc", iota + "def twins() -> () {}"));
        unit.define(iota + "def nothing() -> () {}");
        assertThat(run("iota").getFirst().toIntArray()).containsExactly(0, 1, 4, 9);
        assertThat(run("nothing")).isEmpty();
    }

    @Test
    void threadsShareOneUnit() throws Exception {
        List<Callable<Integer>> tasks = new ArrayList<>();
        for (int task = 0; task < 64; task++) {
            int gain = task;
            tasks.add(() -> (int) run("every", x, Tensor.scalar(1 + gain % 4), Tensor.scalar(gain))
                    .getFirst()
                    .getLong(1));
        }
        try (ExecutorService pool = Executors.newFixedThreadPool(8)) {
            List<Future<Integer>> results = pool.invokeAll(tasks);
            for (int task = 0; task < results.size(); task++) {
                assertThat(results.get(task).get()).isEqualTo(task * (2 + task % 4));
            }
        }
    }
}
