package dev.weft.onnx;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.autodiff.Differences;
import dev.weft.autodiff.GradientSource;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Gradients of ONNX models: their values with symbolic sizes, and the forms that their speed depends on. */
class ModelGradientsTest {
    private static final int OPSET = 23;

    @TempDir
    Path folder;

    /** Checks the gradient for all inputs, with 5 for each symbol, and returns the graph that computes it. */
    private Graph checked(String text) throws IOException, GraphSource.Underdetermined {
        try (OnnxSource source = OnnxSource.open(new ModelText(OPSET, text).write(folder))) {
            Graph graph = Differences.widened(source.build(GraphSource.Pinning.NONE));
            Random random = new Random(text.hashCode());
            List<Tensor> inputs = graph.inputTypes().stream()
                    .map(type -> Differences.widened(Runs.random(random, FLOAT32, type.evaluate(_ -> 5))))
                    .toList();
            Differences differences = new Differences(graph, 0, Differences.floats(graph));
            assertThat(differences.check(inputs, random, () -> text + "\n" + differences.backward))
                    .as(text)
                    .isEqualTo(inputs.size());
            return differences.backward;
        }
    }

    private static List<Node> backwardReductions(Graph graph) {
        return graph.nodes().stream()
                .filter(node -> node.op() instanceof Op.Comprehension op
                        && op.reducer() != null
                        && node.origins().getFirst() instanceof Origin.Gradient)
                .toList();
    }

