package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.DotProduct;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.Shape;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Executables that the first release saved still run. Never write these files again. */
class VersionOneTest {
    private static final Path FILES = Path.of("src/test/resources/dev/weft");
    private static final Tensor X = Tensor.of(new float[] {3, -1, 4, 1, -5, 9, 2, -6}, 2, 4);

    private static Map<String, Tensor> run(String file, Map<String, Tensor> inputs) {
        try (Model model = Weft.load(FILES.resolve(file))) {
            return model.run(inputs);
        }
    }

    /**
     * {@code Y = softmax(X * W + 2 * b)} over the last axis with X of shape [n, 2], W = [[1, 2, 3], [4, 5, 6]] and b = [1, 0,
     * -1], and a second output that is 2 * b.
     */
    @Test
    void kernelsAndWeights() {
        Map<String, Tensor> outputs = run("version-1.weft", Map.of("X", Tensor.of(new float[] {1, 1, 0, 1}, 2, 2)));
        double sum = 1 + Math.exp(-1) + Math.exp(-2);
        assertThat(outputs.get("Y").toDoubleArray())
                .containsExactly(
                        new double[] {1 / 3.0, 1 / 3.0, 1 / 3.0, 1 / sum, Math.exp(-1) / sum, Math.exp(-2) / sum},
                        within(1e-6));
        assertThat(outputs.get("bias").toFloatArray()).containsExactly(2, 0, -2);
    }

    /** examples/matmul.tc with the gradient of A, so it has origins of gradients. */
    @Test
    void gradients() {
        Map<String, Tensor> outputs = run(
                "version-1-gradient.weft",
                Map.of("A", Tensor.of(new float[] {1, 2}, 1, 2), "B", Tensor.of(new float[] {3, 4, 5, 6}, 2, 2)));
        assertThat(outputs.get("grad.A").toFloatArray()).containsExactly(7, 11);
    }

    /**
     * CumSum, TopK, ScatterElements, Gather, a padded Conv with a MaxPool, MatMulInteger, Where and RandomUniform. The values
     * are ONNX Runtime's, but for the random ones.
     */
    @Test
    void primitivesWindowsAndBytes() {
        Map<String, Tensor> outputs = run("version-1-primitives.weft", Map.of("x", X));
        assertThat(outputs.get("sums").toFloatArray()).containsExactly(3, 2, 6, 7, -5, 4, 6, 0);
        assertThat(outputs.get("top").toFloatArray()).containsExactly(4, 3, 9, 2);
        assertThat(outputs.get("places").toLongArray()).containsExactly(2, 0, 1, 2);
        assertThat(outputs.get("scattered").toFloatArray()).containsExactly(-3, -1, -4, 1, -5, -9, -2, -6);
        assertThat(outputs.get("gathered").toFloatArray()).containsExactly(1, 3, -6, -5);
        assertThat(outputs.get("window").toFloatArray()).containsExactly(13, 10, 19, -5);
        assertThat(outputs.get("bytes").toIntArray()).containsExactly(54, -68, -20, 20);
        assertThat(outputs.get("chosen").toFloatArray()).containsExactly(3, 2, 4, 1, -5, 9, 2, 0);
        assertThat(outputs.get("noise").toFloatArray()).containsExactly(2.0763083f, 2.779919f, 2.4384093f);
    }

    /** A Loop that doubles x, and the NonZero of {@code x > 0}. */
    @Test
    void aProcedure() {
        Map<String, Tensor> outputs = run("version-1-procedure.weft", Map.of("x", X, "trips", Tensor.scalar(3L)));
        assertThat(outputs.get("doubled").toFloatArray()).containsExactly(24, -8, 32, 8, -40, 72, 16, -48);
        assertThat(outputs.get("positive").toLongArray()).containsExactly(0, 0, 0, 1, 1, 0, 2, 3, 1, 2);
    }

    /** The assembly text, with a def that multiplies two vectors as its import. */
    @Test
    void bytecodeThatCallsADef() {
        try (Executable executable = Executable.loadFromFile(FILES.resolve("version-1-function.weft"));
                VirtualMachine vm = executable.vmLoadExecutable()) {
            checkAllInstructionsAndConstants(vm);
        }
    }

    @Test
    void assemblyText() throws IOException {
        Executable executable = Executable.fromAssembly(Files.readString(FILES.resolve("version-1-assembly.txt")));
        PackedFunction scale = arguments -> {
            float[] x = ((Tensor) arguments[0]).toFloatArray();
            float[] factors = ((Tensor) arguments[1]).toFloatArray();
            return Tensor.of(new float[] {x[0] * factors[0], x[1] * factors[1]});
        };
        try (VirtualMachine vm = new VirtualMachine(executable, Map.of("scale", scale))) {
            checkAllInstructionsAndConstants(vm);
        }
    }

    private static void checkAllInstructionsAndConstants(VirtualMachine vm) {
        Tensor x = Tensor.of(new float[] {3, 4});
        Tuple plain = (Tuple) vm.invoke("main", x, 0);
        Tuple scaled = (Tuple) vm.invoke("main", x, 1);
        assertThat(((Tensor) plain.get(0)).toFloatArray()).containsExactly(3, 4);
        assertThat(((Tensor) scaled.get(0)).toFloatArray()).containsExactly(3, 8);
        assertThat(IntStream.range(1, scaled.size()).mapToObj(scaled::get))
                .containsExactly(DataType.INT8, Shape.of(4, 5), "a\tb", 9_000_000_000_000_000_000L, 0.5, -7L);
    }

    /** Files hold these constants by name, so renaming one would strand them. */
    @Test
    void noStoredNameIsGone() throws IOException {
        Stream<String> names = Stream.<Enum<?>[]>of(
                        DataType.values(),
                        Operator.values(),
                        MathFunction.values(),
                        DotProduct.values(),
                        Reducer.values(),
                        Atom.Kind.values(),
                        Routine.Role.values())
                .flatMap(Arrays::stream)
                .map(constant -> constant.getDeclaringClass().getSimpleName() + " " + constant.name());
        assertThat(names).containsAll(Files.readAllLines(FILES.resolve("version-1-names.txt")));
    }
}
