package dev.weft.system.manual;

import static java.nio.file.StandardOpenOption.CREATE_NEW;

import dev.weft.cli.Main;
import dev.weft.system.Child;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A JVM that follows pages, one after another. Examples name files by relative paths, so it needs a folder of its own. */
final class Newcomer {
    /** The examples end before the optimising JIT pays. */
    private static final List<String> FLAGS =
            List.of("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

    private Newcomer() {}

    /** Newcomers with the same {@code results} share the pages out. Each page leaves {@link #verdict its verdict} there. */
    static Child child(Path results, List<Path> pages) throws IOException {
        String[] arguments = Stream.concat(Stream.of(Page.CHECKOUT, results), pages.stream())
                .map(Path::toString)
                .toArray(String[]::new);
        return Child.java(FLAGS, Newcomer.class, arguments)
                .in(Files.createTempDirectory(results, "checkout"))
                .within(Duration.ofMinutes(10));
    }

    /** Is empty if the page's examples passed. */
    static Path verdict(Path results, Path page) {
        return results.resolve(page.getFileName() + ".verdict");
    }

    public static void main(String[] arguments) throws IOException {
        Path checkout = Path.of(arguments[0]);
        Path results = Path.of(arguments[1]);
        for (Path page : Stream.of(arguments).skip(2).map(Path::of).toList()) {
            if (claim(verdict(results, page), page)) {
                layOut(checkout);
                Path classes = Files.createTempDirectory(results, "classes");
                Files.writeString(verdict(results, page), new PageRun(Page.read(page), checkout).run(classes));
                clear();
            }
        }
        System.exit(0);
    }

    private static boolean claim(Path verdict, Path page) throws IOException {
        try {
            Files.writeString(verdict, page.getFileName() + ": its examples did not finish", CREATE_NEW);
            return true;
        } catch (FileAlreadyExistsException _) {
            return false;
        }
    }

    private static void clear() throws IOException {
        try (Stream<Path> old = Files.walk(Path.of("").toAbsolutePath())) {
            for (Path path : old.skip(1).sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }

    /** Makes this folder look like the checkout's root. */
    private static void layOut(Path checkout) throws IOException {
        try (Stream<Path> examples = Files.walk(checkout.resolve("examples"));
                Stream<Path> models = Files.list(checkout.resolve("target/models"))) {
            for (Path example : examples.toList()) {
                Files.copy(example, checkout.relativize(example));
            }
            Files.createDirectories(Path.of("target/models"));
            for (Path model : models.toList()) {
                Files.createSymbolicLink(checkout.relativize(model), model);
            }
        }
        String launcher = "#!/bin/sh\nexec '%s' %s -cp '%s' %s \"$@\"\n"
                .formatted(
                        Child.JDK.resolve("bin/java"), String.join(" ", FLAGS), Child.CLASS_PATH, Main.class.getName());
        Files.setPosixFilePermissions(
                Files.writeString(Path.of("weft"), launcher), PosixFilePermissions.fromString("rwx------"));
    }
}
