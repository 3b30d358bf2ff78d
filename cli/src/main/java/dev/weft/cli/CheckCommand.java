package dev.weft.cli;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "check",
        description = "Compare models' outputs with the expected ones, in ONNX's test-data layout.",
        footer = CheckCommand.EXAMPLE)
final class CheckCommand extends Subcommand {
    static final String EXAMPLE = "  weft check models/ --target jvm";

    @Parameters(
            paramLabel = "FOLDER",
            arity = "1..*",
            description = "A folder with model.onnx or model.weft and test_data_set_N, or a folder of such folders.")
    List<Path> roots = new ArrayList<>();

    @Mixin
    FunctionOptions loadOptions = new FunctionOptions();

    @Override
    public Integer call() {
        Options options = loadOptions.toOptions(commandLine());
        int passed = 0;
        int failed = 0;
        boolean faulted = false;
        for (Path root : roots) {
            for (Path folder : TestFolder.find(root)) {
                String name = folder.equals(root)
                        ? TestFolder.nameOf(root)
                        : root.relativize(folder).toString();
                try {
                    check(TestFolder.open(folder), options);
                    out().println("PASS " + name);
                    passed++;
                } catch (RuntimeException | Error e) {
                    out().println("FAIL " + name + ": " + Terminal.oneLine(Terminal.describe(e)));
                    failed++;
                    if (Terminal.isFault(e)) {
                        e.printStackTrace(err());
                        faulted = true;
                    }
                }
            }
        }
        out().println(passed + " passed, " + failed + " failed");
        if (faulted) {
            return Terminal.FAULT;
        }
        return failed == 0 ? 0 : Terminal.BAD_INPUT;
    }

    private static void check(TestFolder folder, Options options) {
        try (Model model = Weft.load(folder.model(), options)) {
            for (Path path : folder.sets().values()) {
                DataSet.check(model, path, folder.tolerance());
            }
        }
    }
}
