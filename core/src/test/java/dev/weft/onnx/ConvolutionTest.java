package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.GraphSource;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Convolution, pooling and batch normalisation, compiled once for each target, against ONNX Runtime. */
@Tag("thorough")
class ConvolutionTest {
    /** Values of n and m: every remainder by the strides, and rows longer than a vector. */
    private static final long[][] SIZES = {{7, 8}, {8, 9}, {9, 7}, {10, 37}};

    private static final String STATISTICS = "; s:float32[3]; b:float32[3]; u:float32[3]; r:float32[3]; v=Abs r";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "7 | x:float32[n,3,m]; w:float32[5,3,3]; b:float32[5]; y=Conv x w b pads=[2,1] strides=[2] dilations=[2]",
                "11 | x:float32[2,3,n,m]; w:float32[4,3,3,2]; y=Conv x w kernel_shape=[3,2] auto_pad=VALID strides=[2,3]",
                "11 | x:float32[1,4,n,m]; w:float32[6,2,3,3]; b:float32[6]; y=Conv x w b group=2 pads=[1,0,2,1]",
                "22 | x:float32[2,3,n,m]; w:float32[3,1,4,3]; y=Conv x w group=3 auto_pad=SAME_UPPER strides=[3,2]",
                "11 | x:float32[1,2,n,m]; w:float32[3,2,2,4]; y=Conv x w auto_pad=SAME_LOWER strides=[1,2]",
                "11 | x:float32[1,2,n,3,m]; w:float32[2,2,2,3,2]; y=Conv x w pads=[1,1,0,0,1,1] dilations=[2,1,3]",
                "11 | x:float32[1,2,3,n,2,m]; w:float32[2,2,2,2,1,2]; y=Conv x w pads=[1,0,0,1,0,1,0,1]",
                "11 | x:float32[2,n,m]; w:float32[20,n,1]; y=Conv x w",
                "11 | x:float32[1,2,m]; w:float32[n,2,n]; b:float32[n]; y=Conv x w b pads=[2,2]",
                "11 | x:float32[2,3,n,m]; w:float32[3,4,2,2]; b:float32[4]; y=ConvTranspose x w b strides=[2,2]",
                "11 | x:float32[1,4,n,m]; w:float32[4,3,3,4]; b:float32[6]; y=ConvTranspose x w b group=2 strides=[2,3]"
                        + " pads=[1,2,0,1] output_padding=[1,0]",
                "11 | x:float32[1,2,n,m]; w:float32[2,2,3,4]; y=ConvTranspose x w strides=[4,3] dilations=[6,2]"
                        + " pads=[1,2,3,0]",
                "11 | x:float32[n,2,m]; w:float32[2,3,5]; y=ConvTranspose x w strides=[2] auto_pad=SAME_LOWER",
                "11 | x:float32[n,2,m]; w:float32[2,3,2]; y=ConvTranspose x w strides=[3] dilations=[3]",
                "11 | x:float32[n,2,5]; w:float32[2,3,3]; y=ConvTranspose x w strides=[2] output_shape=[8]",
                "12 | x:float32[2,2,n,m]; y,i=MaxPool x kernel_shape=[3,2] strides=[2,2] pads=[1,1,1,0]",
                "12 | x:int8[2,2,n,3,m]; y,i=MaxPool x kernel_shape=[3,2,2] pads=[1,0,1,1,0,1] storage_order=1",
                "18 | x:float32[2,2,n,m]; a=LpPool x kernel_shape=[3,2] pads=[1,1,0,1] p=3; y=GlobalLpPool a",
                "7 | x:float32[2,3,n,m]; y=MaxPool x kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]",
                "10 | x:float32[n,2,m]; y=MaxPool x kernel_shape=[2] strides=[2] dilations=[3] ceil_mode=1",
                "22 | x:float32[1,2,n,m]; y=MaxPool x kernel_shape=[2,2] strides=[3,2] pads=[1,1,1,1] ceil_mode=1",
                "12 | x:int8[1,2,n,m]; y=MaxPool x kernel_shape=[2,3] strides=[2,2] auto_pad=SAME_LOWER",
                "12 | x:float64[1,2,n,2,m]; y=MaxPool x kernel_shape=[2,2,3] storage_order=1",
                "7 | x:float32[2,3,n,m]; y=AveragePool x kernel_shape=[3,2] strides=[2,1] pads=[2,0,1,1]",
                "7 | x:float32[n,3,m]; y=AveragePool x kernel_shape=[3] pads=[1,2] count_include_pad=1",
                "11 | x:float32[1,2,n,m]; y=AveragePool x kernel_shape=[3,4] strides=[2,3] auto_pad=SAME_UPPER",
                "19 | x:float32[1,2,n,m]; y=AveragePool x kernel_shape=[3,3] strides=[3,2] pads=[1,1,1,1] ceil_mode=1"
                        + " count_include_pad=1",
                "19 | x:float32[n,2,m]; y=AveragePool x kernel_shape=[3] strides=[2] dilations=[2] pads=[1,0] ceil_mode=1",
                "7 | x:float32[2,3,n,m]; a=GlobalAveragePool x; b=GlobalMaxPool x; y=Sub a b",
                "7 | x:float32[2,3,n,m]" + STATISTICS + "; y=BatchNormalization x s b u v epsilon=0.1",
                "15 | x:float32[n,3]" + STATISTICS + "; y=BatchNormalization x s b u v momentum=0.5 training_mode=0",
                "7 | x:float32[n,3,m]; p:float32[3,m]; v=Exp p; y=BatchNormalization x p v p v spatial=0",
            })
    void operatorsAgree(int opset, String text) throws Exception {
        ModelText model = new ModelText(opset, text);
        compare(model, model, SIZES);
    }

    @Test
    void aNetworkWithConstantWeightsAgrees() throws Exception {
        Random random = new Random(1);
        ModelText model = new ModelText(
                        13,
                        "x:float32[2,3,n,m]; a=Conv x w b strides=[2,2] pads=[1,1,1,1]; v=Abs b;"
                                + " c=BatchNormalization a b b b v epsilon=1.0; d=Relu c;"
                                + " e=MaxPool d kernel_shape=[3,3] strides=[2,2] ceil_mode=1;"
                                + " f=Conv e depthwise b group=8 pads=[1,1,1,1]; g=Add e f;"
                                + " h=Conv g pointwise strides=[2,2]; y=GlobalAveragePool h")
                .with("w", Runs.random(random, DataType.FLOAT32, 8, 3, 3, 3))
                .with("b", Runs.random(random, DataType.FLOAT32, 8))
                .with("depthwise", Runs.random(random, DataType.FLOAT32, 8, 1, 3, 3))
                .with("pointwise", Runs.random(random, DataType.FLOAT32, 20, 8, 1, 1));
        compare(model, model, SIZES);
    }

    /** ONNX Runtime has no opset 6, and no dilation under auto_pad, so it runs another spelling. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "x:float32[n,3,m]" + STATISTICS + "; y=BatchNormalization x s b u v | is_test=1 |''",
                "x:float32[n,2,m]; w:float32[3,2,2]; y=Conv x w dilations=[3] | auto_pad=SAME_LOWER | pads=[2,1]",
                "x:float32[n,2,m]; w:float32[3,2,1]; y=Conv x w strides=[4] | auto_pad=SAME_UPPER | pads=[0,0]",
            })
    void otherSpellingsAgree(String text, String old, String modern) throws Exception {
        compare(new ModelText(6, text + " " + old), new ModelText(13, text + " " + modern), SIZES);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "13 | y,i=MaxPool x kernel_shape=[2] storage_order=2 | storage_order must be 0 or 1",
                "13 | y=LpPool x kernel_shape=[2] p=0 | p must be positive",
                "13 | y=ConvTranspose x w | cannot match the channels",
                "13 | v:float32[4,1,1]; y=ConvTranspose x v group=3 | cannot share the channels",
                "13 | v:float32[4,1,1]; y=ConvTranspose x v pads=[3,3] | remove more than axis 2",
                "13 | y=AveragePool x kernel_shape=[2] dilations=[2] | AveragePool with attribute dilations",
                "13 | y=MaxPool x kernel_shape=[2,2] | kernel_shape must have 1 entries",
                "13 | y=MaxPool x kernel_shape=[6] | a window of 6 does not fit in axis 2",
                "13 | y=GlobalMaxPool p | X must have a batch axis",
                "13 | y=Conv x w auto_pad=SAME | Conv with auto_pad=SAME",
                "13 | y=Conv x w auto_pad=VALID pads=[1,1] | both pads and auto_pad",
                "13 | y=Conv x w strides=[0] | strides [0] must lie between",
                "13 | y=Conv x w pads=[-1,0] | pads [-1, 0] must lie between",
                "13 | y=Conv x w group=0 | group must be positive",
                "13 | y=Conv x w group=2 | cannot match the channels",
                "13 | v:float32[3,2,1]; y=Conv x v group=2 | cannot share the filters",
                "13 | y=Conv x w kernel_shape=[2] | cannot match kernel_shape",
                "13 | y=Conv x w p | cannot give each filter a bias",
                "13 | y=Conv x p | the same rank",
                "15 | y=BatchNormalization x p p p [1.0] | cannot match var with X",
            })
    void whatCannotBeHonouredIsRefused(int opset, String node, String message) throws IOException {
        Path file = new ModelText(opset, "x:float32[1,4,5]; w:float32[2,4,3]; p:float32[4]; " + node).write(folder);
        assertThatThrownBy(() -> Weft.load(file).close())
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(message);
    }

    @Test
    void anImageThatIsTooSmallIsRefusedAndAnEmptyBatchIsNot() throws IOException {
        Path file = new ModelText(13, "x:float32[n,1,m]; y=MaxPool x kernel_shape=[4] strides=[2]").write(folder);
        Random random = new Random(1);
        try (Model model = Weft.load(file)) {
            assertThatThrownBy(() -> model.run(Map.of("x", Runs.random(random, DataType.FLOAT32, 2, 1, 3))))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("a window of 4 does not fit");
            assertThat(model.run(Map.of("x", Runs.random(random, DataType.FLOAT32, 0, 1, 6)))
                            .values())
                    .singleElement()
                    .satisfies(y -> assertThat(y.shape()).containsExactly(0, 1, 2));
        }
    }

    private void compare(ModelText text, ModelText reference, long[][] allSizes)
            throws IOException, OrtException, Underdetermined {
        Path file = text.write(folder);
        List<Map<String, Tensor>> feeds = new ArrayList<>();
        List<List<Tensor>> expected = new ArrayList<>();
        try (OnnxSource source = OnnxSource.open(file)) {
            assertReadsAreProved(source);
            Random random = new Random(1);
            for (long[] sizes : allSizes) {
                Map<String, Tensor> feed = new HashMap<>();
                List<Tensor> inputs = new ArrayList<>();
                for (GraphSource.Port port : source.inputs()) {
                    long[] shape = port.shape().stream()
                            .mapToLong(size -> size.evaluate(atom -> sizes[atom.equals(new Atom.Symbol("n")) ? 0 : 1]))
                            .toArray();
                    inputs.add(Runs.random(random, port.type(), shape));
                    feed.put(port.name(), inputs.getLast());
                }
                feeds.add(feed);
                expected.add(Runs.reference(reference.bytes(), inputs));
            }
        }
        for (Target target : Targets.usable()) {
            try (Model model = Weft.load(file, Options.defaults().withTarget(target.name()))) {
                for (int run = 0; run < feeds.size(); run++) {
                    List<Tensor> actual = List.copyOf(model.run(feeds.get(run)).values());
                    Runs.assertClose(target.name() + ", run " + run, actual, expected.get(run), 1e-5);
                }
                assertThat(model.compilations()).isOne();
            }
        }
    }

    private static void assertReadsAreProved(OnnxSource source) throws Underdetermined {
        for (Node node : source.build(Pinning.NONE).nodes()) {
            if (node.op() instanceof Op.Comprehension comprehension) {
                assertThat(Expressions.parts(comprehension.body())).noneMatch(Expr.Checked.class::isInstance);
            }
        }
    }
}
