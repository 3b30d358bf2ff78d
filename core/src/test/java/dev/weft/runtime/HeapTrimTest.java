package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeapTrimTest {
    private static final long MIB = 1 << 20;

    @Test
    void onlyTheSecondRunTrims() {
        AtomicInteger trims = new AtomicInteger();
        HeapTrim trim = new HeapTrim(trims::incrementAndGet);
        trim.beforeRun();
        assertThat(trims).hasValue(0);
        for (int run = 0; run < 5; run++) {
            trim.beforeRun();
            assertThat(trims).hasValue(1);
        }
    }

    @Test
    void onlyTheFirstModelOfManyLaunchesAndFewWeightsTrimsAtLoad() {
        AtomicInteger trims = new AtomicInteger();
        HeapTrim trim = new HeapTrim(trims::incrementAndGet);
        trim.beforeGenerating(3, 0);
        trim.beforeGenerating(100, 200 * MIB);
        assertThat(trims).hasValue(0);
        trim.beforeGenerating(100, 10 * MIB);
        trim.beforeGenerating(100, 10 * MIB);
        assertThat(trims).hasValue(1);
    }

    @ParameterizedTest
    @CsvSource({"384, 60, true", "64, 60, false", "4096, 500, false"})
    void aSmallHeapOrAFullOneIsLeftAlone(long heapMib, long usedMib, boolean pays) {
        assertThat(HeapTrim.pays(heapMib * MIB, usedMib * MIB)).isEqualTo(pays);
    }
}
