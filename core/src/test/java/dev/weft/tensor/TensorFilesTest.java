package dev.weft.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The fixtures were written by NumPy and onnx; see make-fixtures.py beside them. */
class TensorFilesTest {
    @TempDir
    static Path fixtures;

    @TempDir
    Path folder;

    @BeforeAll
    static void unpackFixtures() throws IOException {
        try (ZipInputStream zip = new ZipInputStream(TensorFilesTest.class.getResourceAsStream("fixtures.zip"))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                Files.copy(zip, fixtures.resolve(entry.getName()));
            }
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT16")
    void readsEveryLayoutThatNumpyAndOnnxWrite(DataType type) {
        long[] expected = LongStream.range(0, 24)
                .map(i -> type == DataType.BOOL ? Math.min(i, 1) : i)
                .toArray();
        for (String form : List.of("C-little.npy", "C-big.npy", "F-little.npy", "F-big.npy", "raw.pb", "typed.pb")) {
            Tensor tensor = TensorFiles.read(fixtures.resolve(type + "-" + form));
            assertThat(tensor.info()).as(form).isEqualTo(TensorInfo.of(type, 2, 3, 4));
            assertThat(tensor.toLongArray()).as(form).isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT16")
    void writesTheBytesThatNumpyWrites(DataType type) {
        Path original = fixtures.resolve(type + "-C-little.npy");
        TensorFiles.write(folder.resolve("x.npy"), TensorFiles.read(original));
        assertThat(folder.resolve("x.npy")).hasSameBinaryContentAs(original);
    }

    @ParameterizedTest
    @EnumSource(from = "BFLOAT16", to = "UINT2", mode = EnumSource.Mode.EXCLUDE, names = "FLOAT8E8M0")
    void narrowTypesArePackedAsOnnxPacksThem(DataType type) {
        double[] expected = {1, 0, 0, 1, 1, 1, type.isInteger() && type.isSigned() ? -2 : 2};
        Tensor tensor = TensorFiles.read(fixtures.resolve(type + "-typed.pb"));
        assertThat(tensor.toDoubleArray()).isEqualTo(expected);
        assertSame(TensorFiles.read(fixtures.resolve(type + "-raw.pb")), tensor);
        TensorFiles.write(folder.resolve("x.pb"), tensor);
        assertThat(folder.resolve("x.pb")).hasSameBinaryContentAs(fixtures.resolve(type + "-raw.pb"));
        TensorFiles.write(folder.resolve("x.npy"), tensor);
        assertThat(TensorFiles.read(folder.resolve("x.npy")).toDoubleArray()).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"string-C-little.npy", "string-F-big.npy", "string-bytes.npy", "string.pb"})
    void stringsAreReadAndWrittenAsNumpyAndOnnxHaveThem(String name) {
        Tensor tensor = TensorFiles.read(fixtures.resolve(name));
        assertThat(tensor).hasToString("string[3,2]");
        assertThat(tensor.toStringArray()).containsExactly("", "a", "naïve", "😀", "b c", "d");
        for (String written : List.of("string-C-little.npy", "string.pb")) {
            TensorFiles.write(folder.resolve(written), tensor);
            assertThat(folder.resolve(written)).hasSameBinaryContentAs(fixtures.resolve(written));
        }
        TensorFiles.writeAll(folder.resolve("x.npz"), Map.of("x", tensor));
        assertThat(TensorFiles.readAll(folder.resolve("x.npz")).get("x").toStringArray())
                .isEqualTo(tensor.toStringArray());
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void readsLaterVersions(int major) {
        assertSame(
                TensorFiles.read(fixtures.resolve("float32-version" + major + ".npy")),
                TensorFiles.read(fixtures.resolve("float32-C-little.npy")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"stored.npz", "deflated.npz"})
    void readsArchivesInOrder(String name) {
        Map<String, Tensor> tensors = TensorFiles.readAll(fixtures.resolve(name));
        assertThat(tensors).hasToString("{z=int64[5], scalar=float64[], empty=float32[0,3]}");
        assertThat(tensors.get("z").toLongArray()).containsExactly(0, 1, 2, 3, 4);
    }

    @Test
    void whatIsWrittenReadsBack() {
        Random random = new Random(1);
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        for (long[] shape : new long[][] {{}, {0}, {3, 0, 2}, {7}, {3, 10_001}}) {
            Tensor tensor = Tensor.zeros(DataType.FLOAT32, shape);
            byte[] bytes = new byte[(int) tensor.byteSize()];
            random.nextBytes(bytes);
            tensor.data().copyFrom(MemorySegment.ofArray(bytes));
            tensors.put("/layer/é " + tensor, tensor);
            for (String name : List.of("x.npy", "x.pb")) {
                TensorFiles.write(folder.resolve(name), tensor);
                assertSame(TensorFiles.read(folder.resolve(name)), tensor);
            }
        }
        for (boolean compressed : new boolean[] {false, true}) {
            TensorFiles.writeAll(folder.resolve("x.npz"), tensors, compressed);
            Map<String, Tensor> read = TensorFiles.readAll(folder.resolve("x.npz"));
            assertThat(read.keySet()).containsExactlyElementsOf(tensors.keySet());
            tensors.forEach((name, tensor) -> assertSame(read.get(name), tensor));
        }
    }

    @Test
    void boolBytesBecomeZeroOrOne() throws IOException {
        Path file = npy("{'descr': '|b1', 'fortran_order': False, 'shape': (3L,)}", "\0\2\377");
        assertThat(TensorFiles.read(file).data().asByteBuffer()).isEqualTo(ByteBuffer.wrap(new byte[] {0, 1, 1}));
    }

    @Test
    void refusalsNameTheFileAndTheCause() throws IOException {
        refused(npy("{'descr': '<c8', 'fortran_order': False, 'shape': (0,)}", ""), "dtype '<c8' is not supported");
        refused(npy("{'descr': '<U9', 'fortran_order': False, 'shape': (999999999,)}", "a"), "truncated: string");
        refused(fixtures.resolve("structured.npy"), "structured dtypes are not supported");
        refused(
                Files.write(folder.resolve("complex.pb"), new byte[] {0x10, 14}),
                "element type complex64 is not supported");
        refused(folder.resolve("absent.npy"), "no such file");
        refused(folder, "a folder, not a regular file");
        refused(Files.writeString(folder.resolve("text.npy"), "some text"), "not a .npy file");
        refused(Files.writeString(folder.resolve("text.pb"), "some text"), "truncated, or not an ONNX tensor");
        refused(Files.writeString(folder.resolve("text.npz"), "some text"), "truncated, or not a .npz file");
        String start = "{'descr': '<f4', 'fortran_order': False, 'shape': ";
        refused(npy(start + "(1000000000000,)}", "abcd"), "truncated: float32[1000000000000] needs");
        refused(npy(start + "(4294967296, 4294967296)}", ""), "float32[4294967296,4294967296] is too large");
        refused(npy(start + "(-1,)}", ""), "float32[-1] has a negative size");
        refused(npy(start + "(2,,3)}", ""), "the header has no valid 'shape'");
        refused(npy(start + "(" + "1,".repeat(65) + ")}", "abcd"), "the shape has more than 64 axes");
    }

    @ParameterizedTest
    @ValueSource(strings = {"int16-F-big.npy", "int16-raw.pb", "int16-typed.pb", "stored.npz", "deflated.npz"})
    void damagedFilesAreReadOrRefusedButNeverCrash(String name) throws IOException {
        byte[] whole = Files.readAllBytes(fixtures.resolve(name));
        Path file = folder.resolve(name);
        Random random = new Random(2);
        // The typed field is followed by the name, without which the tensor is still whole.
        int needed = whole.length - (name.endsWith("typed.pb") ? 3 : 0);
        for (int i = 0; i < needed; i++) {
            refused(Files.write(file, Arrays.copyOf(whole, i)), "");
            byte[] changed = whole.clone();
            changed[i] = (byte) (changed[i] ^ (1 << random.nextInt(8)));
            try {
                read(Files.write(file, changed));
            } catch (WeftException e) {
                assertThat(e).hasMessageStartingWith(file + ": ").hasMessageNotContaining("cannot allocate");
            }
        }
    }

    @Test
    void aChangedElementFailsTheArchivesChecksum() throws IOException {
        Path file = folder.resolve("x.npz");
        TensorFiles.writeAll(file, Map.of("x", Tensor.of("marker".getBytes(ISO_8859_1))));
        Files.writeString(file, Files.readString(file, ISO_8859_1).replace("marker", "market"), ISO_8859_1);
        refused(file, "entry x.npy: its checksum is wrong");
    }

    @Test
    void aFailedWriteKeepsTheOldFileAndLeavesNothing() throws IOException {
        Path file = Files.writeString(folder.resolve("x.npz"), "old");
        assertThatThrownBy(() -> TensorFiles.writeAll(file, Map.of("n".repeat(70_000), Tensor.scalar(1))))
                .isInstanceOf(WeftException.class);
        assertThat(file).hasContent("old");
        assertThat(folder.toFile().list()).containsExactly("x.npz");
    }

    @Test
    void replacingKeepsLinksAndPermissions() throws IOException {
        assumeTrue(folder.getFileSystem().supportedFileAttributeViews().contains("posix"), "needs POSIX files");
        Path file = Files.writeString(folder.resolve("x.npy"), "old");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
        Path link = Files.createSymbolicLink(folder.resolve("link.npy"), file);
        TensorFiles.write(link, Tensor.scalar(5));
        assertThat(link).isSymbolicLink();
        assertThat(TensorFiles.read(file).getLong(0)).isEqualTo(5);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-r-----");
    }

    private Path npy(String header, String data) throws IOException {
        String content = "\223NUMPY\1\0" + (char) header.length() + "\0" + header + data;
        return Files.writeString(folder.resolve("made.npy"), content, ISO_8859_1);
    }

    private static Object read(Path file) {
        return file.toString().endsWith(".npz") ? TensorFiles.readAll(file) : TensorFiles.read(file);
    }

    private static void refused(Path file, String cause) {
        assertThatThrownBy(() -> read(file))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(file + ": " + cause);
    }

    private static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual.info()).isEqualTo(expected.info());
        assertThat(actual.data().mismatch(expected.data())).isEqualTo(-1);
    }
}
