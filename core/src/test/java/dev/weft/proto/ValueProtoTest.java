package dev.weft.proto;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueProtoTest {
    @TempDir
    Path folder;

    private Path file(String hex) throws IOException {
        return Files.write(folder.resolve("value.pb"), HexFormat.of().parseHex(hex.replace(" ", "")));
    }

    @Test
    void readsAnOptionalSequenceOfTensors() throws IOException {
        Path file = file("0a0178 1003 2a0e 1001 1a04 10073805 1a04 10073806");
        List<?> sequence = (List<?>) TensorFiles.readOptional(file).orElseThrow();
        assertThat(sequence.stream().map(element -> ((Tensor) element).getLong(0)))
                .containsExactly(5L, 6L);
        assertThat(TensorFiles.readOptional(file("0a0178 1000"))).isEmpty();
    }

    @Test
    void readsMapsWithEachKindOfKey() throws IOException {
        String fiveAndSix = "2a0c 1a04 10073805 1a04 10073806";
        assertThat(TensorFiles.readMap(file("1007 1801 1802" + fiveAndSix))).isEqualTo(Map.of(1L, 5L, 2L, 6L));
        assertThat(TensorFiles.readMap(file("1007 1a020102" + fiveAndSix))).isEqualTo(Map.of(1L, 5L, 2L, 6L));
        assertThat(TensorFiles.readSequence(file("1004 3216 1008 220161 220162" + fiveAndSix)))
                .containsExactly(Map.of("a", 5L, "b", 6L));
    }

    @ParameterizedTest
    @CsvSource({
        "1007 3805, not an ONNX optional",
        "0801 1007, not an ONNX optional",
        "1a09 1007, truncated",
        "2200, sparse",
        "3202 1807, 1 keys but 0 values",
        "3206 1807 2a022a00, one number or string",
        "3212 18071807 2a0c 1a0410073805 1a0410073806, the key 7 twice",
        "1a04 10073805 1a04 10073806, cannot hold 2"
    })
    void refusesWhatIsNoOptional(String hex, String problem) throws IOException {
        Path file = file(hex);
        assertThatThrownBy(() -> TensorFiles.readOptional(file))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(problem);
    }
}
