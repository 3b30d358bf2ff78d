package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.onnx.ModelText.Message;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LimitsTest {
    private static final Options MEBIBYTE = Options.defaults().withMemoryLimit(1 << 20);

    @TempDir
    Path folder;

    private static Map<String, Tensor> zeros(long count) {
        return Map.of("x", Tensor.zeros(DataType.FLOAT32, count));
    }

    @Test
    void weightsCountInEitherFormat() throws Exception {
        Path onnx = new ModelText(13, "x:float32[1]; y=Add x w")
                .with("w", Tensor.zeros(DataType.FLOAT32, 300_000))
                .write(folder);
        Path saved = folder.resolve("model.weft");
        try (Model model = Weft.load(onnx, Options.defaults().withMemoryLimit(2 << 20))) {
            model.executable().saveToFile(saved);
        }
        for (Path file : new Path[] {onnx, saved}) {
            assertThatThrownBy(() -> Weft.load(file, MEBIBYTE)).hasMessageContaining("the memory limit is 1048576");
        }
        assertThatThrownBy(() -> Weft.load(Files.readAllBytes(onnx), MEBIBYTE))
                .hasMessageContaining("limit of 1048576");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "y=Neg x",
                "a=Exp x; i=ArgMax a; j=ArgMin a; b=Gather a i; c=Gather a j; y=Add b c",
            })
    void outputsAndWorkspacesCountWhileTheyAreInFlight(String nodes) {
        try (Model model = Weft.load(new ModelText(13, "x:float32[n];" + nodes).bytes(), MEBIBYTE)) {
            for (int round = 0; round < 3; round++) {
                assertThat(model.run(zeros(150_000 + 10_000 * round))).hasSize(1);
                assertThatThrownBy(() -> model.run(zeros(300_000))).hasMessageContaining("memory limit");
            }
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a=ConstantOfShape [1000000,1000000,100] | ConstantOfShape",
                "a=Expand x [1000000,1000000,100] | Expand",
                "a=Tile x [100000000000000] | Tile",
                "a=Range 0 100000000000000 1 | Range",
            })
    void aTensorLargerThanTheMachineIsRefusedEvenIfItWouldBeFused(String node, String operator) {
        byte[] bytes = new ModelText(13, "x:float32[1];" + node + "; y=ReduceSum a").bytes();
        assertThatThrownBy(() -> Weft.load(bytes))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("(" + operator + ")", "larger than the machine's memory");
    }

    @Test
    void aComputedConstantBeyondTheLimitNamesItsNode() {
        byte[] bytes = new ModelText(13, "y=Range 0 1000000 1").bytes();
        assertThatThrownBy(() -> {
                    try (Model model = Weft.load(bytes, MEBIBYTE)) {
                        model.run(Map.of());
                    }
                })
                .hasMessageContainingAll("(Range)", "memory limit");
    }

    @Test
    void deepNestingIsRefused() {
        Message node = Protos.node("y=Neg x");
        Message type = new Message();
        for (int depth = 0; depth < 100; depth++) {
            node = Protos.node("y=If x", Protos.branch("then_branch", "y", node));
            type = new Message().add(4, new Message().add(1, type));
        }
        ModelText graphs = new ModelText(13, "x:bool[]; return y");
        graphs.graph.add(1, node);
        assertThatThrownBy(() -> Weft.load(graphs.bytes())).hasMessageContaining("subgraphs are nested more than 64");
        ModelText types = new ModelText(13, "y=Identity x");
        types.graph.add(11, new Message().add(1, "x").add(2, type));
        assertThatThrownBy(() -> Weft.load(types.bytes())).hasMessageContaining("types are nested more than 64");
    }

    /** Loads a file in a JVM of its own. */
    static final class Loader {
        private Loader() {}

        public static void main(String[] arguments) {
            Weft.load(Path.of(arguments[0])).close();
        }
    }

    /** A softmax is several tensors, so a graph of them passes the reader and is stopped while it is lowered. */
    @ParameterizedTest
    @CsvSource({"Softmax, 10000, tensors", "Neg, 40000, nodes so far"})
    void aGraphTooLargeForTheHeapIsRefusedBeforeThatFills(String operator, int count, String message) throws Exception {
        StringBuilder text = new StringBuilder("v0:float32[n,8]");
        for (int node = 0; node < count; node++) {
            text.append("; v" + (node + 1) + "=" + operator + " v" + node);
        }
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx32m",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Loader.class.getName(),
                        new ModelText(13, text.toString()).write(folder).toString())
                .redirectErrorStream(true)
                .start();
        assertThat(new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                .contains("WeftException", message, "raise -Xmx")
                .doesNotContain("OutOfMemoryError");
    }

    @Test
    void tooManyNodesAreRefused() {
        ByteArrayOutputStream emptyNodes = new ByteArrayOutputStream();
        for (int node = 0; node <= 1_000_000; node++) {
            emptyNodes.writeBytes(new byte[] {1 << 3 | 2, 0});
        }
        byte[] bytes = new Message().add(7, emptyNodes.toByteArray()).written();
        assertThatThrownBy(() -> Weft.load(bytes))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("nodes");
    }
}
