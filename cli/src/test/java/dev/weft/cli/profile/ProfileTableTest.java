package dev.weft.cli.profile;

import static dev.weft.cli.profile.Reports.HOSTILE;
import static dev.weft.cli.profile.Reports.call;
import static dev.weft.cli.profile.Reports.node;
import static dev.weft.cli.profile.Reports.profile;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.profile.Metric;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProfileTableTest {
    private static final Profile PROFILE = profile(
            2000,
            List.of(
                    call("a", node("/layer.0/dense/Gemm"), 0, 400, 390),
                    call("b", node("/norm/Div"), 400, 500, 100),
                    call("a", node("/layer.1/dense/Gemm"), 900, 600, 590),
                    call("c", node("/pool/Mean"), 1500, 300, 200),
                    call("d", node("/head/Tanh"), 1800, 100, 50)));

    private static String print(Profile profile, Profile baseline) {
        StringWriter text = new StringWriter();
        ProfileTable.print(profile, baseline, new PrintWriter(text));
        return text.toString();
    }

    private static List<String> words(String table) {
        return table.lines().map(line -> line.strip().replaceAll(" +", " ")).toList();
    }

    @Test
    void mergesKernelsAndEndsWithTheWorstInAnyLocale() {
        Locale original = Locale.getDefault();
        Locale.setDefault(Locale.GERMANY);
        try {
            assertThat(words(print(PROFILE, null)))
                    .containsSubsequence(
                            "1 layer.*/dense MatMul 2 1,000.0 50.0% 4.0 2.0 98%",
                            "2 norm MatMul 1 500.0 25.0% 4.0 2.0 20%",
                            "Sum 5 1,900.0 95.0% 5.3 2.6 70%",
                            "Total 2,000.0",
                            "Peak memory: 3.0 KiB of tensors, beside 3.0 MiB of weights.",
                            "input ids int64[128] 1.0 KiB")
                    .endsWith(
                            "2 norm MatMul 400.0 us lost at 20% of the roofline",
                            "3 pool MatMul 100.0 us lost at 67% of the roofline",
                            "4 head MatMul 50.0 us lost at 50% of the roofline");
        } finally {
            Locale.setDefault(original);
        }
    }

    @Test
    void otherShapesAreAnotherKernel() {
        Map<String, Metric> larger = call("a", node("second"), 10, 10, 5);
        larger.put("Argument Shapes", new Metric.Text("float32[4, 3]"));
        assertThat(profile(20, List.of(call("a", node("first"), 0, 10, 5), larger))
                        .kernels())
                .hasSize(2);
    }

    @Test
    void comparesByCodeAndThenByOrigins() {
        Profile baseline = profile(
                2500,
                List.of(
                        call("a", node("/renamed/Gemm"), 0, 800, 1),
                        call("recompiled", node("/norm/Div"), 0, 1000, 1),
                        call("e", node("/dropout/Mul"), 0, 70, 1)));
        assertThat(words(print(PROFILE, baseline)))
                .containsSubsequence(
                        "1 layer.*/dense MatMul 2 1,000.0 50.0% 4.0 2.0 98% +200.0 +25%",
                        "2 norm MatMul 1 500.0 25.0% 4.0 2.0 20% -500.0 -50%",
                        "3 pool MatMul 1 300.0 15.0% 6.7 3.3 67% +300.0 new",
                        "dropout MatMul -70.0 gone",
                        "Total 2,000.0 -500.0 -20%");
    }

    @Test
    void longAndHostileNamesFitAndCannotSteerTheTerminal() {
        Map<String, Metric> call = call("a", node("/" + "deep/".repeat(100) + "last/Gemm"), 0, 1e9, 1);
        call.put("Operators", new Metric.Text(HOSTILE.repeat(3)));
        for (int counter = 0; counter < 9; counter++) {
            call.put(counter + HOSTILE, new Metric.Count(1L << 50));
        }
        Profile profile = profile(2e9, List.of(call, call("b", HOSTILE, 0, 0, 0)));
        String table = print(profile, PROFILE);
        assertThat(table).contains("deep/last", "1,125,899,906,842,624").doesNotContain("NaN", "Infinity");
        assertThat(table.lines())
                .allSatisfy(
                        line -> assertThat(line).hasSizeLessThanOrEqualTo(120).matches("[ -~…]*"));
    }

    @Test
    void aRunMayHaveNoKernel() {
        assertThat(words(print(profile(3, List.of()), null)))
                .contains("Total 3.0")
                .endsWith("No kernel ran.");
    }
}
