package dev.weft.memory;

import static dev.weft.memory.Pool.PAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PoolTest {
    @AutoClose
    private final Pool pool = new Pool(4 * PAGE_BYTES, Long.MAX_VALUE);

    @Test
    void reusesTheLastFreedBlockOfTheSameRoundedSize() {
        Storage first = pool.allocate(10);
        Storage second = pool.allocate(PAGE_BYTES);
        long address = second.segment().address();
        assertThat(first.byteSize()).isEqualTo(10);
        assertThat(address % Storage.ALIGNMENT).isZero();
        first.release();
        second.release();
        assertThat(pool.allocate(PAGE_BYTES + 1).segment().address()).isNotEqualTo(address);
        assertThat(pool.allocate(1).segment().address()).isEqualTo(address);
    }

    @Test
    void onlyTheLastReleaseGivesBackAndLaterUseFails() {
        Storage storage = pool.allocate(1);
        storage.retain();
        storage.release();
        assertThat(pool.liveBytes()).isEqualTo(PAGE_BYTES);
        storage.release();
        assertThat(pool.liveBytes()).isZero();
        assertThatIllegalStateException().isThrownBy(storage::segment);
        assertThatIllegalStateException().isThrownBy(storage::retain);
        assertThatIllegalStateException().isThrownBy(storage::release);
        assertThat(pool.idleBytes()).isEqualTo(PAGE_BYTES);
    }

    @Test
    void evictsTheOldestIdleBlockAndNeverKeepsAnOversizedOne() {
        MemorySegment oldest = useOnce(2 * PAGE_BYTES);
        MemorySegment middle = useOnce(PAGE_BYTES);
        MemorySegment newest = useOnce(3 * PAGE_BYTES);
        MemorySegment oversized = useOnce(5 * PAGE_BYTES);
        assertThat(oldest.scope().isAlive()).isFalse();
        assertThat(middle.scope().isAlive()).isTrue();
        assertThat(newest.scope().isAlive()).isTrue();
        assertThat(oversized.scope().isAlive()).isFalse();
        assertThat(pool.idleBytes()).isEqualTo(4 * PAGE_BYTES);
    }

    @Test
    void countsStayRightAfterAClear() {
        Storage held = pool.allocate(PAGE_BYTES);
        useOnce(2 * PAGE_BYTES);
        pool.clear();
        assertThat(counts()).containsExactly(PAGE_BYTES, 0, 3 * PAGE_BYTES);
        held.release();
        assertThat(counts()).containsExactly(0, PAGE_BYTES, 3 * PAGE_BYTES);
    }

    @Test
    void refusedRequestsLeaveThePoolUsable() {
        for (long bytes : new long[] {-1, Long.MAX_VALUE, 1L << 59}) {
            assertThatThrownBy(() -> pool.allocate(bytes))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("" + bytes);
        }
        assertThat(counts()).containsExactly(0, 0, 0);
        try (Pool limited = new Pool(0, PAGE_BYTES)) {
            Storage storage = limited.allocate(1);
            assertThatThrownBy(() -> limited.allocate(1))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("limit is 4096");
            storage.release();
            assertThat(limited.allocate(1).byteSize()).isEqualTo(1);
        }
    }

    @Test
    void closeFreesLiveAndIdleBlocks() {
        Storage live = pool.allocate(1);
        MemorySegment idle = useOnce(1);
        pool.close();
        assertThat(live.segment().scope().isAlive()).isFalse();
        assertThat(idle.scope().isAlive()).isFalse();
        live.release();
        assertThat(pool.liveBytes()).isZero();
        assertThatThrownBy(() -> pool.allocate(1))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("closed");
    }

    @Test
    void doesNotCountAsDirectMemory() {
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(bean -> bean.getName().equals("direct"))
                .findFirst()
                .orElseThrow();
        long before = direct.getMemoryUsed();
        Storage storage = pool.allocate(16 << 20);
        assertThat(direct.getMemoryUsed() - before).isLessThan(storage.byteSize());
    }

    @Test
    void threadsNeverShareABlock() {
        IntStream.range(0, 4).parallel().forEach(thread -> {
            Random random = new Random(thread);
            for (int i = 0; i < 500; i++) {
                Storage storage = pool.allocate(1 + random.nextLong(2 * PAGE_BYTES));
                storage.segment().fill((byte) thread);
                assertThat(storage.segment().get(ValueLayout.JAVA_BYTE, 0)).isEqualTo((byte) thread);
                storage.release();
            }
        });
        assertThat(pool.liveBytes()).isZero();
        assertThat(pool.idleBytes()).isBetween(PAGE_BYTES, 4 * PAGE_BYTES);
    }

    private MemorySegment useOnce(long bytes) {
        Storage storage = pool.allocate(bytes);
        MemorySegment segment = storage.segment();
        storage.release();
        return segment;
    }

    private long[] counts() {
        return new long[] {pool.liveBytes(), pool.idleBytes(), pool.peakBytes()};
    }
}
