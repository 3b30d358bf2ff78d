package dev.weft.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A process that a test starts and waits for. It never outlives its time limit, and neither does what it started. */
public final class Child {
    public static final Path JDK = Path.of(System.getProperty("java.home"));

    /** That of the tests: their classes, Weft's jars and all libraries. */
    public static final String CLASS_PATH = System.getProperty("java.class.path");

    /** What a finished process left behind. */
    public record Result(int status, String out, String err) {
        /** Fails the test, with all that was printed, unless the status is 0. */
        public Result succeeded() {
            assertThat(status)
                    .as("the exit status of a child that printed%n%s%s", out, err)
                    .isZero();
            return this;
        }
    }

    private final ProcessBuilder builder;
    private Duration limit = Duration.ofMinutes(3);

    private Child(List<String> command) {
        builder = new ProcessBuilder(new ArrayList<>(command));
        // Each would add flags, and a line on standard error.
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        builder.environment().put("JAVA_HOME", JDK.toString());
    }

    public static Child command(String... command) {
        return new Child(List.of(command));
    }

    /** This JDK's {@code java} with just these arguments. */
    public static Child java(List<String> arguments) {
        return new Child(arguments).under(JDK.resolve("bin/java").toString());
    }

    /** Runs a class of the tests on their class path, with no other flags than these. */
    public static Child java(List<String> flags, Class<?> main, String... arguments) {
        List<String> all = new ArrayList<>(flags);
        all.addAll(List.of("-cp", CLASS_PATH, main.getName()));
        all.addAll(List.of(arguments));
        return java(all);
    }

    /** Puts a program that runs the command, such as {@code taskset}, before it. */
    public Child under(String... wrapper) {
        builder.command().addAll(0, List.of(wrapper));
        return this;
    }

    public Child in(Path folder) {
        builder.directory(folder.toFile());
        return this;
    }

    public Child withVariable(String name, String value) {
        builder.environment().put(name, value);
        return this;
    }

    public Child within(Duration limit) {
        this.limit = limit;
        return this;
    }

    /** Its standard input is empty. */
    public Result run() {
        try {
            Path out = Files.createTempFile("weft-child", ".out");
            Path err = Files.createTempFile("weft-child", ".err");
            try {
                return run(out, err);
            } finally {
                Files.delete(out);
                Files.delete(err);
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted while waiting for " + builder.command(), interrupt);
        }
    }

    private Result run(Path out, Path err) throws IOException, InterruptedException {
        Process process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        try {
            process.getOutputStream().close();
            if (!process.waitFor(limit)) {
                throw new AssertionError("a child was still running after " + limit + "\n" + text(out) + text(err));
            }
            return new Result(process.exitValue(), text(out), text(err));
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }

    private static String text(Path file) throws IOException {
        return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    }
}
