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
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@EnabledIfSystemProperty(
        named = "weft.exports",
        matches = ".+",
        disabledReason = "weft.exports must list folders of models, such as scripts/exports/architectures.py writes")
@Tag("large")
class ExportsTest {
    static List<Path> folders() {
        return Stream.of(System.getProperty("weft.exports").split(",", -1))
                .flatMap(folder -> TestFolder.find(Path.of(folder)).stream())
                .toList();
    }

    @ParameterizedTest
    @MethodSource("folders")
    void theCompilationsOfTheLoadServeEverySize(Path path) {
        TestFolder folder = TestFolder.open(path);
        try (Model model = Weft.load(folder.model())) {
            // One for a plain graph, and one for each dense region of a model with control flow.
            int atLoad = model.compilations();
            for (Path each : folder.sets().values()) {
                DataSet set = DataSet.read(each);
                Map<String, Tensor> inputs = new HashMap<>();
                for (Tensor input : set.inputs()) {
                    inputs.put(model.inputs().get(inputs.size()).name(), input);
                }
                set.check(model.run(inputs), folder.tolerance());
            }
            assertThat(model.compilations()).isEqualTo(atLoad);
        }
    }
}
