package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Attention as exporters write it out, which must become one kernel that skips what its mask hides. */
class AttentionKernelTest {
    private static final int WIDTH = 8;
    private static final String INPUTS = "q:float32[b,2,n,8]; k:float32[b,2,n,8]; v:float32[b,2,n,8];";
    private static final String PLAIN_SCORES = "t=Transpose k perm=[0,1,3,2]; p=MatMul q t; s=Div p 2.83;";

    /** PyTorch scales both sides, and transposes the keys between two reshapes. */
    private static final String SCALED_SIDES = """
            size=Shape k; n=Gather size [2]; b=Gather size [0]; merged=Concat [-1] n [8] axis=0; m=Reshape k merged;
            u=Transpose m perm=[0,2,1]; parted=Concat b [2,8] n axis=0; t=Reshape u parted;
            left=Mul q 0.6; right=Mul t 0.6; s=MatMul left right;""";

    /** Products of three axes, with the mask added in four. */
    private static final String MERGED_HEADS = """
            size=Shape k; n=Gather size [2]; b=Gather size [0]; merged=Concat [-1] n [8] axis=0;
            square=Concat b [2] n n axis=0; stack=Concat [-1] n n axis=0;
            left=Reshape q merged; right=Reshape k merged; values=Reshape v merged; t=Transpose right perm=[0,2,1];
            p=MatMul left t; s=Reshape p square; a=Add s mask; m=Reshape a stack; w=Softmax m; o=MatMul w values;
            y=Reshape o size""";

    private static final String CAUSAL_MASK = """
            shape=Shape q; count=Gather shape 2; keys=Range 0 count 1; queries=Unsqueeze keys [1];
            sees=LessOrEqual keys queries; mask=Where sees 0.0 -3.0e38;""";

    /** Hugging Face's exports spread the tokens' flags over all queries before they make the mask. */
    private static final String PADDING = """
            shape=Shape q; count=Gather shape [2]; all=Concat [1,1] count count axis=0; row=Unsqueeze tokens [1,2];
            spread=Expand row all;""";

    private static final String PADDED_MASK = PADDING + """
            flags=Cast spread to=1; absent=Sub 1.0 flags; hides=Cast absent to=9; mask=Where hides -3.0e38 absent;""";
    private static final String CAUSAL_PADDED_MASK = PADDING + """
            square=Concat count count axis=0; hidden=Expand -3.0e38 square; future=Trilu hidden 1;
            hides=Equal spread 0; mask=Where hides -3.0e38 future;""";
    private static final String MIX = "a=Add s mask; w=Softmax a; y=MatMul w v";
    private static final String GUARDED_MIX =
            "a=Add s mask; w=Softmax a; bad=IsNaN w; clean=Where bad 0.0 w; y=MatMul clean v";

    /** Whether a query sees a key. Some leave a row without any, and some show a late key to one row only. */
    private static final List<BiPredicate<Integer, Integer>> MASKS = List.of(
            (_, _) -> true,
            (_, _) -> false,
            (query, key) -> key <= query,
            (_, key) -> key < 17,
            (query, key) -> key <= query && key >= 5,
            (query, key) -> key <= query && key > query - 7,
            (query, key) -> key < 20 || (query == 3 && key == 69),
            (query, key) -> query != 14 && key < 20,
            (query, key) -> key < (query == 13 ? 2 : 60));

    private final Random random = new Random(5);

    private Tensor heads(int batch, int length) {
        return Runs.random(random, DataType.FLOAT32, batch, 2, length, WIDTH);
    }

    private static Tensor mask(int length, BiPredicate<Integer, Integer> sees, float hidden) {
        float[] mask = new float[length * length];
        for (int at = 0; at < mask.length; at++) {
            mask[at] = sees.test(at / length, at % length) ? at % 3 : hidden;
        }
        return Tensor.of(mask, length, length);
    }

    @ParameterizedTest
    @ValueSource(strings = {PLAIN_SCORES + MIX, SCALED_SIDES + GUARDED_MIX, MERGED_HEADS})
    void anyMaskAgreesWithTheReference(String nodes) throws Exception {
        byte[] file = new ModelText(17, INPUTS + "mask:float32[n,n];" + nodes).bytes();
        float hidden = nodes.contains("IsNaN") ? Float.NEGATIVE_INFINITY : -Float.MAX_VALUE;
        for (Options options : Comparison.targets()) {
            try (Model model = Weft.load(file, options)) {
                assertThat(model.describe("fused", Map.of()).split("group \\{")).hasSize(2);
                for (int length : new int[] {3, 70, 205}) {
                    for (BiPredicate<Integer, Integer> sees : length == 70 ? MASKS : MASKS.subList(0, 3)) {
                        List<Tensor> in = List.of(
                                heads(2, length), heads(2, length), heads(2, length), mask(length, sees, hidden));
                        Map<String, Tensor> out =
                                model.run(Map.of("q", in.get(0), "k", in.get(1), "v", in.get(2), "mask", in.get(3)));
                        Runs.assertClose(
                                length + " keys under mask " + MASKS.indexOf(sees),
                                List.of(out.get("y")),
                                Runs.reference(file, in),
                                2e-5);
                    }
                }
            }
        }
    }

