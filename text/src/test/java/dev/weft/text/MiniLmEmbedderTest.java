package dev.weft.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MiniLmEmbedderTest {
    private static final Path MODEL = Path.of(System.getProperty("weft.minilm"));
    private static final Path TOKENIZER = Path.of(System.getProperty("weft.tokenizer"));

    @AutoClose
    private static final Embedder EMBEDDER = Embedder.load(MODEL, TOKENIZER);

    @Test
    void vectorsAreThoseOfOnnxRuntimeWithHuggingFacesTokenizer() throws Exception {
        List<String> texts = List.of(
                "Where is my parcel?",
                "",
                "It goes on and on. ".repeat(500),
                "Crème brûlée à Zürich",
                "東京は晴れです 🌞",
                "a\u0000b\tc\r\n",
                "Is my parcel here yet?",
                "[SEP]");
        Embeddings embeddings = EMBEDDER.run(texts, List.of());
        try (Peer peer = new Peer(Files.readAllBytes(MODEL));
                HuggingFaceTokenizer tokenizer =
                        HuggingFaceTokenizer.newInstance(TOKENIZER, Map.of("padding", "false"))) {
            for (int index = 0; index < texts.size(); index++) {
                var tokens = tokenizer.encode(texts.get(index));
                assertThat(embeddings.tokenCount(index)).isEqualTo(tokens.getIds().length);
                assertThat(embeddings.vectors().get(index))
                        .as("text " + index)
                        .containsExactly(
                                Peer.unit(Peer.mean(peer.tokenVectors(tokens.getIds(), tokens.getTypeIds()))),
                                within(2e-6f));
            }
        }
        assertThat(EMBEDDER.dimension()).isEqualTo(384);
    }

    @Test
    void aVectorHasTheSameBitsInAnyCompany() {
        List<String> texts = new ArrayList<>();
        for (int words : new int[] {0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 13, 14, 15, 30, 31}) {
            texts.add("hello ".repeat(words));
        }
        List<float[]> together = EMBEDDER.embed(texts);
        for (int index = 0; index < texts.size(); index++) {
            assertThat(together.get(index)).as("text " + index).containsExactly(EMBEDDER.embed(texts.get(index)));
        }
    }
}
