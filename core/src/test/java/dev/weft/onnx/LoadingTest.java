package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.onnx.ModelText.Message;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a model may come from, and what a caller may change about it. */
class LoadingTest {
    /** Spans several of the pieces that a stream is held in. */
    private static final Tensor WEIGHTS = Runs.random(new Random(1), DataType.FLOAT32, 150_001);

    private static final byte[] INLINE =
            new ModelText(13, "y=Identity w").with("w", WEIGHTS).bytes();

    @TempDir
    Path folder;

    private static byte[] external(String location) {
        ModelText text = new ModelText(13, "y=Identity w");
        text.graph.add(5, ExternalDataTest.external("w", WEIGHTS, "location=" + location));
        return text.bytes();
    }

    private static byte[] saved(byte[] onnx) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (Model model = Weft.load(onnx)) {
            model.executable().saveToBinary(out);
        }
        return out.toByteArray();
    }

    private static float[] only(Model loaded, Map<String, Tensor> inputs) {
        try (Model model = loaded) {
            return y(model, inputs);
        }
    }

    private static float[] y(Model model, Map<String, Tensor> inputs) {
        return Objects.requireNonNull(model.run(inputs).get("y")).toFloatArray();
    }

    private static void assertGivesWeights(Model model) {
        assertThat(Arrays.equals(only(model, Map.of()), WEIGHTS.toFloatArray())).isTrue();
    }

    private URL jar(String name, Map<String, byte[]> entries) throws IOException {
        Path jar = folder.resolve(name);
        try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
            for (Map.Entry<String, byte[]> entry : entries.entrySet()) {
                out.putNextEntry(new ZipEntry(entry.getKey()));
                out.write(entry.getValue());
            }
        }
        return jar.toUri().toURL();
    }

    @Test
    void theLastInitialiserOfANameCounts() {
        ModelText text = new ModelText(13, "y=Identity w");
        text.graph.add(5, Protos.tensor("w", Tensor.of(new float[] {1})));
        text.graph.add(5, Protos.tensor("w", Tensor.of(new float[] {2, 3})));
        assertThat(only(Weft.load(text.bytes()), Map.of())).containsExactly(2, 3);
    }

    @Test
    void bytesAndStreamsHoldEitherFormat() {
        assertGivesWeights(Weft.load(INLINE));
        assertGivesWeights(Weft.load(new ByteArrayInputStream(saved(INLINE))));
        assertThatThrownBy(() -> Weft.load(external("data"))).hasMessageContaining("have no folder");
        assertThatThrownBy(() -> Weft.load(new byte[0])).hasMessageContaining("is empty");
        assertThatThrownBy(() -> Weft.load(Arrays.copyOf(INLINE, 300_000))).hasMessageContaining("truncated");
    }

    @Test
    void theArrayMayChangeOnceLoaded() {
        byte[] bytes =
                new ModelText(13, "x:float32; y=Add w x").with("w", WEIGHTS).bytes();
        Model model = Weft.load(bytes);
        Arrays.fill(bytes, (byte) 0);
        assertThat(only(model, Map.of("x", Tensor.of(new float[] {0}, 1)))[7]).isEqualTo((float) WEIGHTS.getDouble(7));
    }

    @Test
    void resourcesLoadFromJarsAndFoldersWithTheirOwnData() throws IOException {
        byte[] data = WEIGHTS.data().toArray(ValueLayout.JAVA_BYTE);
        Files.write(folder.resolve("loose.onnx"), external("loose.bin"));
        Files.write(folder.resolve("loose.bin"), data);
        URL other = jar("other.jar", Map.of("m x/data", new byte[data.length]));
        URL own = jar(
                "own.jar",
                Map.of(
                        "m x/a.onnx", external("./data"),
                        "m x/data", data,
                        "m x/in/up.onnx", external("../data"),
                        "m x/lacking.onnx", external("absent"),
                        "b.weft", saved(INLINE),
                        "c.tc", "def f(float(N) x) -> (y) { y(n) = -x(n) }".getBytes(StandardCharsets.UTF_8)));
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {other, own, folder.toUri().toURL()}, null)) {
            for (String name : List.of("m x/a.onnx", "/b.weft", "loose.onnx")) {
                assertGivesWeights(Weft.loadResource(loader, name, Options.defaults()));
            }
            Model language = Weft.loadResource(loader, "c.tc", Options.defaults());
            assertThat(only(language, Map.of("x", Tensor.of(new float[] {2}, 1))))
                    .containsExactly(-2);
            Map.of("m x/in/up.onnx", "without \"..\"", "m x/lacking.onnx", "beside the model", "none", "no such")
                    .forEach((name, message) -> assertThatThrownBy(
                                    () -> Weft.loadResource(loader, name, Options.defaults()))
                            .isInstanceOf(WeftException.class)
                            .hasMessageContaining(message));
        }
    }

    @Test
    void anyValueCanBeAnOutput() {
        byte[] bytes = new ModelText(13, "x:float32[n]; s=Shape x; a=Neg x; b=Add a 1.0; y=Mystery b").bytes();
        try (Model model = Weft.load(bytes, Options.defaults().withOutputs("b", "s", "x", "literal0", "a", "b"))) {
            assertThat(model.outputs()).extracting(Port::name).containsExactly("b", "s", "x", "literal0", "a");
            assertThat(model.run(Map.of("x", Tensor.of(new float[] {3, 4}, 2))).values().stream()
                            .map(tensor -> tensor.getDouble(0)))
                    .containsExactly(-2.0, 2.0, 3.0, 1.0, -3.0);
        }
        Options absent = Options.defaults().withOutputs("q");
        assertThatThrownBy(() -> Weft.load(bytes, absent)).hasMessageContaining("no value \"q\"");
        assertThatThrownBy(() -> Weft.load(saved(INLINE), absent)).hasMessageContaining("only an ONNX model");
    }

    @ParameterizedTest
    @ValueSource(strings = {"y=Add m b", "a=Add m b; q=SequenceConstruct a; y=SequenceAt q 0"})
    void anInitialiserThatIsAnInputCanBeOverridden(String tail) {
        byte[] bytes = new ModelText(13, "x:float32[n,2]; w:float32[2,k]; b:float32[1]; m=MatMul x w;" + tail)
                .with("w", Tensor.of(new float[] {1, 10}, 2, 1))
                .with("b", Tensor.of(new float[] {100}, 1))
                .bytes();
        Tensor x = Tensor.of(new float[] {2, 3}, 1, 2);
        Map<String, Tensor> wider = Map.of("x", x, "w", Tensor.of(new float[] {1, 0, 0, 1}, 2, 2));
        try (Model model = Weft.load(bytes)) {
            assertThat(model.inputs()).extracting(Port::name).containsExactly("x");
            assertThat(model.overridableInputs()).extracting(Port::name).containsExactly("w", "b");
            assertThat(y(model, wider)).containsExactly(102, 103);
            assertThat(y(model, Map.of("x", x, "b", Tensor.of(new float[] {-2}, 1))))
                    .containsExactly(30);
            assertThat(y(model, Map.of("x", x))).containsExactly(132);
            int compilations = model.compilations();
            assertThat(y(model, wider)).containsExactly(102, 103);
            assertThat(model.compilations()).isEqualTo(compilations);
            assertThatThrownBy(() -> model.run(Map.of("x", x, "b", x))).hasMessageContaining("b must have rank 1");
            assertThatThrownBy(() -> model.run(Map.of("b", x))).hasMessageContaining("missing input x");
            assertThatThrownBy(() -> model.executable(wider)).hasMessageContaining("keeps the initialiser");
        }
    }

    @Test
    void whatOutputsAndInnerValuesDeclareIsNotTrusted() {
        Message wrong =
                new Message().add(1, new Message().add(1, 1).add(2, new Message().add(1, new Message().add(1, 7))));
        ModelText text = new ModelText(13, "x:float32[-1,?]; a=Relu x; y=Neg a; return");
        text.graph.add(12, new Message().add(1, "y").add(2, wrong));
        text.graph.add(13, new Message().add(1, "a").add(2, wrong));
        for (byte[] bytes : List.of(text.bytes(), saved(text.bytes()))) {
            assertThat(only(Weft.load(bytes), Map.of("x", Tensor.of(new float[] {1, 2}, 1, 2))))
                    .containsExactly(-1, -2);
        }
    }

    private static Message sparse(Tensor indices) {
        return new Message()
                .add(1, Protos.tensor("w", Tensor.of(new float[] {5, 7}, 2)))
                .add(2, Protos.tensor("", indices))
                .add(3, 2)
                .add(3, 3);
    }

    private static byte[] sparseInitializer(Tensor indices) {
        ModelText text = new ModelText(9, "y=Add w 1.0");
        text.graph.add(15, sparse(indices));
        return text.bytes();
    }

    @Test
    void sparseTensorsTakePositionsOrCoordinates() {
        assertThat(only(Weft.load(sparseInitializer(Tensor.of(new long[] {1, 5}, 2))), Map.of()))
                .containsExactly(1, 6, 1, 1, 1, 8);
        ModelText constant = new ModelText(13, "return y");
        Message value = sparse(Tensor.of(new long[] {0, 2, 1, 0}, 2, 2));
        constant.graph.add(
                1,
                Protos.node(
                        "y=Constant",
                        new Message().add(1, "sparse_value").add(20, 11).add(22, value)));
        assertThat(only(Weft.load(constant.bytes()), Map.of())).containsExactly(0, 0, 5, 7, 0, 0);
        assertThatThrownBy(() -> Weft.load(sparseInitializer(Tensor.of(new long[] {0, 3, 1, 0}, 2, 2))))
                .hasMessageContainingAll("\"w\"", "index 3 is out of bounds");
        assertThatThrownBy(() -> Weft.load(sparseInitializer(Tensor.of(new long[] {0}, 1))))
                .hasMessageContaining("do not make a sparse tensor");
    }
}
