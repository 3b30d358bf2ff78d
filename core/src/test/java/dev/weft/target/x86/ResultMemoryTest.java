package dev.weft.target.x86;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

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
        ResultMemory memory = new ResultMemory(2 * MIB, () -> {});
        MemorySegment slice =
                requireNonNull(memory.allocate(MIB)).fill((byte) 1).asSlice(100, 100);
        requireNonNull(memory.allocate(MIB)).fill((byte) 2);
        MemorySegment again = null;
        while (again == null) {
            System.gc();
            Thread.sleep(20);
            again = memory.allocate(MIB - 5);
        }
        again.fill((byte) 3);
        assertThat(slice.toArray(JAVA_BYTE)).containsOnly(1);
        assertThat(memory.allocate(MIB)).isNull();
    }

    @Test
    void aCollectionIsAskedForOnlyWhenOutputsOutgrowTheHeap() {
        AtomicInteger collections = new AtomicInteger();
        ResultMemory memory = new ResultMemory(Long.MAX_VALUE, collections::incrementAndGet);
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
