package dev.weft.system.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.weft.system.manual.Block.Mark;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Runs one page's blocks in this process's folder. It takes over standard output and standard error. */
final class PageRun {
    private final Page page;
    private final Path checkout;
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();
    private int line;

    PageRun(Page page, Path checkout) {
        this.page = page;
        this.checkout = checkout;
    }

    /** Returns the first failure, or an empty text. Classes are written to {@code classes}. */
    String run(Path classes) {
        PrintStream both = new PrintStream(printed, true, UTF_8);
        System.setOut(both);
        System.setErr(both);
        try {
            if (page.blocks().stream().anyMatch(Block::isCompiled)) {
                JavaProgram.run(page, classes, this::reach);
            } else {
                IntStream.range(0, page.blocks().size()).forEach(this::reach);
            }
            return "";
        } catch (Failure e) {
            return String.valueOf(e.getMessage());
        } catch (Throwable e) {
            line = Arrays.stream(e.getStackTrace())
                    .filter(frame -> frame.getClassName().startsWith(JavaProgram.CLASS))
                    .mapToInt(StackTraceElement::getLineNumber)
                    .findFirst()
                    .orElse(line);
            return place() + e + "\n" + printed.toString(UTF_8);
        }
    }

    private void reach(int position) {
        Block block = page.blocks().get(position);
        line = block.line();
        String before = takePrinted();
        try {
            String quoted = block.argument(Mark.QUOTES);
            String file = block.argument(Mark.FILE);
            if (quoted != null) {
                requireQuotation(block.code(), quoted);
            } else if (file != null) {
                Files.createDirectories(Path.of(file).toAbsolutePath().getParent());
                Files.writeString(Path.of(file), block.code());
            } else if (block.language().equals("sh")) {
                runScript(block, block.code(), false);
            } else if (block.language().equals("console")) {
                runSession(block);
            } else if (block.language().equals("output") && !block.has(Mark.NOT_RUN)) {
                requireShown(block, block.code(), before);
            }
        } catch (IOException | InterruptedException e) {
            throw new Failure(place() + e);
        }
    }

    private void runScript(Block block, String script, boolean mayFail) throws IOException, InterruptedException {
        if (block.has(Mark.NOT_RUN)) {
            Shell.parse(script);
            return;
        }
        int status = Shell.run(script);
        if (status != 0 && !mayFail) {
            throw new Failure(place() + "exit status " + status + "\n" + takePrinted());
        }
    }

    private void runSession(Block block) throws IOException, InterruptedException {
        line++;
        for (String turn : block.code().split("(?m)^(?=\\$ )", -1)) {
            if (turn.isEmpty()) {
                continue;
            }
            if (!turn.startsWith("$ ")) {
                throw new Failure(place() + "a console block begins with '$ '");
            }
            String[] parts = turn.substring(2).split("(?<!\\\\)\n", 2);
            boolean showsFailure =
                    Pattern.compile("(?m)^(weft: |FAIL )").matcher(parts[1]).find();
            runScript(block, parts[0], showsFailure);
            if (!block.has(Mark.NOT_RUN)) {
                requireShown(block, parts[1], takePrinted());
            }
            line += (int) turn.lines().count();
        }
    }

    private void requireShown(Block block, String shown, String actual) {
        String pattern = Arrays.stream(normalize(block, shown).split("\\s*\\.\\.\\.\\s*", -1))
                .map(Pattern::quote)
                .collect(joining(".*"));
        if (!Pattern.compile(pattern, Pattern.DOTALL)
                .matcher(normalize(block, actual))
                .matches()) {
            throw new Failure(place() + "the page shows\n" + shown + "but the output is\n" + actual);
        }
    }

    /** The widths of a table's columns vary with its numbers. */
    private static String normalize(Block block, String text) {
        String lines = text.strip().replaceAll("(?m) +$", "");
        return block.has(Mark.NUMBERS_VARY)
                ? lines.replaceAll("-?\\d+([.,]\\d+)*([eE]-?\\d+)?", "0")
                        .replaceAll(" +", " ")
                        .replace("\n ", "\n")
                : lines;
    }

    private void requireQuotation(String quotation, String file) throws IOException {
        Iterator<String> original = Files.readAllLines(checkout.resolve(file)).iterator();
        for (String wanted : quotation.lines().map(String::strip).toList()) {
            line++;
            boolean found = wanted.isEmpty() || wanted.equals("...");
            while (!found && original.hasNext()) {
                found = original.next().strip().equals(wanted);
            }
            if (!found) {
                throw new Failure(place() + file + " does not go on with: " + wanted);
            }
        }
    }

    private String takePrinted() {
        String text = printed.toString(UTF_8);
        printed.reset();
        return text;
    }

    private String place() {
        return page.name() + ":" + line + ": ";
    }
}