    @Test
    void aTransposedBiasLeavesTheScoresIntact(@TempDir Path folder) throws Exception {
        String text = INPUTS + "bias:float32[n,n]; mask=Transpose bias;" + PLAIN_SCORES + MIX;
        assertThat(new Comparison(folder, 17, text, new long[] {19, 19}).agreesWithOnnxRuntime())
                .isTrue();
    }

    @Test
    void headsBehindTheLengthAreOneKernelToo(@TempDir Path folder) throws Exception {
        String text = """
                x:float32[n,b,16]; mask:float32[b,2,n,n]; size=Shape x; n=Gather size [0]; stack=Concat [-1] n n axis=0;
                m=Reshape mask stack; h=Reshape x [0,-1,8]; q=Transpose h perm=[1,0,2]; t=Transpose h perm=[1,2,0];
                s=MatMul q t; a=Add s m; w=Softmax a; y=MatMul w q""";
        assertThat(new Comparison(folder, 17, text).agreesWithOnnxRuntime()).isTrue();
        try (Model model = Weft.load(new ModelText(17, text).bytes())) {
            assertThat(model.describe("fused", Map.of()).split("group \\{")).hasSize(2);
        }
    }

    @Test
    void aHiddenBlockOfValuesIsNeverRead() {
        float[] values = new float[2 * 96 * WIDTH];
        Arrays.fill(values, 1);
        values[95 * WIDTH] = Float.NaN;
        try (Model model = Weft.load(new ModelText(17, INPUTS + CAUSAL_MASK + PLAIN_SCORES + MIX).bytes())) {
            Tensor y = model.run(Map.of("q", heads(1, 96), "k", heads(1, 96), "v", Tensor.of(values, 1, 2, 96, WIDTH)))
                    .get("y");
            assertThat(y.getDouble(40 * WIDTH)).isCloseTo(1, within(1e-6));
            assertThat(y.getDouble(95 * WIDTH)).isNaN();
        }
    }

    /** The mask alone would take 256 MiB. */
    @ParameterizedTest
    @ValueSource(strings = {CAUSAL_MASK, PADDED_MASK, CAUSAL_PADDED_MASK})
    void eightThousandTokensFitInEightMebibytes(String mask, @TempDir Path folder) throws Exception {
        int length = 8192;
        int present = mask.equals(CAUSAL_MASK) ? length : 5000;
        long[] tokens = new long[length];
        Arrays.fill(tokens, 0, present, 1);
        String text = INPUTS + "tokens:int64[b,n];" + mask + SCALED_SIDES + GUARDED_MIX;
        Path saved = folder.resolve("model.weft");
        try (Model model = Weft.load(new ModelText(17, text).bytes())) {
            model.executable().saveToFile(saved);
        }
        Tensor q = heads(1, length);
        Tensor k = heads(1, length);
        Tensor v = heads(1, length);
        try (Model model = Weft.load(saved, Options.defaults().withThreads(2).withMemoryLimit(8 << 20))) {
            Tensor y = model.run(Map.of("q", q, "k", k, "v", v, "tokens", Tensor.of(tokens, 1, length)))
                    .get("y");
            for (int query : new int[] {0, 191, 4100, length - 1}) {
                double sum = 0;
                double weighted = 0;
                int seen = mask.equals(PADDED_MASK) ? present : Math.min(query + 1, present);
                for (int key = 0; key < seen; key++) {
                    double score = 0;
                    for (int at = 0; at < WIDTH; at++) {
                        score += q.getDouble((long) query * WIDTH + at) * k.getDouble((long) key * WIDTH + at);
                    }
                    sum += Math.exp(0.36 * score);
                    weighted += Math.exp(0.36 * score) * v.getDouble((long) key * WIDTH);
                }
                assertThat(y.getDouble((long) query * WIDTH)).isCloseTo(weighted / sum, within(2e-5));
            }
        }
    }
}
