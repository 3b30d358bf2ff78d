package dev.weft.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelCacheTest {
    private static final byte[] BINARY = "binary".getBytes(UTF_8);

    /** Version 1 of the entry for "key", made with Python's hashlib. */
    private static final String NAME = "2c70e12b7a0646f92279f427c7b38e7334d8e5389cff167a1dc30e73f826b683.kernel";

    private static final byte[] CONTENT = HexFormat.of()
            .parseHex("77656674206b65726e656c20310a"
                    + "6a34173d5c42f1c2e25619c3191775b95a01020f9653ff6652bf7a7d8609c6c3" + "62696e617279");

    @TempDir
    Path folder;

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.toList();
        }
    }

    @Test
    void theFormatIsKept() {
        KernelCache cache = new KernelCache(folder.resolve("new/kernels"), 1000);
        assertThat(cache.read("key")).isEmpty();
        cache.write("key", BINARY);
        assertThat(folder.resolve("new/kernels").resolve(NAME)).hasBinaryContent(CONTENT);
        assertThat(cache.read("key")).contains(BINARY);
        assertThat(cache.read("key2")).isEmpty();
    }

    @Test
    void anyDamageIsAMiss() throws IOException {
        KernelCache cache = new KernelCache(folder, 1000);
        for (int position = 0; position < CONTENT.length; position++) {
            Files.write(folder.resolve(NAME), Arrays.copyOf(CONTENT, position));
            assertThat(cache.read("key")).isEmpty();
            byte[] changed = CONTENT.clone();
            changed[position] ^= 1;
            Files.write(folder.resolve(NAME), changed);
            assertThat(cache.read("key")).isEmpty();
        }
        Files.delete(folder.resolve(NAME));
        cache.write("other", BINARY);
        Files.write(files().getFirst(), CONTENT);
        assertThat(cache.read("other")).isEmpty();
    }

    @Test
    void aPlaceThatCannotBeWrittenOnlyMisses() throws IOException {
        Files.createDirectory(folder.resolve(NAME));
        Path belowFile = Files.createFile(folder.resolve("file")).resolve("kernels");
        for (Path place : Arrays.asList(folder, belowFile, null)) {
            KernelCache cache = new KernelCache(place, 1000);
            cache.write("key", BINARY);
            assertThat(cache.read("key")).isEmpty();
        }
        assertThat(files()).hasSize(2);
    }

    @Test
    void theLeastRecentlyUsedGoAndOtherFilesStay() throws IOException {
        KernelCache cache = new KernelCache(folder, 1000);
        Path foreign = Files.write(folder.resolve("notes.kernel"), new byte[5000]);
        for (String key : List.of("a", "b", "c")) {
            cache.write(key, new byte[250]);
        }
        Path abandoned = Files.createFile(folder.resolve(".weft-1f"));
        for (Path file : files()) {
            Files.setLastModifiedTime(file, FileTime.fromMillis(0));
        }
        Path inProgress = Files.createFile(folder.resolve(".weft-2f"));
        assertThat(cache.read("a")).isPresent();
        assertThat(cache.read("c")).isPresent();
        cache.write("d", new byte[250]);
        assertThat(Stream.of("a", "b", "c", "d").filter(key -> cache.read(key).isPresent()))
                .containsExactly("a", "c", "d");
        assertThat(files()).contains(foreign, inProgress).doesNotContain(abandoned);
    }
}
