package dev.weft.system.manual;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.Main;
import dev.weft.cli.Terminal;
import dev.weft.system.Child;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;

/** Runs shell scripts in this process's folder, printing to its standard output. */
final class Shell {
    private static final String WORDS = "(?:'[^']*'|\"[^\"$`]*\"|[^'\"|&;<>$`()#])*+";
    /** A command for which the shell only splits words and redirects the output, so that it needs no JVM of its own. */
    private static final Pattern PLAIN = Pattern.compile("\\./weft( " + WORDS + ")(?:> *([\\w./-]+) *)?(?:#.*)?");

    private static final Pattern ANY_WEFT = Pattern.compile("(?:^|[|(] *|\\./)weft( " + WORDS + ")");

    private Shell() {}

    /** Returns the status of the first command that fails, or 0. */
    static int run(String script) throws IOException, InterruptedException {
        List<Matcher> commands = commands(script).stream().map(PLAIN::matcher).toList();
        if (!commands.stream().allMatch(Matcher::matches)) {
            return bash(System.out, "-e", "-o", "pipefail", "-c", script);
        }
        for (Matcher command : commands) {
            String file = command.group(2);
            try (OutputStream redirected = file == null ? null : Files.newOutputStream(Path.of(file))) {
                PrintWriter out = new PrintWriter(redirected == null ? System.out : redirected, true, UTF_8);
                int status = Terminal.run(
                        Main.class, out, new PrintWriter(System.err, true, UTF_8), split(command.group(1)));
                if (status != 0) {
                    return status;
                }
            }
        }
        return 0;
    }

    /** Throws if the script's syntax is wrong, or the arguments that it gives to {@code weft}. */
    static void parse(String script) throws IOException, InterruptedException {
        if (bash(System.out, "-n", "-c", script) != 0) {
            throw new AssertionError("bash cannot parse it");
        }
        for (String command : commands(script)) {
            for (Matcher weft = ANY_WEFT.matcher(command); weft.find(); ) {
                new CommandLine(Main.class)
                        .setCaseInsensitiveEnumValuesAllowed(true)
                        .parseArgs(split(weft.group(1)));
            }
        }
    }

    private static List<String> commands(String script) {
        return script.replace("\\\n", "")
                .lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                .toList();
    }

    private static String[] split(String words) throws IOException, InterruptedException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        bash(out, "-c", "printf '%s\\0' " + words);
        return out.toString(UTF_8).split("\0");
    }

    private static int bash(OutputStream out, String... arguments) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder("bash").redirectErrorStream(true);
        builder.command().addAll(List.of(arguments));
        Path jdk = Child.JDK.resolve("bin");
        builder.environment().merge("PATH", jdk.toString(), (path, first) -> first + File.pathSeparator + path);
        Process process = builder.start();
        process.getOutputStream().close();
        process.getInputStream().transferTo(out);
        return process.waitFor();
    }
}
