package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MiniLmTest {
    private static final Path MODEL = Path.of(System.getProperty("weft.minilm"));

    private static Outcome run(String ids) {
        return weft(
                "run",
                MODEL,
                "--input=input_ids=" + ids,
                "--input=attention_mask=[[1,1,1,1]]",
                "--input=token_type_ids=[[0,0,0,0]]");
    }

    @Test
    void profilesAsTheReadmesFirstCommandDoes() {
        String table = weft("profile", MODEL, "--warmup-ms=0", "--repeat=1").succeeded();
        assertThat(table).contains("layer.*/intermediate", "Peak memory");
        List<String> lines = table.lines().toList();
        assertThat(lines).allMatch(line -> line.length() <= 120);
        assertThat(lines.subList(lines.size() - 3, lines.size())).allMatch(line -> line.contains("us lost"));
    }

    @Test
    void runsOnGivenTokens() {
        assertThat(run("[[101,7592,2088,102]]").succeeded())
                .contains("last_hidden_state: float32[1,4,384]", "mean", "target: ")
                .doesNotContain("NaN");
    }

    @Test
    void refusesATokenOutsideTheTable() {
        run("[[101,99999,2088,102]]").refused(1, "Gather");
    }

    @Test
    void inspectsPortsAndOperators() {
        assertThat(weft("inspect", MODEL).succeeded())
                .containsPattern("input_ids +int64\\[batch_size,sequence_length]")
                .containsPattern("Softmax +6");
    }

    @Test
    void refusesATruncatedFile(@TempDir Path folder) throws IOException {
        Path truncated = folder.resolve("truncated.onnx");
        try (InputStream whole = Files.newInputStream(MODEL)) {
            Files.write(truncated, whole.readNBytes(100_000));
        }
        weft("run", truncated).refused(1, "truncated.onnx");
    }
}
