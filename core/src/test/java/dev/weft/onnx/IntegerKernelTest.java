package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.optimize.Optimizer;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Products of bytes on every target, against the interpreter on the graph as it was imported. */
@Tag("thorough")
class IntegerKernelTest {
    /** Values of n and m: nothing, one row, and remainders by the word and by the register tile. */
    private static final long[][] SIZES = {{0, 4}, {1, 5}, {7, 3}, {2, 6}};

    private static final String PRODUCT = "; y=MatMulInteger a b p q";
    private static final String CONVOLUTION = "; y=ConvInteger x w p q";

    /** Scales that are powers of two keep the sum of floats exact too. */
    private static final String DEQUANTIZED = "; const p:uint8[]; a=DequantizeLinear x 0.25 p; ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "BYTES | a:uint8[n,40]; const b:int8[40,70]; p:uint8[]; const q:int8[70]~0:0" + PRODUCT,
                "BYTES | a:uint8[m,n,41]; const b:int8[41,33]~-64:64; const p:uint8[]; y=MatMulInteger a b p",
                "BYTES | a:uint8[n,40]; const b:int8[40,33]~-64:65; y=MatMulInteger a b",
                "BYTES | a:int8[n,39]; const b:uint8[39,33]~0:127; p:int8[n]; const q:uint8[33]" + PRODUCT,
                "BYTES | a:uint8[n,6]; const b:int8[6,5]~-30:30; p:uint8[]; const q:int8[5]~-9:9" + PRODUCT,
                "BYTES | a:uint8[2,n,m]; b:uint8[2,m,19]; p:uint8[2,n,1]; q:uint8[2,1,19]" + PRODUCT,
                "BYTES | a:int8[n,m]; b:int8[m,n]; p:int8[]; q:int8[n]" + PRODUCT,
                "BYTES | const a:int8[30,35]; b:uint8[35,m]; const p:int8[30]; q:uint8[]" + PRODUCT,
                "BYTES | a:uint8[n,1604]~253:255; const b:int8[1604,2]~-66:66; y=MatMulInteger a b",
                "BYTES | a:uint8[n,1604]~253:255; const b:int8[1604,17]~-33:33; y=MatMulInteger a b",
                "BYTES | x:float32[n,m,64]; const b:int8[64,9]; a,s,p=DynamicQuantizeLinear x; y=MatMulInteger a b p",
                "BYTES | a:uint8[9]; b:int8[9,m]; p:uint8[]; q:int8[]" + PRODUCT,
                "BYTES | t:uint8[9,n]; b:int8[9,m]; a=Transpose t; s=MatMulInteger a b; y=Transpose s",
                "BYTES | x:float32[n,m,44]; const b:int8[44,25]; a,s,p=DynamicQuantizeLinear x; y=MatMulInteger a b p",
                "BYTES | x:uint8[n,3,m,5]; const w:int8[18,3,3,3]; p:uint8[]; y=ConvInteger x w p pads=[1,1,1,1]",
                "BYTES | x:int8[1,12,m,4]; w:uint8[6,6,2,3]; p:int8[]; q:uint8[6]" + CONVOLUTION
                        + " group=2 pads=[0,2,1,0] strides=[2,1]",
                "BYTES | x:uint8[n,16,m]; const w:int8[24,16,3]" + DEQUANTIZED
                        + "b=DequantizeLinear w 0.5; y=Conv a b pads=[1,1]",
                "BYTES | x:uint8[n,9]; const w:float32[3,9]~-70:70; const s:float32[3]~0.5:0.5; const q:int8[3]"
                        + DEQUANTIZED
                        + "v=QuantizeLinear w s q axis=0; b=DequantizeLinear v s q axis=0; t=Transpose b; y=MatMul a t",
                "BYTES | x:float32[n,8,m,3]; const z:int8[]; const w:int8[12,8,2,2]; const v:int8[6,6,1,1];"
                        + " const q:int8[]~0:0; a=QuantizeLinear x 0.015625 z;"
                        + " b=QLinearConv a 1.0 z w 1.0 q 512.0 z pads=[1,0,0,1]; y=ConvInteger b v z group=2",
                "BYTES | x:float32[n,4,3,2]; const z:int8[]; const w:int8[24,7]; a=QuantizeLinear x 0.015625 z;"
                        + " b=MaxPool a kernel_shape=[1,1]; c=Flatten a; d=Flatten b; e=Max c d; y=MatMulInteger e w z",
                "BYTES | t:uint8[n,11]; const b:int8[8,9]; a=Slice t [1] [9] [1]; y=MatMulInteger a b",
                " | x:uint8[n,9,m,8]; const w:int8[9,1,8,8]; const p:uint8[]~0:0; const q:int8[9]" + CONVOLUTION
                        + " group=9 pads=[3,1,3,0]",
                " | x:uint8[n,9,m]; const w:int8[9,1,3]" + DEQUANTIZED
                        + "b=DequantizeLinear w 0.5; y=Conv a b pads=[1,1] group=9",
                " | x:uint8[n,4,m]; w:int8[4,1,2]; p:uint8[]; q:int8[4]" + CONVOLUTION + " group=4 pads=[1,1]",
                " | x:uint8[n,9]; const w:int8[9,5]; s:float32[9]~0.5:0.5" + DEQUANTIZED
                        + "b=DequantizeLinear w s axis=0; y=MatMul a b",
            })
    void sumsAreExact(@Nullable DotProduct operation, String text) throws Exception {
        QuantizedModel quantized = new QuantizedModel(21, text);
        Path file = quantized.text.write(folder);
        List<Map<String, Tensor>> feeds = Arrays.stream(SIZES)
                .map(sizes -> quantized.feed(sizes[0], sizes[1]))
                .toList();
        List<List<Tensor>> expected = new ArrayList<>();
        try (OnnxSource source = OnnxSource.open(file)) {
            for (Map<String, Tensor> feed : feeds) {
                expected.add(Runs.interpret(source, List.copyOf(feed.values())).outputs());
            }
            assertThat(dotProductOf(Optimizer.optimize(source.build(Pinning.NONE), true)))
                    .isEqualTo(operation);
        }
        for (Target target : Targets.usable()) {
            try (Model model = Weft.load(file, Options.defaults().withTarget(target.name()))) {
                for (int run = 0; run < feeds.size(); run++) {
                    Tensor actual =
                            Objects.requireNonNull(model.run(feeds.get(run)).get("y"));
                    assertThat(actual.info())
                            .isEqualTo(expected.get(run).getFirst().info());
                    assertThat(actual.toDoubleArray())
                            .as("%s, run %d", target.name(), run)
                            .containsExactly(expected.get(run).getFirst().toDoubleArray(), within(0.0));
                }
                assertThat(model.compilations()).isOne();
            }
        }
    }

    private static @Nullable DotProduct dotProductOf(Graph graph) {
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Comprehension op
                    && op.body() instanceof Expr.Apply apply
                    && apply.operation() instanceof DotProduct dot) {
                return dot;
            }
        }
        return null;
    }

    /** Deep enough for several blocks, and for sums that a float cannot hold. */
    @ParameterizedTest
    @CsvSource({"-128, 2001", "127, 2001", "64, 2003", "-65, 2002", "32, 2004", "33, 2000", "-33, 2005"})
    void theLargestProductsNeverSaturateAlsoInASavedProgram(int weight, int depth) throws IOException {
        Tensor weights = Tensor.zeros(DataType.INT8, depth, 17);
        weights.data().fill((byte) weight);
        // One weight far from the others, or they would all be taken as small ones about their middle.
        weights.data().set(ValueLayout.JAVA_BYTE, 0, (byte) (weight < 0 ? 64 : -64));
        Tensor bytes = Tensor.zeros(DataType.UINT8, 7, depth);
        bytes.data().fill((byte) 255);
        Path saved = folder.resolve("model.weft");
        try (Model model = Weft.load(new ModelText(10, "a:uint8[n," + depth + "]; y=MatMulInteger a b")
                .with("b", weights)
                .write(folder))) {
            model.executable().saveToFile(saved);
        }
        for (Target target : Targets.usable()) {
            try (Model model = Weft.load(saved, Options.defaults().withTarget(target.name()))) {
                Tensor y = Objects.requireNonNull(model.run(Map.of("a", bytes)).get("y"));
                for (int element = 0; element < y.elementCount(); element++) {
                    long first = weights.getLong(element % 17);
                    assertThat(y.getLong(element)).as(target.name()).isEqualTo(255 * (first + (depth - 1L) * weight));
                }
            }
        }
    }
}
