package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.vm.Executable;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real model, saved, against the same model from its ONNX file. */
class SavedMiniLmTest {
    @TempDir
    static Path folder;

    private static Path file;
    private static Model original;

    private static Path onnx() {
        return Path.of(System.getProperty("weft.minilm"));
    }

    @BeforeAll
    static void save() {
        file = folder.resolve("minilm.weft");
        original = Weft.load(onnx());
        original.executable().saveToFile(file);
    }

    @AfterAll
    static void close() {
        original.close();
    }

    private static Tensor hidden(Model model, int batch, int length) {
        long[] ones = new long[batch * length];
        Arrays.fill(ones, 1);
        long[] ids = new SplittableRandom(1).longs(ones.length, 0, 30_000).toArray();
        return Objects.requireNonNull(model.run(Map.of(
                        "input_ids", Tensor.of(ids, batch, length),
                        "attention_mask", Tensor.of(ones, batch, length),
                        "token_type_ids", Tensor.of(new long[ones.length], batch, length)))
                .get("last_hidden_state"));
    }

    private static void assertSameBits(Tensor expected, Tensor actual) {
        assertThat(actual.info()).isEqualTo(expected.info());
        assertThat(actual.data().mismatch(expected.data())).isEqualTo(-1);
    }

    static final class RunSaved {
        private RunSaved() {}

        public static void main(String[] arguments) {
            try (Model model = Weft.load(Path.of(arguments[0]))) {
                TensorFiles.write(Path.of(arguments[1]), hidden(model, 2, 19));
            }
        }
    }

    /** The heap, and with it the limit on direct memory, is far smaller than the weights. */
    @Test
    void givesTheSameBitsInAFreshJvm() throws IOException, InterruptedException {
        Path result = folder.resolve("result.npy");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "--add-modules=jdk.incubator.vector",
                        "-Xmx32m",
                        "-cp",
                        System.getProperty("jdk.module.path", "")
                                + File.pathSeparator
                                + System.getProperty("java.class.path"),
                        RunSaved.class.getName(),
                        file.toString(),
                        result.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        assertSameBits(hidden(original, 2, 19), TensorFiles.read(result));
    }

    @Test
    void runsOnTheJvmTargetAndIsTheSameFileFromThere() throws IOException {
        Options jvm = Options.defaults().withTarget("jvm");
        Path second = folder.resolve("from-jvm.weft");
        try (Model source = Weft.load(onnx(), jvm);
                Model saved = Weft.load(file, jvm)) {
            assertThat(saved.target()).isEqualTo("jvm");
            assertSameBits(hidden(source, 1, 3), hidden(saved, 1, 3));
            source.executable().saveToFile(second);
        }
        assertThat(Files.mismatch(file, second)).isEqualTo(-1);
    }

    @Test
    void keepsItsPortsAndKernelsAndServesAnySize() {
        try (Model saved = Weft.load(file)) {
            assertThat(saved.inputs()).isEqualTo(original.inputs());
            assertThat(saved.outputs()).isEqualTo(original.outputs());
            assertThat(saved.operators()).isEqualTo(original.operators());
            // So every subscript was proved again, and no check slows the saved model.
            assertThat(saved.describe("kernels", Map.of())).isEqualTo(original.describe("kernels", Map.of()));
            for (int length : new int[] {1, 7, 33}) {
                assertSameBits(hidden(original, 3, length), hidden(saved, 3, length));
            }
            assertThatThrownBy(() -> hidden(saved, 1, 513))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContainingAll("sequence_length = 513", "was saved for other sizes");
            assertThatThrownBy(() -> saved.describe("graph", Map.of())).hasMessageContaining("does not keep");
        }
    }

    @Test
    void savesAgainAsTheSameBytesEvenOverItself() throws IOException {
        Path copy = Files.copy(file, folder.resolve("copy.weft"));
        Executable.loadFromFile(copy).saveToFile(copy);
        assertThat(Files.mismatch(file, copy)).isEqualTo(-1);
    }
}
