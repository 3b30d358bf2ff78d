package dev.weft.device;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@link Gpu} promises, on a real device of each driver. */
abstract class GpuContract {
    static final int THREADS = 64;

    abstract Gpu gpu();

    /** A kernel {@code mirror(from, to, add, last)}: each block reverses its longs through shared memory up to {@code last}. */
    abstract String source();

    private static long[] expected(int blocks, long add) {
        return LongStream.range(0, (long) blocks * THREADS)
                .map(i -> (i ^ (THREADS - 1)) + add)
                .toArray();
    }

    static void assertMirrors(Gpu gpu, Gpu.Function function, int blocks, long add, long sharedBytes) {
        long[] values = LongStream.range(0, (long) blocks * THREADS).toArray();
        MemorySegment host = MemorySegment.ofArray(values);
        try (Gpu.Queue queue = gpu.newQueue();
                Gpu.Buffer from = gpu.allocate(host.byteSize());
                Gpu.Buffer to = gpu.allocate(host.byteSize())) {
            queue.upload(host, from, 0);
            long[] scalars = {add, sharedBytes / Long.BYTES - 1};
            queue.launch(function, blocks, THREADS, sharedBytes, new Gpu.Buffer[] {from, to}, scalars);
            queue.download(to, 0, host);
        }
        assertThat(values).isEqualTo(expected(blocks, add));
    }

    private static void assertMirrors(Gpu gpu, Gpu.Module module, long add) {
        assertMirrors(gpu, module.function("mirror"), 5, add, (long) THREADS * Long.BYTES);
    }

    @Test
    void copiesAndFillsReachExactlyTheirRanges() {
        Gpu gpu = gpu();
        byte[] model = new byte[(int) CheckedGpu.STAGING_BYTES + 1001];
        new Random(1).nextBytes(model);
        try (Arena arena = Arena.ofConfined();
                Gpu.Queue queue = gpu.newQueue();
                Gpu.Buffer buffer = gpu.allocate(model.length + 3L);
                Gpu.Buffer empty = gpu.allocate(0)) {
            queue.upload(MemorySegment.ofArray(model), buffer, 3);
            queue.fill(buffer, 3 + 7, 13, (byte) -3);
            Arrays.fill(model, 7, 20, (byte) -3);
            queue.copy(buffer, 3 + 5, buffer, 3 + 101, 50);
            System.arraycopy(model, 5, model, 101, 50);
            queue.upload(arena.allocateFrom(JAVA_BYTE, (byte) 1, (byte) 2), buffer, 3 + 500);
            model[500] = 1;
            model[501] = 2;
            queue.upload(MemorySegment.NULL, empty, 0);
            queue.download(empty, 0, MemorySegment.NULL);
            queue.copy(empty, 0, buffer, 0, 0);
            queue.fill(empty, 0, 0, (byte) 0);

            byte[] heap = new byte[model.length];
            queue.download(buffer, 3, MemorySegment.ofArray(heap));
            assertThat(Arrays.mismatch(heap, model)).isEqualTo(-1);
            MemorySegment offHeap = arena.allocate(600);
            queue.download(buffer, 4, offHeap);
            assertThat(offHeap.toArray(JAVA_BYTE)).isEqualTo(Arrays.copyOfRange(model, 1, 601));
        }
    }

    @Test
    void virtualAndPlatformThreadsShareAFunction() throws Exception {
        Gpu gpu = gpu();
        try (Gpu.Module module = gpu.build(source());
                ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor();
                ExecutorService platform = Executors.newFixedThreadPool(3)) {
            List<Future<?>> runs = new ArrayList<>();
            for (int run = 0; run < 40; run++) {
                long add = (long) (run - 20) << 40;
                runs.add((run % 2 == 0 ? virtual : platform).submit(() -> assertMirrors(gpu, module, add)));
            }
            for (Future<?> run : runs) {
                run.get();
            }
        }
    }

