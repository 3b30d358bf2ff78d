package dev.weft.system.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.system.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The variable {@code PAGES}, such as {@code text.md,vm.md}, narrows this to some pages. */
@DisabledOnOs(value = OS.WINDOWS, disabledReason = "the examples are for bash")
class ManualTest {
    private static final List<String> FIRST_PAGES = List.of("README.md", "getting-started.md");

    @TempDir
    Path results;

    @Test
    void theExamplesOfTheFirstPagesRun() throws Exception {
        requireNoFailure(chosenPages(true));
    }

    @Test
    @Tag("large")
    void theExamplesOfAllOtherPagesRun() throws Exception {
        requireNoFailure(chosenPages(false));
    }

    @Test
    @Tag("large")
    void aWrongExampleIsNamedByPageAndLine() throws Exception {
        Map<String, String> pages = new LinkedHashMap<>();
        pages.put("```java\nint a = 1;\n```\n```java\nint b = a / 0;\n```", "5: java.lang.ArithmeticException");
        pages.put("<!-- not run: slow -->\n```java\nWeft.unload();\n```", "3: cannot find symbol");
        pages.put("```java\nIO.println(1);\n```\n```output\n2\n```", "4: the page shows");
        pages.put("\n```sh\nfalse\ntrue\n```", "2: exit status 1");
        pages.put("```sh\n./weft run absent.onnx\n```", "1: exit status 1");
        pages.put("```console\n$ echo 1\n1\n$ echo 2 3\n2 ... 4\n```", "4: the page shows");
        pages.put("<!-- numbers vary -->\n```console\n$ echo 2 ms\n3 s\n```", "3: the page shows");
        pages.put("<!-- not run: slow -->\n```sh\n./weft run a --inptu b\n```", "2: picocli");
        pages.put("<!-- quotes examples/matmul.tc -->\n```\n}\n}\n```", "4: examples/matmul.tc does not go on");
        List<Path> files = new ArrayList<>();
        for (String text : pages.keySet()) {
            files.add(Files.writeString(results.resolve(files.size() + ".md"), text + "\n"));
        }
        List<String> expected = List.copyOf(pages.values());
        List<String> failures = failures(files);
        assertThat(failures).hasSameSizeAs(expected);
        for (int i = 0; i < expected.size(); i++) {
            assertThat(failures.get(i)).startsWith(i + ".md:" + expected.get(i));
        }
    }

    private static List<Path> chosenPages(boolean first) throws IOException {
        String only = System.getenv("PAGES");
        return Page.all().stream()
                .filter(page -> FIRST_PAGES.contains(page.getFileName().toString()) == first)
                .filter(page -> only == null
                        || List.of(only.split(",")).contains(page.getFileName().toString()))
                .toList();
    }

    private void requireNoFailure(List<Path> pages) throws IOException {
        List<String> failures = failures(pages);
        assertThat(failures)
                .withFailMessage(() -> String.join("\n\n", failures))
                .isEmpty();
    }

    private List<String> failures(List<Path> pages) throws IOException {
        List<Child> newcomers = new ArrayList<>();
        while (newcomers.size() < Math.min(2, pages.size())) {
            newcomers.add(Newcomer.child(results, pages));
        }
        newcomers.stream()
                .gather(Gatherers.mapConcurrent(2, Child::run))
                .toList()
                .forEach(Child.Result::succeeded);
        List<String> failures = new ArrayList<>();
        for (Path page : pages) {
            failures.add(Files.readString(Newcomer.verdict(results, page)));
        }
        failures.removeIf(String::isEmpty);
        return failures;
    }
}
