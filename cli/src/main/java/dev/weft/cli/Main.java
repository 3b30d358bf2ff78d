package dev.weft.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The root of the commands. */
@Command(
        name = "weft",
        description = "Compiles and runs ONNX models (.onnx), index notation (.tc) and saved executables (.weft).",
        versionProvider = Version.class,
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            RunCommand.class,
            CheckCommand.class,
            CompileCommand.class,
            InspectCommand.class,
            BenchCommand.class,
            ProfileCommand.class,
            TuneCommand.class,
            SoakCommand.class,
            TrainCommand.class,
            EmbedCommand.class,
            DevicesCommand.class,
            ClassPathCommand.class,
            CompletionCommand.class
        },
        footerHeading = "%nExamples:%n",
        footer = {
            RunCommand.EXAMPLE,
            CheckCommand.EXAMPLE,
            CompileCommand.EXAMPLE,
            InspectCommand.EXAMPLE,
            BenchCommand.EXAMPLE,
            ProfileCommand.EXAMPLE,
            TuneCommand.EXAMPLE,
            SoakCommand.EXAMPLE,
            TrainCommand.EXAMPLE,
            EmbedCommand.EXAMPLE,
            DevicesCommand.EXAMPLE,
            ClassPathCommand.EXAMPLE,
            CompletionCommand.EXAMPLE,
            "%nExit status: 0; 1 for bad input or a failed check; 2 for wrong usage; 70 for a fault in Weft."
        })
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    Main() {}

    public static void main(String[] arguments) {
        Terminal.runAndExit(new Main(), arguments);
    }
}
