package dev.weft.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.Shape;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContainerTest {
    private static final List<Object> PLAIN =
            List.of(DataType.UINT16, Shape.of(), Shape.of(4, -5), "é\"\n", Long.MIN_VALUE, -0.0);

    @TempDir
    Path folder;

    private static Executable program(Tensor constant) {
        ExecutableBuilder builder = new ExecutableBuilder();
        PLAIN.forEach(builder::convertConstant);
        builder.beginFunction("main", 1, List.of("x"));
        builder.emitRet(builder.call("my.add", builder.r(0), builder.convertConstant(constant)));
        builder.endFunction();
        return builder.get();
    }

    private static byte[] small() {
        return Edits.save(program(Tensor.of(new int[] {0x01020304, 2, 3})));
    }

    private void assertRefused(byte[] bytes, String... fragments) throws IOException {
        Path file = Files.write(folder.resolve("bad.weft"), bytes);
        assertThatThrownBy(() -> Edits.load(bytes))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll(fragments);
        assertThatThrownBy(() -> Executable.loadFromFile(file))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(file.toString())
                .hasMessageContainingAll(fragments);
    }

    @Test
    void aStreamHoldsSeveralAndEachTakesOnlyItsOwnBytes() throws IOException {
        // Longer than the pieces in which a stream is read.
        long[] values = LongStream.range(0, 600_000).toArray();
        Executable first = program(Tensor.of(values));
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        first.saveToBinary(out);
        out.write(small());
        out.write(42);
        InputStream in = new ByteArrayInputStream(out.toByteArray());
        Executable loaded = Executable.loadFromBinary(in);
        assertThat(Edits.save(Executable.loadFromBinary(in))).isEqualTo(small());
        assertThat(in.readAllBytes()).containsExactly(42);
        assertThat(loaded.functionTable()).isEqualTo(first.functionTable());
        assertThat(loaded.instructionData()).isEqualTo(first.instructionData());
        assertThat(loaded.constants()).startsWith(PLAIN.toArray());
        Tensor constant = (Tensor) loaded.constants().getLast();
        assertThat(Arrays.mismatch(constant.toLongArray(), values)).isEqualTo(-1);
        assertThat(constant.data().isReadOnly()).isTrue();
    }

    @Test
    void theLayoutIsTheDocumentedOne() throws IOException {
        byte[] bytes = small();
        assertThat(Edits.withDescription(bytes, Edits.description(bytes))).isEqualTo(bytes);
        int dataStart = bytes.length - 4 - 64;
        assertThat(dataStart % 64).isZero();
        assertThat(Edits.fields(bytes).getInt(dataStart)).isEqualTo(0x01020304);
        Edits.load(bytes).saveToFile(folder.resolve("same.weft"));
        assertThat(folder.resolve("same.weft")).hasBinaryContent(bytes);
    }

    @Test
    void everyCutAndEveryFlippedBitIsRefused() throws IOException {
        byte[] bytes = small();
        assertRefused(new byte[0], "header");
        for (int position = 0; position < bytes.length; position++) {
            assertRefused(Arrays.copyOf(bytes, Math.max(position, 1)), "cut short");
            for (int bit = 0; bit < 8; bit++) {
                byte[] flipped = bytes.clone();
                flipped[position] ^= (byte) (1 << bit);
                assertRefused(flipped, position < 8 ? "not a Weft executable" : "damaged");
            }
        }
    }

    @Test
    void foreignNewerAndOverstatedFilesAreRefused() throws IOException {
        assertRefused(
                "def f(float(N) X) -> (Y) { Y(i) = X(i) }".getBytes(StandardCharsets.UTF_8), "header: not a Weft");
        assertRefused(
                Edits.sealHeader(Edits.fields(small()).putInt(8, 2).array()),
                "version: found format version 2",
                "supports version 1");
        assertRefused(
                Edits.sealHeader(Edits.fields(small()).putLong(16, 1L << 50).array()), "cut short");
        assertRefused(Edits.sealHeader(Edits.fields(small()).putInt(12, -1).array()), "header: a length");
        assertThatThrownBy(() -> Executable.loadFromFile(folder.resolve("absent")))
                .hasMessageContaining("no such file");
    }

    @Test
    void aWildNumberIsRefusedByTheNameOfItsPart() {
        byte[] bytes = small();
        byte[] description = Edits.description(bytes);
        Set<String> messages = new TreeSet<>();
        for (int position = 0; position < description.length; position++) {
            try {
                Edits.load(Edits.withDescription(bytes, Edits.withNumber(description, position, Integer.MAX_VALUE)));
            } catch (WeftException refusal) {
                messages.add(String.valueOf(refusal.getMessage()));
            }
        }
        for (String part : List.of("Global Section: ", "constant 6: ", "instr offset: ", "instr data: ")) {
            assertThat(messages).anyMatch(message -> message.startsWith(part));
        }
    }

    @Test
    void aFailedSaveLeavesTheOldFile() throws IOException {
        Path file = Files.write(folder.resolve("old.weft"), small());
        Executable root = program(Tensor.scalar(1));
        Executable last = root;
        for (int depth = 0; depth < 40; depth++) {
            Executable next = program(Tensor.scalar(1));
            last.importModule(next);
            last = next;
        }
        assertThatThrownBy(() -> root.saveToFile(file)).hasMessageContaining("imports nest");
        assertThat(file).hasBinaryContent(small());
        assertThat(folder.toFile().list()).containsExactly("old.weft");
    }

    private record Marked(long byteSize, byte mark) implements Block {
        @Override
        public void copyTo(MemorySegment destination) {
            destination.set(ValueLayout.JAVA_BYTE, byteSize - 1, mark);
        }
    }

    /** The file is sparse where the file system allows, so it takes no room. */
    @Test
    @Tag("large")
    void blocksLiePastTwoGibibytes() throws IOException {
        int count = 2100;
        Encoder encoder = new Encoder();
        for (int block = 0; block < count; block++) {
            encoder.block(new Marked(1 << 20, (byte) 0));
        }
        encoder.block(new Marked(3, (byte) 7));
        Path path = folder.resolve("large.weft");
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            byte[] zeros = new byte[1 << 16];
            Container.write(encoder, new OutputStream() {
                @Override
                public void write(int value) throws IOException {
                    file.write(value);
                }

                @Override
                public void write(byte[] bytes, int offset, int length) throws IOException {
                    if (Arrays.equals(bytes, offset, offset + length, zeros, 0, zeros.length)) {
                        file.seek(file.getFilePointer() + length);
                    } else {
                        file.write(bytes, offset, length);
                    }
                }
            });
        }
        assertThat(Files.size(path)).isGreaterThan(1L << 31);
        Decoder decoder = Container.open(path);
        for (int block = 0; block < count; block++) {
            decoder.block();
        }
        byte[] last = new byte[3];
        decoder.block().copyTo(MemorySegment.ofArray(last));
        decoder.finish();
        assertThat(last).containsExactly(0, 0, 7);
    }
}
