package dev.weft.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SmallBlocksTest {
    @Test
    void blocksOfEverySizeAreZeroedAlignedAndApart() {
        SmallBlocks blocks = new SmallBlocks();
        List<MemorySegment> all = LongStream.rangeClosed(0, SmallBlocks.LARGEST_BYTES)
                .parallel()
                .mapToObj(bytes -> {
                    MemorySegment block = blocks.allocate(bytes);
                    assertThat(block.toArray(JAVA_BYTE)).isEqualTo(new byte[(int) bytes]);
                    return block.fill((byte) bytes);
                })
                .toList();

        assertThat(all).extracting(MemorySegment::address).doesNotHaveDuplicates();
        for (MemorySegment block : all) {
            assertThat(block.address() % Storage.ALIGNMENT).isZero();
            for (byte value : block.toArray(JAVA_BYTE)) {
                assertThat(value).isEqualTo((byte) block.byteSize());
            }
        }
    }
}
