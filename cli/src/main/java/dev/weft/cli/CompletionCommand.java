package dev.weft.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

@Command(
        name = "completion",
        description = "Print a script that completes commands and options in bash and zsh.",
        footer = CompletionCommand.EXAMPLE)
final class CompletionCommand extends Subcommand {
    static final String EXAMPLE = "  weft completion > ~/.weft.bash && source ~/.weft.bash";

    /** The build writes the archive's copy with this. The argument is the file. */
    static void main(String[] arguments) throws IOException {
        Files.writeString(Path.of(arguments[0]), script());
    }

    @Override
    public Integer call() {
        out().print(script());
        return 0;
    }

    private static String script() {
        CommandLine root = new CommandLine(new Main());
        root.getSubcommands().values().forEach(command -> offerChoices(command.getCommandSpec()));
        return AutoComplete.bash("weft", root);
    }

    /** The values are those of a label such as {@code table|json}. Picocli knows only an enum's, as Java spells them. */
    private static void offerChoices(CommandSpec command) {
        for (OptionSpec option : List.copyOf(command.options())) {
            List<String> choices = List.of(option.paramLabel().split("\\|", -1));
            if (choices.size() > 1) {
                command.remove(option)
                        .addOption(
                                option.toBuilder().completionCandidates(choices).build());
            }
        }
    }
}