    @Test
    void eventsTimeTheWorkBetweenThem() {
        Gpu gpu = gpu();
        try (Gpu.Queue queue = gpu.newQueue();
                Gpu.Buffer buffer = gpu.allocate(1 << 24)) {
            long start = System.nanoTime();
            try (Gpu.Event before = queue.mark()) {
                queue.fill(buffer, 0, buffer.bytes(), (byte) 1);
                try (Gpu.Event after = queue.mark()) {
                    long nanoseconds = after.nanosecondsSince(before);
                    // Bounds that catch a wrong unit: no memory takes 16 MiB in a microsecond.
                    assertThat(nanoseconds).isBetween(1_000L, 2 * (System.nanoTime() - start));
                }
            }
        }
    }

    @Test
    void aSecondBuildComesFromTheDiskAndADamagedOneIsReplaced(@TempDir Path folder) throws IOException {
        Gpu gpu = gpu().driver().open(new KernelCache(folder, 1 << 26));
        gpu.build(source()).close();
        Path file;
        try (Stream<Path> files = Files.list(folder)) {
            file = files.findFirst().orElseThrow();
        }
        Object written = Files.getAttribute(file, "fileKey");
        try (Gpu.Module module = gpu.build(source())) {
            assertMirrors(gpu, module, 1);
        }
        assertThat(Files.getAttribute(file, "fileKey")).isEqualTo(written);

        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 100));
        try (Gpu.Module module = gpu.build(source())) {
            assertMirrors(gpu, module, 2);
        }
        assertThat(Files.size(file)).isGreaterThan(100);
    }

    @Test
    void whatTheDeviceLacksIsNamed() {
        Gpu gpu = gpu();
        assertThatThrownBy(() -> gpu.allocate(1L << 50))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll(gpu.name(), "lacks the memory for " + (1L << 50) + " bytes");
        try (Gpu.Module module = gpu.build(source());
                Gpu.Queue queue = gpu.newQueue();
                Gpu.Buffer buffer = gpu.allocate(8)) {
            Gpu.Function function = module.function("mirror");
            Gpu.Buffer[] buffers = {buffer, buffer};
            assertThatThrownBy(() -> queue.launch(function, 1, 1 << 20, 0, buffers, new long[2]))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("threads in a block");
            assertThatThrownBy(() -> queue.launch(function, 1, THREADS, 1L << 32, buffers, new long[2]))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("shared memory");
            queue.launch(function, 0, THREADS, 0, buffers, new long[2]);
            assertMirrors(gpu, module, 3);
        }
    }

    @Test
    void misuseIsAnErrorAndNoCrash() {
        Gpu gpu = gpu();
        assertThatThrownBy(() -> gpu.build("int broken = undeclared_name;"))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("undeclared_name");
        try (Gpu.Queue queue = gpu.newQueue()) {
            Gpu.Buffer buffer = gpu.allocate(16);
            MemorySegment host = MemorySegment.ofArray(new byte[8]);
            assertThatThrownBy(() -> queue.upload(host, buffer, 9)).isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> queue.download(buffer, -1, host)).isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> queue.download(buffer, 0, host.asReadOnly()))
                    .hasMessageContaining("read-only");
            assertThatThrownBy(() -> queue.copy(buffer, 0, buffer, 7, 8)).hasMessageContaining("overlap");
            buffer.close();
            buffer.close();
            assertThatThrownBy(() -> queue.upload(host, buffer, 0)).hasMessageContaining("closed");

            Gpu.Module module = gpu.build(source());
            Gpu.Function function = module.function("mirror");
            assertThatThrownBy(() -> module.function("other")).isInstanceOf(IllegalStateException.class);
            module.close();
            assertThatThrownBy(() -> queue.launch(function, 1, 1, 0, new Gpu.Buffer[0], new long[0]))
                    .hasMessageContaining("closed");
        }
    }
}
