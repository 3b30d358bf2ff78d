package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Runs a command and turns whatever it throws into a message and an exit status. */
public final class Terminal {
    static final int BAD_INPUT = 1;
    static final int WRONG_USAGE = 2;
    static final int FAULT = 70;

    private static final int FILE_TYPE_BITS = 0xF000;
    private static final int PIPE = 0x1000;
    private static final int SOCKET = 0xC000;

    private Terminal() {}

    public static void runAndExit(Object command, String... arguments) {
        PrintWriter out = new PrintWriter(System.out, true, UTF_8);
        PrintWriter err = new PrintWriter(System.err, true, UTF_8);
        System.exit(run(command, out, err, arguments));
    }

    /** Returns the exit status. */
    public static int run(Object command, PrintWriter out, PrintWriter err, String... arguments) {
        CommandLine line = new CommandLine(command)
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpWidth(110)
                .setUsageHelpLongOptionsMaxWidth(32)
                .setParameterExceptionHandler((e, _) -> reportUsage(e, err))
                .setExecutionExceptionHandler((e, failed, _) -> report(failed, e));
        try {
            requireIntact(arguments, System.getProperty("native.encoding", ""));
            int status = line.execute(arguments);
            // A full disk is worth a word; a pipe that its reader closed early is not.
            if (status == 0 && out.checkError() && !isPipe(Path.of("/dev/stdout"))) {
                throw new WeftException("cannot write to standard output");
            }
            return status;
        } catch (RuntimeException | Error e) {
            return report(line, e);
        } finally {
            out.flush();
            err.flush();
        }
    }

    /** The launcher leaves a locale of ASCII for C.UTF-8, which an old system lacks. */
    static void requireIntact(String[] arguments, String encoding) {
        if (encoding.equals("ANSI_X3.4-1968") && String.join("", arguments).contains("\uFFFD")) {
            throw new WeftException("this locale has only ASCII, and spoils an argument; set LC_ALL to one with UTF-8");
        }
    }

    /** Some shells and runtimes join processes by sockets. */
    static boolean isPipe(Path file) {
        try {
            int type = (Integer) Files.getAttribute(file, "unix:mode") & FILE_TYPE_BITS;
            return type == PIPE || type == SOCKET;
        } catch (IOException | UnsupportedOperationException _) {
            return false;
        }
    }

    /** Whether this is Weft's own fault, and not that of the input or of a limit on memory. */
    static boolean isFault(Throwable thrown) {
        return !(thrown instanceof WeftException || thrown instanceof OutOfMemoryError);
    }

    static String describe(Throwable thrown) {
        if (isFault(thrown)) {
            return "internal error: " + thrown;
        }
        String message = Objects.toString(thrown.getMessage(), "no reason given");
        return thrown instanceof OutOfMemoryError ? "out of memory: " + message : message;
    }

    static String oneLine(String text) {
        return printable(text.strip().replaceAll("\\s*\\R\\s*", " "));
    }

    /** Replaces what would steer a terminal or reorder its text, apart from tabs and line feeds. */
    public static String printable(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}&&[^\\t\\n]]", "?");
    }

    private static int report(CommandLine command, Throwable thrown) {
        command.getErr().println(command.getCommandSpec().root().name() + ": " + printable(describe(thrown)));
        if (!isFault(thrown)) {
            return BAD_INPUT;
        }
        thrown.printStackTrace(command.getErr());
        return FAULT;
    }

    /** Picocli gives only the position of a word that it has no use for. */
    private static String complaint(ParameterException e) {
        CommandLine root = e.getCommandLine().getCommandSpec().root().commandLine();
        Set<String> commands = root.getSubcommands().keySet();
        List<String> early = root.getUnmatchedArguments();
        if (!commands.isEmpty() && !early.isEmpty() && !early.getFirst().startsWith("-")) {
            return "there is no command '" + early.getFirst() + "'; there are " + String.join(", ", commands);
        }
        if (e instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
            return "'" + unmatched.getUnmatched().getFirst()
                    + "' is one argument too many; a value with spaces needs quotes";
        }
        return String.valueOf(e.getMessage());
    }

    private static int reportUsage(ParameterException e, PrintWriter err) {
        CommandLine command = e.getCommandLine();
        err.println(command.getCommandSpec().root().name() + ": " + printable(complaint(e)));
        if (e instanceof UnmatchedArgumentException unmatched && unmatched.isUnknownOption()) {
            unmatched.printSuggestions(err);
        }
        if (command.getSubcommands().isEmpty() || e instanceof UnmatchedArgumentException) {
            err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        } else {
            command.usage(err);
        }
        return WRONG_USAGE;
    }
}
