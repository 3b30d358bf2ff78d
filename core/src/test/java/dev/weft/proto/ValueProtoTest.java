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

    @ParameterizedTest
    @CsvSource({
        "1007 3805, not an ONNX optional",
        "0801 1007, not an ONNX optional",
        "1a09 1007, truncated",
        "3200, maps",
        "1a04 10073805 1a04 10073806, cannot hold 2"
    })
    void refusesWhatIsNoOptional(String hex, String problem) throws IOException {
        Path file = file(hex);
        assertThatThrownBy(() -> TensorFiles.readOptional(file))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(problem);
    }
}
