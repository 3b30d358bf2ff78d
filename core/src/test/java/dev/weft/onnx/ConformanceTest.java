package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** ONNX's own node tests: each is refused or gives the right values. */
class ConformanceTest {
    /** Raise it with each new operator. */
    private static final int FLOOR = 818;

    @TempDir
    Path folder;

    @Test
    void everyNodeTestIsRefusedOrRight() throws IOException {
        Path archive = Path.of(System.getProperty("weft.shared", ""), "onnx-tests", "node.zip");
        assumeTrue(Files.exists(archive), "needs onnx-tests/node.zip under -Dweft.shared");
        List<String> failures = new ArrayList<>();
        int passed = 0;
        try (FileSystem zip = FileSystems.newFileSystem(archive);
                Stream<Path> entries = Files.list(zip.getPath("/"))) {
            for (Path test : entries.filter(Files::isDirectory).sorted().toList()) {
                try (OnnxSource source = OnnxSource.open(extract(test.resolve("model.onnx")))) {
                    List<Tensor> actual =
                            Runs.interpret(source, tensors(test, "input_")).outputs();
                    Runs.assertClose("values", actual, tensors(test, "output_"), 1e-7);
                    passed++;
                } catch (RuntimeException | AssertionError e) {
                    if (!(e instanceof WeftException
                            && String.valueOf(e.getMessage()).contains("is not supported"))) {
                        failures.add(test + ": " + e);
                    }
                }
            }
        }
        assertThat(failures).isEmpty();
        assertThat(passed).isGreaterThanOrEqualTo(FLOOR);
    }

    private Path extract(Path entry) throws IOException {
        return Files.copy(entry, folder.resolve(entry.getFileName().toString()), StandardCopyOption.REPLACE_EXISTING);
    }

    private List<Tensor> tensors(Path test, String prefix) throws IOException {
        List<Tensor> tensors = new ArrayList<>();
        Path data = test.resolve("test_data_set_0");
        while (Files.exists(data.resolve(prefix + tensors.size() + ".pb"))) {
            tensors.add(TensorFiles.read(extract(data.resolve(prefix + tensors.size() + ".pb"))));
        }
        return tensors;
    }
}
