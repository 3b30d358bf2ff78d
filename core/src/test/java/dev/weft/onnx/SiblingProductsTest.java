package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Products that share their left side, against ONNX Runtime, with widths that end inside a panel. */
class SiblingProductsTest {
    private static final String CODED = "com.microsoft.MatMulNBits x ";

    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1 | p=MatMul x a; q=MatMul x b; r=MatMul x c; y=Concat r p q axis=1
            1 | p=Gemm x a d; t=Transpose b; q=Gemm x t transB=1; s=MatMul x c; r=Relu s; y=Concat p q r axis=1
            2 | p=MatMul x a; q=MatMul x b; r=MatMul x c; u=Concat p q axis=1; v=Concat r r axis=1; w=MatMul v e; y=Add u w
            2 | p=MatMul x a; q=MatMul x c; s=Sigmoid p; y=Mul s q
            1 | p=#f g K=32 N=421 block_size=16; q=#h i z K=32 N=305 block_size=32; y=Concat p q axis=1
            2 | p=#f g K=32 N=421 block_size=16; q=MatMul x b; y=Concat p q axis=1
            """)
    void theyAreOneKernelUnlessThatCostsAnEpilogue(long products, String nodes) throws Exception {
        ModelText text = new ModelText(21, "x:float32[n,32]; " + nodes.replace("#", CODED))
                .with("a", floats(32, 21))
                .with("b", floats(32, 40))
                .with("c", floats(32, 21))
                .with("d", floats(21))
                .with("e", floats(42, 61))
                .with("f", bytes(421, 2, 8))
                .with("g", floats(421, 2))
                .with("h", bytes(305, 1, 16))
                .with("i", floats(305, 1))
                .with("z", bytes(305, 1));
        Path saved = folder.resolve("saved.weft");
        try (Model model = Weft.load(text.write(folder))) {
            assertThat(model.describe("fused", Map.of()).split("SUM over", -1)).hasSize((int) products + 1);
            model.executable().saveToFile(saved);
        }
        for (String target : List.of("auto", "jvm")) {
            try (Model model = Weft.load(saved, Options.defaults().withTarget(target))) {
                for (long rows : new long[] {1, 7}) {
                    Tensor x = floats(rows, 32);
                    List<Tensor> expected = Runs.reference(text.bytes(), List.of(x));
                    Runs.assertClose(nodes, List.of(model.run(Map.of("x", x)).get("y")), expected, 1e-4);
                }
            }
        }
    }

    private Tensor floats(long... shape) {
        return Runs.random(random, DataType.FLOAT32, shape);
    }

    private Tensor bytes(long... shape) {
        Tensor zeros = Tensor.zeros(DataType.UINT8, shape);
        return Tensor.of(random.ints(zeros.elementCount(), 0, 256).toArray(), shape)
                .to(DataType.UINT8);
    }
}
