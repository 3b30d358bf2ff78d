package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandsTest {
    private static final String DENSE = """
            def dense(float(B, K) X, float(U, K) W) -> (Y) {
                Y(b, u) +=! X(b, k) * W(u, k)
            }
            """;
    private static final String X = "X=[[1,2],[3,4]]";
    private static final String W = "W=[[1,0],[10,100],[0.5,0]]";

    @TempDir
    Path folder;

    private Path dense;

    @BeforeEach
    void writeProgram() throws IOException {
        dense = Files.writeString(folder.resolve("dense layer.tc"), DENSE);
    }

    @Test
    void runPrintsTheOutputsAndTheTarget() {
        assertThat(weft("run", dense, "--input", X, "--input", W, "--target", "jvm")
                        .succeeded()
                        .lines())
                .containsExactly("Y: float32[2,3]", "  [[1.0, 210.0, 0.5],", "   [3.0, 430.0, 1.5]]", "target: jvm");
    }

    @ParameterizedTest
    @CsvSource({"w.npy", "w.pb"})
    void runTakesFilesAndStoresOutputs(String name) {
        Path archive = folder.resolve("in.npz");
        Path stored = folder.resolve("out.npz");
        TensorFiles.writeAll(archive, Map.of("X", Tensor.of(new float[] {2, 3}, 1, 2), "W", Tensor.scalar(0f)));
        TensorFiles.write(folder.resolve(name), Tensor.of(new float[] {10, 100}, 1, 2));
        weft("run", dense, "--inputs", archive, "--input", "W=" + folder.resolve(name), "--out", stored)
                .succeeded();
        assertThat(TensorFiles.readAll(stored).get("Y").toFloatArray()).containsExactly(320);
    }

    @Test
    void functionChoosesADefAndANumberIsAScalar() throws IOException {
        Files.writeString(dense, DENSE + "def scale(float(N) X, float a) -> (Y) { Y(i) = X(i) * a }");
        assertThat(weft("run", dense, "--function", "scale", "--input", "X=[1,2]", "--input", "a=3")
                        .succeeded())
                .contains("[3.0, 6.0]");
        weft("run", dense, "--function", "shift").refused(1, "shift");
    }

    @Test
    void badInputsAreNamed() {
        Path integers = folder.resolve("integers.npy");
        TensorFiles.write(integers, Tensor.of(new long[] {1, 2}, 1, 2));
        weft("run", dense).refused(1, "missing inputs X float32[B,K], W float32[U,K]");
        weft("run", dense, "--input", X, "--input", "X=2").refused(2, "X twice");
        weft("run", dense, "--input", "x=1").refused(1, "no input 'x'", "X, W");
        weft("run", dense, "--input", W, "--input", "X=" + integers).refused(1, "X", "int64", "float32");
        weft("run", dense, "--input", W, "--input", "X=[1,2]").refused(1, "X");
        weft("run", dense, "--input", W, "--input", "X=[[1,2,3]]").refused(1, "K");
        weft("run", dense, "--input", W, "--input", "X=[[1,2]").refused(1, "--input X", "JSON");
        weft("run", dense, "--input", W, "--input", "X=absent.npy").refused(1, "absent.npy");
        weft("run", dense, "--input", W, "--input", X, "--size", "B=3").refused(1, "B=3", "float32[2,2]");
        weft("bench", dense, "--size", "Z=3").refused(1, "Z", "B, K, U");
    }

    @Test
    void badFilesAreNamed() throws IOException {
        Path syntax = Files.writeString(folder.resolve("syntax.tc"), DENSE.replace("* W", "* * W"));
        Path foreign = Files.writeString(folder.resolve("foreign.onnx"), "<html>not found</html>");
        weft("run", syntax).refused(1, "syntax.tc:2:", "^");
        weft("run", foreign).refused(1, "foreign.onnx");
        weft("run", folder.resolve("absent.onnx")).refused(1, "absent.onnx");
        weft("run", dense, "--inputs", foreign).refused(1, "foreign.onnx");
    }

    @Test
    void inspectShowsPorts() {
        assertThat(weft("inspect", dense).succeeded())
                .containsSubsequence("inputs", "X  float32[B,K]", "W  float32[U,K]", "outputs", "Y", "operators");
    }

    @ParameterizedTest
    @CsvSource({"--stats", "--text", "--python", "--asm", "--ir=graph", "--ir=optimized", "--ir=fused", "--ir=kernels"})
    void inspectMakesUpInputsForItsViews(String view) {
        Outcome outcome = weft("inspect", dense, view, "--size", "B=3", "--size", "K=5", "--size", "U=7");
        assertThat(outcome.succeeded()).isNotBlank();
        assertThat(outcome.err()).contains("X float32[3,5], W float32[7,5]").doesNotContain("assuming");
    }

    @Test
    void benchPrintsATableInAnyLocale() {
        Locale original = Locale.getDefault();
        Locale.setDefault(Locale.GERMANY);
        try {
            Outcome outcome = weft("bench", dense, "--input", X, "--warmup-ms=0", "--number=2", "--repeat=3");
            List<String> lines = outcome.succeeded().lines().toList();
            assertThat(lines.get(0)).isEqualTo("Execution time summary:");
            assertThat(lines.get(1)).isEqualTo(" mean (ms)   median (ms)    max (ms)     min (ms)     std (ms)  ");
            assertThat(lines.get(2)).matches("( *[0-9]+\\.[0-9]{4} *){5}");
            assertThat(lines.get(3)).isEqualTo("calls per repeat: 2, 2, 2");
            assertThat(outcome.err()).contains("assuming --size U=128", "made up W float32[128,2]");
        } finally {
            Locale.setDefault(original);
        }
    }

    @Test
    void benchPrintsJson() {
        assertThat(weft("bench", dense, "--input", X, "--input", W, "--warmup-ms=0", "--repeat=2", "--format=json")
                        .succeeded())
                .startsWith("{\"target\":")
                .contains("\"X\":\"float32[2,2]\"", "\"float_operations\":24,", "\"numbers\":[10,10]}")
                .containsPattern("\"results\":\\[[0-9.E-]+,[0-9.E-]+]");
    }

    @Test
    void devicesShowsOneChoice() {
        String devices = weft("devices").succeeded();
        assertThat(devices).contains("avx2", "avx512", "jvm").containsOnlyOnce("chosen by auto");
    }

    @Test
    void classPathHoldsTheLibraryButNotTheCommandLine() throws IOException {
        List<URL> entries = new ArrayList<>();
        for (String entry : weft("classpath").succeeded().strip().split(File.pathSeparator, -1)) {
            entries.add(Path.of(entry).toUri().toURL());
        }
        try (URLClassLoader loader = new URLClassLoader(entries.toArray(URL[]::new), null)) {
            assertThat(loader.findResource("dev/weft/Weft.class")).isNotNull();
            assertThat(loader.findResource("com/google/protobuf/CodedInputStream.class"))
                    .isNotNull();
            assertThat(loader.findResource("dev/weft/cli/Main.class")).isNull();
        }
    }
}
