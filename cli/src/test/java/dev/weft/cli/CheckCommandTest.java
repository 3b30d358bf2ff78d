package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckCommandTest {
    @TempDir
    Path root;

    private Path model(String name, String source) throws IOException {
        Path folder = Files.createDirectories(root.resolve(name));
        Files.writeString(folder.resolve("model.tc"), source);
        return folder;
    }

    private Path doubler(String name) throws IOException {
        return model(name, "def twice(float(N) X) -> (Y) { Y(i) = X(i) + X(i) }");
    }

    private static Path addSet(Path folder, int number, float output, float... inputs) throws IOException {
        Path set = Files.createDirectories(folder.resolve("test_data_set_" + number));
        for (int i = 0; i < inputs.length; i++) {
            TensorFiles.write(set.resolve("input_" + i + ".pb"), Tensor.of(new float[] {inputs[i]}));
        }
        TensorFiles.write(set.resolve("output_0.pb"), Tensor.of(new float[] {output}));
        return set;
    }

    @Test
    void passesInputsInNumericOrder() throws IOException {
        StringJoiner parameters = new StringJoiner(", ");
        for (int i = 0; i < 11; i++) {
            parameters.add("float(N) X" + i);
        }
        Path folder = model("many", "def f(" + parameters + ") -> (Y) { Y(i) = X10(i) - X2(i) }");
        addSet(folder, 0, 8, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
        assertThat(weft("check", folder).succeeded().lines()).containsExactly("PASS many", "1 passed, 0 failed");
    }

    @Test
    void mapsAreComparedByKeyAndValue() throws IOException {
        // y = ZipMap(x) with the one key 7, and a sequence of the map {7: 2.0}.
        String zipMap = "08083a600a350a017812017922065a69704d61702a190a12636c6173736c6162656c735f696e7436"
                + "34734007a001073a0a61692e6f6e6e782e6d6c1201675a0f0a0178120a0a08080112040a02080162"
                + "130a0179120e220c0a0a2a08080712040a020801420e0a0a61692e6f6e6e782e6d6c1001";
        String sevenToTwo = "1004 3212 1007 1807 2a0c 1001 1a08 1001 4a04 00000040";
        for (String name : List.of("key", "right", "value")) {
            Path set = addSet(root.resolve(name), 0, 0, name.equals("value") ? 3 : 2);
            Files.write(set.resolveSibling("model.onnx"), HexFormat.of().parseHex(zipMap));
            String maps = name.equals("key") ? sevenToTwo.replace("1807", "1808") : sevenToTwo;
            Files.write(set.resolve("output_0.pb"), HexFormat.of().parseHex(maps.replace(" ", "")));
        }
        assertThat(weft("check", root).out())
                .containsSubsequence("FAIL key", "keys [8]", "PASS right", "FAIL value", "y[0][7]", "1 passed");
    }

    @Test
    void oneFailureNeverStopsTheRest() throws IOException {
        addSet(model("a-syntax", "def f("), 0, 2, 1);
        doubler("b-no-set");
        addSet(root.resolve("c-no-model"), 0, 2, 1);
        Path wrong = doubler("d-wrong");
        addSet(wrong, 10, 5, 1);
        addSet(wrong, 2, 3, 1);
        Files.delete(addSet(doubler("e-no-output"), 0, 2, 1).resolve("output_0.pb"));
        Files.delete(addSet(doubler("f-gap"), 0, 2, 1, 1).resolve("input_0.pb"));
        addSet(doubler("g-extra-input"), 0, 2, 1, 1);
        Path extra = addSet(doubler("h-extra-output"), 0, 2, 1);
        Files.copy(extra.resolve("output_0.pb"), extra.resolve("output_1.pb"));
        addSet(doubler("nested/right"), 0, 2, 1);
        Files.createSymbolicLink(root.resolve("nested/up"), root);

        Outcome outcome = weft("check", root);
        List<String> lines = outcome.out().lines().toList();
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.err()).isEmpty();
        assertThat(lines).hasSize(10).endsWith("PASS nested/right", "1 passed, 8 failed");
        assertThat(lines.get(0)).startsWith("FAIL a-syntax: ").contains("model.tc:1:");
        assertThat(lines.get(1)).contains("no test_data_set_N");
        assertThat(lines.get(2)).contains("no model.onnx");
        assertThat(lines.get(3)).contains("test_data_set_2: output Y", "expected 3.0, but got 2.0");
        assertThat(lines.get(4)).contains("no output_0.pb");
        assertThat(lines.get(5)).contains("input_0.pb is missing");
        assertThat(lines.get(6)).contains("takes 1 inputs, but the set has 2");
        assertThat(lines.get(7)).contains("gives 1 outputs, but the set has 2");
    }

    @Test
    void aPathWithoutAnyModelFails() {
        Outcome outcome = weft("check", root, root.resolve("absent"));
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.out()).contains("found no model.onnx", "no such folder", "0 passed, 2 failed");
    }

    @Test
    void dataJsonSetsTheTolerance() throws IOException {
        Path folder = doubler("loose");
        addSet(folder, 0, 2.1f, 1);
        assertThat(weft("check", folder).status()).isEqualTo(1);
        Files.writeString(folder.resolve("data.json"), "{\"atol\": 0.2}");
        assertThat(weft("check", folder).status()).isZero();
    }
}
