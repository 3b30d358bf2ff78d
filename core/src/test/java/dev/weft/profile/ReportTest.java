package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Duration;
import dev.weft.profile.Metric.Percent;
import dev.weft.profile.Metric.Ratio;
import dev.weft.profile.Metric.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
    private static final String PRODUCT = "float32[8, 4], float32[4, 2]";

    private static Map<String, Metric> call(String name, double micros, String shapes) {
        return Map.of(
                "Name", new Text(name),
                "Duration (us)", new Duration(micros),
                "Percent", new Percent(micros / 20),
                "Device", new Text("cpu0"),
                "Count", new Count(1),
                "Argument Shapes", new Text(shapes));
    }

    private static Report example() {
        Map<String, Metric> total = new HashMap<>(call("Total", 2000, ""));
        total.keySet().removeAll(List.of("Percent", "Argument Shapes"));
        Map<String, Metric> configuration = new LinkedHashMap<>();
        configuration.put("Number of threads", new Count(2));
        configuration.put("Executor", new Text("VM"));
        return new Report(
                List.of(
                        call("relu", 300, "float32[8, 2]"),
                        call("matmul", 500, PRODUCT),
                        call("matmul", 1000, PRODUCT)),
                Map.of("cpu0", total),
                configuration);
    }

    private static Report of(List<Map<String, Metric>> calls) {
        return new Report(calls, Map.of(), Map.of());
    }

    /** The lines above the configuration, with single spaces. */
    private static List<String> lines(String table) {
        return table.lines()
                .takeWhile(line -> !line.isEmpty())
                .map(line -> line.replaceAll(" +", " ").strip())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"en-US", "de-DE", "ar-EG", "hi-IN-u-nu-deva"})
    void theTableIsTheSameInEveryLocale(String tag) {
        Locale original = Locale.getDefault();
        String others = example().asCsv() + example().asJson();
        Locale.setDefault(Locale.forLanguageTag(tag));
        try {
            String table = example().asTable();
            assertThat(table.replaceAll(" +\n", "\n")).isEqualTo("""
                    Name        Duration (us)  Percent  Device  Count               Argument Shapes
                    matmul           1,500.00    75.00    cpu0      2  float32[8, 4], float32[4, 2]
                    relu               300.00    15.00    cpu0      1                 float32[8, 2]
                    ----------
                    Sum              1,800.00    90.00              3
                    Total            2,000.00             cpu0      1

                    Configuration
                    -------------
                    Number of threads: 2
                    Executor: VM
                    """);
            assertThat(table).contains("Argument Shapes  \n");
            assertThat(example().asCsv() + example().asJson()).isEqualTo(others);
        } finally {
            Locale.setDefault(original);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            false | false | relu 300.00; matmul 500.00; matmul 1,000.00
            true  | false | matmul 1,000.00; matmul 500.00; relu 300.00
            false | true  | relu 300.00; matmul 1,500.00
            true  | true  | matmul 1,500.00; relu 300.00
            """)
    void allEightOptionSets(boolean sort, boolean aggregate, String calls) {
        for (boolean sums : List.of(false, true)) {
            List<String> starts = lines(example().asTable(sort, aggregate, sums)).stream()
                    .skip(1)
                    .map(line -> line.replaceAll("^(\\S+ \\S+).*", "$1"))
                    .toList();
            assertThat(String.join("; ", starts))
                    .isEqualTo(calls + (sums ? "; ----------; Sum 1,800.00" : "") + "; Total 2,000.00");
        }
    }

    @Test
    void mergingAddsTotalsAndSharesThemOutAgain() {
        Report other = new Report(
                List.of(call("relu", 5000, "float32[8, 2]")),
                Map.of("cpu0", Map.of("Duration (us)", new Duration(8000)), "cuda0", Map.of("Count", new Count(7))),
                Map.of("Number of threads", new Count(4), "Executor", new Text("VM")));

        Report merged = Report.merge(List.of(example(), other));

        assertThat(merged.calls())
                .extracting(call -> call.get("Percent"))
                .containsExactly(new Percent(3), new Percent(5), new Percent(10), new Percent(50));
        assertThat(merged.deviceMetrics()).containsOnlyKeys("cpu0", "cuda0");
        assertThat(merged.deviceMetrics().get("cpu0")).containsEntry("Duration (us)", new Duration(10_000));
        assertThat(merged.configuration()).isEqualTo(Map.of("Executor", new Text("VM")));
        assertThat(Report.merge(List.of(example()))).isEqualTo(example());
        assertThat(Report.merge(List.of()).calls()).isEmpty();

        Report clashing = new Report(List.of(), Map.of("cpu0", Map.of("Count", new Text("many"))), Map.of());
        assertThatThrownBy(() -> Report.merge(List.of(example(), clashing)))
                .hasMessage("the metric 'Count' has two kinds: count and string");
    }

    @Test
    void eachKindMergesSumsAndPrintsItsOwnWay() {
        Text name = new Text("f");
        Report report = of(List.of(
                Map.of("Name", name, "r", new Ratio(1), "c", new Count(1000), "T", new Text("x"), "u", new Text("x")),
                Map.of("Name", name, "r", new Ratio(2), "c", new Count(234), "T", new Text("x"), "u", new Text("y")),
                Map.of("Name", name, "r", new Ratio(7), "u", new Text("x")),
                Map.of("Name", name)));
        assertThat(report.aggregated().calls())
                .containsExactly(Map.of(
                        "Name",
                        name,
                        "r",
                        new Ratio(10.0 / 3),
                        "c",
                        new Count(1234),
                        "T",
                        new Text("x"),
                        "u",
                        new Text("")));
        assertThat(lines(report.asTable()))
                .containsExactly(
                        "Name Duration (us) Percent Device Count Argument Shapes T c r u",
                        "f x 1,234 3.3",
                        "----------",
                        "Sum 1,234");
        assertThatThrownBy(() -> of(List.of(Map.of("x", new Count(1)), Map.of("x", new Ratio(1)))))
                .isInstanceOf(WeftException.class)
                .hasMessage("the metric 'x' has two kinds: count and ratio");
    }

    @Test
    void hashShapesAndDeviceDecideWhatMergesAndTiesKeepTheirOrder() {
        Report report = of(List.of(
                Map.of("Name", new Text("z")),
                Map.of("Name", new Text("a"), "Hash", new Text("z")),
                Map.of("Name", new Text("b"), "Hash", new Text("z")),
                Map.of("Name", new Text("z"), "Device", new Text("gpu0")),
                Map.of("Name", new Text("z"), "Argument Shapes", new Text("int8[]"))));
        assertThat(report.aggregated().calls().get(1)).containsEntry("Name", new Text(""));
        assertThat(lines(report.asTable(true, true, false)).subList(1, 5))
                .containsExactly("z", "z", "z gpu0", "z int8[]");
    }

    @Test
    void csvHasTheCallsAtFullPrecision() {
        assertThat(example().asCsv().lines())
                .hasSize(4)
                .startsWith(
                        "Argument Shapes,Count,Device,Duration (us),Name,Percent",
                        "\"float32[8, 2]\",1,\"cpu0\",300.0,\"relu\",15.0");
        assertThat(of(List.of(Map.of("a,b", new Ratio(1.0 / 3)), Map.of("=c", new Count(-1))))
                        .asCsv())
                .isEqualTo("\"'=c\",\"a,b\"\n,0.3333333333333333\n-1,\n");
    }

    @Test
    void awkwardNamesStayText() {
        Map<String, String> cells = Map.of(
                "a\"b,c|d", "\"a\"\"b,c|d\"",
                "two\nlines", "\"two\nlines\"",
                "=1+1", "\"'=1+1\"",
                " +1", "\"' +1\"",
                "-x", "\"'-x\"",
                "@x", "\"'@x\"",
                "'x", "\"''x\"",
                "</script>\033[2J", "\"</script>\033[2J\"");
        cells.forEach((name, cell) -> {
            Report report = of(List.of(Map.of("Name", new Text(name))));
            assertThat(report.asCsv()).isEqualTo("Name\n" + cell + "\n");
            assertThat(lines(report.asTable(false, false, false)))
                    .endsWith(name.strip().replace("\n", "\\n").replace("\033", "\\u001b"))
                    .hasSize(2);
            assertThat(Report.fromJson(report.asJson())).isEqualTo(report);
        });
    }

    @Test
    void jsonHasOneTagForEachMetric() {
        assertThat(new Report(
                                List.of(Map.of("Name", new Text("relu")), Map.of("r", new Ratio(Double.NaN))),
                                Map.of("cpu0", Map.of("Duration (us)", new Duration(2000))),
                                Map.of("p", new Percent(15)))
                        .asJson())
                .isEqualTo("{\"calls\":[{\"Name\":{\"string\":\"relu\"}},{\"r\":{\"ratio\":\"NaN\"}}],"
                        + "\"device_metrics\":{\"cpu0\":{\"Duration (us)\":{\"microseconds\":2000.0}}},"
                        + "\"configuration\":{\"p\":{\"percent\":15.0}}}");
        assertThat(Report.fromJson("""
                        {"configuration": {"d": {"microseconds": 3}}, "more": [{"calls": 1}],
                         "calls": [{"n": {"count": 9007199254740993}}]}"""))
                .isEqualTo(new Report(
                        List.of(Map.of("n", new Count((1L << 53) + 1))), Map.of(), Map.of("d", new Duration(3))));
    }

    @Test
    void anyReportSurvivesJson() {
        Random random = new Random(3);
        List<Map<String, Metric>> calls = new ArrayList<>(example().calls());
        calls.add(Map.of("d", new Duration(Double.NEGATIVE_INFINITY), "p", new Percent(-0.0)));
        for (int row = 0; row < 500; row++) {
            StringBuilder text = new StringBuilder();
            random.ints(8, 0, row % 2 == 0 ? 128 : 1 << 17)
                    .filter(next -> Character.getType(next) != Character.SURROGATE)
                    .forEach(text::appendCodePoint);
            calls.add(Map.of(
                    "d",
                    new Duration(Double.longBitsToDouble(random.nextLong())),
                    "c",
                    new Count(random.nextLong()),
                    "t" + text,
                    new Text(text.toString())));
        }
        Report report = new Report(calls, example().deviceMetrics(), example().configuration());
        assertThat(Report.fromJson(report.asJson())).isEqualTo(report);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"calls":[{"a":{"bytes":1}}]}                        | not 'bytes'
            {"calls":[{"a":{"count":1,"ratio":1}}]}              | exactly one tag
            {"calls":[{"a":{}}]}                                 | exactly one tag
            {"calls":[{"a":"bare"}]}                             | exactly one tag
            {"calls":[{"a":{"count":1.5}}]}                      | a whole number
            {"calls":[{"a":{"count":99999999999999999999}}]}     | out of range
            {"calls":[{"a":{"ratio":"1"}}]}                      | a number
            {"calls":[{"a":{"string":1}}]}                       | a string
            {"calls":{}}                                         | an array
            {"calls":[],"calls":[]}                              | Duplicate
            {} {}                                                | nothing after
            []                                                   | an object
            """)
    void badJsonIsRefusedWithItsPlace(String json, String cause) {
        assertThatThrownBy(() -> Report.fromJson("\n" + json))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("line 2, column ", cause);
    }

    @Test
    void aStoredReportOfVersionOneOpensAndALaterOneIsRefused() throws IOException {
        String json;
        try (InputStream stored = ReportTest.class.getResourceAsStream("report-version-1.json")) {
            json = new String(stored.readAllBytes(), StandardCharsets.UTF_8).strip();
        }
        Report report = Report.fromJson(json);
        assertThat(report.calls().getFirst()).containsEntry("GB/s", new Metric.Ratio(2.5));
        assertThat(report.asJson()).isEqualTo(json);
        String later = json.replace("version\":{\"count\":1", "version\":{\"count\":2");
        assertThatThrownBy(() -> Report.fromJson(later)).hasMessageContaining("format version 2");
        assertThatThrownBy(() -> Report.fromJson(later.replace("\"ratio\"", "\"histogram\"")))
                .hasMessageContaining("format version 2");
    }

    @Test
    void cutOrEndlesslyNestedJsonIsRefused() {
        String json = example().asJson();
        for (int length = 0; length < json.length(); length++) {
            String cut = json.substring(0, length);
            assertThatThrownBy(() -> Report.fromJson(cut)).isInstanceOf(WeftException.class);
        }
        assertThatThrownBy(() -> Report.fromJson("{\"x\":" + "[".repeat(100_000)))
                .isInstanceOf(WeftException.class);
    }
}
