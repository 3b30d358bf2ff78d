package dev.weft.text;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BatchingTest {
    @Test
    void rowsArePaddedOnlyWhereThatCostsLessThanARun() {
        int[] lengths = {10, 11, 12, 30, 31, 200, 300};
        assertThat(new Batching(100, 1000, 8, true).starts(lengths)).containsExactly(6, 5, 3, 0);
        assertThat(new Batching(100, 1000, 120, true).starts(lengths)).containsExactly(5, 0);
    }

    @Test
    void aRowLongerThanABatchRunsAlone() {
        assertThat(new Batching(100, 20, 1000, true).starts(new int[] {10, 10, 50, 50}))
                .containsExactly(3, 2, 0);
    }
}
