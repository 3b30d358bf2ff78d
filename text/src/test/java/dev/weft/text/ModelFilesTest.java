package dev.weft.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Port;
import dev.weft.WeftException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelFilesTest {
    private Path folder;

    @BeforeEach
    void writeModel(@TempDir Path empty) throws IOException {
        folder = SmallModel.write(
                empty,
                "input_ids:int64[b,n]; last_hidden_state=Gather WORDS input_ids; other=Neg last_hidden_state;"
                        + " return other last_hidden_state");
    }

    private void write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text);
    }

    private TextOptions settled(TextOptions options) {
        try (Embedder embedder = Embedder.load(folder, options)) {
            return embedder.options();
        }
    }

    @Test
    void eachSourceOfALimitYieldsToTheNext() throws IOException {
        TextOptions none = TextOptions.defaults();
        assertThat(settled(none).maxLength()).isEqualTo(Integer.MAX_VALUE);
        write("config.json", "{\"nested\": {\"max_position_embeddings\": 3}, \"max_position_embeddings\": 90}");
        write("tokenizer_config.json", "{\"model_max_length\": 1000000000000000019884624838656, \"x\": NaN}");
        assertThat(settled(none).maxLength()).isEqualTo(90);
        write("tokenizer_config.json", "\uFEFF{\r\n\"model_max_length\": 80}");
        assertThat(settled(none).maxLength()).isEqualTo(80);
        write("sentence_bert_config.json", "{\"max_seq_length\": 85}");
        assertThat(settled(none).maxLength()).isEqualTo(85);
        write(
                "tokenizer.json",
                SmallModel.tokenizerJson(
                        "{\"max_length\":95, \"strategy\":\"LongestFirst\", \"direction\":\"Right\", \"stride\":0}"));
        assertThat(settled(none).maxLength()).isEqualTo(95);
        assertThat(settled(none.withMaxLength(100)).maxLength()).isEqualTo(100);
    }

    @Test
    void theFolderNamesThePoolingUnlessTheUserDoes() throws IOException {
        TextOptions none = TextOptions.defaults();
        write("1_Pooling/config.json", "{\"pooling_mode_cls_token\": true, \"pooling_mode_mean_tokens\": false}");
        assertThat(settled(none).pooling()).isEqualTo(Pooling.CLS);
        write("1_Pooling/config.json", "{\"pooling_mode\": \"lasttoken\"}");
        assertThat(settled(none).pooling()).isEqualTo(Pooling.LAST_TOKEN);
        write("1_Pooling/config.json", "{\"pooling_mode_max_tokens\": true}");
        assertThatThrownBy(() -> settled(none)).hasMessageContaining("config.json: pooling by max_tokens");
        assertThat(settled(none.withPooling(Pooling.MEAN)).pooling()).isEqualTo(Pooling.MEAN);
    }

    @Test
    void aChoiceThatContradictsTheFolderGetsAWarning() throws IOException {
        List<String> warnings = new ArrayList<>();
        Logger logger = Logger.getLogger("dev.weft.text");
        logger.setFilter(record -> !warnings.add(record.getMessage()));
        try {
            settled(TextOptions.defaults().withPooling(Pooling.LAST_TOKEN));
            write("1_Pooling/config.json", "{\"pooling_mode_cls_token\": true}");
            settled(TextOptions.defaults().withPooling(Pooling.CLS));
            assertThat(warnings).isEmpty();
            write("2_Dense/config.json", "{}");
            settled(TextOptions.defaults().withPooling(Pooling.MEAN));
        } finally {
            logger.setFilter(null);
        }
        assertThat(warnings)
                .satisfiesExactly(
                        first -> assertThat(first).endsWith("asks for pooling by cls_token, but the pooling is mean"),
                        second -> assertThat(second).endsWith("2_Dense"));
    }

    @Test
    void layersThatTheModelLacksAreRefused() throws IOException {
        write("2_Dense/config.json", "{}");
        assertThatThrownBy(() -> settled(TextOptions.defaults())).hasMessageContaining("2_Dense");
    }

    @Test
    void aSavedExecutableUnderOnnxHasTheOneOutputAndTheSameVectors() throws IOException {
        List<String> texts = List.of("a b", "c d", "e");
        List<float[]> vectors;
        try (Embedder embedder = Embedder.load(folder)) {
            assertThat(embedder.model().outputs()).extracting(Port::name).containsExactly("last_hidden_state");
            vectors = embedder.embed(texts);
            embedder.model()
                    .executable()
                    .saveToFile(Files.createDirectory(folder.resolve("onnx")).resolve("model.weft"));
        }
        Files.delete(folder.resolve("model.onnx"));
        try (Embedder embedder = Embedder.load(folder)) {
            assertThat(embedder.embed(texts)).containsExactlyElementsOf(vectors);
        }
    }

    @Test
    void whatIsMissingOrMalformedIsNamed() throws IOException {
        assertRefused(folder.resolve("absent"), "absent: no such folder");
        assertRefused(folder.resolve("model.onnx"), "model.onnx: not a folder");
        write("config.json", "{\"a\": [1,");
        assertRefused(folder, "config.json: not valid JSON");
        Files.delete(folder.resolve("tokenizer.json"));
        assertRefused(folder, "tokenizer.json: no such file");
        Files.delete(folder.resolve("model.onnx"));
        assertRefused(folder, "none of model.onnx");
        assertRefused(folder, "export");
    }

    private static void assertRefused(Path folder, String complaint) {
        assertThatThrownBy(() -> Embedder.load(folder))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(complaint);
    }
}
