package dev.weft.target.x86;

import static dev.weft.interrupt.Stops.assertStops;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResultMemoryTest {
    private static final long MIB = 1 << 20;

    @BeforeEach
    void needsNativeAccess() {
        assumeTrue(Host.obstacle() == null, Host.obstacle());
    }

    @Test
    void aBlockOutlivesItsNeighboursWhichThenCountNoMore() {
        HugePages pages = new HugePages(MIB);
        try (Arena lasting = Arena.ofConfined()) {
            MemorySegment kept;
            try (Arena brief = Arena.ofConfined()) {
                requireNonNull(pages.allocate(brief, 400_001)).fill((byte) 1);
                kept = requireNonNull(pages.allocate(lasting, 100_001)).fill((byte) 2);
                requireNonNull(pages.allocate(brief, 400_001)).fill((byte) 3);
                assertThat(pages.allocate(brief, 400_001)).isNull();
            }
            assertThat(pages.allocate(lasting, 800_000)).isNotNull();
            assertThat(kept.toArray(JAVA_BYTE)).containsOnly(2);
        }
    }

    @Test
    @Timeout(60)
    void onlyGarbageServesAgain() throws InterruptedException {
        ResultMemory memory = new ResultMemory(2 * MIB, () -> {}, System::nanoTime);
        MemorySegment slice =
                requireNonNull(memory.allocate(MIB)).fill((byte) 1).asSlice(100, 100);
        requireNonNull(memory.allocate(MIB)).fill((byte) 2);
        MemorySegment again = await(memory, MIB - 5).fill((byte) 3);
        assertThat(slice.toArray(JAVA_BYTE)).containsOnly(1);
        assertThat(memory.allocate(MIB)).isNull();
        assertThat(again.get(JAVA_BYTE, 0)).isEqualTo((byte) 3);
    }

    @Test
    @Timeout(60)
    void aRunCanBeStoppedDuringTheBallastAndItsBlockComesBack() throws InterruptedException {
        ResultMemory memory = new ResultMemory(MIB, () -> {}, System::nanoTime);
        assertStops(() -> memory.allocate(MIB));
        assertThat(await(memory, MIB).byteSize()).isEqualTo(MIB);
    }

    /** A block that serves again still holds its bytes, and a new one is zero. */
    @ParameterizedTest
    @CsvSource({"0, 7", "60, 0"})
    @Timeout(60)
    void anIdleBlockOutlastsCollectionsButNotLong(int secondsApart, byte expected) throws InterruptedException {
        AtomicLong now = new AtomicLong();
        ResultMemory memory = new ResultMemory(MIB, () -> {}, () -> now.getAndAdd(secondsApart * 1_000_000_000L));
        requireNonNull(memory.allocate(MIB)).fill((byte) 7);
        for (int collection = 0; collection < 3; collection++) {
            System.gc();
            Thread.sleep(20);
        }
        // A slow cleaner needs more. The sweep is the fourth to read the clock.
        while (secondsApart > 0 && now.get() < 4L * secondsApart * 1_000_000_000L) {
            System.gc();
        }
        assertThat(await(memory, MIB).get(JAVA_BYTE, 0)).isEqualTo(expected);
    }

    @Test
    @Timeout(60)
    void anIdleBlockGivesWayToAnotherSize() throws InterruptedException {
        ResultMemory memory = new ResultMemory(MIB, () -> {}, () -> 0);
        requireNonNull(memory.allocate(MIB)).fill((byte) 7);
        assertThat(await(memory, MIB / 2).toArray(JAVA_BYTE)).containsOnly(0);
    }

    private static MemorySegment await(ResultMemory memory, long bytes) throws InterruptedException {
        MemorySegment block = memory.allocate(bytes);
        while (block == null) {
            System.gc();
            Thread.sleep(20);
            block = memory.allocate(bytes);
        }
        return block;
    }

    @Test
    void aCollectionIsAskedForOnlyWhenOutputsOutgrowTheHeap() {
        AtomicInteger collections = new AtomicInteger();
        ResultMemory memory = new ResultMemory(Long.MAX_VALUE, collections::incrementAndGet, System::nanoTime);
        List<MemorySegment> kept = new ArrayList<>();
        while (kept.size() < 31) {
            kept.add(requireNonNull(memory.allocate(MIB)));
        }
        assertThat(collections).hasValue(0);
        // They are never touched, so they take only addresses. The heap grows an eighth as fast.
        System.gc();
        while (collections.get() == 0 && kept.size() < 1000) {
            kept.add(requireNonNull(memory.allocate(16 * MIB)));
        }
        assertThat(collections).hasPositiveValue();
    }
}
