package dev.weft.tune;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.schedule.ScheduleHints;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuningCacheTest {
    private static final Platform PLATFORM = new Platform("Some Processor", "avx2", 2, "0.1.0");
    private static final String FORM = "16531849a75032cf9099d92eb9781afe";
    private static final String WINNER = "rows=48 columns=128 depth=96 width=24 unroll=2 prefetch=off";

    @TempDir
    Path folder;

    private Path file;
    private String fixture;

    @BeforeEach
    void copyTheFixture() throws IOException {
        try (InputStream in = Objects.requireNonNull(getClass().getResourceAsStream("version-1.tuning"))) {
            fixture = new String(in.readAllBytes(), UTF_8);
        }
        file = Files.writeString(folder.resolve("cache"), fixture);
    }

    private static KernelKey key(long rows, long depth, long length) {
        return new KernelKey(FORM, List.of(rows, depth, length));
    }

    private static Map<KernelKey, List<Measured>> found(KernelKey key, String hints) {
        return Map.of(key, List.of(new Measured(ScheduleHints.parse(hints), 1)));
    }

    private List<String> find(Platform platform, KernelKey key) {
        return new TuningCache(file)
                .find(platform, key).stream().map(ScheduleHints::toString).toList();
    }

    @Test
    void aFileOfVersionOneIsReadWhateverItsLineEnds() throws IOException {
        assertThat(find(PLATFORM, key(128, 32, -1))).containsExactly(WINNER, "default");
        Files.writeString(file, "\uFEFF" + String.join("\r\n", fixture.lines().toList()));
        assertThat(find(PLATFORM, key(128, 32, -1))).containsExactly(WINNER, "default");
    }

    @Test
    void anEntryServesOnlyItsOwnPlatform() {
        for (Platform other : List.of(
                new Platform("Another", "avx2", 2, "0.1.0"),
                new Platform("Some Processor", "jvm", 2, "0.1.0"),
                new Platform("Some Processor", "avx2", 1, "0.1.0"),
                new Platform("Some Processor", "avx2", 2, "0.2.0"))) {
            assertThat(find(other, key(128, 32, -1))).isEmpty();
        }
    }

    @Test
    void theNearestSizesWithinAFactorOfTwoServe() {
        new TuningCache(file).save(PLATFORM, found(key(256, 32, -1), "rows=9"));
        assertThat(find(PLATFORM, key(150, 16, -1))).containsExactly(WINNER, "default");
        assertThat(find(PLATFORM, key(200, 32, -1))).containsExactly("rows=9");
        assertThat(find(PLATFORM, key(513, 32, -1))).isEmpty();
        assertThat(find(PLATFORM, key(128, 32, 1))).isEmpty();
        assertThat(find(PLATFORM, new KernelKey("another", List.of(128L, 32L, -1L))))
                .isEmpty();
    }

    @Test
    void savingKeepsWhatOthersWrote() throws IOException {
        TuningCache early = new TuningCache(file);
        new TuningCache(file).save(PLATFORM, found(key(1, 1, 1), "rows=1"));
        Thread.currentThread().interrupt();
        early.save(PLATFORM, found(key(128, 32, -1), "rows=2"));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(find(PLATFORM, key(1, 1, 1))).containsExactly("rows=1");
        assertThat(find(PLATFORM, key(128, 32, -1))).containsExactly("rows=2");
        assertThat(file).content().contains("magic=7");
        try (var files = Files.list(folder)) {
            assertThat(files).containsExactly(file);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "cache 1, cache 2, has version 2",
        "weft tuning, some other, not a tuning cache",
        "end, '', cache:4: the tuning cache is damaged: it is cut short",
        "900, 9x0, cache:2: the tuning cache is damaged: a number",
        "'\t1000', '', cache:3: the tuning cache is damaged: expected 8 fields",
        "rows=48, rows=-1, 'rows=-1'' is not a schedule parameter'",
        "prefetch=off, prefetch=1, prefetch=1",
    })
    void aBadFileIsRefusedAndLeftAlone(String part, String replacement, String message) throws IOException {
        TuningCache opened = new TuningCache(file);
        String bad = fixture.replace(part, replacement);
        Files.writeString(file, bad);
        assertThatThrownBy(() -> new TuningCache(file))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(message);
        assertThatThrownBy(() -> opened.save(PLATFORM, found(key(1, 1, 1), "rows=1")))
                .hasMessageContaining(message);
        assertThat(Files.readString(file)).isEqualTo(bad);
    }

    @Test
    void theCompilersVersionIsThatOfThePom() {
        assertThat(Path.of("pom.xml")).content().containsPattern("<version>" + Platform.COMPILER + "(-SNAPSHOT)?<");
    }
}
