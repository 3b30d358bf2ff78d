package dev.weft.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Small models of each form, against ONNX Runtime on the plainest form of the same function. */
class EmbedderTest {
    private static final String IDS = "input_ids:int64[b,n]; ";
    private static final String MASK = "attention_mask:int64[b,n]; ";
    private static final String WORDS = "x=Gather WORDS input_ids; ";

    /** Each token gets the sum of those that the mask shows. */
    private static final String MIXED =
            "f=Cast attention_mask to=1; m=Unsqueeze f [2]; seen=Mul x m;" + " all=ReduceSum seen [1]; y=Add x all; ";

    /** The same with all tokens. */
    private static final String UNMASKED = "all=ReduceSum x [1]; y=Add x all; ";

    private static final String PLAIN = IDS + MASK + WORDS + MIXED + "return y";

    private static final String SLICED_POSITIONS =
            "n=Shape input_ids start=1; p=Slice PLACES [0] n; w=Gather WORDS input_ids; x=Add w p; ";

    private static final List<String> TEXTS = List.of("a b c d e", "", "z y x", "q r s", "k l m n", "b", "a b c d");
    private static final TextOptions RAW = TextOptions.defaults().withNormalization(false);
    private static final Tokenizer TOKENIZER = SmallModel.tokenizer();

    private static Embedder embedder(String model, TextOptions options) {
        return Embedder.of(SmallModel.load(model), TOKENIZER, options);
    }

    private static List<float[]> expected(String model, Tokenizer tokenizer, List<String> texts, Pooling pooling)
            throws Exception {
        List<float[]> vectors = new ArrayList<>();
        try (Peer peer = new Peer(SmallModel.bytes(model))) {
            for (String text : texts) {
                Encoding tokens = tokenizer.encode(text);
                float[][] all = peer.tokenVectors(tokens.ids(), tokens.typeIds());
                vectors.add(
                        switch (pooling) {
                            case MEAN -> Peer.mean(all);
                            case CLS -> all[0];
                            case LAST_TOKEN -> all[all.length - 1];
                        });
            }
        }
        return vectors;
    }

    private static void assertClose(List<float[]> actual, List<float[]> expected, float tolerance) {
        assertThat(actual).hasSameSizeAs(expected);
        for (int index = 0; index < actual.size(); index++) {
            assertThat(actual.get(index)).as("text " + index).containsExactly(expected.get(index), within(tolerance));
        }
    }

    /** Returns how many runs the texts take. */
    private static int assertAgrees(String model, String plain) throws Exception {
        try (Embedder embedder = embedder(model, RAW)) {
            assertThat(embedder.dimension()).isEqualTo(SmallModel.WIDTH);
            assertClose(embedder.embed(TEXTS), expected(plain, TOKENIZER, TEXTS, Pooling.MEAN), 1e-5f);
            return Runs.toEmbed(embedder, TEXTS);
        }
    }

    @ParameterizedTest
    @EnumSource
    void paddingIsNotPooled(Pooling pooling) throws Exception {
        try (Embedder embedder = embedder(PLAIN, TextOptions.defaults().withPooling(pooling))) {
            assertClose(
                    embedder.embed(TEXTS),
                    expected(PLAIN, TOKENIZER, TEXTS, pooling).stream()
                            .map(Peer::unit)
                            .toList(),
                    1e-6f);
            assertThat(Runs.toEmbed(embedder, List.of("a b c", "a b c d"))).isOne();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "input_word_ids, int32, input_mask, int32, segment_ids",
        "serving_default_input_ids:0, int64, Attention_Mask:0, float32, input_type_ids",
        "input_ids, int32, attention_mask, bool, token_type_ids"
    })
    void inputsAreKnownByOtherNamesAndTypes(String ids, String type, String mask, String maskType, String types)
            throws Exception {
        String body = "w=Gather WORDS input_ids; t=Gather TYPES token_type_ids; x=Add w t; " + MIXED + "return y";
        assertAgrees(
                "%s:%s[b,n]; %s:%s[b,n]; %s:%s[b,n]; ".formatted(types, type, mask, maskType, ids, type)
                        + body.replace("input_ids", ids)
                                .replace("attention_mask", mask)
                                .replace("token_type_ids", types),
                IDS + MASK + "token_type_ids:int64[b,n]; " + body);
    }

