package dev.weft.cli;

import dev.weft.Weft;
import java.io.File;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.StringJoiner;
import me.tongfei.progressbar.ProgressBar;
import org.jline.utils.WCWidth;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** Prints the class path that a user of the library needs. */
@Command(
        name = "classpath",
        description = "Print the library's class path, for jshell or java.",
        footer = ClassPathCommand.EXAMPLE)
public final class ClassPathCommand extends Subcommand {
    static final String EXAMPLE = "  java --enable-native-access=ALL-UNNAMED -cp \"$(weft classpath)\" Demo.java";

    ClassPathCommand() {}

    @Override
    public Integer call() {
        out().println(withoutCommandLine());
        return 0;
    }

    /** This JVM's class path, less this module and its own libraries, unless they are bundled with the library. */
    public static String withoutCommandLine() {
        List<Path> unwanted = List.of(
                locationOf(Main.class),
                locationOf(CommandLine.class),
                locationOf(ProgressBar.class),
                locationOf(WCWidth.class));
        StringJoiner kept = new StringJoiner(File.pathSeparator);
        for (String entry : System.getProperty("java.class.path", "").split(File.pathSeparator, -1)) {
            Path path = Path.of(entry).toAbsolutePath().normalize();
            if (!entry.isEmpty() && (!unwanted.contains(path) || path.equals(locationOf(Weft.class)))) {
                kept.add(path.toString());
            }
        }
        return kept.toString();
    }

    private static Path locationOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException("cannot locate " + type, e);
        }
    }
}
