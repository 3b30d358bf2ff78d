package dev.weft.system.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Main;
import dev.weft.cli.Terminal;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;

@DisabledOnOs(value = OS.WINDOWS, disabledReason = "the examples are for bash")
class HelpTest {
    static Set<String> commands() {
        return new CommandLine(Main.class).getSubcommands().keySet();
    }

    @ParameterizedTest
    @MethodSource("commands")
    void aCommandsHelpHasAnExampleThatParses(String command) throws Exception {
        StringWriter help = new StringWriter();
        assertThat(Terminal.run(Main.class, new PrintWriter(help), new PrintWriter(help), command, "--help"))
                .isZero();
        List<String> examples = help.toString()
                .lines()
                .dropWhile(line -> !line.startsWith("Example"))
                .filter(line -> line.startsWith("  "))
                .toList();
        assertThat(examples).anyMatch(line -> line.contains("weft " + command));
        for (String example : examples) {
            Shell.parse(example);
        }
    }

    @Test
    void theManualNamesEveryOption() throws Exception {
        StringBuilder manual = new StringBuilder();
        for (Path page : Page.all()) {
            manual.append(Files.readString(page));
        }
        assertThat(new CommandLine(Main.class)
                        .getSubcommands().values().stream()
                                .flatMap(command -> command.getCommandSpec().options().stream())
                                .filter(option -> !option.hidden() && !option.usageHelp())
                                .map(OptionSpec::longestName)
                                .filter(name -> manual.indexOf(name) < 0)
                                .distinct())
                .isEmpty();
    }
}