    @Test
    void windowsOfAnyStrideDilationAndPaddingNeedNoScatter() throws Exception {
        Random random = new Random(1);
        for (int trial = 0; trial < 150; trial++) {
            int taps = 1 + random.nextInt(4);
            String length = taps <= 2 && random.nextBoolean() ? "n" : Integer.toString(10 + random.nextInt(4));
            String window = " strides=[%d] dilations=[%d] pads=[%d,%d]"
                    .formatted(
                            1 + random.nextInt(4), 1 + random.nextInt(3), random.nextInt(taps), random.nextInt(taps));
            String x = "x:float32[b,4," + length + "]; ";
            String text = switch (trial % 5) {
                case 0 -> x + "w:float32[3,4," + taps + "]; y=Conv x w";
                case 1 -> x + "w:float32[6,2," + taps + "]; y=Conv x w group=2";
                case 2 -> x + "w:float32[4,3," + taps + "]; y=ConvTranspose x w";
                case 3 -> x + "y=MaxPool x kernel_shape=[" + taps + "]";
                default -> x + "y=AveragePool x kernel_shape=[" + taps + "]";
            };
            // The taps of a transposed convolution may be put in order by one, which is as small as its weights.
            boolean transposed = text.contains("Transpose");
            assertThat(checked(text + window).nodes())
                    .as(text + window)
                    .noneMatch(node -> node.op() instanceof Primitive
                            && !(transposed && node.type().isStatic()));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            x:float32[n,3]; w:float32[3,4]; y=MatMul x w
            x:float32[2,n,3]; w:float32[4,3]; y=Einsum x w equation=bnk,uk->bun
            x:float32[2,3,6,6]; w:float32[4,3,3,3]; y=Conv x w pads=[1,1,1,1]
            x:float32[2,3,8,8]; w:float32[4,3,3,3]; y=Conv x w pads=[1,1,1,1] strides=[2,2]
            x:float32[2,3,8,8]; w:float32[4,3,1,1]; y=Conv x w strides=[2,2]
            x:float32[2,4,7,7]; w:float32[6,2,3,3]; y=Conv x w pads=[2,2,2,2] dilations=[2,2] group=2
            """)
    void aContractionGivesTwoWithNoCheckAndNoDivision(String text) throws Exception {
        assertThat(backwardReductions(checked(text))).hasSize(2).allSatisfy(node -> {
            Expr body = ((Op.Comprehension) node.op()).body();
            assertThat(((Expr.Apply) body).operation()).isEqualTo(Operator.MULTIPLY);
            assertThat(Expressions.parts(body)).noneMatch(Expr.Checked.class::isInstance);
            assertThat(body.toString()).doesNotContain("div(", "mod(");
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1 | x:float32[n,6]; y=Softmax x
            1 | x:float32[2,6,3]; y=LogSoftmax x axis=1
            0 | x:float32[n,6]; y=ReduceLogSumExp x [1]
            1 | x:float32[n,6]; m=ReduceMax x [1]; d=Sub x m; e=Exp d; s=ReduceSum e [1]; y=Div e s
            2 | x:float32[n,6]; m=ReduceMax x [1]; d=Sub x m; y=Exp d
            3 | x:float32[5,5]; m=ReduceMax x [0]; d=Sub x m; e=Exp d; s=ReduceSum e [1]; y=Div e s
            4 | x:float32[3,6]; g:float32[6]; b:float32[6]; y=LayerNormalization x g b
            2 | x:float32[3,2,4]; g:float32[2]; b:float32[2]; y,m,v=BatchNormalization x g b [0.,0.] [1.,1.] training_mode=1; return y
            """)
    void onlySumsThatDoNotCancelRemain(int sums, String text) throws Exception {
        Graph graph = checked(text);
        assertThat(backwardReductions(graph)).as("%s", graph).hasSize(sums);
    }

    static LongStream seeds() {
        long first = Long.getLong("weft.random.first", 0);
        return LongStream.range(first, first + Long.getLong("weft.random.count", 600) / 100);
    }

    /** With channels enough for the layouts and schedules of images, and through a file, which is proved again. */
    @ParameterizedTest
    @MethodSource("seeds")
    void compiledGradientsOfImagesAgreeWithTheInterpreter(long seed) throws IOException {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        int taps = 1 + random.nextInt(3);
        int channels = random.nextBoolean() ? 16 : 1 + random.nextInt(4);
        boolean depthwise = channels == 16 && random.nextInt(3) == 0;
        int side = 5 + random.nextInt(3);
        String sizes = random.nextInt(3) == 0 ? "n," + channels + ",h,w" : "2," + channels + "," + side + ",6";
        String text =
                "x:float32[%s]; k:float32[16,%d,%d,%<d]; c=Conv x k group=%d strides=[%d,%<d] pads=[%d,%<d,%<d,%<d]; "
                                .formatted(
                                        sizes,
                                        depthwise ? 1 : channels,
                                        taps,
                                        depthwise ? 16 : 1,
                                        1 + random.nextInt(2),
                                        random.nextInt(taps))
                        + "r=Relu c; p=%s r kernel_shape=[2,2] strides=[2,2] pads=[%d,%<d,%<d,%<d]; y=Sin p"
                                .formatted(random.nextBoolean() ? "MaxPool" : "AveragePool", random.nextInt(2));
        List<Tensor> inputs = List.of(
                Runs.random(random, FLOAT32, 2, channels, side, 6),
                Runs.random(random, FLOAT32, 16, depthwise ? 1 : channels, taps, taps));
        Map<String, Tensor> named = Map.of("x", inputs.get(0), "k", inputs.get(1));
        Path file = new ModelText(OPSET, text).write(folder);
        Path saved = folder.resolve("saved.weft");
        try (Model model = load(text, "x", "k")) {
            model.executable(named).saveToFile(saved);
        }
        try (GraphSource source = new GradientSource(OnnxSource.open(file), List.of(), List.of("x", "k"));
                Model model = Weft.load(saved)) {
            List<Tensor> actual = List.copyOf(model.run(named).values());
            Runs.assertClose(text, actual, Runs.interpret(source, inputs).outputs(), 1e-3);
        }
    }

    private Model load(String text, String... names) {
        return Weft.load(new ModelText(OPSET, text).bytes(), Options.defaults().withGradients(names));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            y=Softplus x                                       | 0.5 | 0.880797 | 0.952574
            h=Cast x to=10; f=Cast h to=1; y=Mul f x           | 0   | 4        | 6
            s=Log x; c=Greater x 0.; y=Where c s x             | 1   | 0.5      | 0.333333
            y=ScatterElements x [1,1] [5.,7.]                  | 1   | 0        | 1
            y=ScatterElements [9.,9.] [0,1,1] x                | 1   | 0        | 1
            y=ScatterElements [4.,5.] [1,1,0] x reduction=mul  | 10  | 0        | 4
            y=ScatterElements [0.,1.] [0,1,1] x reduction=max  | 0   | 0        | 1
            y=CumSum x 0 exclusive=1                           | 2   | 1        | 0
            """)
    void edgesHaveTheStatedGradient(String nodes, float first, float second, float third) {
        try (Model model = load("x:float32[3]; " + nodes, "x")) {
            Tensor gradient =
                    model.run(Map.of("x", Tensor.of(new float[] {0, 2, 3}, 3))).get("grad.x");
            assertThat(gradient.toFloatArray()).containsExactly(new float[] {first, second, third}, within(1e-5f));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            w:float32[2,12,2]; r:float32[2,12,3]; b:float32[2,24]; y=LSTM x w r b direction=bidirectional
            w:float32[1,9,2]; r:float32[1,9,3]; b:float32[1,18]; y=GRU x w r b lengths linear_before_reset=1
            w:float32[1,3,2]; r:float32[1,3,3]; h:float32[1,2,3]; _,y=RNN x w r _ lengths h direction=reverse; return y
            """)
    void anUnrolledRecurrenceGivesWhatItsLoopDoes(String nodes) throws Exception {
        String text = "x:float32[4,2,2]; lengths=Cast [4,2] to=6; " + nodes;
        checked(text);
        try (Model loop = Weft.load(new ModelText(OPSET, text).bytes());
                Model unrolled = load(text, "x")) {
            Random random = new Random(1);
            Map<String, Tensor> inputs = new HashMap<>();
            for (Port port : loop.inputs()) {
                long[] shape = port.shape().stream().mapToLong(Long::parseLong).toArray();
                inputs.put(port.name(), Runs.random(random, FLOAT32, shape));
            }
            assertThat(unrolled.run(inputs).get("y").toFloatArray())
                    .containsExactly(loop.run(inputs).get("y").toFloatArray(), within(1e-5f));
        }
    }

    @Test
    void aRunningProductMayHaveZeros() {
        byte[] bytes = new ModelText(26, "x:float32[5]; y=CumProd x 0").bytes();
        try (Model model = Weft.load(bytes, Options.defaults().withGradients("x"))) {
            Tensor gradient = model.run(Map.of("x", Tensor.of(new float[] {2, 0, 3, 0, 4}, 5)))
                    .get("grad.x");
            assertThat(gradient.toFloatArray()).containsExactly(1, 8, 0, 0, 0);
        }
    }

    @Test
    void weightsHaveGradientsForEverySizeAndInASavedExecutable() {
        byte[] bytes = new ModelText(OPSET, "x:float32[n,2]; y=MatMul x w")
                .with("w", Tensor.of(new float[] {1, 2}, 2, 1))
                .with("idle", Tensor.of(new float[] {1, 2}, 2))
                .bytes();
        Path saved = folder.resolve("saved.weft");
        Map<String, Tensor> inputs = Map.of("x", Tensor.of(new float[] {1, 2, 3, 4}, 2, 2));
        try (Model model = Weft.load(bytes, Options.defaults().withGradients("w", "idle", "x"))) {
            assertThat(model.run(Map.of("x", Tensor.zeros(FLOAT32, 0, 2)))
                            .get("grad.w")
                            .toFloatArray())
                    .containsExactly(0, 0);
            assertThat(model.run(inputs).get("grad.idle").toFloatArray()).containsExactly(0, 0);
            assertThat(model.compilations()).isOne();
            model.executable().saveToFile(saved);
        }
        try (Model model = Weft.load(saved)) {
            assertThat(model.run(inputs).get("grad.w").toFloatArray()).containsExactly(4, 6);
            assertThat(model.run(inputs).get("grad.x").toFloatArray()).containsExactly(1, 2, 1, 2);
            assertThat(model.profile(inputs).asJson()).contains("gradient of node 0", "MatMul gradient");
        }
        assertThatThrownBy(() -> Weft.load(saved, Options.defaults().withGradients("x")))
                .hasMessageContaining("no graph to differentiate");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            x:float32[3]; q=QuantizeLinear x 0.5; y=DequantizeLinear q 0.5 | "q" (QuantizeLinear): it has no gradient
            x:float32[3]; r=Relu x; y=Unique r                             | "y" (Unique): it has no gradient
            x:float32[3]; y=ArgMax x                                       | the first output, y, is int64
            x:float16[3]; y=Relu x                                         | x is float16
            """)
    void whatHasNoGradientIsRefusedByName(String text, String message) {
        assertThatThrownBy(() -> load(text, "x")).hasMessageContaining(message);
    }
}
