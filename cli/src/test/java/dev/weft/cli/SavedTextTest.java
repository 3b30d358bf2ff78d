package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.CompilationUnit;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.train.Callbacks;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import dev.weft.vm.Executable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** All text that Weft reads means the same with a byte-order mark and with Windows' line ends. */
@ParameterizedClass
@CsvSource({"true,false", "false,true"})
class SavedTextTest {
    private static final String TRIPLE = """
            def triple(float(N, K) X) -> (Y) { # größer
                Y(n, k) = 3 * X(n, k)
            }
            """;
    private static final Tensor X = Tensor.of(new float[] {1, -2}, 1, 2);

    private final boolean marked;
    private final boolean crlf;

    @TempDir
    @SuppressWarnings("NullAway.Init") // JUnit sets it.
    Path folder;

    SavedTextTest(boolean marked, boolean crlf) {
        this.marked = marked;
        this.crlf = crlf;
    }

    @Test
    void aProgram() throws IOException {
        assertThat(weft("run", save("t.tc", TRIPLE), "--input", "X=[[1,-2]]").succeeded())
                .contains("[[3.0, -6.0]]");
        try (CompilationUnit unit = new CompilationUnit(Options.defaults())) {
            unit.define(saved(TRIPLE));
            assertThat(unit.inferOutputTensorInfo("triple", List.of(X))
                            .getFirst()
                            .shape())
                    .containsExactly(1L, 2L);
        }
    }

    @Test
    void thePlaceOfAnError() throws IOException {
        String first = TRIPLE.replace("def", "dfe");
        String second = TRIPLE.replace("3 *", "3 @");
        String caret = "\n    Y(n, k) = 3 @ X(n, k)\n                ^";
        weft("run", save("t.tc", first)).refused(1, "t.tc:1:1: ", "\ndfe triple(", "größer\n^");
        weft("run", save("t.tc", second)).refused(1, "t.tc:2:17: ", caret);
        try (CompilationUnit unit = new CompilationUnit(Options.defaults())) {
            assertThatThrownBy(() -> unit.define("t", saved(first))).hasMessageStartingWith("t:1:1: ");
            assertThatThrownBy(() -> unit.define("t", saved(second))).hasMessageContainingAll("t:2:17: ", caret);
        }
        assertThatThrownBy(() -> Options.defaults().withOperator("a", "B", saved(second)))
                .hasMessageContainingAll("a.B:2:17: ", caret);
    }

    @Test
    void anOperator() throws IOException {
        Path file = folder.resolve("m.onnx");
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, Layer.relu()).save(file);
        try (Model model = Weft.load(file, Options.defaults().withOperator("", "Relu", saved(TRIPLE)))) {
            assertThat(model.run(Map.of("x", X)).values().iterator().next().toFloatArray())
                    .containsExactly(3, -6);
        }
        assertThat(weft("run", file, "--input", "x=[[1,-2]]", "--operator", "Relu=" + save("t.tc", TRIPLE))
                        .succeeded())
                .contains("[[3.0, -6.0]]");
    }

    @Test
    void tolerances() throws IOException {
        save("model.tc", TRIPLE);
        Path set = Files.createDirectory(folder.resolve("test_data_set_0"));
        TensorFiles.write(set.resolve("input_0.pb"), X);
        TensorFiles.write(set.resolve("output_0.pb"), Tensor.of(new float[] {3.25f, -6}, 1, 2));
        save("data.json", "{\n\"atol\": 0.5\n}\n");
        assertThat(weft("check", folder).succeeded()).contains("1 passed");
    }

    @Test
    void aBaseline() throws IOException {
        Path file = save("t.tc", TRIPLE);
        String json = weft("profile", file, "--warmup-ms=0", "--format=json").succeeded();
        assertThat(weft("profile", file, "--warmup-ms=0", "--baseline", save("old.json", json))
                        .succeeded())
                .contains("Change (us)");
    }

    @Test
    void assembly() {
        String text = "weft_vm 1\ndeclare main vm_func\nfunction main inputs 1 (x) registers 1\n  ret %0\nend\n";
        assertThat(Executable.fromAssembly(saved(text)).asAssembly())
                .isEqualTo(Executable.fromAssembly(text).asAssembly());
    }

    @Test
    void callbacks() {
        assertThat(Callbacks.parse(saved("# patient\nearly_stopping {\n  patience: 2\n}\n"), _ -> {}))
                .singleElement()
                .satisfies(callback -> assertThat(callback.asText())
                        .isEqualTo(Callbacks.earlyStopping(2).asText()));
    }

    @Test
    void theNameOfTheLatestCheckpoint() throws IOException {
        Path model = folder.resolve("m.onnx");
        Path data = folder.resolve("d.npz");
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, Layer.dense(2)).save(model);
        TensorFiles.writeAll(data, Map.of("x", X, "target", Tensor.of(new long[1])));
        Object[] train = {"train", model, "--data", data, "--checkpoint", folder, "-o", folder.resolve("o.onnx")};
        weft(train).succeeded();
        String latest = "trainer0/sgd.last.shared.checkpoint";
        save(latest, Files.readString(folder.resolve(latest)));
        assertThat(weft(train).err()).contains("continuing from the checkpoint after step 1");
    }

    private String saved(String text) {
        return (marked ? "\uFEFF" : "") + (crlf ? text.replace("\n", "\r\n") : text);
    }

    private Path save(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), saved(text));
    }
}
