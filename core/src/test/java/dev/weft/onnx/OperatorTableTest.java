package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.onnx.operators.OnnxOperator;
import dev.weft.onnx.operators.Operators;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** Keeps the manual's table of operators equal to the importer's. */
class OperatorTableTest {
    private static final Path PAGE = Path.of("../docs/operators.md");

    private static final String OPENING = """
            # ONNX operators

            An operator is supported from the opset given to the newest of its domain. The attributes are those of all its
            versions together; a node may have only those of its own. [The notes](operator-notes.md) have the exceptions.

            This page is generated: `mvn -pl core test -Dtest=OperatorTableTest -Dweft.regenerate`.
            """;

    @Test
    void thePageIsCurrent() throws IOException {
        if (System.getProperty("weft.regenerate") != null) {
            Files.writeString(PAGE, page());
        }
        assertThat(Files.readAllLines(PAGE))
                .as("docs/operators.md, which this test rewrites under -Dweft.regenerate")
                .containsExactlyElementsOf(page().lines().toList());
    }

    private static String page() {
        Map<String, List<String>> domains = new TreeMap<>();
        for (OnnxOperator operator : Operators.all().values()) {
            domains.computeIfAbsent(operator.domain(), _ -> new ArrayList<>()).add(row(operator));
        }
        StringBuilder page = new StringBuilder(OPENING);
        domains.forEach((domain, rows) -> page.append("\n## ")
                .append(domain.isEmpty() ? "ai.onnx" : domain)
                .append("\n\nOperators: " + rows.size() + ". Newest opset: " + Operators.newestOpset(domain) + ".\n\n")
                .append("| Operator | From | Attributes |\n|---|---|---|\n")
                .append(String.join("", rows)));
        return page.toString();
    }

    private static String row(OnnxOperator operator) {
        String signatures = operator.signatures();
        Set<String> attributes = new TreeSet<>();
        for (String word : signatures.split(" ", -1)) {
            if (word.contains("=")) {
                attributes.add(word.substring(0, word.indexOf('=')));
            }
        }
        String first = signatures.substring(0, signatures.indexOf(':'));
        return "| `" + operator.name() + "` | " + first + " | " + String.join(", ", attributes) + " |\n";
    }
}