    @Test
    void aDecoderGetsPositionsAndAnEmptyCache() throws Exception {
        assertAgrees(
                IDS + "attention_mask:int64[b,total]; position_ids:int64[b,n];"
                        + " past_key_values.0.key:float32[b,past,6]; use_cache_branch:bool[1];"
                        + " w=Gather WORDS input_ids; p=Gather PLACES position_ids; new=Add w p;"
                        + " x=Concat past_key_values.0.key new axis=1; " + MIXED
                        + "last_hidden_state=Identity y; return x last_hidden_state",
                IDS + MASK + SLICED_POSITIONS + MIXED + "return y");
    }

    @Test
    void withoutAMaskOnlyEqualLengthsShareARun() throws Exception {
        String model = IDS + WORDS + UNMASKED + "return y";
        assertThat(assertAgrees(model.replace("input_ids", "input.1"), model)).isEqualTo(5);
    }

    @Test
    void aMaskThatDoesNotHideThePaddingIsNoticed() throws Exception {
        String model = IDS + MASK + WORDS + UNMASKED + "return y";
        assertThat(assertAgrees(model, model)).isEqualTo(5);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            q,scale,zero=DynamicQuantizeLinear x; y=DequantizeLinear q scale zero
            all=ReduceMean x axes=0; y=Add x all
            y=Reshape x [1,-1,6]
            """)
    void aModelThatMixesOrRefusesRowsTakesOneAtATime(String body) throws Exception {
        String model = IDS + MASK + WORDS + body + "; return y";
        assertThat(assertAgrees(model, model)).isEqualTo(TEXTS.size());
    }

    @ParameterizedTest
    @CsvSource({"1, n, 7", "3, n, 4", "4, 9, 2", "1, 9, 7"})
    void fixedSizesAreFilled(String rows, String length, int runs) throws Exception {
        assertThat(assertAgrees(PLAIN.replace("[b,n]", "[" + rows + "," + length + "]"), PLAIN))
                .isEqualTo(runs);
    }

    @Test
    void aFixedLengthIsALimit() throws Exception {
        try (Embedder embedder = embedder(PLAIN.replace("[b,n]", "[b,5]"), RAW)) {
            assertClose(embedder.embed(TEXTS), expected(PLAIN, TOKENIZER.withMaxLength(5), TEXTS, Pooling.MEAN), 1e-5f);
        }
    }

    @Test
    void theModelsOwnPoolingIsTakenUnlessAnotherIsAskedFor() throws Exception {
        String model = IDS + MASK + WORDS + MIXED + "first=Slice y [0] [1] [1]; sentence_embedding=Squeeze first [1];"
                + " pooler_output=Neg sentence_embedding; token_embeddings=Identity y; return ";
        Map<String, Pooling> defaults = Map.of(
                "x token_embeddings pooler_output sentence_embedding", Pooling.CLS,
                "pooler_output y", Pooling.MEAN,
                "first", Pooling.CLS);
        for (Map.Entry<String, Pooling> form : defaults.entrySet()) {
            try (Embedder embedder = embedder(model + form.getKey(), RAW)) {
                assertClose(embedder.embed(TEXTS), expected(PLAIN, TOKENIZER, TEXTS, form.getValue()), 1e-5f);
            }
        }
        try (Embedder embedder =
                embedder(model + "sentence_embedding x token_embeddings", RAW.withPooling(Pooling.MEAN))) {
            assertClose(embedder.embed(TEXTS), expected(PLAIN, TOKENIZER, TEXTS, Pooling.MEAN), 1e-5f);
        }
    }

    @Test
    void halfPrecisionOutputsAreRead() throws Exception {
        try (Embedder embedder = embedder(IDS + MASK + WORDS + MIXED + "half=Cast y to=10; return half", RAW)) {
            // No number reaches 16, below which float16 rounds by 1/256 at most.
            assertClose(embedder.embed(TEXTS), expected(PLAIN, TOKENIZER, TEXTS, Pooling.MEAN), 1f / 256);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            n=Shape input_ids start=1; p=Slice PLACES [0] n                                  | 21
            axis=Squeeze [1]; at=CumSum attention_mask axis; p=Gather PLACES at              | 20
            """)
    void aTextIsCutToThePositionsThatTheModelHas(String positions, int most) throws Exception {
        String model = IDS + MASK + positions + "; w=Gather WORDS input_ids; y=Add w p; return y";
        List<String> texts = List.of("a b", "c d e ".repeat(30));
        try (Embedder embedder = embedder(model, RAW)) {
            Embeddings embeddings = embedder.run(texts, List.of());
            assertClose(
                    embeddings.vectors(), expected(model, TOKENIZER.withMaxLength(most), texts, Pooling.MEAN), 1e-5f);
            assertThat(embeddings.tokenCount()).isEqualTo(4 + most);
            assertThat(embedder.options().maxLength()).isEqualTo(most);
        }
    }

