package dev.weft.cli.profile;

import static dev.weft.cli.profile.Reports.HOSTILE;
import static dev.weft.cli.profile.Reports.call;
import static dev.weft.cli.profile.Reports.node;
import static dev.weft.cli.profile.Reports.profile;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.Span;
import dev.weft.profile.Subgraph;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProfilePageTest {
    private static Path page;
    private static Map<String, String> notes;

    @BeforeAll
    static void writePage(@TempDir Path folder) {
        Map<String, Metric> counted = call("c", node("zeta"), 700, 90, 81);
        counted.put(HOSTILE, new Metric.Count(7));
        Profile profile = profile(
                1000,
                List.of(
                        call("b", HOSTILE, 0, 200, 20),
                        call("a", node("alpha"), 200, 500, 250),
                        counted,
                        Map.of("Name", new Metric.Text("builtin"), "Duration (us)", new Metric.Duration(1))));
        Profile baseline =
                profile(800, List.of(call("a", node("alpha"), 0, 400, 1), call("d", node("old"), 400, 30, 1)));

        WorkerRecorder workers = new WorkerRecorder();
        Job job = new Job(new Subgraph(0, 0, "main"), 0, "kernel_b", "avx2", List.of());
        workers.handleJobBegin(job);
        long now = System.nanoTime();
        job.report(Map.of("Hash", new Metric.Text("b")), List.of(new Span("kernel_b", "worker-1", now, now + 100_000)));
        workers.handleJobEnd(job);

        page = folder.resolve("page.html");
        ProfilePage.write(page, HOSTILE, profile, baseline, workers);
    }

    /** One visit serves all tests, since Chromium takes seconds to start. */
    private static Map<String, String> seen() throws IOException, InterruptedException {
        if (notes == null) {
            try (InputStream script = ProfilePageTest.class.getResourceAsStream("visit.js")) {
                notes = Browser.visit(page, new String(script.readAllBytes(), UTF_8));
            }
        }
        assertThat(notes).containsEntry("errors", "");
        return notes;
    }

    @Test
    void needsNoOtherFileAndNoNameMakesATag() throws IOException {
        assertThat(Files.readString(page))
                .contains("default-src 'none'")
                .doesNotContain("<img", "<link", "<!--", "<script src", "url(");
    }

    @Test
    void sortsByNumberOrTextWithBlanksLast() throws IOException, InterruptedException {
        assertThat(seen())
                .containsEntry("by time", "1|2|3|4|")
                .containsEntry("by roofline", "3|1|2|4|")
                .containsEntry("by roofline again", "2|1|3|4|")
                .containsEntry("by origin", "2|1|4||3");
    }

    @Test
    void zoomsAndMovesByButtonWheelAndDrag() throws IOException, InterruptedException {
        assertThat(seen())
                .containsEntry("whole", "0.0 to 1,000.0 µs")
                .containsEntry("zoomed in", "250.0 to 750.0 µs")
                .containsEntry("later", "500.0 to 1,000.0 µs")
                .containsEntry("zoomed out", "0.0 to 1,000.0 µs")
                .containsEntry("wheel", "0.0 to 500.0 µs")
                .containsEntry("growth", "2")
                .containsEntry("dragged", "500.0 to 1,000.0 µs")
                .containsEntry("reset", "0.0 to 1,000.0 µs");
    }

    @Test
    void drawsThreadsRooflineAndMemory() throws IOException, InterruptedException {
        assertThat(seen())
                .containsEntry("lanes", "caller|worker-1")
                .containsEntry("points", "3")
                .containsEntry("dimmed", "2")
                .containsEntry("memory", "true")
                .containsEntry("holders", "2.0 KiB|1.0 KiB")
                .containsEntry("not numbers", "false");
        assertThat(seen().get("roofline"))
                .contains("FLOP per byte", "memory 20 GB/s", "cache 80 GB/s", "peak 100 GFLOP/s", "|1|10|100|");
    }

    @Test
    void showsTheChangePerKernel() throws IOException, InterruptedException {
        assertThat(seen()).containsEntry("changes", "+100.0|+25%|+200.0|new|+90.0|new|+1.0|new|-30.0|gone");
    }

    @Test
    void hostileNamesStayText() throws IOException, InterruptedException {
        assertThat(seen())
                .containsEntry("title", HOSTILE)
                .containsEntry("details", HOSTILE)
                .containsEntry("injected", "0");
        assertThat(seen().get("headings")).endsWith(HOSTILE);
    }
}
