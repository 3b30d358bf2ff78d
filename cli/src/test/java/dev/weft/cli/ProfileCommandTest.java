package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProfileCommandTest {
    @TempDir
    Path folder;

    private Path dense;

    @BeforeEach
    void writeProgram() throws IOException {
        dense = Files.writeString(folder.resolve("dense.tc"), """
                def dense(float(B, K) X, float(U, K) W) -> (Y) {
                    Y(b, u) +=! X(b, k) * W(u, k)
                }
                """);
    }

    private Outcome profile(Object... options) {
        return weft(Stream.concat(Stream.of("profile", dense, "--warmup-ms=0"), Stream.of(options))
                .toArray());
    }

    @Test
    void theTableNamesSourceLines() {
        Outcome outcome = profile();
        assertThat(outcome.succeeded())
                .containsSubsequence("GFLOP/s", "dense.tc:2", "Total", "Peak memory", "input X", "us lost");
        assertThat(outcome.err()).contains("made up X float32[128,128]");
    }

    @Test
    void csvAndJsonAreTheReports() {
        String json = profile("--format=json").succeeded();
        Report report = Report.fromJson(json);
        assertThat(json).isEqualTo(report.asJson() + "\n");
        assertThat(report.calls())
                .anySatisfy(call -> assertThat(call).containsEntry("FLOPs", new Metric.Count(2 * 128 * 128 * 128)));
        assertThat(profile("--format=csv").succeeded().lines())
                .hasSize(report.calls().size() + 1)
                .startsWith(report.asCsv().lines().findFirst().orElseThrow());
    }

    @Test
    void aKernelIsFoundInTheBaselineEvenAtOtherSizes() throws IOException {
        Path old = Files.writeString(
                folder.resolve("old.json"), profile("--format=json").succeeded());
        assertThat(profile("--baseline", old, "--size=B=64").succeeded())
                .containsPattern("dense.tc:2.* [+-][0-9,.]+ +[+-][0-9]+%")
                .doesNotContain("gone");
    }

    @Test
    void collectorsAddColumns() {
        assertThat(profile("--collector=allocation").succeeded()).containsIgnoringCase("allocated");
        profile("--collector=absent").refused(2, "absent", "allocation");
    }

    @Test
    void writesThePageAndTheTrace() throws IOException {
        Path page = Files.writeString(folder.resolve("page.html"), "old");
        profile("--html", page, "--trace", folder.resolve("trace")).succeeded();
        assertThat(page).content().startsWith("<!DOCTYPE html>").contains("dense.tc:2");
        assertThat(folder.resolve("trace/trace.chrome.json")).content().contains("traceEvents", "\"B\"");
    }

    @Test
    void thePageNeverReplacesTheModel() {
        assertThat(profile("--html", dense).status()).isEqualTo(2);
        assertThat(dense).content().contains("def ");
    }

    @Test
    void aFileThatCannotBeWrittenNeverCostsTheResult() throws IOException {
        assertThat(profile("--trace", dense.resolve("trace")).succeeded()).contains("us lost");
        for (Path page : new Path[] {
            folder.resolve("absent/page.html"),
            Files.createDirectories(folder.resolve("taken.html/inside")).getParent()
        }) {
            Outcome outcome = profile("--html", page);
            assertThat(outcome.status()).isEqualTo(1);
            assertThat(outcome.out()).contains("us lost");
            assertThat(outcome.err()).contains("weft: " + page + ": cannot be written");
        }
    }

    @Test
    void refusesBadBaselinesAndOptionsBeforeRunning() throws IOException {
        Path empty = Files.writeString(folder.resolve("empty.json"), "{}");
        profile("--baseline", folder.resolve("absent.json")).refused(1, "absent.json", "no such file");
        profile("--baseline", dense).refused(1, "dense.tc is not what weft profile");
        profile("--baseline", empty).refused(1, "empty.json", "no total");
        profile("--baseline", empty, "--format=csv").refused(2, "--baseline");
        profile("--repeat=0").refused(2, "--repeat");
    }
}
