package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TuneCommandTest {
    @TempDir
    Path folder;

    private Path source;
    private Path cache;

    @BeforeEach
    void writeTheSource() throws IOException {
        source = Files.writeString(folder.resolve("sum.tc"), "def sum(float(M, N) X) -> (Y) { Y(m) +=! X(m, n) }");
        cache = folder.resolve("cache");
    }

    @Test
    void theOtherCommandsTakeWhatItSaves() throws IOException {
        Outcome untuned = weft("inspect", source, "--ir=kernels", "--cache", cache);
        assertThat(untuned.err()).contains("does not exist");
        // However short the budget, the slowest kernel gets its entry.
        Outcome tuned = weft("tune", source, "--budget=1ms", "--cache", cache);
        assertThat(tuned.succeeded()).contains("reduce_0", "searched 1 of 1 kernels", "saved " + cache);
        Files.writeString(cache, Files.readString(cache).replaceFirst("\t[^\t\n]*\n", "\trows=3\n"));
        Path saved = folder.resolve("sum.weft");
        weft("compile", source, "--cache", cache, "-o", saved).succeeded();
        assertThat(weft("inspect", source, "--ir=kernels", "--cache", cache).succeeded())
                .isNotEqualTo(untuned.succeeded())
                .isEqualTo(weft("inspect", saved, "--ir=kernels").succeeded());
    }

    @Test
    void theBarTellsHowFarTheSearchIs() {
        StringWriter err = new StringWriter();
        try (TuningBar bar = new TuningBar(new PrintWriter(err), Duration.ofSeconds(60))) {
            bar.show("map_3", 17, Duration.ofSeconds(30));
        }
        assertThat(err.toString()).contains("50%", "30/60s", "17 tried, map_3");
    }

    @Test
    void refusesWhatCannotWork() throws IOException {
        weft("tune", source).refused(2, "--cache");
        for (String budget : new String[] {"0s", "-1s", "soon", "99999h"}) {
            weft("tune", source, "--cache", cache, "--budget=" + budget).refused(2, "--budget needs");
        }
        weft("tune", source, "--input=X=[[1]]", "--cache", folder.resolve("absent/cache"))
                .refused(1, "folder is missing");
        weft("tune", source, "--cache", folder).refused(1, "not a regular file");
        weft("tune", source, "--cache", source).refused(1, "not a tuning cache");
        Files.writeString(cache, "weft tuning cache 7\n");
        weft("run", source, "--input=X=[[1]]", "--cache", cache).refused(1, "version 7");
        weft("tune", source, "--cache", cache).refused(1, "version 7");
        assertThat(cache).hasContent("weft tuning cache 7\n");
    }
}
