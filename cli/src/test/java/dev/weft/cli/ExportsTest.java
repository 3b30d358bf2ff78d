package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@EnabledIfSystemProperty(
        named = "weft.exports",
        matches = ".+",
        disabledReason = "weft.exports must name the folder that scripts/exports/architectures.py wrote")
class ExportsTest {
    static List<Path> folders() {
        return TestFolder.find(Path.of(System.getProperty("weft.exports")));
    }

    @ParameterizedTest
    @MethodSource("folders")
    void oneCompilationServesEverySize(Path path) {
        TestFolder folder = TestFolder.open(path);
        try (Model model = Weft.load(folder.model())) {
            for (Path each : folder.sets().values()) {
                DataSet set = DataSet.read(each);
                Map<String, Tensor> inputs = new HashMap<>();
                for (Tensor input : set.inputs()) {
                    inputs.put(model.inputs().get(inputs.size()).name(), input);
                }
                set.check(model.run(inputs), folder.tolerance());
            }
            assertThat(model.compilations()).isOne();
        }
    }
}
