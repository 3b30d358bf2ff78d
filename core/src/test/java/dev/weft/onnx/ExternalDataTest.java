package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.Interpreter;
import dev.weft.onnx.ModelText.Message;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExternalDataTest {
    private static final Tensor WEIGHTS = Runs.random(new Random(1), DataType.FLOAT32, 40, 30);

    @TempDir
    Path folder;

    /** @param entries such as {@code location=data offset=8} */
    static Message external(String name, Tensor like, String entries) {
        Message tensor = new Message().add(8, name).add(2, ElementTypes.code(like.type()));
        for (long size : like.shape()) {
            tensor.add(1, size);
        }
        for (String entry : entries.split(" ", -1)) {
            String[] parts = entry.split("=", -1);
            tensor.add(13, new Message().add(1, parts[0]).add(2, parts[1]));
        }
        return tensor.add(14, 1);
    }

    private static Path model(Path folder, Message tensor) throws IOException {
        ModelText text = new ModelText(13, "y=Identity w");
        text.graph.add(5, tensor);
        return text.write(Files.createDirectories(folder));
    }

    private static Path model(Path folder, String entries) throws IOException {
        return model(folder, external("w", WEIGHTS, entries));
    }

    private static Path store(Path file, long offset, Tensor tensor) throws IOException {
        Files.createDirectories(file.getParent());
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.seek(offset);
            out.write(tensor.data().toArray(ValueLayout.JAVA_BYTE));
        }
        return file;
    }

    private static void assertGivesWeights(Path model) {
        try (OnnxSource source = OnnxSource.open(model)) {
            assertThat(Runs.interpret(source, List.of()).outputs().getFirst().toFloatArray())
                    .isEqualTo(WEIGHTS.toFloatArray());
        }
    }

    private static void assertRefused(Path model, String... parts) {
        assertThatThrownBy(() -> OnnxSource.open(model).close())
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(model + ": ")
                .hasMessageContainingAll(parts);
    }

    private static void assumePosix() {
        assumeTrue(!System.getProperty("os.name").startsWith("Windows"), "needs symbolic links and sparse files");
    }

    @Test
    void aCompiledModelAgreesWithTheSameWeightsInline() throws Exception {
        String nodes = "x:float32[n,40]; m=MatMul x w; a=Add m b; y=Reshape a s";
        Tensor bias = Runs.random(new Random(2), DataType.FLOAT32, 30);
        Tensor shape = Tensor.of(new long[] {-1, 5, 6});
        store(folder.resolve("data"), 0, bias);
        store(folder.resolve("data"), 123, WEIGHTS);
        store(folder.resolve("more/a..b"), 0, shape);
        ModelText text = new ModelText(13, nodes);
        text.graph.add(5, external("w", WEIGHTS, "offset=123 length=4800 location=data"));
        text.graph.add(5, external("b", bias, "location=./data basepath=elsewhere"));
        text.graph.add(5, external("s", shape, "location=more/a..b"));
        ModelText inline =
                new ModelText(13, nodes).with("w", WEIGHTS).with("b", bias).with("s", shape);
        Tensor x = Runs.random(new Random(3), DataType.FLOAT32, 3, 40);
        try (Model model = Weft.load(text.write(folder), Options.defaults())) {
            List<Tensor> outputs = List.copyOf(model.run(Map.of("x", x)).values());
            Runs.assertClose("y", outputs, Runs.reference(inline.bytes(), List.of(x)), 1e-5);
        }
    }

    @Test
    void aConstantNodeMayBeExternal() throws IOException {
        ModelText text = new ModelText(13, "y=Identity w");
        Message value = new Message().add(1, "value").add(20, 4).add(5, external("", WEIGHTS, "location=data"));
        text.graph.add(1, new Message().add(2, "w").add(4, "Constant").add(5, value));
        Path model = text.write(folder);
        assertRefused(model, "(Constant): external data \"data\": no such file");
        store(folder.resolve("data"), 0, WEIGHTS);
        assertGivesWeights(model);
    }

    @Test
    void offsetsHave64Bits() throws IOException {
        assumePosix();
        long offset = (1L << 32) + 4096;
        store(folder.resolve("data"), offset, WEIGHTS);
        assertGivesWeights(model(folder, "location=data offset=" + offset));
    }

    @Test
    void linksIntoAFolderOfBlobsAreFollowed() throws IOException {
        assumePosix();
        model(folder.resolve("blobs"), "location=model.onnx_data");
        store(folder.resolve("blobs/0a1b"), 0, WEIGHTS);
        Path snapshot = Files.createDirectories(folder.resolve("snapshots/main"));
        Files.createSymbolicLink(snapshot.resolve("model.onnx_data"), Path.of("../../blobs/0a1b"));
        Path model = Files.createSymbolicLink(snapshot.resolve("model.onnx"), Path.of("../../blobs/model.onnx"));
        assertGivesWeights(model);
        Weft.load(model, Options.defaults()).close();

        Files.delete(snapshot.resolve("model.onnx_data"));
        store(snapshot.resolve("model.onnx_data"), 0, WEIGHTS);
        assertGivesWeights(
                Files.createSymbolicLink(folder.resolve("latest"), snapshot).resolve("model.onnx"));
    }

    @Test
    void locationsStayInTheModelsFolder() throws IOException {
        assumePosix();
        Path inner = folder.resolve("inner");
        Path outside = store(folder.resolve("inner-not/data"), 0, WEIGHTS);
        for (String location : List.of("../inner-not/data", "a/../../inner-not/data", outside.toString())) {
            assertRefused(model(inner, "location=" + location), "tensor \"w\"", "must be relative");
        }
        Files.createSymbolicLink(inner.resolve("link"), outside);
        assertRefused(model(inner, "location=link"), "\"link\": a symbolic link leads out");
        Files.createSymbolicLink(inner.resolve("door"), folder);
        assertRefused(model(inner, "location=door/inner-not/data"), "a symbolic link leads out");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "location=absent | \"absent\": no such file",
                "location=. | \".\": not a regular file",
                "location=a\0b | not a valid path",
                "offset=0 | has no location",
                "location=data offset=1 | \"data\": the file has 4800 bytes, too few for 4800 at offset 1",
                "location=data offset=9223372036854775807 | \"data\": the file has 4800 bytes",
                "location=data offset=-1 | \"data\": the offset \"-1\" is not a number of bytes",
                "location=data length=many | \"data\": the length \"many\" is not a number of bytes",
                "location=data length=4796 | \"data\": float32[40,30] needs 4800 bytes, but the length is 4796",
                "location=data length=4804 | needs 4800 bytes, but the length is 4804"
            })
    void badEntriesAreRefusedAtLoad(String entries, String message) throws IOException {
        store(folder.resolve("data"), 0, WEIGHTS);
        assertRefused(model(folder, entries), "tensor \"w\": ", message);
    }

    @Test
    void valuesMayNotBeInlineToo() throws IOException {
        assertRefused(model(folder, external("w", WEIGHTS, "location=data").add(9, new byte[4800])), "given twice");
    }

    @Test
    void dataIsReadOnDemandUntilTheSourceCloses() throws Exception {
        Path data = store(folder.resolve("data"), 0, WEIGHTS);
        Graph graph;
        try (OnnxSource source = OnnxSource.open(model(folder, "location=data"))) {
            graph = source.build(Pinning.NONE);
            Files.write(data, new byte[8]);
            assertThatThrownBy(() -> Interpreter.run(graph, List.of()))
                    .hasMessageContaining("data: cannot read tensor \"w\": the file has changed");
        }
        assertThatThrownBy(() -> Interpreter.run(graph, List.of())).hasMessageContaining("has been closed");
    }
}
