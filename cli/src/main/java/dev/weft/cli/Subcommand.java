package dev.weft.cli;

import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** What every command has: its streams and the layout of its help. {@code call} returns the exit status. */
@Command(sortOptions = false, abbreviateSynopsis = true, footerHeading = "%nExample:%n")
public abstract class Subcommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    private CommandSpec spec;

    protected Subcommand() {}

    protected final CommandLine commandLine() {
        return spec.commandLine();
    }

    protected final PrintWriter out() {
        return commandLine().getOut();
    }

    protected final PrintWriter err() {
        return commandLine().getErr();
    }

    protected final void requireUsage(boolean condition, String complaint) {
        if (!condition) {
            throw new ParameterException(commandLine(), complaint);
        }
    }
}
