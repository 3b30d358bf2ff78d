package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a model with awkward names, a custom operator and an initialiser that is an input too. */
class OnnxOptionsTest {
    private static final String INPUT = "w=in put";
    private static final String SYMBOL = "n=\"rows";
    private static final String INNER = "../日本語😀/";
    private static final String OUTPUT = "a,\"b\"\n</script>";

    @TempDir
    Path folder;

    private Path model;
    private String operator;

    /** Takes each field's number in onnx.proto, and then its value. */
    private static ByteString message(Object... fields) throws IOException {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        for (int position = 0; position < fields.length; position += 2) {
            int number = (Integer) fields[position];
            switch (fields[position + 1]) {
                case Integer value -> out.writeInt32(number, value);
                case Float value -> out.writeFloat(number, value);
                case String text -> out.writeString(number, text);
                case Object nested -> out.writeBytes(number, (ByteString) nested);
            }
        }
        out.flush();
        return bytes.toByteString();
    }

    private static ByteString floats(String name, ByteString extent) throws IOException {
        return message(1, name, 2, message(1, message(1, 1, 2, message(1, extent))));
    }

    @BeforeEach
    void writeModel() throws IOException {
        ByteString nodes = message(1, message(1, INPUT, 1, "w", 2, INNER, 4, "Add"))
                .concat(message(1, message(1, INNER, 2, OUTPUT, 3, OUTPUT, 4, "Twice", 7, "my.own")));
        ByteString graph = nodes.concat(message(5, message(1, 1, 2, 1, 4, 10f, 8, "w")))
                .concat(message(11, floats(INPUT, message(2, SYMBOL)), 11, floats("w", message(1, 1))))
                .concat(message(12, message(1, OUTPUT)));
        model = Files.write(
                folder.resolve("model.onnx"),
                message(1, 8, 7, graph, 8, message(2, 17)).toByteArray());
        operator = "--operator=my.own.Twice="
                + Files.writeString(folder.resolve("twice.tc"), "def f(float(N) X) -> (Y) { Y(n) = 2 * X(n) }");
    }

    @Test
    void anInitialiserIsADefault() {
        assertThat(weft("run", model, operator, "--input", INPUT + "=[1,2]").succeeded())
                .contains("[22.0, 24.0]");
        assertThat(weft("run", model, operator, "--input", INPUT + "=[1,2]", "--input", "w=[0]")
                        .succeeded())
                .contains("[2.0, 4.0]");
        assertThat(weft("inspect", model, operator).succeeded()).contains("overridable inputs");
    }

    @Test
    void gradientsPassThroughAUsersOperator() {
        assertThat(weft("run", model, operator, "--input", INPUT + "=[1,2]", "--grad", INPUT, "--grad", "w")
                        .succeeded())
                .containsSubsequence("[22.0, 24.0]", "grad." + INPUT, "[2.0, 2.0]", "grad.w", "[4.0]");
        weft("inspect", model, operator, "--grad", "v").refused(1, "no input or weight is named v");
    }

    @Test
    void anyNameSurvivesAnArchive() {
        Path in = folder.resolve("in.npz");
        Path out = folder.resolve("out.npz");
        TensorFiles.writeAll(in, Map.of(INPUT, Tensor.of(new float[] {1}, 1), "w", Tensor.of(new float[] {2}, 1)));
        weft("run", model, operator, "--inputs", in, "--output", INNER, "--output", OUTPUT, "--out", out)
                .succeeded();
        Map<String, Tensor> outputs = TensorFiles.readAll(out);
        assertThat(outputs.keySet()).containsExactly(INNER, OUTPUT);
        assertThat(outputs.values()).extracting(tensor -> tensor.getDouble(0)).containsExactly(3.0, 6.0);
    }

    @Test
    void anyNameSurvivesAProfile() {
        String size = "--size=" + SYMBOL + "=5";
        assertThat(weft("profile", model, operator, size, "--warmup-ms=0", "--repeat=1", "--format=json")
                        .succeeded())
                .contains("a,\\\"b\\\"\\n</script>", "float32[5]");
        assertThat(weft("profile", model, operator, size, "--warmup-ms=0", "--repeat=1", "--format=csv")
                        .succeeded())
                .contains("a,\"\"b\"\"\n</script>");
    }

    @Test
    void badOptionsAreNamed() {
        weft("inspect", model).refused(1, "operator my.own.Twice");
        weft("inspect", model, "--operator=my.own.Twice=absent.tc").refused(1, "absent.tc");
        weft("inspect", model, operator, "--memory-limit=lots").refused(2, "lots");
        weft("bench", model, operator, "--memory-limit=1m", "--size", SYMBOL + "=300000")
                .refused(1, "memory limit is 1048576");
    }
}