    @Test
    void aTextTooLongForTheMemoryIsStillCutToThePositions() {
        Model model = Weft.load(
                SmallModel.bytes(IDS + MASK + "axis=Squeeze [1]; at=CumSum attention_mask axis; p=Gather PLACES at;"
                        + " y=CumSum p axis; return y"),
                Options.defaults().withMemoryLimit(1 << 20));
        try (Embedder embedder = Embedder.of(model, TOKENIZER)) {
            assertThat(embedder.run(List.of("a ".repeat(200_000)), List.of()).tokenCount())
                    .isEqualTo(SmallModel.POSITIONS - 1);
        }
    }

    @Test
    void aModelThatRefusesOddLengthsCutsNoText() {
        String model = IDS + WORDS + "s=Shape x; pairs=Reshape x [0,-1,12]; y=Reshape pairs s; return y";
        try (Embedder embedder = embedder(model, RAW)) {
            assertThatThrownBy(() -> embedder.embed("a b c d e"))
                    .isInstanceOf(WeftException.class)
                    .hasMessageNotContaining("tokenizer");
            assertThat(embedder.run(List.of("a b c d e f g h"), List.of()).tokenCount())
                    .isEqualTo(10);
        }
    }

    @Test
    void anotherModelsTokenizerIsNamedAsTheCause() {
        String json = SmallModel.tokenizerJson("null");
        Tokenizer strangeStart = SmallModel.tokenizer(json.replace("\"a\":4", "\"a\":77"));
        assertThatThrownBy(() -> Embedder.of(SmallModel.load(PLAIN), strangeStart))
                .hasMessageContainingAll("the tokenizer may be another model's", "index 77");

        Tokenizer strangeEnd = SmallModel.tokenizer(json.replace("\"z\":29", "\"z\":77"));
        try (Embedder embedder = Embedder.of(SmallModel.load(PLAIN), strangeEnd)) {
            assertThatThrownBy(() -> embedder.embed(TEXTS))
                    .hasMessageContainingAll("the tokenizer may be another model's", "index 77");
            assertThat(embedder.embed("a b c")).hasSize(SmallModel.WIDTH);
        }
    }

    @Test
    void aTimeoutSparesTheLoadAndCutsNoText() {
        Model model = Weft.load(SmallModel.bytes(PLAIN), Options.defaults().withTimeout(Duration.ofNanos(1)));
        try (Embedder embedder = Embedder.of(model, TOKENIZER)) {
            for (String text : List.of("a b c d e f", "a ".repeat(3000))) {
                assertThatThrownBy(() -> embedder.embed(text)).isInstanceOf(RunStoppedException.class);
            }
            assertThat(embedder.tokenizer().maxLength()).isEqualTo(Integer.MAX_VALUE);
        }
    }

