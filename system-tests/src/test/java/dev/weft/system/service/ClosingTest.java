package dev.weft.system.service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.system.Child;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each run gives the right answer or says that its model is closed, and the JVM leaves with the status that it was given. */
@Tag("large")
class ClosingTest {
    @ParameterizedTest
    @CsvSource({"auto, 8, false", "auto, 0, true", "jvm, 1, false"})
    void closeAndExitDuringRuns(String target, String closes, String hook, @TempDir Path folder) {
        Child.Result result = Facts.child(List.of("-XX:ActiveProcessorCount=2"), Closer.class, target, closes, hook)
                .in(folder)
                .run();
        assertThat(result).isEqualTo(new Child.Result(Closer.STATUS, "", ""));
        // That is where the JVM would report a crash.
        assertThat(folder).isEmptyDirectory();
    }
}
