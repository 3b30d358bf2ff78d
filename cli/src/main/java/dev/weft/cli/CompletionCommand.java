package dev.weft.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;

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
        // Picocli offers an enum's constants as Java spells them, and the help spells them in lower case.
        return Pattern.compile("(?<=_option_args=)\\(.*\\)")
                .matcher(AutoComplete.bash("weft", new CommandLine(new Main())))
                .replaceAll(values -> Matcher.quoteReplacement(values.group().toLowerCase(Locale.ROOT)));
    }
}