    @Test
    void otherFailuresCutNoText() {
        String longText = "a b ".repeat(100_000);
        Model model = Weft.load(
                SmallModel.bytes(PLAIN.replace("return y", "z=Softmax y axis=1; zz=CumSum z one; return zz")
                        .replace("x=Gather", "one=Squeeze [1]; x=Gather")),
                Options.defaults().withMemoryLimit(4 << 20));
        try (Embedder embedder = Embedder.of(model, TOKENIZER)) {
            assertThatThrownBy(() -> embedder.embed(longText)).hasMessageContaining("limit");
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> embedder.embed("a b c d e f")).hasMessageContaining("interrupted");
            Thread.interrupted();
            assertThat(embedder.tokenizer().maxLength()).isEqualTo(Integer.MAX_VALUE);
        }
        // Its table ends before the letter z.
        try (Embedder embedder = embedder(IDS + "y=Gather PLACES input_ids; return y", RAW)) {
            assertThatThrownBy(() -> embedder.embed("a b c z")).hasMessageContaining("out of");
            assertThat(embedder.tokenizer().maxLength()).isEqualTo(Integer.MAX_VALUE);
            assertThat(embedder.embed("a b c")).hasSize(SmallModel.WIDTH);
        }
    }

    @Test
    void nothingGivesNothing() {
        Tokenizer bare = SmallModel.tokenizer(SmallModel.tokenizerJson("null", "null"));
        Embedder embedder = Embedder.of(SmallModel.load(PLAIN), bare);
        assertThat(embedder.embed(List.of())).isEmpty();
        assertThat(embedder.embed(List.of("a", " ")).get(1)).containsExactly(new float[SmallModel.WIDTH]);
        assertThatThrownBy(() -> embedder.embed(Arrays.asList("a", null))).hasMessage("text 1 is null");
        embedder.close();
        assertThatThrownBy(() -> embedder.embed("a b c")).hasMessageContaining("after close");
        assertThat(embedder.tokenizer().maxLength()).isEqualTo(Integer.MAX_VALUE);
    }

    @Test
    void longListsKeepTheirOrderOnManyThreads() throws Exception {
        Random random = new Random(1);
        List<String> kinds = IntStream.range(0, 50)
                .mapToObj(_ -> random.ints(random.nextInt(12), 'a', 'z' + 1)
                        .mapToObj(Character::toString)
                        .collect(Collectors.joining(" ")))
                .toList();
        List<float[]> vectors = expected(PLAIN, TOKENIZER, kinds, Pooling.MEAN);
        try (Embedder embedder = embedder(PLAIN, RAW)) {
            IntStream.of(4200, 300, 301, 302).parallel().forEach(size -> {
                List<Integer> picks = new Random(size).ints(size, 0, 50).boxed().toList();
                assertClose(
                        embedder.embed(picks.stream().map(kinds::get).toList()),
                        picks.stream().map(vectors::get).toList(),
                        1e-5f);
            });
        }
    }

    @Test
    void aBatchKeepsToItsTokens() {
        try (Embedder embedder = embedder(PLAIN, RAW.withBatchTokens(20))) {
            assertThat(Runs.toEmbed(embedder, Collections.nCopies(12, "a b c"))).isEqualTo(3);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            input_ids:int64[b,n]; pixel_values:float32[b,n]; y=Gather WORDS input_ids; return y | input pixel_values cannot be made
            input_ids:int64[n]; y=Gather WORDS input_ids; return y                              | input input_ids is int64[n]
            attention_mask:int64[b,n]; y=Gather WORDS attention_mask; return y                  | no input for token ids
            input_ids:int64[b,n]; y=Neg input_ids; return y                                     | gives {y=int64[1,4]}
            input_ids:int64[b,n]; x=Gather WORDS input_ids; logits=ReduceSum x [1] keepdims=0; return logits | cross-encoder
            """)
    void aModelThatDoesNotSuitIsRefused(String text, String complaint) {
        Model model = SmallModel.load(text);
        assertThatThrownBy(() -> Embedder.of(model, TOKENIZER))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(complaint);
    }
}
