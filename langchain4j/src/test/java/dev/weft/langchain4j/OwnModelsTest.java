package dev.weft.langchain4j;

import static dev.weft.langchain4j.PackagedModelTest.assertSameVector;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.onnx.OnnxEmbeddingModel;
import dev.langchain4j.model.embedding.onnx.PoolingMode;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.rag.content.Content;
import dev.langchain4j.rag.content.aggregator.ReRankingContentAggregator;
import dev.langchain4j.rag.query.Query;
import dev.weft.WeftException;
import dev.weft.text.Pooling;
import dev.weft.text.TextOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Models in a user's files, against ONNX Runtime with DJL's tokenizer. */
class OwnModelsTest {
    private static final String QUERY = "Où est ma commande? 📦";

    @TempDir
    Path folder;

    private Path tokenizer;
    private List<TextSegment> segments;

    @BeforeEach
    void prepare() throws IOException {
        tokenizer = Files.copy(Path.of(System.getProperty("weft.tokenizer")), folder.resolve("tokenizer.json"));
        segments = Files.readAllLines(Path.of("../examples/sentences.txt")).stream()
                .limit(40)
                .map(TextSegment::from)
                .toList();
    }

    @ParameterizedTest
    @EnumSource(PoolingMode.class)
    void withoutALimitInTheTokenizerBothEmbed512Tokens(PoolingMode mode) throws IOException {
        Pattern limits = Pattern.compile("\"truncation\":.*?(?=\"added_tokens\")", Pattern.DOTALL);
        Files.writeString(tokenizer, limits.matcher(Files.readString(tokenizer)).replaceFirst(""));
        Path model = SmallEncoder.writeEmbedder(folder.resolve("encoder.onnx"));
        List<TextSegment> texts = List.of(
                segments.getFirst(), TextSegment.from(segments.get(13).text().repeat(6)));
        Response<List<Embedding>> theirs = new OnnxEmbeddingModel(model, tokenizer, mode).embedAll(texts);
        TextOptions options = TextOptions.defaults().withPooling(Pooling.valueOf(mode.name()));
        try (WeftEmbeddingModel weft = WeftEmbeddingModel.load(model, tokenizer, options)) {
            Response<List<Embedding>> ours = weft.embedAll(texts);
            assertThat(ours.tokenUsage()).isEqualTo(theirs.tokenUsage());
            for (int index = 0; index < texts.size(); index++) {
                assertSameVector(ours.content().get(index), theirs.content().get(index), "text " + index);
            }
        }
    }

    @Test
    void scoresAreThoseOfOnnxRuntime() throws Exception {
        Path model = SmallEncoder.writeCrossEncoder(folder.resolve("model.onnx"));
        try (WeftScoringModel logits = WeftScoringModel.load(folder);
                WeftScoringModel shares = WeftScoringModel.load(
                        model, tokenizer, TextOptions.defaults().withSigmoid(true));
                HuggingFaceTokenizer peerTokenizer =
                        HuggingFaceTokenizer.newInstance(tokenizer, Map.of("padding", "false"));
                OrtSession peer = OrtEnvironment.getEnvironment().createSession(model.toString())) {
            Response<List<Double>> ours = logits.scoreAll(segments, QUERY);
            assertThat(ours.content()).hasSameSizeAs(segments).doesNotHaveDuplicates();
            int tokens = 0;
            for (int index = 0; index < segments.size(); index++) {
                String text = segments.get(index).text();
                double logit = logit(peer, peerTokenizer.encode(QUERY, text));
                assertThat(ours.content().get(index)).as(text).isCloseTo(logit, within(1e-5));
                assertThat(shares.score(text, QUERY).content()).isCloseTo(1 / (1 + Math.exp(-logit)), within(1e-5));
                tokens += peerTokenizer.tokenize(QUERY).size()
                        + peerTokenizer.tokenize(text).size()
                        - 4;
            }
            assertThat(ours.tokenUsage().inputTokenCount()).isEqualTo(tokens);
        }
    }

    private static double logit(OrtSession session, Encoding pair) throws OrtException {
        try (OnnxTensor ids = row(pair.getIds());
                OnnxTensor mask = row(pair.getAttentionMask());
                OnnxTensor types = row(pair.getTypeIds());
                OrtSession.Result result =
                        session.run(Map.of("input_ids", ids, "attention_mask", mask, "token_type_ids", types))) {
            return ((float[][]) result.get(0).getValue())[0][0];
        }
    }

    private static OnnxTensor row(long[] values) throws OrtException {
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), new long[][] {values});
    }

    @Test
    void theFrameworkReranksByTheScoresUntilTheModelIsClosed() throws IOException {
        SmallEncoder.writeCrossEncoder(folder.resolve("model.onnx"));
        WeftScoringModel model = WeftScoringModel.load(folder);
        try (model) {
            List<Double> scores = model.scoreAll(segments, QUERY).content();
            List<String> bestFirst = IntStream.range(0, segments.size())
                    .boxed()
                    .sorted(Comparator.comparing(scores::get).reversed())
                    .map(index -> segments.get(index).text())
                    .toList();
            List<Content> found = segments.stream().map(Content::from).toList();
            assertThat(new ReRankingContentAggregator(model).aggregate(Map.of(Query.from(QUERY), List.of(found))))
                    .extracting(content -> content.textSegment().text())
                    .isEqualTo(bestFirst);
            assertThat(model.scoreAll(List.of(), QUERY).content()).isEmpty();
        }
        assertThatThrownBy(() -> model.score("text", QUERY)).hasMessageContaining("after close");
    }

    @Test
    void aTokenizerThatCutsOnlyTheSecondTextScoresALongOne() throws IOException {
        Files.writeString(tokenizer, Files.readString(tokenizer).replace("LongestFirst", "OnlySecond"));
        SmallEncoder.writeCrossEncoder(folder.resolve("model.onnx"));
        try (WeftScoringModel model = WeftScoringModel.load(folder)) {
            assertThat(model.score("word ".repeat(200), "who").tokenUsage().inputTokenCount())
                    .isEqualTo(1 + 126);
        }
    }

    @Test
    void anEmbedderIsNoScoringModel() throws IOException {
        SmallEncoder.writeEmbedder(folder.resolve("model.onnx"));
        assertThatThrownBy(() -> WeftScoringModel.load(folder))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("last_hidden_state");
    }
}
