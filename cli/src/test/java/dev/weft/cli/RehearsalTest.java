package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RehearsalTest {
    /** The launcher goes on without a cache if it fails, so nothing else would tell. */
    @Test
    void everyCommandSucceeds(@TempDir Path folder) throws IOException {
        StringWriter err = new StringWriter();
        assertThat(Rehearsal.run(folder, new PrintWriter(err))).as("%s", err).isZero();
        assertThat(folder.resolve("outputs.npz")).isNotEmptyFile();
    }
}
