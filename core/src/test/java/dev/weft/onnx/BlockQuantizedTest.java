package dev.weft.onnx;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.profile.Metric;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Weights of a few bits, on each target, against ONNX Runtime. */
class BlockQuantizedTest {
    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({
        // bits, block, depth, columns, zero points, g_idx, bias
        "4, 32, 96, 70, none, false, false",
        "4, 16, 41, 19, packed, false, true",
        "4, 128, 200, 5, float, false, true",
        "4, 16, 48, 9, float, true, false",
        "4, 16, 48, 9, none, true, false",
        "8, 32, 70, 33, packed, false, false",
        "8, 16, 32, 4, none, false, true",
        "2, 16, 80, 21, none, false, false",
        "2, 32, 160, 6, packed, false, true",
    })
    void productsAgree(int bits, int block, int depth, int columns, String zeros, boolean groups, boolean bias)
            throws Exception {
        int blocks = Math.ceilDiv(depth, block);
        ModelText model = new ModelText(
                        21,
                        "x:float32[2,n,%d]; y=com.microsoft.MatMulNBits x b s %s %s %s K=%d N=%d bits=%d block_size=%d"
                                .formatted(
                                        depth,
                                        zeros.equals("none") ? "_" : "z",
                                        groups ? "g" : "_",
                                        bias ? "c" : "_",
                                        depth,
                                        columns,
                                        bits,
                                        block))
                .with("b", codes(DataType.UINT8, columns, blocks, block * bits / 8))
                .with("s", floats(columns, blocks))
                .with(
                        "z",
                        zeros.equals("float")
                                ? floats(columns, blocks)
                                : codes(DataType.UINT8, columns, Math.ceilDiv(blocks * bits, 8)))
                .with("g", Tensor.of(random.ints(depth, 0, blocks).toArray(), depth))
                .with("c", floats(columns));
        compare(model, 1e-5 * (1 << bits), floats(2, 1, depth), floats(2, 7, depth));
    }

    /** ONNX Runtime ignores packed zero points when there is a g_idx, so it gets the same ones as floats. */
    @Test
    void packedZeroPointsFollowTheGroups() throws Exception {
        String text = "x:float32[1,32]; y=com.microsoft.MatMulNBits x b s z g K=32 N=2 block_size=16";
        Tensor codes = codes(DataType.UINT8, 2, 2, 8);
        Tensor scales = floats(2, 2);
        Tensor groups = Tensor.of(random.ints(32, 0, 2).toArray(), 32);
        Tensor x = floats(1, 32);
        Function<Tensor, ModelText> withZeros = zeros -> new ModelText(21, text)
                .with("b", codes)
                .with("s", scales)
                .with("g", groups)
                .with("z", zeros);
        List<Tensor> expected = Runs.reference(
                withZeros.apply(Tensor.of(new float[] {1, 2, 3, 15}, 2, 2)).bytes(), List.of(x));
        try (Model model = Weft.load(withZeros
                .apply(Tensor.of(new int[] {0x21, 0xF3}, 2, 1).to(DataType.UINT8))
                .write(folder))) {
            Runs.assertClose("packed", List.of(model.run(Map.of("x", x)).get("y")), expected, 1e-4);
        }
    }

    @ParameterizedTest
    @CsvSource({"INT4, 0", "UINT4, 1", "INT8, 0"})
    void aDequantisedWeightStaysSmall(DataType type, int axis) throws Exception {
        String product = axis == 0 ? "y=MatMul x w" : "y=Gemm x w transB=1";
        long[] blocks = axis == 0 ? new long[] {8, 256} : new long[] {256, 8};
        ModelText model = new ModelText(
                        21, "x:float32[n,256]; w=DequantizeLinear q s z block_size=32 axis=" + axis + "; " + product)
                .with("q", codes(type, 256, 256))
                .with("s", floats(blocks))
                .with("z", codes(type, blocks));
        compare(model, 1e-4 * (1 << type.bits()), floats(1, 256), floats(9, 256));
        try (Model loaded = Weft.load(model.write(folder))) {
            assertThat(weightBytes(loaded, floats(1, 256))).isLessThan(256 * 256 * (type.bits() + 3L) / 8);
        }
    }

