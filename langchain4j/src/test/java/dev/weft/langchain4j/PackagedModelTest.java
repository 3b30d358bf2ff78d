package dev.weft.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.store.embedding.CosineSimilarity;
import dev.weft.WeftException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the adapter with LangChain4j's own MiniLM. Both read the same two resources. */
class PackagedModelTest {
    private static final String MODEL = "all-minilm-l6-v2.onnx";
    private static final String TOKENIZER = "all-minilm-l6-v2-tokenizer.json";

    private static EmbeddingModel peer;
    private static WeftEmbeddingModel weft;
    private static List<TextSegment> sentences;
    private static Response<List<Embedding>> expected;

    @BeforeAll
    static void load() throws IOException {
        peer = new AllMiniLmL6V2EmbeddingModel();
        weft = WeftEmbeddingModel.loadResources(MODEL, TOKENIZER);
        sentences = Files.readAllLines(Path.of("../examples/sentences.txt")).stream()
                .map(TextSegment::from)
                .toList();
        assertThat(sentences).hasSize(200).doesNotHaveDuplicates();
        expected = peer.embedAll(sentences);
    }

    @AfterAll
    static void close() {
        weft.close();
    }

    static void assertSameVector(Embedding ours, Embedding theirs, String text) {
        assertThat(CosineSimilarity.between(ours, theirs)).as(text).isGreaterThanOrEqualTo(0.9999);
        // A cosine cannot see the length.
        assertThat(ours.vector()).as(text).containsExactly(theirs.vector(), within(1e-5f));
    }

    private static void assertSameVectors(List<Embedding> ours) {
        assertThat(ours).hasSameSizeAs(sentences);
        for (int index = 0; index < ours.size(); index++) {
            assertSameVector(
                    ours.get(index),
                    expected.content().get(index),
                    sentences.get(index).text());
        }
    }

    private static void assertSameResponse(String text) {
        Response<Embedding> ours = weft.embed(text);
        Response<Embedding> theirs = peer.embed(text);
        assertSameVector(ours.content(), theirs.content(), text);
        assertThat(ours.tokenUsage()).isEqualTo(theirs.tokenUsage());
    }

    @Test
    void embedAllGivesThePeersVectorsAndUsage() {
        Response<List<Embedding>> ours = weft.embedAll(sentences);
        assertSameVectors(ours.content());
        assertThat(ours.tokenUsage()).isEqualTo(expected.tokenUsage());
        assertThat(ours.finishReason()).isEqualTo(expected.finishReason());
    }

    @Test
    void embedGivesThePeersVectorsToManyCallers() throws Exception {
        List<Callable<Embedding>> calls = new ArrayList<>();
        sentences.forEach(
                sentence -> calls.add(() -> weft.embed(sentence.text()).content()));
        try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
            assertSameVectors(
                    threads.invokeAll(calls).stream().map(Future::resultNow).toList());
        }
    }

    /** The tokenizer's limit is 128 with the special tokens, so the peer never reaches its own parts of 510. */
    @ParameterizedTest
    @ValueSource(ints = {121, 122, 125, 300, 1100})
    void aLongTextIsCutWhereThePeerCutsIt(int words) {
        assertSameResponse("river ".repeat(words) + "unbelievability" + " mountain".repeat(words / 200));
    }

    @ParameterizedTest
    @ValueSource(strings = {"a\r\nb\u0000c\u200Bd", "\uFEFFhello", "[CLS] [PAD] [UNK]", "## a ##b", "e\u0301\uFFFD"})
    void oddCharactersAreReadAsThePeerReadsThem(String text) {
        assertSameResponse(text);
    }

    @Test
    void nothingToEmbedIsRefusedAsByThePeer() {
        for (EmbeddingModel model : List.of(peer, weft)) {
            assertThatIllegalArgumentException().isThrownBy(() -> model.embed(""));
            assertThatIllegalArgumentException().isThrownBy(() -> model.embed(" \n"));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> model.embed("\u200B"))
                    .withMessageStartingWith("Cannot embed empty or whitespace-only text");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> model.embedAll(List.of()))
                    .withMessage("segments cannot be null or empty");
            assertThatIllegalArgumentException().isThrownBy(() -> model.embedAll(null));
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> weft.embedAll(List.of(TextSegment.from("a"), TextSegment.from("\u200B"))))
                .withMessageContaining("segment 1");
    }

    @Test
    void describesItselfAsThePeerDoes() {
        assertThat(weft.dimension()).isEqualTo(peer.dimension());
        assertThat(weft.modelName()).isEqualTo(peer.modelName());
        EmbeddingRequest request =
                EmbeddingRequest.builder().inputs("one", "two").build();
        assertThat(weft.embed(request).metadata()).isEqualTo(peer.embed(request).metadata());
        assertThat(weft.withModelName("small").embed(request).modelName()).isEqualTo("small");
        assertThatThrownBy(() -> weft.embed(
                        EmbeddingRequest.builder().input("one").dimensions(8).build()))
                .isInstanceOf(UnsupportedFeatureException.class);
    }

    @Test
    void aResourceThatIsAbsentOrDoesNotSuitIsNamed() {
        assertThatThrownBy(() -> WeftEmbeddingModel.loadResources(TOKENIZER, MODEL))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(MODEL);
        assertThatThrownBy(() -> WeftEmbeddingModel.loadResources(MODEL, "absent.json"))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("absent.json");
        assertThatThrownBy(() -> WeftEmbeddingModel.loadResources("absent.onnx", "/" + TOKENIZER))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("absent.onnx");
    }
}
