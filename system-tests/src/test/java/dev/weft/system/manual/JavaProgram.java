package dev.weft.system.manual;

import dev.weft.system.manual.Block.Mark;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** A page's Java blocks as one method. Each line keeps its number, so errors and stack traces point into the page. */
final class JavaProgram {
    static final String CLASS = "Examples";

    private static final String IMPORTS = """
            import dev.weft.*; import dev.weft.profile.*; import dev.weft.tensor.*; import dev.weft.text.*; \
            import dev.weft.train.*; import dev.weft.vm.*; import dev.weft.system.manual.Given; import java.io.*; \
            import java.nio.file.*; import java.time.*; import java.util.*; import java.util.concurrent.*;""";

    private static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();
    /** Shared, since it indexes the class path once. */
    private static final StandardJavaFileManager FILES = COMPILER.getStandardFileManager(null, Locale.ROOT, null);

    private JavaProgram() {}

    /** Calls {@code reached} with the position of each of the page's blocks, Java or not, before that block's code. */
    static void run(Page page, Path folder, IntConsumer reached) throws Throwable {
        compile(page, folder);
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
            loader.loadClass(CLASS).getMethod("run", IntConsumer.class).invoke(null, reached);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private static void compile(Page page, Path folder) throws IOException {
        Path source = Files.writeString(folder.resolve(CLASS + ".java"), source(page));
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        List<String> options = List.of("-proc:none", "-d", folder.toString());
        if (!COMPILER.getTask(null, FILES, diagnostics, options, null, FILES.getJavaFileObjects(source))
                .call()) {
            throw new Failure(diagnostics.getDiagnostics().stream()
                    .filter(found -> found.getKind() == Diagnostic.Kind.ERROR)
                    .map(found -> page.name() + ":" + found.getLineNumber() + ": " + found.getMessage(Locale.ROOT))
                    .collect(Collectors.joining("\n")));
        }
    }

    private static String source(Page page) {
        StringBuilder imports = new StringBuilder(IMPORTS);
        List<String> lines = new ArrayList<>();
        for (int position = 0; position < page.blocks().size(); position++) {
            Block block = page.blocks().get(position);
            while (lines.size() < block.line() - 1) {
                lines.add("");
            }
            boolean skipped = block.isCompiled() && block.has(Mark.NOT_RUN);
            lines.add("$reached.accept(" + position + ");" + (skipped ? " if (false) {" : ""));
            if (block.isCompiled()) {
                for (String line : block.code().lines().toList()) {
                    boolean isImport = line.startsWith("import ");
                    imports.append(isImport ? line.substring(0, line.indexOf(';') + 1) : "");
                    lines.add(isImport ? "" : line);
                }
                lines.add(skipped ? "}" : "");
            }
        }
        return imports + " public class " + CLASS
                + " { public static void run(java.util.function.IntConsumer $reached) throws Exception { "
                + String.join("\n", lines) + "\n}}";
    }
}