    @Test
    void halfScalesGiveHalvesAndASavedModelStaysPacked() throws IOException {
        Tensor codes = codes(DataType.UINT8, 2048, 8, 16);
        Tensor scales = floats(2048, 8).to(DataType.FLOAT16);
        Tensor x = floats(3, 256).to(DataType.FLOAT16);
        String node = "[n,256]; y=com.microsoft.MatMulNBits x b s K=256 N=2048 block_size=32 accuracy_level=4";
        Tensor expected;
        try (Model wide = Weft.load(new ModelText(21, "x:float32" + node)
                .with("b", codes)
                .with("s", scales.to(FLOAT32))
                .write(folder))) {
            expected = wide.run(Map.of("x", x.to(FLOAT32))).get("y").to(DataType.FLOAT16);
        }
        Path saved = folder.resolve("model.weft");
        try (Model half = Weft.load(new ModelText(21, "x:float16" + node)
                .with("b", codes)
                .with("s", scales)
                .write(folder))) {
            half.executable().saveToFile(saved);
        }
        assertThat(Files.size(saved)).isLessThan(codes.byteSize() * 3 / 2);
        try (Model half = Weft.load(saved)) {
            Runs.assertClose("saved", List.of(half.run(Map.of("x", x)).get("y")), List.of(expected), 0);
            assertThat(weightBytes(half, x)).isLessThan(codes.byteSize() * 3 / 2);
        }
    }

    @ParameterizedTest
    @CsvSource({
        // type, bits, gathered axis, quantised axis, zero points
        "UINT8, 4, 0, 1, false",
        "UINT8, 4, 0, 1, true",
        "UINT8, 8, 0, 1, false",
        "UINT8, 8, 0, 1, true",
        "INT4, 4, 0, 1, false",
        "UINT4, 4, 1, 0, false",
        "UINT4, 4, 0, 0, true",
        "INT4, 4, 1, 1, true",
    })
    void gathersAgree(DataType type, int bits, int gathered, int quantized, boolean zeros) throws Exception {
        int perByte = type == DataType.UINT8 ? 8 / bits : 1;
        long[] blocks = {40, 48};
        blocks[quantized] = 3;
        ModelText model = new ModelText(
                        21,
                        "x:int64[2,n]; y=com.microsoft.GatherBlockQuantized d x s %s bits=%d block_size=16 gather_axis=%d quantize_axis=%d"
                                .formatted(zeros ? "z" : "_", bits, gathered, quantized))
                .with("d", codes(type, 40, 48 / perByte))
                .with("s", floats(blocks))
                .with("z", codes(type, blocks[0], Math.ceilDiv(blocks[1], perByte)));
        compare(model, 1e-6, Tensor.of(new long[] {0, 39, -1, 17, -40, 33}, 2, 3));
        try (Model loaded = Weft.load(model.write(folder))) {
            assertThatThrownBy(() -> loaded.run(Map.of("x", Tensor.of(new long[] {0, 48}, 2, 1))))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("index 48 is out of bounds");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "K=32 N=4 block_size=16 bits=3, bits=3",
        "K=32 N=4 block_size=0, block_size must be positive",
        "K=32 N=5 block_size=16, take B as",
        "K=31 N=4 block_size=16, cannot multiply",
        "K=32 N=4 block_size=32, take scales as",
        "_ g K=32 N=4 block_size=16, index 2 is out of bounds",
    })
    void whatDoesNotFitIsRefused(String arguments, String message) throws IOException {
        Path file = new ModelText(21, "x:float32[1,32]; y=com.microsoft.MatMulNBits x b s " + arguments)
                .with("b", codes(DataType.UINT8, 4, 2, 8))
                .with("s", floats(4, 2))
                .with("g", Tensor.of(random.ints(32, 0, 3).toArray(), 32))
                .write(folder);
        assertThatThrownBy(() -> {
                    try (Model model = Weft.load(file)) {
                        model.run(Map.of("x", floats(1, 32)));
                    }
                })
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(message);
    }

    private static long weightBytes(Model model, Tensor x) {
        return ((Metric.Count) model.profile(Map.of("x", x)).configuration().get("Weight bytes")).count();
    }

    private Tensor floats(long... shape) {
        return Runs.random(random, FLOAT32, shape);
    }

    private Tensor codes(DataType type, long... shape) {
        Tensor tensor = Tensor.zeros(type.isSigned() ? DataType.INT8 : DataType.UINT8, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            int code = random.nextInt(1 << type.bits()) - (type.isSigned() ? 1 << (type.bits() - 1) : 0);
            tensor.data().set(ValueLayout.JAVA_BYTE, element, (byte) code);
        }
        return tensor.to(type);
    }

    private void compare(ModelText text, double tolerance, Tensor... inputs) throws Exception {
        List<List<Tensor>> expected = new ArrayList<>();
        for (Tensor input : inputs) {
            expected.add(Runs.reference(text.bytes(), List.of(input)));
        }
        for (Target target : Targets.usable()) {
            try (Model model = Weft.load(text.write(folder), Options.defaults().withTarget(target.name()))) {
                for (int run = 0; run < inputs.length; run++) {
                    List<Tensor> actual =
                            List.copyOf(model.run(Map.of("x", inputs[run])).values());
                    Runs.assertClose(target.name() + ", run " + run, actual, expected.get(run), tolerance);
                }
                assertThat(model.compilations()).isOne();
            }
        }
    }
}
