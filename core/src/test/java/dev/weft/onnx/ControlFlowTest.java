package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Models that run as procedures, against ONNX Runtime. */
class ControlFlowTest {
    private static final String X = "x:float32[n,m]; ";
    private static final String POSITIVE = "s=ReduceSum x keepdims=0; c=Greater s 0.0; ";
    private static final String COUNT = "c=Greater x 0.0; f=Cast c to=7; k=ReduceSum f keepdims=0; ";
    private static final String TRUE = "t=Cast 1 to=9; ";
    private static final String TRIP = "i:int64[]; go:bool[]; ";
    private static final String LOOP = X + "k=Size x; " + TRUE + "y,z=Loop k t x body={" + TRIP
            + "a:any; on=Identity go; p=Tanh a; b=Add p x; r=ReduceMax b axes=[1]; return on b r}";

    private static final long[][] SIZES = {{6, 7}, {7, 19}, {20, 6}, {3, 2}, {1, 1}, {5, 1}};

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                X + POSITIVE + "y=If c then_branch={a=Neg x} else_branch={b=Exp x}",
                X + POSITIVE + "r=If c then_branch={a=ReduceMax x axes=[0] keepdims=0} else_branch={b=Unsqueeze x [0]};"
                        + " d=Shape r; y=Relu r; return y d",
                X + POSITIVE + "e=Exp x; y,z=If c then_branch={a=Identity e; b=Identity e; return a b} else_branch={"
                        + "d=Less s -3.0; f=If d then_branch={g=Add e x} else_branch={h=Mul e s}; k=Neg f; return f k};"
                        + " return y z e",
                X
                        + "d=Shape x; w=Gather d 1; c=Equal w 1; r=If c then_branch={a=Squeeze x [1]} else_branch={b=Identity x};"
                        + " y=Abs r",
                X
                        + "d=Shape x; w=Gather d 1; c=Greater w 6; y=If c then_branch={a=Slice x [6] [7] [1]} else_branch={b=Neg x}",
                X + TRUE + "y=If t then_branch={a=Neg x} else_branch={b=Gather x 99}",
                LOOP,
                // The carried values change places, grow, or end the loop.
                X + "e=Exp x; y,z=Loop 9 _ x e body={" + TRIP + "a:any; b:any; on=Identity go; p=Identity b; q=Neg a;"
                        + " return on p q}",
                X + "y=Loop 11 _ x body={" + TRIP + "a:float32[?,?]; on=Identity go; f=Cast i to=1; p=Mul x f;"
                        + " b=Concat a p axis=0; return on b}",
                X + TRUE + "e=Abs x; y,z=Loop _ t e body={" + TRIP + "a:any; b=Mul a 1.5; s=ReduceSum b keepdims=0;"
                        + " on=Less s 900.0; j=Identity i; return on b j}",
                X + TRUE + "y,z=Loop 4 t x body={" + TRIP + "a:any; on=Identity go; b=Sin a; j=Mul i i; return on b j}",
                X + TRUE + "y,z=Loop 8 t x body={" + TRIP + "a:any; on=Less i 2; b=Sin a; c=Cos a; return on b c}",
                X + TRUE + "y=Loop 8 t x body={" + TRIP
                        + "a:any; b=Add a 0.5; s=ReduceMin b keepdims=0; on=Less s 0.0; return on b}",
                X + "y=Loop 0 _ x body={" + TRIP + "a:any; on=Identity go; b=Neg a; return on b}",
                X + "d=Shape x; k=Gather d 0; y=Loop k _ body={" + TRIP
                        + "on=Identity go; j=Add i 1; e=Unsqueeze j [0];"
                        + " p=Slice x [0] e [0]; r=ReduceSum p [0] keepdims=0; return on r}",
                X + "k=Size x; y=Loop k _ x body={" + TRIP + "a:any; on=Identity go; l=Mod i 3; b=Loop l _ a body={"
                        + "j:int64[]; more:bool[]; u:any; still=Identity more; v=Add u x; w=Tanh v; return still w}; return on b}",
                X + "h=ReduceMax x axes=[0] keepdims=0; y,z=Scan h x num_scan_inputs=1 body={a:any; r:any; b=Add a r;"
                        + " o=Mul b r; return b o}",
                X
                        + "y,z=Scan x x num_scan_inputs=2 scan_input_axes=[1,-1] scan_input_directions=[0,1] scan_output_axes=[1,0]"
                        + " scan_output_directions=[1,0] body={a:any; b:any; p=Sub a b; q=Exp b; return p q}",
                X + "e=SequenceEmpty; k=Size x; l=Loop k _ e body={" + TRIP + "a:any; on=Identity go; f=Cast i to=1;"
                        + " p=Add x f; b=SequenceInsert a p; return on b}; y=ConcatFromSequence l axis=-1 new_axis=1",
                X + "l=SplitToSequence x 2 axis=1; a=SequenceAt l -1; e=SequenceErase l 0; f=SequenceInsert e x 0;"
                        + " k=SequenceLength f; y=ConcatFromSequence f axis=1; return a k y",
                X + "l=SplitToSequence x keepdims=0; q=SequenceMap l x body={a:float32[?]; w:float32[?,?]; b=Mul a w;"
                        + " return b:float32}; y=ConcatFromSequence q axis=0",
                X + "e=Exp x; o=Optional e; c=OptionalHasElement o; y=If c then_branch={a=OptionalGetElement o}"
                        + " else_branch={b=Neg x}",
                X + "c=Greater x 1.0; p=NonZero c; q=Transpose p; g=GatherND x q; y=Exp g; return y p",
                X + "c=Greater x 9.0; p=NonZero c; q=Transpose p; g=GatherND x q; y=ReduceSum g; return y p g",
                X
                        + "r=ReduceMax x axes=[0] keepdims=0; c=Greater r 1.5; k=Compress x c axis=1; q=Transpose k; y=MatMul k q",
                X + "r=Round x; a,b,c,d=Unique r",
                X + "r=Sign x; a,b,c,d=Unique r axis=0 sorted=0",
                "b:float32[2,n,4]; s:float32[2,m,n]; y=NonMaxSuppression b s [5] [0.2] [-1.0]",
                "r:float32[1,n,4]; s:float32[1,m,n]; b=Abs r; y=NonMaxSuppression b s [9] [0.1] center_point_box=1"
            })
    void agreesWithOnnxRuntime(String text) throws IOException, OrtException {
        agree(text, SIZES);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            LSTM | 20 | 1 | x w r
            LSTM | 20 | 2 | x w r b l h c p direction=bidirectional clip=1.5
            LSTM | 20 | 1 | x w r b _ h c direction=reverse input_forget=1
            GRU  | 15 | 1 | x w r b _ h
            GRU  | 15 | 2 | x w r b l h direction=bidirectional linear_before_reset=1
            GRU  | 15 | 1 | x w r _ l activations=(HardSigmoid,Softsign) activation_alpha=[0.3] activation_beta=[0.4]
            RNN  | 5  | 2 | x w r b _ h direction=bidirectional
            RNN  | 5  | 1 | x w r b l direction=reverse
            """)
    void recurrentLayersAgreeWithOnnxRuntime(String operator, int gates, int ways, String arguments)
            throws IOException, OrtException {
        agree(
                """
                x:float32[n,m,3]; w:float32[W,#,3]; big:float32[W,#,5]; b:float32[W,%d]; h:float32[W,m,5]; c:float32[W,m,5];
                p:float32[W,15]; any:int32[m]; r=Mul big 0.2; d=Shape x; k=Gather d 0; top=Cast k to=6; a=Abs any;
                l=Min a top;""".formatted(2 * gates).replace("W", "" + ways).replace("#", "" + gates)
                        + (operator.equals("LSTM") ? "y,u,v=" : "y,u=") + operator + " " + arguments + " hidden_size=5",
                SIZES);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                X + POSITIVE + "y=If c then_branch={a=Neg x} else_branch={b=Concat x x axis=1}",
                X + "c=Greater x 1.0; p=NonZero c; f=Cast p to=1; y=Exp f; return y p",
                X + "k=Size x; y=Loop 12 _ x body={" + TRIP + "a:any; on=Identity go; b=Add a x; return on b}",
                X + "l=Concat x x axis=0; d=Shape x; k=Gather d 0; y,z=Loop k _ x body={" + TRIP
                        + "a:any; on=Identity go;" + " b=Add a x; r=Gather l i; return on b r}; return y",
                X + "t=Transpose x; y=MatMul x t; z=MatMul t x; u=Softmax y; v=CumSum x 1; return u z v",
                X
                        + "a=ReduceSum x [0]; b=ReduceProd x axes=[1]; c=Tile x [2,3]; d=Pad x [1,1,0,2]; e=Trilu x; return a b c d e",
                X + "r=Round x; a=Unique r; c=Greater x 0.0; v=Reshape c [-1]; b=Compress x v; return a b"
            })
    void emptyInputsAgreeWithOnnxRuntime(String text) throws IOException, OrtException {
        agree(text, new long[][] {{0, 3}, {3, 0}, {0, 0}, {2, 2}});
    }

    private void agree(String text, long[][] allSizes) throws IOException, OrtException {
        ModelText written = new ModelText(17, text);
        for (Options options : Comparison.targets()) {
            try (Model model = Weft.load(written.write(folder), options)) {
                for (long[] sizes : allSizes) {
                    Map<String, Tensor> feed = feed(model, sizes[0], sizes[1]);
                    List<Tensor> expected = Runs.reference(written.bytes(), List.copyOf(feed.values()));
                    Runs.assertClose(
                            text + " on " + feed, List.copyOf(model.run(feed).values()), expected, 1e-4);
                }
            }
        }
    }

    private static Map<String, Tensor> feed(Model model, long n, long m) {
        Random random = new Random(n);
        Map<String, Tensor> feed = new LinkedHashMap<>();
        for (Port port : model.inputs()) {
            long[] shape = port.shape().stream()
                    .mapToLong(size -> size.equals("n") ? n : size.equals("m") ? m : Long.parseLong(size))
                    .toArray();
            feed.put(port.name(), Runs.random(random, port.type(), shape));
        }
        return feed;
    }

    private Model load(String text) throws IOException {
        return Weft.load(new ModelText(17, text).write(folder));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                LOOP,
                X + "c=Greater x 0.0; p=NonZero c; q=Transpose p; g=GatherND x q; d=Shape g; o=Expand 1.0 d; y=Add g o",
                X + "r=Round x; u=Unique r; y=Softmax u",
                X + COUNT + "u=Unsqueeze k [0]; p=Concat [0,1] u [0] axis=0; y=Pad x p",
                X + COUNT + "u=Unsqueeze k [0]; r=Reshape x [-1]; y,z=TopK r u",
                X + "k=Size x; y=Loop k _ x body={" + TRIP + "a:any; on=Identity go; b=Concat a x axis=0; return on b}",
                X + COUNT + "r=Range 0 k 1; y=Neg r"
            })
    void newSizesCompileNothing(String text) throws IOException {
        try (Model model = load(text)) {
            int atLoad = model.compilations();
            for (int size = 4; size < 12; size++) {
                model.run(feed(model, size, size + 1));
            }
            assertThat(model.compilations()).isEqualTo(atLoad);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                X + TRUE + "y=If t then_branch={a=Neg x} else_branch={b=Exp x}",
                X + "d=Shape x; k=Size d; c=Equal k 2; r=If c then_branch={a=Neg x} else_branch={b=Exp x}; y=Relu r",
                X + TRUE + "y=Loop 3 t x body={" + TRIP + "a:any; on=Identity go; b=Sin a; return on b}"
            })
    void whatIsKnownAtLoadLeavesNoControlFlow(String text) throws IOException {
        try (Model model = load(text)) {
            assertThat(model.describe("bytecode", Map.of())).doesNotContain("goto");
            assertThat(model.compilations()).isEqualTo(1);
        }
    }

    @Test
    void aRankThatWasNotForeseenIsCompiledOnce() throws IOException {
        try (Model model = load(
                X + POSITIVE + "e=Abs s; o=Less e 9999.0; r=If o then_branch={a=Neg x} else_branch={b=Unsqueeze x [0]};"
                        + " k=Greater r 0.0; p=NonZero k; q=Transpose p; y=GatherND r q")) {
            model.run(feed(model, 4, 5));
            int afterFirst = model.compilations();
            for (int size = 5; size < 10; size++) {
                model.run(feed(model, size, size + 1));
            }
            assertThat(model.compilations()).isEqualTo(afterFirst);
        }
    }

    @Test
    void aLongChainOfFunctionsIsCutIntoKernels() throws IOException, OrtException {
        StringBuilder text = new StringBuilder("a0:float32[n,m]");
        for (int link = 1; link <= 400; link++) {
            text.append("; a%d=Sin a%d".formatted(link, link - 1));
        }
        agree(text.toString(), new long[][] {{3, 9}});
    }

    @Test
    void aProcedureIsSavedProfiledAndDescribed() throws IOException {
        Path file = folder.resolve("model.weft");
        try (Model model = load(LOOP)) {
            Map<String, Tensor> feed = feed(model, 3, 4);
            assertThat(model.profile(feed).toString()).contains("loop_0.advance", "region_1");
            assertThat(model.describe("fused", feed)).contains("goto", "tanh");
            model.executable().saveToFile(file);
            try (Model saved = Weft.load(file)) {
                Runs.assertClose(
                        "saved",
                        List.copyOf(saved.run(feed).values()),
                        List.copyOf(model.run(feed).values()),
                        0);
            }
        }
    }

    @Test
    void sequencesComeFromRunValues() throws IOException {
        try (Model model = load(X + "y=SplitToSequence x")) {
            Map<String, Tensor> feed = feed(model, 3, 2);
            List<?> rows = (List<?>) model.runValues(feed).get("y");
            assertThat(rows).hasSize(3);
            assertThat(((Tensor) rows.get(2)).getDouble(1))
                    .isEqualTo(feed.get("x").getDouble(5));
            assertThatThrownBy(() -> model.run(feed)).hasMessageContaining("runValues");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            c=Greater x 0.0; y=If c then_branch={a=Neg x} else_branch={b=Abs x}           | must be one bool
            l=SplitToSequence x; y=SequenceAt l 99                                         | 99
            e=SequenceEmpty; z=Loop _ _ e body={i:any; go:any; a:any; y=SequenceInsert a x; return go y} | at most
            l=SplitToSequence x; y=Neg l                                                   | must be a tensor
            t=Transpose x; y=Scan x t num_scan_inputs=2 body={a:any; b:any; c=Neg a}       | equally long
            y=Loop 20 _ body={i:any; go:any; r=Range 0 i 1; return go r}                   | in trip 1
            y=Loop 20 _ x body={i:any; go:any; r=Neg x; return go r}                       | must have 3 inputs
            z=Loop 20 _ body={i:any; go:any; y=Gather x i; return go y}                    | 6
            """)
    void faultsNameTheirNode(String text, String problem) {
        assertThatThrownBy(() -> {
                    try (Model model = load(X + text)) {
                        model.run(feed(model, 6, 7));
                    }
                })
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("\"y", problem);
    }

    @Test
    void anEndlessLoopCanBeInterrupted() throws IOException, InterruptedException {
        try (Model model = load(X + "y=Loop _ _ x body={" + TRIP + "a:any; return go a}")) {
            FutureTask<?> run = new FutureTask<>(() -> model.run(feed(model, 2, 2)));
            Thread thread = Thread.ofPlatform().daemon().start(run);
            assertThat(thread.join(Duration.ofMillis(50))).isFalse();
            thread.interrupt();
            assertThatThrownBy(run::get).hasCauseInstanceOf(WeftException.class).hasMessageContaining("interrupted");
        }
    }

    @Test
    void whatAnEndlessLoopCollectsMeetsTheMemoryLimit() throws IOException {
        Path file = new ModelText(17, X + "y=Loop _ _ body={" + TRIP + "b=Neg x; return go b}").write(folder);
        try (Model model = Weft.load(file, Options.defaults().withMemoryLimit(16 << 20))) {
            assertThatThrownBy(() -> model.run(feed(model, 100, 100)))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("limit");
        }
    }

    @Test
    void loopsNestAsDeepAsTheLimit() throws IOException {
        try (Model model = load(nested(64))) {
            assertThat(model.run(Map.of("x", Tensor.of(new float[] {2}), "k", Tensor.of(new long[] {1})))
                            .get("y0")
                            .getDouble(0))
                    .isEqualTo(-2);
        }
        assertThatThrownBy(() -> load(nested(65))).hasMessageContaining("nested more than 64");
    }

    private static String nested(int depth) {
        String text = "y%d=Neg a%d".formatted(depth, depth);
        for (int level = depth; level > 0; level--) {
            text = "y%2$d=Loop k _ a%2$d body={i%1$d:any; go%1$d:any; a%1$d:any; %3$s; return go%1$d y%1$d}"
                    .formatted(level, level - 1, text);
        }
        return "x:float32[1]; k:int64[1]; a0=Identity x; " + text;
    }
}
